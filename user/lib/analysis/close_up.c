// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Where there is too much of a sort, the first are kept, and then those that can still be seen. */
#include <sys/param.h>
#include "analysis/close_up.h"
#include "analysis/samples.h"
#include "base/array.h"
#include "text/printer.h"

#define FIRST_KEPT	100
#define RESOLUTION	200	/* parts of the activity */
#define MAX_KEPT	500
#define MAX_EVENT_TEXT	8192

enum sort { EVENTS, LINES, CHILDREN, INTERRUPTS, STATES, NR_SORTS };

struct mark {
	uint64_t from, to;		/* in ns from the activity's beginning */
	unsigned int depth;
	enum task_state state;
	int64_t tid;
	char *text;			/* an event's members, a child's kind, or a culprit */
};

struct close_up {
	struct evring_sink sink;	/* for the events that are inside */
	struct evring_sink *selector, *printer;
	struct evring_pairing pairing;
	int64_t begin, end;
	bool is_taken, has_root;
	unsigned int gravest;		/* the lowest level among the lines, or 0 */
	uint64_t folded[RESOLUTION + 1][NR_STATES];	/* ns of the stretches that are left out */
	struct {
		struct mark *marks;
		size_t count;
		uint64_t left_out;
	} sorts[NR_SORTS];
};

static uint64_t offset_of(const struct close_up *close_up, int64_t time)
{
	return (uint64_t)MIN(MAX(time, close_up->begin), close_up->end) - close_up->begin;
}

static uint64_t part_of(const struct close_up *close_up)
{
	return offset_of(close_up, close_up->end) / RESOLUTION + 1;
}

static struct mark *append_mark(struct close_up *close_up, enum sort sort, struct mark mark)
{
	struct mark **marks = &close_up->sorts[sort].marks;
	size_t *count = &close_up->sorts[sort].count;

	if (evring_array_grow(marks, *count, sizeof(mark)))
		return NULL;
	(*marks)[*count] = mark;
	return &(*marks)[(*count)++];
}

/* Return the new mark, or NULL if it is left out, which one that @stands_out never is. */
static struct mark *add_mark(struct close_up *close_up, enum sort sort, int64_t from, int64_t to,
			     bool stands_out)
{
	struct mark mark = { .from = offset_of(close_up, from), .to = offset_of(close_up, to) };
	const struct mark *marks = close_up->sorts[sort].marks;
	size_t count = close_up->sorts[sort].count;
	uint64_t part = part_of(close_up);
	bool is_seen = count < FIRST_KEPT || mark.to - mark.from >= part || to == close_up->end ||
		       (sort != STATES && mark.from >= marks[count - 1].from + part);
	struct mark *added = stands_out || (is_seen && count < MAX_KEPT) ?
				     append_mark(close_up, sort, mark) : NULL;

	close_up->sorts[sort].left_out += !added;
	return added;
}

static bool is_line(const struct evring_event *event)
{
	const struct evring_names *names = &event->class->names;

	return (event->has & EVRING_HAS_LEVEL && names->level <= EVRING_WARNING) ||
	       !strcmp(names->event, "Message");
}

static int add_event(struct close_up *close_up, const struct evring_event *event)
{
	int64_t time = evring_event_steady_time(event, event->time);
	enum sort sort = is_line(event) ? LINES : EVENTS;
	unsigned int level = event->class->names.level;
	bool is_gravest = sort == LINES && level && level - 1 < close_up->gravest - 1;
	struct mark *mark = add_mark(close_up, sort, time, time, is_gravest);

	if (!mark)
		return 0;
	if (is_gravest)
		close_up->gravest = level;
	mark->text = evring_print_excerpt(close_up->printer, event, true, NULL);
	if (!mark->text)
		return evring_no_memory();
	if (strlen(mark->text) > MAX_EVENT_TEXT) {
		free(mark->text);
		close_up->sorts[sort].count--;
		close_up->sorts[sort].left_out++;
	}
	return 0;
}

