// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A kind's activities by the values of their fields. */
#include "analysis/activities.h"

#define MAX_LISTED		20	/* groups, in text */
#define MAX_ON_PAGE		200
#define MAX_VALUES		16	/* of a field that a page splits by */
#define MAX_KIND_SPLITS		4
#define HEADING			"\n      count      p50      p90      p99      max     mean\n"

/* Whether the samples have a few values of the trait, each more than once. */
static bool has_few_values(struct sample *const *samples, size_t count, const char *name)
{
	uint64_t values[MAX_VALUES];
	unsigned int nr_values = 0;

	for (size_t i = 0; i < count; i++) {
		for (unsigned int j = 0; j < samples[i]->nr_traits; j++) {
			const struct trait *trait = &samples[i]->traits[j];
			unsigned int at = 0;

			if (trait->name != name)
				continue;
			while (at < nr_values && values[at] != trait->value)
				at++;
			if (at == MAX_VALUES)
				return false;
			values[at] = trait->value;
			nr_values += at == nr_values;
		}
	}
	return nr_values > 1 && count >= 2UL * nr_values;
}

/* Return the split's index, or 0 if there is no room for another. */
static unsigned int find_split(struct activities *report, const struct trait *trait)
{
	struct evring_column_list list = { .count = 1 };
	unsigned int index = 1;

	if (snprintf(list.text, sizeof(list.text), "%s%s", trait->type == TRAIT_FIELD ? "" : "$",
		     trait->name) >= (int)sizeof(list.text))
		return 0;
	while (index < report->nr_splits &&
	       strcmp(report->splits[index].groups.fields.text, list.text) != 0)
		index++;
	if (index == REPORT_MAX_SPLITS)
		return 0;
	if (index == report->nr_splits) {
		struct evring_column_list *fields =
			&report->splits[report->nr_splits++].groups.fields;

		*fields = list;
		fields->names[0] = fields->text;
	}
	return index;
}

static int choose_for_kind(struct activities *report, struct evring_kind *kind)
{
	size_t count;
	struct sample **samples = evring_samples_list(&((struct kind_report *)kind->owner)->samples,
						      &count);

	if (!samples)
		return -ENOMEM;
	for (unsigned int i = 0; count && i < samples[0]->nr_traits; i++) {
		const struct trait *trait = &samples[0]->traits[i];
		bool is_column = trait->type == TRAIT_FIELD || trait->type == TRAIT_CPU ||
				 (trait->type == TRAIT_TASK && !strcmp(trait->name, "comm"));

		if (is_column && __builtin_popcount(kind->marks) < MAX_KIND_SPLITS &&
		    has_few_values(samples, count, trait->name))
			kind->marks |= 1U << find_split(report, trait) & ~1U;
	}
	free(samples);
	return 0;
}

int evring_splits_choose(struct activities *report)
{
	struct evring_kind *kind;

	/* The user's own kinds choose before the kernel's pairs do. */
	for (int is_pair = 0; is_pair < 2; is_pair++)
		evring_table_for_each(kind, &report->pairing.kinds)
			if (kind->owner && !!kind->rule == is_pair && choose_for_kind(report, kind))
				return -ENOMEM;
	return (int)report->nr_splits - 1;
}

void evring_percentiles_describe(const struct histogram *histogram, struct evring_result *result)
{
	enum evring_result_type type = histogram->count ? RESULT_DURATION : RESULT_NULL;

	evring_result_number(result, type, "min_ns", histogram->min);
	evring_result_number(result, type, "p50_ns", evring_histogram_rank(histogram, 500));
	evring_result_number(result, type, "p90_ns", evring_histogram_rank(histogram, 900));
	evring_result_number(result, type, "p99_ns", evring_histogram_rank(histogram, 990));
	evring_result_number(result, type, "p999_ns", evring_histogram_rank(histogram, 999));
	evring_result_number(result, type, "max_ns", histogram->max);
	evring_result_number(result, type, "mean_ns", evring_histogram_mean(histogram));
}

static void describe_split(const struct split *split, const struct evring_kind *kind,
			   struct evring_result *result)
{
	size_t room = evring_result_room(result, SIZE_MAX, MAX_ON_PAGE);
	bool was_quiet = result->is_quiet;
	uint64_t count = 0;

	evring_result_mark(result, RESULT_LIST, "groups");
	for (struct kind_group **at = split->sorted; *at; at++) {
		if ((*at)->group.owner != kind || ++count > room)
			continue;
		evring_result_note(result, count == 1 ? HEADING : "");
		result->is_quiet |= count > MAX_LISTED;
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_group(result, &(*at)->group);
		evring_result_number(result, RESULT_COUNT, "count", (*at)->times.histogram.count);
		evring_percentiles_describe(&(*at)->times.histogram, result);
		evring_result_note(result, "  {count:9} {p50_ns:8} {p90_ns:8} {p99_ns:8} "
				   "{max_ns:8} {mean_ns:8}  {_by}\n");
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	result->is_quiet = was_quiet;
	evring_result_mark(result, RESULT_LIST_END, NULL);
	if (count > room)
		evring_result_number(result, RESULT_COUNT, "more_groups", count - room);
	evring_result_if_any(result, RESULT_COUNT, "_rest",
			     count > MAX_LISTED ? count - MAX_LISTED : 0,
			     "  and {_rest} faster ones, which --json lists\n");
}

void evring_splits_describe(const struct activities *report, const struct kind_report *kind,
			    struct evring_result *result)
{
	if (report->splits->groups.fields.count)
		describe_split(report->splits, kind->kind, result);
	if (!result->detail)
		return;
	evring_result_mark(result, RESULT_LIST, "splits");
	for (unsigned int i = 1; i < report->nr_splits; i++) {
		if (!(kind->kind->marks >> i & 1))
			continue;
		evring_result_mark(result, RESULT_ROW, NULL);
		describe_split(&report->splits[i], kind->kind, result);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}
