// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>
#include "analysis/bounds.h"

enum outcome { MET, MISSED, UNDECIDED, ABSENT };

/* "p99", "p99.9" and "p99.99"; and "p999", which is how JSON spells the second. */
static bool parse_percentile(const char *text, uint32_t *millionths)
{
	size_t whole = strspn(text, "0123456789");
	const char *fraction = text + whole + (text[whole] == '.');
	size_t digits = strspn(fraction, "0123456789");
	uint32_t unit = 1000;

	if (whole > 2 && !text[whole] && strspn(text, "9") == whole) {
		fraction = text + 2;
		digits = whole - 2;
		whole = 2;
	}
	if (!whole || whole > 3 || digits > 4 || fraction[digits])
		return false;
	*millionths = 0;
	for (size_t i = 0; i < whole; i++)
		*millionths = 10 * *millionths + 10000 * (text[i] - '0');
	for (size_t i = 0; i < digits; i++, unit /= 10)
		*millionths += unit * (fraction[i] - '0');
	return *millionths <= 1000000;
}

static bool parse_statistic(struct bound *bound, const char *text)
{
	if (!strcasecmp(text, "count"))
		bound->statistic = BOUND_COUNT;
	else if (!strcasecmp(text, "mean") || !strcasecmp(text, "avg"))
		bound->statistic = BOUND_MEAN;
	else if (!strcasecmp(text, "median"))
		bound->millionths = 500000;
	else if (!strcasecmp(text, "max"))
		bound->millionths = 1000000;
	else if (strcasecmp(text, "min") != 0)
		return (*text == 'p' || *text == 'P') &&
		       parse_percentile(text + 1, &bound->millionths);
	return true;
}

static int parse(struct bound *bound, const struct evring_bound *given)
{
	const char *comparison = given->comparison;
	char *kind = strndupa(given->kind, EVRING_MAX_PATTERN), *dots = strstr(kind, "..");

	bound->given = given;
	if (!parse_statistic(bound, given->statistic))
		return evring_fail(EINVAL, "a bound is on min, mean, max, count or a percentile "
				   "such as p99, not on '%.40s'", given->statistic);
	bound->is_upper = *comparison == '<';
	bound->is_strict = !strcmp(comparison, "<") || !strcmp(comparison, ">");
	bound->is_equality = !strcmp(comparison, "==") && bound->statistic == BOUND_COUNT;
	if (!bound->is_strict && !bound->is_equality && strcmp(comparison, "<=") != 0 &&
	    strcmp(comparison, ">=") != 0)
		return evring_fail(EINVAL, "a bound compares with <, <=, > or >=, and a count also "
				   "with ==; not with '%.8s'", comparison);
	/* A span's kind is the name of its start. */
	if (dots)
		*dots = '\0';
	bound->kinds = evring_rules_new();
	return bound->kinds ? evring_rules_add(bound->kinds, kind) : -ENOMEM;
}

int evring_bounds_init(struct bounds *bounds, const struct evring_bound *given)
{
	size_t count = 0;
	int error = 0;

	while (given && given[count].kind)
		count++;
	if (count > EVRING_MAX_BOUNDS)
		return evring_fail(EINVAL, "at most %d bounds can be given", EVRING_MAX_BOUNDS);
	bounds->bound = calloc(count + 1, sizeof(*bounds->bound));
	if (!bounds->bound)
		return evring_no_memory();
	for (; bounds->count < count && !error; bounds->count++)
		error = parse(&bounds->bound[bounds->count], &given[bounds->count]);
	return error;
}

void evring_bounds_clear(struct bounds *bounds)
{
	for (unsigned int i = 0; i < bounds->count; i++)
		evring_rules_free(bounds->bound[i].kinds);
	free(bounds->bound);
}

void evring_bounds_match(const struct bounds *bounds, struct bound_counts *counts,
			 const struct evring_class *class)
{
	for (unsigned int i = 0; i < bounds->count; i++)
		counts[i].applies |= evring_rules_select(bounds->bound[i].kinds, class);
}

static bool is_below(const struct bound *bound, uint64_t value)
{
	return value < bound->given->value ||
	       (value == bound->given->value && bound->is_upper != bound->is_strict);
}

