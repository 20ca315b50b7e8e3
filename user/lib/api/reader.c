// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Merging sources by time, and selecting among their events. */
#include <stdlib.h>
#include <sys/param.h>
#include <uuid.h>
#include "analysis/whole.h"
#include "base/array.h"
#include "base/heap.h"
#include "linux/scheduler.h"
#include "model/class_map.h"
#include "model/format.h"
#include "net/relay/trace_dir.h"
#include "record/live.h"
#include "select/filter.h"

/* One source, and the event that it has ready. */
struct input {
	struct evring_source *source;
	const struct evring_event *event;	/* NULL if the next must be read */
	int64_t time;				/* INT64_MIN for an event without one */
	bool ended;
	bool timed;				/* it has given an event with a time */
	struct evring_tasks tasks;

	unsigned int boot;			/* the first input with the same clock */
	bool anchored;				/* in that input: @steady_offset is known */
	int64_t steady_offset;
};

struct evring_reader {
	struct input *inputs;
	unsigned int nr_inputs;
	bool started;
	/* The inputs before @nr_begun that have not ended */
	EVRING_DECLARE_HEAP(heap, struct input *);
	unsigned int nr_begun;

	const struct evring_rules *rules;
	bool keeps_whole;		/* then @kept, a bit an event, stands for the rules */
	struct evring_buffer kept;
	uint64_t nr_judged;
	bool ranged, reached;
	bool ended_early;		/* all inputs did, before @begin */
	int64_t begin, end;
	bool names_tasks;
	struct evring_event named;

	struct evring_class_map verdicts;
	/* With one input, a bit for each of the first classes whose events all pass as they are */
	uint64_t usual_classes;
	const struct evring_class **classes;
	unsigned int nr_classes;
	uint32_t keys_seen;		/* the context fields that filters could use */
	bool filters_checked;
	char warning[EVRING_ERROR_SIZE];
};

/* What to do with the events of a class. */
struct verdict {
	struct evring_filter_eval *eval;
	bool names_tasks;
};

static void free_verdict(void *verdict)
{
	free(((struct verdict *)verdict)->eval);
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
	for (unsigned int i = 0; i < reader->nr_inputs; i++) {
		evring_source_close(reader->inputs[i].source);
		evring_tasks_clear(&reader->inputs[i].tasks);
	}
	evring_class_map_clear(&reader->verdicts, free_verdict);
	free(reader->kept.data);
	free(reader->classes);
	free(reader->heap.items);
	free(reader->inputs);
	free(reader);
}

static int too_late(void)
{
	return evring_fail(EBUSY, "a reader is set up before its first event is read");
}

static unsigned int find_boot(const struct evring_reader *reader,
			      const struct evring_source *source)
{
	for (unsigned int i = reader->nr_inputs; source->boot && i--;) {
		const uint8_t *boot = reader->inputs[i].source->boot;

		if (boot && !uuid_compare(boot, source->boot))
			return reader->inputs[i].boot;
	}
	return reader->nr_inputs;
}

static int make_room(struct evring_reader *reader)
{
	if (reader->started)
		return too_late();
	return evring_array_grow(&reader->inputs, reader->nr_inputs, sizeof(*reader->inputs));
}

static int add_input(struct evring_reader *reader, struct evring_source *source)
{
	if (!source)
		return errno > 0 ? -errno : -EIO;
	reader->inputs[reader->nr_inputs] = (struct input){
		.source = source,
		.boot = find_boot(reader, source),
	};
	reader->nr_inputs++;
	return 0;
}

static int add_trace(const char *path, void *reader)
{
	int err = make_room(reader);

	if (err)
		return err;
	return add_input(reader, evring_source_open(path));
}

int evring_reader_add(struct evring_reader *reader, const char *path)
{
	return evring_is_relay_folder(path) ? evring_trace_dir_each(path, add_trace, reader) :
					      add_trace(path, reader);
}

int evring_reader_add_live(struct evring_reader *reader, struct evring_recorder *recorder)
{
	int err = make_room(reader);

	if (err)
		return err;
	return add_input(reader, evring_live_open(recorder));
}

