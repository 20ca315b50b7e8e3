// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Merging sources by time, and selecting among their events. */
#include <stdlib.h>
#include <uuid.h>
#include "linux/scheduler.h"
#include "model/class_map.h"
#include "model/format.h"
#include "net/relay/trace_dir.h"
#include "record/live.h"
#include "select/filter.h"

/* One source, and the event that it has ready. */
struct lane {
	struct evring_source *source;
	const struct evring_event *event;	/* NULL if the next must be read */
	int64_t time;				/* INT64_MIN for an event without one */
	bool ended;
	bool timed;				/* it has given an event with a time */
	struct evring_tasks tasks;

	unsigned int boot;			/* the first lane with the same clock */
	bool anchored;				/* in that lane: @steady_offset is known */
	int64_t steady_offset;
};

struct evring_reader {
	struct lane *lanes;
	unsigned int nr_lanes;
	bool started;
	/* A heap by time, of the lanes before @nr_begun that have not ended */
	struct lane **heap;
	unsigned int heap_size, nr_begun;

	const struct evring_rules *rules;
	bool ranged, reached;
	bool ended_early;		/* all inputs did, before @begin */
	int64_t begin, end;
	bool names_tasks;
	struct evring_event named;

	struct evring_class_map verdicts;
	const struct evring_class **classes;
	unsigned int nr_classes;
	uint32_t keys_seen;		/* the context fields that filters could use */
	bool filters_checked;
	char warning[EVRING_ERROR_SIZE];
};

/* What to do with the events of a class. */
struct verdict {
	struct evring_sieve *sieve;
	bool names_tasks;
};

static void free_verdict(void *verdict)
{
	free(((struct verdict *)verdict)->sieve);
	free(verdict);
}

struct evring_reader *evring_reader_new(void)
{
	struct evring_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		evring_no_memory();
	return reader;
}

void evring_reader_free(struct evring_reader *reader)
{
	if (!reader)
		return;
	for (unsigned int i = 0; i < reader->nr_lanes; i++) {
		evring_source_close(reader->lanes[i].source);
		evring_tasks_clear(&reader->lanes[i].tasks);
	}
	evring_class_map_clear(&reader->verdicts, free_verdict);
	free(reader->classes);
	free(reader->heap);
	free(reader->lanes);
	free(reader);
}

static int too_late(void)
{
	return evring_fail(EBUSY, "a reader is set up before its first event is read");
}

static int make_room(struct evring_reader *reader)
{
	struct lane *lanes;

	if (reader->started)
		return too_late();
	lanes = reallocarray(reader->lanes, reader->nr_lanes + 1, sizeof(*lanes));
	if (!lanes)
		return evring_no_memory();
	reader->lanes = lanes;
	return 0;
}

static unsigned int find_boot(const struct evring_reader *reader,
			      const struct evring_source *source)
{
	for (unsigned int i = reader->nr_lanes; source->boot && i--;) {
		const uint8_t *boot = reader->lanes[i].source->boot;

		if (boot && !uuid_compare(boot, source->boot))
			return reader->lanes[i].boot;
	}
	return reader->nr_lanes;
}

static int add_lane(struct evring_reader *reader, struct evring_source *source)
{
	if (!source)
		return errno > 0 ? -errno : -EIO;
	reader->lanes[reader->nr_lanes] = (struct lane){
		.source = source,
		.boot = find_boot(reader, source),
	};
	reader->nr_lanes++;
	return 0;
}

static int add_trace(const char *path, void *reader)
{
	return make_room(reader) ?: add_lane(reader, evring_source_open(path));
}

int evring_reader_add(struct evring_reader *reader, const char *path)
{
	return evring_is_shelf(path) ? evring_shelf_each(path, add_trace, reader) :
				       add_trace(path, reader);
}

int evring_reader_add_live(struct evring_reader *reader, struct evring_recorder *recorder)
{
	return make_room(reader) ?: add_lane(reader, evring_live_open(recorder));
}

bool evring_reader_is_encrypted(const struct evring_reader *reader)
{
	for (unsigned int i = 0; i < reader->nr_lanes; i++)
		if (reader->lanes[i].source->encrypted)
			return true;
	return false;
}

int evring_reader_set_rules(struct evring_reader *reader, const struct evring_rules *rules)
{
	if (reader->started)
		return too_late();
	reader->rules = rules;
	return 0;
}

int evring_reader_name_tasks(struct evring_reader *reader)
{
	if (reader->started)
		return too_late();
	reader->names_tasks = true;
	return 0;
}

int evring_reader_set_range(struct evring_reader *reader, int64_t begin, int64_t end)
{
	if (reader->started)
		return too_late();
	reader->ranged = true;
	reader->begin = begin;
	reader->end = end;
	return 0;
}

