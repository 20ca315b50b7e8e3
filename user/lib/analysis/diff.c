// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What changed between two reports, and which of it is more than noise. */
#include <math.h>
#include <sys/param.h>
#include "analysis/noise.h"
#include "analysis/rates.h"

#define FALSE_ALARMS	0.02	/* for a whole comparison, about */
/* Runs differ by this much for reasons that neither shows, and by more over few activities. */
#define MIN_CHANGE	1.1
#define FEW		16.0
#define MAX_LISTED	30	/* of the real changes, in text; and half as many others */
#define MAX_ON_PAGE	400

enum { OLD, NEW };

static const struct {
	const char *name;
	unsigned int per_mille;
} percentiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p99.9", 999 } };

#define NR_PERCENTILES (sizeof(percentiles) / sizeof(percentiles[0]))

struct comparison {
	const char *statistic;
	struct estimate estimates[2];
	bool is_real;
	double size;			/* of the logarithm of the ratio */
};

/* The times of a kind or of one of its groups, or the rate of an event. */
struct change {
	const char *name;
	const struct group *group;
	const struct distribution *times[2];
	const struct event_rate *rates[2];
	uint64_t overdue[2], started[2];
	bool is_rate, is_overdue, may_lack;
	size_t index;
	struct comparison comparisons[NR_PERCENTILES];
	const struct comparison *main;
};

struct diff {
	const struct evring_report_context *contexts[2];
	const void *inputs[2];		/* for a page */
	struct evring_table changes;
	struct evring_buffer key;
};

static struct change *find_change(struct diff *diff, const char *name, const char *detail)
{
	struct change *change;

	evring_buffer_put_string(&diff->key, name);
	evring_buffer_put_string(&diff->key, detail);
	change = evring_table_get_built(&diff->changes, &diff->key, sizeof(*change), "kinds");
	if (change && !change->name) {
		change->name = name;
		change->index = diff->changes.count;
	}
	return change;
}

static int add_times(struct diff *diff, int side, const struct evring_kind *kind,
		     const struct group *group, const struct distribution *times)
{
	struct change *change;

	if (!times->histogram.count || (group && !group->json))
		return 0;
	/* Two of the user's spans may have one start. */
	evring_buffer_put_le(&diff->key, kind->rule ? kind->rule->space : 0, sizeof(uint32_t));
	change = find_change(diff, kind->label, group ? group->json : "");
	if (!change)
		return -errno;
	change->group = group;
	change->times[side] = times;
	change->may_lack |= kind->gaps->lost || diff->contexts[side]->is_incomplete;
	return 0;
}

static int add_overdue(struct diff *diff, int side, const struct kind_report *own)
{
	struct change *change;

	evring_buffer_put_le(&diff->key, own->kind->rule ? own->kind->rule->space : 0,
			     sizeof(uint32_t));
	change = find_change(diff, own->kind->label, "overdue");
	if (!change)
		return -errno;
	change->is_overdue = true;
	change->overdue[side] = own->overdue;
	change->started[side] = own->overdue + own->times.histogram.count;
	return 0;
}

static int add_side(struct diff *diff, int side, const struct evring_report *report)
{
	const struct activities *activities = evring_report_state(report,
								  &evring_activities_analysis);
	const struct rates *rates = evring_report_state(report, &evring_rates_analysis);
	const struct event_rate *rate;
	int error = 0;

	if (!activities || !rates)
		return evring_fail(EINVAL, "a diff takes complete reports with "
					   "EVRING_PURPOSE_DIFF");
	for (unsigned int i = 0; i < activities->nr_kinds && !error; i++)
		error = add_times(diff, side, activities->kinds[i]->kind, NULL,
				  &activities->kinds[i]->times) ?:
			add_overdue(diff, side, activities->kinds[i]);
	for (struct kind_group **at = activities->splits->sorted; *at && !error; at++)
		error = add_times(diff, side, (*at)->group.owner, &(*at)->group, &(*at)->times);
	if (error)
		return error;
	evring_table_for_each(rate, &rates->names) {
		struct change *change;

		if (!rate->count)
			continue;
		change = find_change(diff, rate->name, "rate");
		if (!change)
			return -errno;
		change->is_rate = true;
		change->rates[side] = rate;
		for (int each = OLD; each <= NEW; each++)
			change->may_lack |= diff->contexts[each]->has_loss ||
					    diff->contexts[each]->is_incomplete;
	}
	return 0;
}