static unsigned int *depth_of(struct evring_activity *activity)
{
	return (unsigned int *)activity->data;
}

static int start(void *user, struct evring_activity *activity)
{
	struct close_up *close_up = user;

	if (activity->parent)
		*depth_of(activity) = *depth_of(activity->parent) + 1;
	else
		*depth_of(activity) = close_up->has_root;
	close_up->has_root = true;
	return 0;
}

static void add_child(struct close_up *close_up, struct evring_activity *activity, int64_t end)
{
	const struct span_rule *rule = activity->kind->rule;
	unsigned int flags = rule ? rule->flags : 0;
	struct mark *mark;

	/* The task's states show its wake-ups, and what else its thread starts is no child. */
	if (!*depth_of(activity) || (rule && !(flags & SPAN_NESTS)))
		return;
	mark = add_mark(close_up, flags & SPAN_IS_INTERRUPT ? INTERRUPTS : CHILDREN,
			activity->begin, end, false);
	if (!mark)
		return;
	mark->depth = *depth_of(activity);
	mark->text = strdup(activity->kind->label);
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	(void)class;
	(void)event;
	add_child(user, activity, activity->end);
	return 0;
}

static void give_up(void *user, struct evring_activity *activity, enum unpaired why)
{
	if (why == UNPAIRED_CUT)
		add_child(user, activity, activity->end);
}

static int take(struct evring_sink *sink, const struct evring_event *event)
{
	struct close_up *close_up = (struct close_up *)sink;

	close_up->is_taken = true;
	return add_event(close_up, event) ?: evring_pairing_add(&close_up->pairing, event);
}

static void keep(struct evring_sink *sink)
{
	(void)sink;
}

struct close_up *evring_close_up_new(const uint8_t *id, int64_t begin, int64_t end,
				     const struct evring_span_spec *spans,
				     struct evring_sink *printer)
{
	static const struct evring_pairing_ops pairing_ops = {
		.data_size = sizeof(unsigned int), .start = start, .stop = stop, .give_up = give_up,
	};
	static const struct evring_sink_ops ops = { .write = take, .close = keep };
	struct close_up *close_up = calloc(1, sizeof(*close_up));
	char text[EVRING_SPELL_ROOM];

	if (!close_up) {
		evring_no_memory();
		return NULL;
	}
	close_up->sink.ops = &ops;
	close_up->printer = printer;
	close_up->begin = begin;
	close_up->end = end;
	*evring_spell_uuid(text, id) = '\0';
	if (!evring_pairing_init(&close_up->pairing, &pairing_ops, close_up, NULL, spans))
		close_up->selector = evring_sink_activity(&close_up->sink, text, spans);
	if (close_up->selector)
		return close_up;
	evring_pairing_clear(&close_up->pairing);
	free(close_up);
	return NULL;
}

int evring_close_up_add(struct close_up *close_up, const struct evring_event *event)
{
	int error;

	close_up->is_taken = false;
	error = evring_sink_write(close_up->selector, event);
	return error || close_up->is_taken || !is_line(event) ? error : add_event(close_up, event);
}

static void fold_state(struct close_up *close_up, enum task_state state, uint64_t from, uint64_t to)
{
	uint64_t part = part_of(close_up);

	for (uint64_t ns; from < to; from += ns) {
		ns = MIN(to - from, part - from % part);
		close_up->folded[from / part][state] += ns;
	}
}

static int by_start(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return (a->from > b->from) - (a->from < b->from);
}