bool evring_reader_is_encrypted(const struct evring_reader *reader)
{
	for (unsigned int i = 0; i < reader->nr_inputs; i++)
		if (reader->inputs[i].source->encrypted)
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

int evring_reader_keep_whole(struct evring_reader *reader, struct evring_reader *scout,
			     const struct evring_span_spec *spans)
{
	if (reader->started || reader->keeps_whole)
		return too_late();
	reader->keeps_whole = true;
	reader->filters_checked = true;
	return evring_select_whole(&reader->kept, scout, reader->rules, spans);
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

void evring_reader_narrow(struct evring_reader *reader, int64_t begin, int64_t end)
{
	evring_reader_set_range(reader, reader->ranged ? MAX(reader->begin, begin) : begin,
				reader->ranged ? MIN(reader->end, end) : end);
}

/* @got and @event are what its source has just given. */
static inline int take(struct input *input, int got, const struct evring_event *event)
{
	if (got <= 0) {
		input->ended = !got || !input->source->resumes;
		return got;
	}
	input->event = event;
	input->time = INT64_MIN;
	if (event->has & EVRING_HAS_TIME) {
		input->time = evring_event_date(event, event->time);
		input->timed = true;
	}
	return 0;
}

static inline int advance(struct input *input)
{
	const struct evring_event *event = NULL;
	int got = input->source->ops->next(input->source, &event);

	return take(input, got, event);
}

int evring_reader_start(struct evring_reader *reader, int64_t *time, bool *wall_clock)
{
	const struct input *first = NULL;

	if (reader->started)
		return too_late();
	for (unsigned int i = 0; i < reader->nr_inputs; i++) {
		struct input *input = &reader->inputs[i];
		int err = input->event || input->ended ? 0 : advance(input);

		if (err)
			return err;
		if (input->timed && (!first || input->time < first->time))
			first = input;
	}
	if (!first)
		return evring_fail(ENODATA, "no event in the input has a time");
	*time = first->time;
	*wall_clock = first->source->has_epoch;
	return 0;
}

static int seek(struct input *input, int64_t begin)
{
	struct evring_source *source = input->source;
	__int128 time = (__int128)begin - (source->stepped ? source->most_offset :
					   source->has_epoch ? source->epoch_offset : 0);

	if (!source->ops->seek || input->ended || time <= 0)
		return 0;
	/* A source seeks only before it has been read. */
	if (input->event) {
		if (input->time >= begin || !source->input->directory)
			return 0;
		source = evring_source_open(source->input->path);
		if (!source)
			return -EIO;
		evring_source_close(input->source);
		*input = (struct input){ .source = source, .boot = input->boot };
	}
	return source->ops->seek(source, time);
}

static int start(struct evring_reader *reader)
{
	int err = 0;

	reader->heap.items = calloc(reader->nr_inputs + 1, sizeof(struct input *));
	if (!reader->heap.items)
		return evring_no_memory();
	reader->started = true;
	for (unsigned int i = 0; reader->ranged && !err && i < reader->nr_inputs; i++)
		err = seek(&reader->inputs[i], reader->begin);
	return err;
}

static void *judge(struct evring_reader *reader, const struct evring_class *class)
{
	struct verdict *verdict;

	if (evring_array_grow(&reader->classes, reader->nr_classes, sizeof(void *)))
		return NULL;
	reader->classes[reader->nr_classes++] = class;

	verdict = malloc(sizeof(*verdict));
	if (!verdict)
		return NULL;
	verdict->names_tasks = reader->names_tasks && evring_scheduler_names_tasks(class);
	verdict->eval = evring_filter_eval_new(reader->rules, class);
	if (verdict->eval)
		return verdict;
	free(verdict);
	return NULL;
}

/* @event is past the range. End its input, unless the wall clock may yet step back into it. */
static void leave_range(const struct evring_reader *reader, struct input *input,
			const struct evring_event *event)
{
	struct evring_source *source = input->source;

	if (source->stepped && (__int128)event->time + source->least_offset <= reader->end)
		return;
	if (source->ops->wind_down)
		source->ops->wind_down(source);
	else
		input->ended = event->class;
}

static void note_usual(struct evring_reader *reader, const struct input *input,
		       const struct evring_event *event, const struct verdict *verdict)
{
	if (input->tasks.names.count || reader->keeps_whole)
		reader->usual_classes = 0;
	else if (reader->nr_inputs == 1 && !reader->ranged && event->source == input->source &&
		 event->class_index < 64 && verdict->eval->passes_all && !verdict->names_tasks)
		reader->usual_classes |= 1ULL << event->class_index;
}

/* Return 1 if the event of @input is to be given, 0 if not, or an error. */
static inline int wanted(struct evring_reader *reader, struct input *input,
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
		if (verdict->names_tasks && evring_scheduler_learn(&input->tasks, event))
			return -ENOMEM;
		note_usual(reader, input, event, verdict);
	}
	if (reader->ranged) {
		if (!(event->has & EVRING_HAS_TIME) || input->time < reader->begin)
			return 0;
		reader->reached = true;
		/* Loss that began within the range may have struck within it. */
		if (input->time > reader->end) {
			leave_range(reader, input, event);
			return !event->class &&
			       evring_event_date(event, event->lost_since) <= reader->end;
		}
	}
	if (verdict && reader->keeps_whole) {
		uint64_t at = reader->nr_judged++;

		return at / 8 < reader->kept.size && reader->kept.data[at / 8] >> at % 8 & 1;
	}
	return !verdict || evring_filter_eval_passes(verdict->eval, event, &reader->keys_seen);
}

static const struct evring_class *class_at(void *reader, unsigned int index)
{
	return evring_reader_class(reader, index);
}

/* A filter on a field that no event has is an error, which shows only at the end. */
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

static const struct evring_event *with_name(struct evring_reader *reader, const struct input *input,
					    const struct evring_event *event)
{
	const char *comm = event->has & EVRING_CONTEXT_COMM ? NULL :
			   evring_scheduler_name(&input->tasks, event);

	if (!comm)
		return event;
	reader->named = *event;
	reader->named.has |= EVRING_CONTEXT_COMM;
	reader->named.comm = comm;
	return &reader->named;
}

/* Of events with one time, those of the earlier input come first. */
static bool is_before(struct input *const *left, struct input *const *right)
{
	const struct input *a = *left, *b = *right;

	/* Their shared clock knows the order, even where the wall clock was stepped back. */
	if (a->boot == b->boot)
		return a->event->time < b->event->time + (a < b);
	return a->time < b->time || (a->time == b->time && a < b);
}

/* Bring the input with the next event to the top. After an error, the next call resumes. */
static inline int fill_heap(struct evring_reader *reader)
{
	struct input *input;
	int err;

	for (; reader->nr_begun < reader->nr_inputs; reader->nr_begun++) {
		input = &reader->inputs[reader->nr_begun];
		err = input->event || input->ended ? 0 : advance(input);
		if (err)
			return err;
		if (input->event)
			evring_heap_push(&reader->heap, input, is_before);
	}
	input = reader->heap.count ? reader->heap.items[0] : NULL;
	if (!input || input->event)
		return 0;
	err = input->ended ? 0 : advance(input);
	if (err)
		return err;
	if (!input->event)
		evring_heap_pop(&reader->heap, is_before);
	else if (reader->heap.count > 1)
		evring_heap_update(&reader->heap, is_before);
	return 0;
}

/* All sources of one boot get one offset to the wall clock: that of the first event read. */
static void anchor(struct evring_reader *reader, const struct input *input,
		   const struct evring_event *event)
{
	struct evring_source *source = (struct evring_source *)event->source;
	struct input *boot = &reader->inputs[input->boot];

	if (!(event->has & EVRING_HAS_TIME))
		return;
	if (!boot->anchored)
		boot->steady_offset = (int64_t)(input->time - event->time);
	boot->anchored = true;
	source->steady_shift = (uint64_t)boot->steady_offset - source->epoch_offset;
}

static __attribute__((noinline))
int merge_next(struct evring_reader *reader, const struct evring_event **event)
{
	int result = reader->started ? 0 : start(reader);

	while (!result) {
		struct input *first;

		result = fill_heap(reader);
		if (result)
			return result;
		first = reader->heap.count ? reader->heap.items[0] : NULL;
		if (!first) {
			reader->ended_early = reader->ranged && !reader->reached;
			return check_filters(reader);
		}
		*event = first->event;
		first->event = NULL;
		result = wanted(reader, first, *event);
		if (result > 0 && (first->source->boot || first->source->stepped))
			anchor(reader, first, *event);
		if (result > 0 && first->tasks.names.count)
			*event = with_name(reader, first, *event);
	}
	return result;
}

static bool is_usual(const struct evring_reader *reader, const struct evring_event *event)
{
	return event->class && event->source == reader->inputs->source && !event->source->stepped &&
	       event->class_index < 64 && reader->usual_classes >> event->class_index & 1;
}

/* Most often there is one input, and nothing to do to its events. */
int evring_reader_next(struct evring_reader *reader, const struct evring_event **event)
{
	struct input *input = reader->inputs;
	int got;

	if (!reader->usual_classes || input->ended || input->event)
		return merge_next(reader, event);
	got = input->source->ops->next(input->source, event);
	if (got > 0 && is_usual(reader, *event))
		return got;
	got = take(input, got, got > 0 ? *event : NULL);
	return got ?: merge_next(reader, event);
}

const struct evring_class *evring_reader_class(const struct evring_reader *reader,
					       unsigned int index)
{
	return index < reader->nr_classes ? reader->classes[index] : NULL;
}

const struct evring_source *evring_reader_source(const struct evring_reader *reader,
						 unsigned int index)
{
	return index < reader->nr_inputs ? reader->inputs[index].source : NULL;
}

/* With several inputs, the steady offset of one is not settled until it has given an event. */
void evring_reader_skip(struct evring_reader *reader, int64_t time)
{
	struct evring_source *source = reader->nr_inputs == 1 ? reader->inputs->source : NULL;

	if (source && source->ops->skip && time > evring_source_steady_offset(source))
		source->ops->skip(source, (uint64_t)time - evring_source_steady_offset(source));
}

const char *evring_reader_warning(struct evring_reader *reader, unsigned int index)
{
	char *text = reader->warning;

	for (unsigned int i = 0; i < reader->nr_inputs; i++) {
		const struct evring_source *source = reader->inputs[i].source;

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
		if (reader->nr_inputs > 1 && reader->inputs[i].timed && !source->has_epoch &&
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