/* The errors of the two are independent, so they add up as squares. */
static void judge(struct comparison *comparison, double least)
{
	const struct estimate *estimates = comparison->estimates;
	bool has_risen = estimates[NEW].value > estimates[OLD].value;
	const struct estimate *less = &estimates[!has_risen], *more = &estimates[has_risen];

	comparison->is_real = more->value >= least * less->value &&
			      more->value - less->value >
			      hypot(less->high - less->value, more->value - more->low);
	if (more->value)
		comparison->size = log(more->value / (less->value ?: less->high));
}

static uint64_t length_of(const struct evring_report_context *context)
{
	return evring_report_offset(context, context->last);
}

static void compare_rates(const struct diff *diff, struct change *change, double z)
{
	struct comparison *comparison = change->comparisons;

	comparison->statistic = "rate";
	for (int side = OLD; side <= NEW; side++) {
		const struct event_rate *rate = change->rates[side];

		comparison->estimates[side] = evring_estimate_rate(rate ? &rate->timeline : NULL,
								   length_of(diff->contexts[side]),
								   z);
	}
	/* If one run lacks an event, it need only be too common in the other for chance. */
	for (int side = OLD; side <= NEW; side++)
		if (change->rates[side] && !change->rates[!side])
			comparison->estimates[side].low = comparison->estimates[side].value *
				fmax(0, 1 - z / sqrt((double)change->rates[side]->count));
	if (length_of(diff->contexts[OLD]) && length_of(diff->contexts[NEW]))
		judge(comparison, MIN_CHANGE);
	change->main = comparison;
}

static bool is_greater(const struct comparison *a, const struct comparison *b)
{
	return a->is_real != b->is_real ? a->is_real : a->size > b->size;
}

static struct estimate estimate(const struct distribution *times, size_t index, double z)
{
	if (!times)
		return (struct estimate){ NAN, NAN, NAN };
	return evring_estimate_percentile(times, percentiles[index].per_mille, z);
}

/* Whether all of one are slower than all of the other, and too many for that to be chance. */
static bool are_apart(const struct histogram *a, const struct histogram *b, double z)
{
	double m = (double)a->count, n = (double)b->count;

	return (a->max < b->min || b->max < a->min) &&
	       lgamma(m + n + 1) - lgamma(m + 1) - lgamma(n + 1) > z * z / 2 + log(2);
}

static void judge_times(const struct change *change, struct comparison *comparison, double z)
{
	const struct distribution *before = change->times[OLD], *after = change->times[NEW];
	double least;

	if (!before || !after) {
		const struct distribution *only = before ?: after;

		comparison->is_real = only && (double)only->histogram.count > 2 * z * z;
		return;
	}
	least = MIN_CHANGE + FEW / (double)MIN(before->histogram.count, after->histogram.count);
	judge(comparison, least);
	if (comparison == change->comparisons && comparison->size >= log(least))
		comparison->is_real |= are_apart(&before->histogram, &after->histogram, z);
}

/* As shares of all that started. */
static void compare_overdue(struct change *change, double z)
{
	struct comparison *comparison = change->comparisons;

	comparison->statistic = "overdue";
	for (int side = OLD; side <= NEW; side++)
		comparison->estimates[side] =
			evring_estimate_count((double)change->overdue[side], 0,
					      (double)MAX(change->started[side], 1), z);
	if (change->started[OLD] && change->started[NEW])
		judge(comparison, 2);
	change->main = comparison;
}