/* What has no mark is drawn as running, so each part gets one of its sum for each state. */
static void mark_folded(struct close_up *close_up)
{
	for (unsigned int i = 0; i <= RESOLUTION; i++) {
		struct mark mark = { .to = i * part_of(close_up) };

		for (mark.state = 0; mark.state < NR_STATES; mark.state++) {
			mark.from = mark.to;
			mark.to += close_up->folded[i][mark.state];
			if (mark.to > mark.from)
				append_mark(close_up, STATES, mark);
		}
	}
	if (close_up->sorts[STATES].count)
		qsort(close_up->sorts[STATES].marks, close_up->sorts[STATES].count,
		      sizeof(struct mark), by_start);
}

void evring_close_up_add_state(struct close_up *close_up, enum task_state state, int64_t begin,
			       int64_t end, struct culprit culprit)
{
	struct mark *mark;

	if (state == STATE_RUNNING || end <= close_up->begin || begin >= close_up->end ||
	    begin >= end)
		return;
	mark = add_mark(close_up, STATES, begin, end, false);
	if (!mark) {
		fold_state(close_up, state, offset_of(close_up, begin), offset_of(close_up, end));
		return;
	}
	mark->state = state;
	mark->tid = culprit.tid;
	mark->text = culprit.name && *culprit.name ? strdup(culprit.name) : NULL;
}

void evring_close_up_end(struct close_up *close_up)
{
	if (!close_up || !close_up->selector)
		return;
	mark_folded(close_up);
	evring_pairing_finish(&close_up->pairing, close_up->end);
	evring_pairing_clear(&close_up->pairing);
	evring_sink_free(close_up->selector);
	close_up->selector = NULL;
}

static void describe_mark(const struct mark *mark, enum sort sort, struct evring_result *result)
{
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_number(result, RESULT_DURATION, "offset_ns", mark->from);
	if (sort <= LINES)
		evring_result_spelled(result, NULL, mark->text);
	else
		evring_result_number(result, RESULT_DURATION, "ns", mark->to - mark->from);
	if (sort == CHILDREN || sort == INTERRUPTS) {
		evring_result_text(result, "kind", mark->text);
		evring_result_number(result, RESULT_COUNT, "depth", mark->depth);
	} else if (sort == STATES) {
		evring_result_text(result, "state", evring_state_names[mark->state]);
		evring_result_text(result, "by", mark->text);
		evring_result_number(result, mark->tid ? RESULT_ID : RESULT_NULL, "by_tid",
				     mark->tid);
	}
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

void evring_close_up_describe(const struct close_up *close_up, struct evring_result *result)
{
	static const char *const keys[NR_SORTS] = {
		"events", "lines", "children", "interrupts", "states"
	};
	uint64_t left_out = 0;

	evring_result_mark(result, RESULT_ROW, "timeline");
	for (enum sort sort = 0; sort < NR_SORTS; sort++) {
		size_t count = close_up->sorts[sort].count;
		size_t listed = evring_result_room(result, count, 8UL * MAX_KEPT);

		evring_result_mark(result, RESULT_LIST, keys[sort]);
		for (size_t i = 0; i < listed; i++)
			describe_mark(&close_up->sorts[sort].marks[i], sort, result);
		if (sort == STATES && listed < count)
			describe_mark(&(struct mark){
				.from = close_up->sorts[sort].marks[listed].from,
				.to = offset_of(close_up, close_up->end), .state = STATE_UNKNOWN,
			}, sort, result);
		evring_result_mark(result, RESULT_LIST_END, NULL);
		left_out += close_up->sorts[sort].left_out + count - listed;
	}
	evring_result_number(result, RESULT_COUNT, "left_out", left_out);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

void evring_close_up_free(struct close_up *close_up)
{
	if (!close_up)
		return;
	if (close_up->selector) {
		evring_pairing_clear(&close_up->pairing);
		evring_sink_free(close_up->selector);
	}
	for (enum sort sort = 0; sort < NR_SORTS; sort++) {
		for (size_t i = 0; i < close_up->sorts[sort].count; i++)
			free(close_up->sorts[sort].marks[i].text);
		free(close_up->sorts[sort].marks);
	}
	free(close_up);
}
