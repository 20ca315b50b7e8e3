// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The analysis of activities: its passes, and the names of its events. */
#include <stdlib.h>
#include <libdeflate.h>
#include "analysis/activities.h"
#include "base/array.h"

static void init(void *state, const struct evring_report_options *options)
{
	struct activities *report = state;

	report->flags = options->flags;
	report->max_slowest = options->nr_slowest;
	report->needed_until = INT64_MIN;
	evring_spans_init(&report->spans);
}

static void free_kind(struct report_name *name)
{
	if (!name->kind)
		return;
	for (unsigned int i = 0; i < name->kind->nr_slowest; i++)
		evring_explanation_free(name->kind->slowest[i].explanation);
	evring_histogram_clear(&name->kind->histogram);
	free(name->kind);
	name->kind = NULL;
}

static void clear(void *state)
{
	struct activities *report = state;

	evring_pair_finish(report);
	evring_explain_finish(report);
	for (unsigned int i = 0; i < report->nr_names; i++) {
		free_kind(report->names[i]);
		free(report->names[i]);
	}
	evring_class_map_clear(&report->classes, free);
	evring_spans_clear(&report->spans);
	free(report->names);
	free(report->gaps.spans);
}

static struct report_name *find_name(struct activities *report, const struct evring_class *class)
{
	struct evring_span_name *names = evring_spans_name(&report->spans, class);
	struct report_name *name;

	if (!names || names->owner)
		return names ? names->owner : NULL;
	if (evring_array_grow(&report->names, report->nr_names, sizeof(struct report_name *)))
		return NULL;
	name = calloc(1, sizeof(*name));
	if (!name)
		return NULL;
	name->names = names;
	name->index = report->nr_names;
	names->owner = name;
	report->names[report->nr_names++] = name;
	return name;
}

static uint32_t hash(const char *text)
{
	return text ? libdeflate_crc32(0, text, strlen(text)) : 0;
}

static const struct report_class *find_class(struct activities *report,
					     const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&report->classes, event);
	struct report_class *class;
	struct report_name *name;

	if (!slot || *slot)
		return slot ? *slot : NULL;
	name = find_name(report, event->class);
	class = name ? malloc(sizeof(*class)) : NULL;
	if (!class)
		return NULL;
	class->name = name;
	class->host = hash(event->source->host);
	class->is_switch = evring_scheduler_is_switch(event->class);
	if (class->is_switch)
		evring_scheduler_fields(&class->tasks, event->class);
	*slot = class;
	return class;
}

static int note_loss(struct activities *report, const struct evring_event *loss)
{
	report->lost += evring_event_total_lost(loss);
	if (loss->has & EVRING_HAS_TIME)
		report->needed_until = report_time(loss);
	return report->pass == PASS_PAIR ? evring_gaps_add(&report->gaps, loss) : 0;
}

static int add(void *state, const struct evring_event *event)
{
	struct activities *report = state;
	const struct report_class *class = event->class ? find_class(report, event) : NULL;

	if (event->class && !class)
		return evring_no_memory();
	if (report->pass == PASS_EXPLAIN)
		return evring_explain_event(report, class, event);
	if (!class)
		return note_loss(report, event);
	report->several_hosts |= report->events && class->host != report->last_host;
	report->last_host = class->host;
	report->events++;
	class->name->events++;
	if (class->is_switch)
		report->needed_until = report_time(event);
	return evring_pair_event(report, class, event);
}

static void start_over(struct activities *report)
{
	for (unsigned int i = 0; i < report->nr_names; i++) {
		struct report_name *name = report->names[i];

		free_kind(name);
		name->events = 0;
		name->names->partner = NULL;
		name->names->has_partners = false;
	}
	report->events = 0;
	report->lost = 0;
	report->untimed = 0;
}

/* Count a stop that had no start under the kind that other stops of its name have ended. */
static void assign_lone_stops(struct report_name *stop)
{
	const struct report_name *start;

	if (!stop->kind || !stop->names->partner || stop->names->has_partners || stop->starts)
		return;
	start = stop->names->partner->owner;
	for (int why = 0; why < NR_UNPAIRED; why++)
		start->kind->unpaired[why] += stop->kind->unpaired[why];
	free_kind(stop);
}

static int slowest_kind_first(const void *left, const void *right)
{
	const struct report_name *a = *(void *const *)left, *b = *(void *const *)right;

	if (!a->kind || !b->kind)
		return !a->kind - !b->kind;
	if (a->kind->histogram.max != b->kind->histogram.max)
		return a->kind->histogram.max < b->kind->histogram.max ? 1 : -1;
	if (a->names->provider != b->names->provider)
		return strcmp(a->names->provider, b->names->provider);
	return strcmp(a->names->event, b->names->event);
}

static void list_kinds(struct activities *report)
{
	for (unsigned int i = 0; i < report->nr_names; i++) {
		assign_lone_stops(report->names[i]);
		report->nr_kinds += !!report->names[i]->kind;
	}
	if (report->nr_names)
		qsort(report->names, report->nr_names, sizeof(void *), slowest_kind_first);
}

static int end_pass(void *state)
{
	struct activities *report = state;

	evring_class_map_clear(&report->classes, free);
	if (report->pass == PASS_EXPLAIN)
		return evring_explain_finish(report);
	evring_pair_finish(report);
	if (report->pass == PASS_PAIR && report->gaps.count) {
		start_over(report);
		report->pass = PASS_PAIR_AGAIN;
		return 1;
	}
	list_kinds(report);
	report->pass = PASS_EXPLAIN;
	return evring_explain_begin(report);
}

const struct evring_analysis evring_activities_analysis = {
	.size = sizeof(struct activities),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = evring_activities_describe,
	.clear = clear,
};