static void compare_times(struct change *change, double z)
{
	change->main = change->comparisons;
	for (size_t i = 0; i < NR_PERCENTILES; i++) {
		struct comparison *comparison = &change->comparisons[i];

		comparison->statistic = percentiles[i].name;
		for (int side = OLD; side <= NEW; side++)
			comparison->estimates[side] = estimate(change->times[side], i, z);
		judge_times(change, comparison, z);
		/* The median speaks for all, unless the tail has changed clearly more. */
		if (comparison->is_real &&
		    (!change->main->is_real ||
		     comparison->size > change->main->size + log(MIN_CHANGE)))
			change->main = comparison;
	}
}

/* A slower activity makes its events rarer by as much, and is the more useful to know. */
static int largest_first(const void *left, const void *right)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;
	struct comparison of_a = *a->main, of_b = *b->main;

	of_a.size += a->is_rate ? 0 : log(MIN_CHANGE);
	of_b.size += b->is_rate ? 0 : log(MIN_CHANGE);
	if (is_greater(&of_a, &of_b) != is_greater(&of_b, &of_a))
		return is_greater(&of_a, &of_b) ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static bool is_slower(const struct comparison *comparison)
{
	return comparison->is_real &&
	       comparison->estimates[NEW].value > comparison->estimates[OLD].value;
}

static void add_comparison(struct evring_result *result, const struct change *change,
			   const struct comparison *comparison)
{
	static const char *const keys[] = { "old", "new" };
	const struct estimate *estimates = comparison->estimates;

	evring_result_text(result, "statistic", comparison->statistic);
	for (int side = OLD; side <= NEW; side++) {
		if (change->is_overdue)
			evring_result_real(result, RESULT_SHARE, keys[side], estimates[side].value);
		else if (!change->times[side])
			evring_result_real(result, RESULT_REAL, keys[side], estimates[side].value);
		else
			evring_result_number(result, RESULT_DURATION, keys[side],
					     (uint64_t)estimates[side].value);
	}
	evring_result_real(result, RESULT_SHARE, "change",
			   estimates[NEW].value / estimates[OLD].value - 1);
	evring_result_number(result, RESULT_BOOL, "real", comparison->is_real);
}

static uint64_t count_of(const struct change *change, int side)
{
	if (change->is_overdue)
		return change->overdue[side];
	if (change->is_rate)
		return change->rates[side] ? change->rates[side]->count : 0;
	return change->times[side] ? change->times[side]->histogram.count : 0;
}

static bool has_times(const struct change *change)
{
	return !change->is_rate && !change->is_overdue;
}

