// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pairing starts with stops. */
#include <stdlib.h>
#include "analysis/report.h"

/* Past either limit, the oldest is abandoned: its stop is probably not being recorded. */
#define MAX_OPEN	(1 << 20)
#define MAX_NESTED	256		/* with one key */

struct open_activity {
	struct activity activity;
	struct stack *stack;
	struct open_activity *outer;

	TAILQ_ENTRY(open_activity) link;
};

/* The open activities of one key. */
struct stack {
	struct open_activity *innermost;
	unsigned int depth;
};

void evring_activity_key(struct activity_key *key, const struct report_class *class,
			 const struct evring_event *event)
{
	int64_t thread[] = { event->has & EVRING_CONTEXT_TID ? event->tid : 0, class->provider };

	key->host = class->host;
	key->by_thread = !event->class->nr_activity_ids;
	/* Each CPU has a thread 0, which is also all that is known where no thread is given. */
	if (!thread[0])
		thread[0] = -1 - (int64_t)event->cpu;
	memcpy(key->id, key->by_thread ? (const void *)thread : event->activity_ids,
	       sizeof(key->id));
}

static struct kind *kind_of(const struct evring_report *report, struct report_name *name)
{
	if (!name->kind)
		name->kind = calloc(1, sizeof(struct kind) +
				    report->max_slowest * sizeof(struct activity));
	return name->kind;
}

static int count_activity(const struct evring_report *report, const struct activity *activity)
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

static void forget(struct evring_report *report, struct open_activity *open)
{
	struct stack *stack = open->stack;
	struct open_activity **link = &stack->innermost;

	while (*link != open)
		link = &(*link)->outer;
	*link = open->outer;
	if (!--stack->depth)
		evring_table_remove(&report->stacks, stack);
	TAILQ_REMOVE(&report->open, open, link);
	report->nr_open--;
	free(open);
}

/* For an activity whose stop has not come by @time. */
static void give_up(struct evring_report *report, struct open_activity *open, int64_t time,
		    enum unpaired why)
{
	if (evring_gaps_touch(&report->gaps, open->activity.begin, time))
		why = UNPAIRED_LOSS;
	open->activity.kind->kind->unpaired[why]++;
	forget(report, open);
}

/*
 * A start with the key of an open activity is either inside that one, or follows
 * one that never stopped. Either way, the next stop is the newer one's.
 */
static int start(struct evring_report *report, const struct activity *activity)
{
	struct open_activity *open = malloc(sizeof(*open)), *oldest;
	struct stack *stack;

	if (!open)
		return evring_no_memory();
	stack = evring_table_get(&report->stacks, &activity->key, sizeof(activity->key),
				 sizeof(*stack), "open activities");
	if (!stack) {
		free(open);
		return -errno;
	}
	*open = (struct open_activity){ *activity, stack, stack->innermost, {} };
	stack->innermost = open;
	TAILQ_INSERT_TAIL(&report->open, open, link);
	report->nr_open++;
	/* Until it stops, @end tells whether its own kind has started over it. */
	if (open->outer && open->outer->activity.kind == activity->kind)
		open->outer->activity.end = activity->begin;

	if (++stack->depth > MAX_NESTED) {
		for (oldest = open; oldest->outer;)
			oldest = oldest->outer;
		give_up(report, oldest, activity->begin, UNPAIRED_ABANDONED);
	} else if (report->nr_open > MAX_OPEN) {
		give_up(report, TAILQ_FIRST(&report->open), activity->begin, UNPAIRED_ABANDONED);
	}
	return 0;
}

static size_t common_prefix(const char *a, const char *b)
{
	size_t size = 0;

	while (a[size] && a[size] == b[size])
		size++;
	return size;
}

/* How sure it is that a @stop ends a @kind, where several kinds share a key. */
static size_t affinity(const struct report_name *stop, const struct report_name *kind)
{
	size_t prefix = common_prefix(stop->event, kind->event);

	if (stop == kind)
		return SIZE_MAX;
	if (stop->partner == kind && !stop->has_partners)
		return SIZE_MAX - 1;
	if (strcmp(stop->provider, kind->provider) != 0)
		return 0;
	/* As in DmaStart and DmaDone. A letter or two may be chance. */
	return prefix < 3 ? 1 : prefix;
}

static struct open_activity *choose(const struct stack *stack, const struct report_name *stop)
{
	struct open_activity *best = stack->innermost;

	for (struct open_activity *open = best->outer; open; open = open->outer)
		if (open->activity.kind != best->activity.kind &&
		    affinity(stop, open->activity.kind) > affinity(stop, best->activity.kind))
			best = open;
	return best;
}

/* @stop describes the stop as if it were a start. */
static int stop(struct evring_report *report, const struct activity *stop)
{
	struct stack *stack = evring_table_find(&report->stacks, &stop->key, sizeof(stop->key));
	struct report_name *name = stop->kind;
	struct open_activity *open;
	struct activity whole;
	uint64_t duration;

	if (!stack) {
		bool lost = evring_gaps_touch(&report->gaps, INT64_MIN, stop->begin);

		if (!kind_of(report, name))
			return evring_no_memory();
		name->kind->unpaired[lost ? UNPAIRED_LOSS : UNPAIRED_CUT]++;
		return 0;
	}
	open = choose(stack, name);
	whole = open->activity;
	whole.end = stop->begin;
	whole.cpus[1] = stop->cpus[0];
	duration = activity_duration(&whole);
	if (duration > INT64_MAX || evring_gaps_touch(&report->gaps, whole.begin, whole.end)) {
		name->partner = name->partner ?: stack->depth == 1 ? whole.kind : NULL;
		give_up(report, open, whole.end, UNPAIRED_ABANDONED);
		return 0;
	}
	name->has_partners |= name->partner && name->partner != whole.kind;
	name->partner = whole.kind;
	forget(report, open);
	return count_activity(report, &whole);
}

int evring_pair_event(struct evring_report *report, const struct report_class *class,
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
		.begin = report_time(event),
		.end = INT64_MAX,
		.date = evring_event_date(event, event->time),
		.cpus = { event->has & EVRING_HAS_CPU ? (int64_t)event->cpu : -1, -1 },
		.wall_clock = event->source->has_epoch,
		.kind = class->name,
	};
	evring_activity_key(&activity.key, class, event);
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

void evring_pair_finish(struct evring_report *report)
{
	struct open_activity *open, *next;

	for (open = TAILQ_FIRST(&report->open); open; open = next) {
		int64_t end = open->activity.end;

		next = TAILQ_NEXT(open, link);
		give_up(report, open, end, end == INT64_MAX ? UNPAIRED_CUT : UNPAIRED_ABANDONED);
	}
}
