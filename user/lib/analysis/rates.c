// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/rates.h"
#include "select/filter.h"

#define MAX_LISTED 64		/* on a page */

struct rate_class {
	struct event_rate *rate;
	struct evring_filter_eval *eval;
};

static int init(void *state, struct evring_report_context *context)
{
	((struct rates *)state)->context = context;
	return 0;
}

static void free_class(void *class)
{
	free(((struct rate_class *)class)->eval);
	free(class);
}

static struct rate_class *new_class(struct rates *rates, const struct evring_class *of)
{
	struct rate_class *class = calloc(1, sizeof(*class));
	char *name;
	int size = class ? asprintf(&name, "%s:%s", of->names.provider, of->names.event) + 1 : 0;

	if (!size) {
		free(class);
		return NULL;
	}
	class->rate = evring_table_get(&rates->names, name, size, sizeof(*class->rate) + size,
				       "kinds of events");
	class->eval = evring_filter_eval_new(rates->context->question.rules, of);
	if (class->rate)
		memcpy(class->rate->name, name, size);
	free(name);
	if (class->rate && class->eval)
		return class;
	free_class(class);
	return NULL;
}

static int add(void *state, const struct evring_event *event)
{
	struct rates *rates = state;
	struct rate_class *class;
	uint32_t unused = 0;
	void **slot;

	if (!event->class)
		return 0;
	slot = evring_class_map_slot(&rates->classes, event);
	if (slot && !*slot)
		*slot = new_class(rates, event->class);
	class = slot ? *slot : NULL;
	if (!class)
		return evring_no_memory();
	if (!evring_filter_eval_passes(class->eval, event, &unused))
		return 0;
	class->rate->count++;
	if (event->has & EVRING_HAS_TIME)
		evring_timeline_add(&class->rate->timeline,
				    evring_report_offset(rates->context, rates->context->last), 1);
	return 0;
}

static int end_pass(void *state)
{
	struct rates *rates = state;
	struct event_rate *rate;

	evring_table_for_each(rate, &rates->names)
		evring_timeline_fit(&rate->timeline,
				    evring_report_offset(rates->context, rates->context->last));
	return 0;
}

static int commonest_first(const void *left, const void *right)
{
	const struct event_rate *a = *(void *const *)left, *b = *(void *const *)right;

	return a->count != b->count ? (a->count < b->count) * 2 - 1 : strcmp(a->name, b->name);
}

static int describe(const void *state, struct evring_result *result)
{
	const struct rates *rates = state;
	uint64_t length = evring_report_offset(rates->context, rates->context->last);
	size_t count = 0, listed;
	struct event_rate **sorted;
	struct timeline all = {};

	if (!result->detail)
		return 0;
	sorted = (struct event_rate **)evring_table_sort(&rates->names, commonest_first);
	if (!sorted)
		return -ENOMEM;
	evring_timeline_fit(&all, length);
	for (; sorted[count] && sorted[count]->count; count++)
		for (unsigned int i = 0; i < TIMELINE_COLUMNS; i++)
			all.counts[i] += sorted[count]->timeline.counts[i];
	evring_timeline_describe(&all, length, result);
	evring_result_mark(result, RESULT_LIST, "events");
	listed = evring_result_room(result, count, MAX_LISTED);
	for (size_t i = 0; i < listed; i++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_text(result, "name", sorted[i]->name);
		evring_result_number(result, RESULT_COUNT, "count", sorted[i]->count);
		evring_timeline_describe(&sorted[i]->timeline, length, result);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_number(result, RESULT_COUNT, "more_events", count - listed);
	free(sorted);
	return 0;
}

static void clear(void *state)
{
	struct rates *rates = state;

	evring_class_map_clear(&rates->classes, free_class);
	evring_table_clear(&rates->names, NULL);
}

const struct evring_analysis evring_rates_analysis = {
	.purposes = 1 << EVRING_PURPOSE_DIFF,
	.page_purposes = 1 << EVRING_PURPOSE_REPORT,
	.size = sizeof(struct rates),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = describe,
	.clear = clear,
};