static inline int advance(struct lane *lane)
{
	const struct evring_event *event;
	int got = lane->source->ops->next(lane->source, &event);

	if (got <= 0) {
		lane->ended = !got || !lane->source->resumes;
		return got;
	}
	lane->event = event;
	lane->time = INT64_MIN;
	if (event->has & EVRING_HAS_TIME) {
		lane->time = evring_event_date(event, event->time);
		lane->timed = true;
	}
	return 0;
}

int evring_reader_start(struct evring_reader *reader, int64_t *time, bool *wall_clock)
{
	const struct lane *first = NULL;

	if (reader->started)
		return too_late();
	for (unsigned int i = 0; i < reader->nr_lanes; i++) {
		struct lane *lane = &reader->lanes[i];
		int err = lane->event || lane->ended ? 0 : advance(lane);

		if (err)
			return err;
		if (lane->timed && (!first || lane->time < first->time))
			first = lane;
	}
	if (!first)
		return evring_fail(ENODATA, "no event in the input has a time");
	*time = first->time;
	*wall_clock = first->source->has_epoch;
	return 0;
}

static int seek(struct lane *lane, int64_t begin)
{
	struct evring_source *source = lane->source;
	__int128 time = (__int128)begin - (source->stepped ? source->most_offset :
					   source->has_epoch ? source->epoch_offset : 0);

	if (!source->ops->seek || lane->ended || time <= 0)
		return 0;
	/* A source seeks only before it has been read. */
	if (lane->event) {
		if (lane->time >= begin || !source->input->directory)
			return 0;
		source = evring_source_open(source->input->path);
		if (!source)
			return -EIO;
		evring_source_close(lane->source);
		*lane = (struct lane){ .source = source, .boot = lane->boot };
	}
	return source->ops->seek(source, time);
}

static int start(struct evring_reader *reader)
{
	int err = 0;

	reader->heap = calloc(reader->nr_lanes + 1, sizeof(struct lane *));
	if (!reader->heap)
		return evring_no_memory();
	reader->started = true;
	for (unsigned int i = 0; reader->ranged && !err && i < reader->nr_lanes; i++)
		err = seek(&reader->lanes[i], reader->begin);
	return err;
}

static void *judge(struct evring_reader *reader, const struct evring_class *class)
{
	unsigned int count = reader->nr_classes;
	struct verdict *verdict;

	if (!(count & (count - 1))) {
		void *classes = reallocarray(reader->classes, 2 * count + 1, sizeof(void *));

		if (!classes)
			return NULL;
		reader->classes = classes;
	}
	reader->classes[reader->nr_classes++] = class;

	verdict = malloc(sizeof(*verdict));
	if (!verdict)
		return NULL;
	verdict->names_tasks = reader->names_tasks && evring_scheduler_names_tasks(class);
	verdict->sieve = evring_sieve_new(reader->rules, class);
	if (verdict->sieve)
		return verdict;
	free(verdict);
	return NULL;
}

/* @event is past the range. End its lane, unless the wall clock may yet step back into it. */
static void leave_range(const struct evring_reader *reader, struct lane *lane,
			const struct evring_event *event)
{
	struct evring_source *source = lane->source;

	if (source->stepped && (__int128)event->time + source->least_offset <= reader->end)
		return;
	if (source->ops->wind_down)
		source->ops->wind_down(source);
	else
		lane->ended = event->class;
}

/* Return 1 if the event of @lane is to be given, 0 if not, or an error. */
static inline int wanted(struct evring_reader *reader, struct lane *lane,
			 const struct evring_event *event)
{
	const struct verdict *verdict = NULL;

	if (event->class) {
		void **slot = evring_class_map_slot(&reader->verdicts, event);

		if (slot && !*slot)
			*slot = judge(reader, event->class);
		verdict = slot ? *slot : NULL;
		if (!verdict)
			return evring_no_memory();
		if (verdict->names_tasks && evring_scheduler_learn(&lane->tasks, event))
			return -ENOMEM;
	}
	if (reader->ranged) {
		if (!(event->has & EVRING_HAS_TIME) || lane->time < reader->begin)
			return 0;
		reader->reached = true;
		/* Loss that began within the range may have struck within it. */
		if (lane->time > reader->end) {
			leave_range(reader, lane, event);
			return !event->class &&
			       evring_event_date(event, event->lost_since) <= reader->end;
		}
	}
	return !verdict || evring_sieve_passes(verdict->sieve, event, &reader->keys_seen);
}

static const struct evring_class *class_at(void *reader, unsigned int index)
{
	return evring_reader_class(reader, index);
}

/* Only at the end is it known that no event had a field. */
static int check_filters(struct evring_reader *reader)
{
	if (!reader->rules || reader->filters_checked)
		return 0;
	reader->filters_checked = true;
	/* If no event was even tried, nothing is known of the context. */
	if (evring_filters_check(reader->rules, class_at, reader, reader->keys_seen ?: ~0U))
		return evring_fail(ENOMSG, "%s", evring_error());
	return 0;
}

