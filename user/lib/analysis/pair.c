// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counting activities, and the starts and stops that make none. */
#include <stdlib.h>
#include "analysis/activities.h"

struct open_activity {
	struct evring_span span;
	struct activity activity;
};

static struct kind *kind_of(const struct activities *report, struct report_name *name)
{
	if (!name->kind)
		name->kind = calloc(1, sizeof(struct kind) +
				    report->max_slowest * sizeof(struct activity));
	return name->kind;
}

static int count_activity(const struct activities *report, const struct activity *activity)
{
	uint64_t duration = activity_duration(activity);
	struct kind *kind = activity->kind->kind;
	unsigned int at = kind->nr_slowest;

	kind->nr_slowest += kind->nr_slowest < report->max_slowest;
	for (; at && activity_duration(&kind->slowest[at - 1]) < duration; at--)
		if (at < kind->nr_slowest)
			kind->slowest[at] = kind->slowest[at - 1];
	if (at < kind->nr_slowest)
		kind->slowest[at] = *activity;
	return evring_histogram_add(&kind->histogram, duration);
}

/* For an activity whose stop has not come by @time. */
static void give_up(struct activities *report, struct open_activity *open, int64_t time,
		    enum unpaired why)
{
	if (evring_gaps_touch(&report->gaps, open->activity.begin, time))
		why = UNPAIRED_LOSS;
	open->activity.kind->kind->unpaired[why]++;
	free(evring_spans_remove(&report->spans, &open->span));
}

static int start(struct activities *report, const struct activity *activity)
{
	struct open_activity *open = malloc(sizeof(*open)), *outer, *excess;
	int error;

	if (!open)
		return evring_no_memory();
	open->activity = *activity;
	error = evring_spans_start(&report->spans, &open->span, &activity->key,
				   activity->kind->names);
	if (error) {
		free(open);
		return error;
	}
	/* Until it stops, @end tells whether its own kind has started over it. */
	outer = (struct open_activity *)open->span.outer;
	if (outer && outer->activity.kind == activity->kind)
		outer->activity.end = activity->begin;
	excess = evring_spans_excess(&report->spans, &open->span);
	if (excess)
		give_up(report, excess, activity->begin, UNPAIRED_ABANDONED);
	return 0;
}

/* @stop describes the stop as if it were a start. */
static int stop(struct activities *report, const struct activity *stop)
{
	struct report_name *name = stop->kind;
	struct open_activity *open = evring_spans_find(&report->spans, &stop->key, name->names);
	struct activity whole;
	bool is_sure;

	if (!open) {
		bool lost = evring_gaps_touch(&report->gaps, INT64_MIN, stop->begin);

		if (!kind_of(report, name))
			return evring_no_memory();
		name->kind->unpaired[lost ? UNPAIRED_LOSS : UNPAIRED_CUT]++;
		return 0;
	}
	whole = open->activity;
	whole.end = stop->begin;
	whole.cpus[1] = stop->cpus[0];
	is_sure = activity_duration(&whole) <= INT64_MAX &&
		  !evring_gaps_touch(&report->gaps, whole.begin, whole.end);
	evring_spans_learn(name->names, &open->span, is_sure);
	if (!is_sure) {
		give_up(report, open, whole.end, UNPAIRED_ABANDONED);
		return 0;
	}
	free(evring_spans_remove(&report->spans, &open->span));
	return count_activity(report, &whole);
}

int evring_pair_event(struct activities *report, const struct report_class *class,
		      const struct evring_event *event)
{
	uint8_t opcode = event->class->header.opcode;
	bool lasts = event->has & EVRING_HAS_DURATION;
	struct activity activity;

	if (!lasts && opcode != EVENTHEADER_OPCODE_START && opcode != EVENTHEADER_OPCODE_STOP)
		return 0;
	if (!(event->has & EVRING_HAS_TIME)) {
		report->untimed++;
		return 0;
	}
	activity = (struct activity){
		.key = evring_span_key(event, class->name->names, class->host),
		.begin = report_time(event),
		.end = INT64_MAX,
		.date = evring_event_date(event, event->time),
		.cpus = { event->has & EVRING_HAS_CPU ? (int64_t)event->cpu : -1, -1 },
		.wall_clock = event->source->has_epoch,
		.kind = class->name,
	};
	if (!lasts && opcode == EVENTHEADER_OPCODE_STOP)
		return stop(report, &activity);

	class->name->starts = true;
	if (!kind_of(report, class->name))
		return evring_no_memory();
	if (!lasts)
		return start(report, &activity);
	if (event->duration > INT64_MAX ||
	    __builtin_add_overflow(activity.begin, (int64_t)event->duration, &activity.end)) {
		class->name->kind->unpaired[UNPAIRED_CUT]++;
		return 0;
	}
	return count_activity(report, &activity);
}

void evring_pair_finish(struct activities *report)
{
	while (report->spans.count) {
		struct open_activity *open = (void *)TAILQ_FIRST(&report->spans.by_age);
		int64_t end = open->activity.end;

		give_up(report, open, end, end == INT64_MAX ? UNPAIRED_CUT : UNPAIRED_ABANDONED);
	}
}