static void add_drawing(struct evring_result *result, const struct diff *diff,
			const struct change *change, int side)
{
	uint64_t length = length_of(diff->contexts[side]);

	evring_result_mark(result, RESULT_ROW, side == OLD ? "old_drawing" : "new_drawing");
	if (change->rates[side])
		evring_timeline_describe(&change->rates[side]->timeline, length, result);
	if (change->times[side])
		evring_bands_describe(change->times[side]->heat_map, result);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

static void add_change(struct evring_result *result, const struct diff *diff,
		       const struct change *change)
{
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "name", change->name);
	if (change->group)
		evring_result_group(result, change->group);
	evring_result_number(result, RESULT_COUNT, "old_count", count_of(change, OLD));
	evring_result_number(result, RESULT_COUNT, "new_count", count_of(change, NEW));
	evring_result_number(result, RESULT_BOOL, "may_be_loss", change->may_lack);
	add_comparison(result, change, change->main);
	evring_result_note(result, !count_of(change, OLD) ? "      new" :
				   !count_of(change, NEW) ? "     gone" : "  {+change:7}");
	evring_result_note(result, change->is_rate ? "  a second {old:9} {new:9}" :
						     "  {statistic:8} {old:9} {new:9}");
	evring_result_note(result, " {old_count:10} {new_count:10}  {name}");
	evring_result_note(result, change->group ? " {_by}" : "");
	evring_result_note(result, change->may_lack && change->main->is_real ?
			   " (or loss made it seem so)\n" : "\n");
	evring_result_mark(result, RESULT_LIST, "percentiles");
	for (size_t i = 0; has_times(change) && i < NR_PERCENTILES; i++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		add_comparison(result, change, &change->comparisons[i]);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	for (int side = OLD; result->detail && side <= NEW; side++)
		add_drawing(result, diff, change, side);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

#define HEADING "   change                 old       new  old count  new count\n"

static int describe(const struct diff *diff, struct change **sorted, struct evring_result *result)
{
	uint64_t counts[2] = {}, left_out = 0;
	size_t room = evring_result_room(result, diff->changes.count, MAX_ON_PAGE);
	int slower = 0;

	for (int side = OLD; side <= NEW; side++) {
		evring_result_mark(result, RESULT_ROW, side == OLD ? "old" : "new");
		evring_result_note(result, side == OLD ? "Old: " : "New: ");
		evring_report_describe_input(diff->contexts[side], result);
		if (result->detail)
			evring_inputs_analysis.describe(diff->inputs[side], result);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	if (!*sorted || !sorted[0]->main->is_real)
		evring_result_note(result, "\nNothing changed by more than noise.\n");
	evring_result_mark(result, RESULT_LIST, "changes");
	for (; *sorted; sorted++) {
		const struct change *change = *sorted;
		bool is_real = change->main->is_real, any_slower = false;

		result->is_quiet = counts[is_real] >= (is_real ? MAX_LISTED : MAX_LISTED / 2);
		left_out += result->is_quiet;
		if (!counts[is_real]++)
			evring_result_note(result, is_real ? "\n[Changed]\n" HEADING :
					   "\n[Within noise, or too few to tell]\n" HEADING);
		if (counts[0] + counts[1] <= room)
			add_change(result, diff, change);
		for (size_t i = 0; !change->is_rate && i < NR_PERCENTILES; i++)
			any_slower |= is_slower(&change->comparisons[i]);
		slower += any_slower;
	}
	result->is_quiet = false;
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_if_any(result, RESULT_COUNT, "_rest", left_out,
			     "\n--json lists {_rest} smaller ones too.\n");
	evring_result_number(result, RESULT_COUNT, "slower", slower);
	if (result->detail)
		evring_result_number(result, RESULT_COUNT, "more_changes",
				     diff->changes.count - room);
	return slower;
}

static int compare(struct diff *diff, struct evring_result *result)
{
	struct change *change, **sorted;
	double nr_tests = 0, z;
	int slower;

	for (struct change *next = evring_table_next(&diff->changes, NULL); next;) {
		change = next;
		next = evring_table_next(&diff->changes, change);
		if (change->is_overdue && !change->overdue[OLD] && !change->overdue[NEW])
			evring_table_remove(&diff->changes, change);
		else
			nr_tests += has_times(change) ? NR_PERCENTILES : 1;
	}
	if (!nr_tests)
		return evring_fail(ENOMSG, "there is nothing to compare, as no event is selected");
	/* So many standard errors are passed by chance in about FALSE_ALARMS of all the tests. */
	z = sqrt(2 * log(nr_tests / FALSE_ALARMS)) - 0.3;
	evring_table_for_each(change, &diff->changes) {
		if (change->is_rate)
			compare_rates(diff, change, z);
		else if (change->is_overdue)
			compare_overdue(change, z);
		else
			compare_times(change, z);
	}
	sorted = (struct change **)evring_table_sort(&diff->changes, largest_first);
	if (!sorted)
		return -ENOMEM;
	slower = describe(diff, sorted, result);
	free(sorted);
	return slower;
}

int evring_diff_describe(const struct evring_report *before, const struct evring_report *after,
			 struct evring_result *result)
{
	struct diff diff = {
		.contexts = { evring_report_context(before), evring_report_context(after) },
		.inputs = { evring_report_state(before, &evring_inputs_analysis),
			    evring_report_state(after, &evring_inputs_analysis) },
	};
	int got = add_side(&diff, OLD, before);

	if (!got)
		got = add_side(&diff, NEW, after);
	if (!got)
		got = compare(&diff, result);
	evring_table_clear(&diff.changes, NULL);
	free(diff.key.data);
	return got;
}

int evring_report_write_diff(const struct evring_report *before, const struct evring_report *after,
			     FILE *file)
{
	struct evring_result result = {};

	return evring_report_render(evring_report_context(after), &result,
				    evring_diff_describe(before, after, &result), file);
}