static const struct evring_event *with_name(struct evring_reader *reader, const struct lane *lane,
					    const struct evring_event *event)
{
	const char *comm = event->has & EVRING_CONTEXT_COMM ? NULL :
			   evring_scheduler_name(&lane->tasks, event);

	if (!comm)
		return event;
	reader->named = *event;
	reader->named.has |= EVRING_CONTEXT_COMM;
	reader->named.comm = comm;
	return &reader->named;
}

/* Of events with one time, those of the earlier input come first. */
static bool is_before(const struct lane *a, const struct lane *b)
{
	/* Their shared clock knows the order, even where the wall clock was stepped back. */
	if (a->boot == b->boot)
		return a->event->time < b->event->time + (a < b);
	return a->time < b->time || (a->time == b->time && a < b);
}

static void sift_down(struct evring_reader *reader)
{
	struct lane **heap = reader->heap, *moving = heap[0];
	unsigned int at = 0;

	for (unsigned int child = 1; child < reader->heap_size; at = child, child = 2 * at + 1) {
		if (child + 1 < reader->heap_size && is_before(heap[child + 1], heap[child]))
			child++;
		if (!is_before(heap[child], moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static void push(struct evring_reader *reader, struct lane *lane)
{
	unsigned int at = reader->heap_size++;

	for (; at && is_before(lane, reader->heap[(at - 1) / 2]); at = (at - 1) / 2)
		reader->heap[at] = reader->heap[(at - 1) / 2];
	reader->heap[at] = lane;
}

/* Have the heap's first lane hold the next event. After an error, this goes on from there. */
static inline int fill_heap(struct evring_reader *reader)
{
	struct lane *lane;
	int err;

	for (; reader->nr_begun < reader->nr_lanes; reader->nr_begun++) {
		lane = &reader->lanes[reader->nr_begun];
		err = lane->event || lane->ended ? 0 : advance(lane);
		if (err)
			return err;
		if (lane->event)
			push(reader, lane);
	}
	lane = reader->heap_size ? reader->heap[0] : NULL;
	if (!lane || lane->event)
		return 0;
	err = lane->ended ? 0 : advance(lane);
	if (err)
		return err;
	if (!lane->event)
		reader->heap[0] = reader->heap[--reader->heap_size];
	if (reader->heap_size > 1)
		sift_down(reader);
	return 0;
}

/* Give the source of @event the steady offset of its boot, which the first event decides. */
static void anchor(struct evring_reader *reader, const struct lane *lane,
		   const struct evring_event *event)
{
	struct evring_source *source = (struct evring_source *)event->source;
	struct lane *boot = &reader->lanes[lane->boot];

	if (!(event->has & EVRING_HAS_TIME))
		return;
	if (!boot->anchored)
		boot->steady_offset = (int64_t)(lane->time - event->time);
	boot->anchored = true;
	source->steady_shift = (uint64_t)boot->steady_offset - source->epoch_offset;
}

int evring_reader_next(struct evring_reader *reader, const struct evring_event **event)
{
	int result = reader->started ? 0 : start(reader);

	while (!result) {
		struct lane *first;

		result = fill_heap(reader);
		if (result)
			return result;
		first = reader->heap_size ? reader->heap[0] : NULL;
		if (!first) {
			reader->ended_early = reader->ranged && !reader->reached;
			return check_filters(reader);
		}
		*event = first->event;
		first->event = NULL;
		result = wanted(reader, first, *event);
		if (result > 0 && (first->source->boot || first->source->stepped))
			anchor(reader, first, *event);
		if (result > 0 && first->tasks.tree)
			*event = with_name(reader, first, *event);
	}
	return result;
}

const struct evring_class *evring_reader_class(const struct evring_reader *reader,
					       unsigned int index)
{
	return index < reader->nr_classes ? reader->classes[index] : NULL;
}

const struct evring_source *evring_reader_source(const struct evring_reader *reader,
						 unsigned int index)
{
	return index < reader->nr_lanes ? reader->lanes[index].source : NULL;
}

const char *evring_reader_warning(struct evring_reader *reader, unsigned int index)
{
	char *text = reader->warning;

	for (unsigned int i = 0; i < reader->nr_lanes; i++) {
		const struct evring_source *source = reader->lanes[i].source;

		if (source->incomplete && !evring_is_unsure(source->incomplete) && !index--) {
			snprintf(text, sizeof(reader->warning), "%s is incomplete: %s",
				 source->path, source->incomplete);
			return text;
		}
		if (source->warning && !index--) {
			snprintf(text, sizeof(reader->warning), "%s: %s", source->path,
				 source->warning);
			return text;
		}
		if (reader->nr_lanes > 1 && reader->lanes[i].timed && !source->has_epoch &&
		    !index--) {
			snprintf(text, sizeof(reader->warning),
				 "%s has no wall clock, so it is merged by its own times",
				 source->path);
			return text;
		}
	}
	if (reader->ended_early && !index)
		return "the range begins after the last event; 'evring info' shows a trace's times";
	return NULL;
}