void evring_bounds_count(const struct bounds *bounds, struct bound_counts *counts, uint64_t ns,
			 bool has_stopped)
{
	for (unsigned int i = 0; i < bounds->count; i++) {
		if (has_stopped)
			counts[i].below += is_below(&bounds->bound[i], ns);
		else
			counts[i].overdue += !is_below(&bounds->bound[i], ns);
	}
}

/* Each of the @unknown activities might not have existed, or have taken any time. */
static enum outcome judge(const struct bound *bound, const struct bound_subject *subject,
			  uint64_t unknown, uint64_t value)
{
	uint64_t count = subject->histogram->count, most = evring_add_capped(count, unknown);
	uint64_t below = subject->counts->below, rank = evring_rank(most, bound->millionths);
	bool at_least, at_most;		/* whether it is below, at its least and at its most */

	if (bound->is_equality && (bound->given->value < count || bound->given->value > most))
		return MISSED;
	if (bound->is_equality)
		return unknown ? UNDECIDED : MET;
	if (bound->statistic == BOUND_COUNT) {
		at_least = is_below(bound, count);
		at_most = is_below(bound, most);
	} else if (!count) {
		return unknown ? UNDECIDED : ABSENT;
	} else if (bound->statistic == BOUND_MEAN) {
		at_least = is_below(bound, unknown ? subject->histogram->sum / most : value);
		at_most = !unknown && at_least;
	} else {
		at_least = evring_add_capped(below, unknown) >= rank &&
			   (bound->millionths < 1000000 || below == count);
		at_most = below >= rank;
	}
	if (at_least != at_most)
		return UNDECIDED;
	return at_least == bound->is_upper ? MET : MISSED;
}

static uint64_t measure(const struct bound *bound, const struct histogram *histogram)
{
	if (bound->statistic != BOUND_RANK)
		return bound->statistic == BOUND_MEAN ? evring_histogram_mean(histogram) :
							histogram->count;
	if (!bound->millionths)
		return histogram->min;
	return evring_histogram_at(histogram, evring_rank(histogram->count, bound->millionths));
}

static uint64_t count_lost(const struct bound_subject *subject)
{
	if (subject->is_incomplete)
		return UINT64_MAX;
	return evring_add_capped(subject->kind->gaps->lost, subject->kind->unpaired[UNPAIRED_LOSS]);
}

bool evring_bound_describe(const struct bound *bound, const struct bound_subject *subject,
			   struct evring_result *result)
{
	static const char *const outcomes[] = { "met", "missed", "undecided", "absent" };
	enum evring_result_type type = bound->statistic == BOUND_COUNT ? RESULT_COUNT :
									 RESULT_DURATION;
	uint64_t value = 0, lost = 0, overdue = 0;
	enum outcome outcome = ABSENT;
	bool has_value = false;

	if (subject->kind) {
		value = measure(bound, subject->histogram);
		has_value = subject->histogram->count || type == RESULT_COUNT;
		lost = count_lost(subject);
		overdue = type == RESULT_COUNT ? 0 : subject->counts->overdue;
		outcome = judge(bound, subject, evring_add_capped(lost, overdue), value);
	}
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "kind",
			   subject->kind ? subject->kind->label : bound->given->kind);
	evring_result_text(result, "statistic", bound->given->statistic);
	evring_result_text(result, "comparison", bound->given->comparison);
	evring_result_number(result, type, "bound", bound->given->value);
	evring_result_number(result, has_value ? type : RESULT_NULL, "value", value);
	evring_result_text(result, "outcome", outcomes[outcome]);
	evring_result_number(result, RESULT_COUNT, "overdue", overdue);
	evring_result_note(result, "Expected {kind} {statistic} {comparison} {bound}: [{outcome}]");
	if (has_value)
		evring_result_note(result, ", at {value}");
	if (outcome == ABSENT)
		evring_result_note(result, "; no such activity is complete in the trace");
	if (outcome == UNDECIDED && overdue)
		evring_result_note(result, "; {overdue} had passed the bound, and never stopped");
	if (outcome == UNDECIDED && lost)
		evring_result_note(result, subject->is_incomplete ? "; the trace is incomplete" :
				   "; what was lost could change that, so record with a larger "
				   "--buffer-size");
	evring_result_note(result, "\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
	return outcome == MET;
}
