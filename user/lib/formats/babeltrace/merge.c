// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <sys/param.h>
#include "formats/babeltrace/blank.h"
#include "formats/babeltrace/merge.h"

/* More events than this that are all alike and hold nothing are taken to have no end. */
#define MAX_BLANKS	(1 << 22)

/* One stream, and the event or loss that it has ready. */
struct babel_cursor {
	struct babel_stream *stream;
	const bt_stream *info;
	const bt_clock_class *clock;	/* or NULL */
	const char *host;		/* or NULL */
	uint64_t time, nr_events, nr_packets;
	uint64_t turn;			/* of equal times, the one that was ready first is given */

	const bt_message *message;	/* the event that is ready, or NULL */
	uint32_t repeats;		/* how many more times it is to be given */
	struct evring_event *report;	/* the loss that is ready, or NULL */
	/* Packets are missing before the one that tells of it, and events up to its end. */
	struct evring_event missing, discarded;
	bool has_missing, has_discarded, ended;
};

/* A stream that gave no message has only the name of its port, which ends in its file or id. */
static const char *name_of(const struct babel_merge *merge, const struct babel_cursor *cursor,
			   char path[PATH_MAX])
{
	const char *name = cursor->info ? bt_stream_get_name(cursor->info) : NULL;

	if (!name) {
		name = strrchr(cursor->stream->port_name, '|');
		name = name ? name + strspn(name, "| ") : cursor->stream->port_name;
	}
	if (*name == '/')
		return evring_babel_user_path(merge->folders, name, path);
	snprintf(path, PATH_MAX, "%s: stream %s", merge->path, name);
	return path;
}

static void give_up(struct babel_merge *merge, struct babel_cursor *cursor)
{
	char path[PATH_MAX];

	evring_fail(EBADMSG, "%s: the stream is damaged: %s; copy or record the trace again",
		    name_of(merge, cursor, path), evring_error());
	evring_babel_note_damage(merge->folders);
	cursor->ended = true;
}

/* Move @cursor on to the time of @snapshot. Only that of an event must be @exact. */
static int reach(struct babel_merge *merge, struct babel_cursor *cursor,
		 const bt_clock_snapshot *snapshot, bool exact)
{
	uint64_t since_zero;
	int64_t time;

	if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time)) {
		bt_current_thread_clear_error();
		return evring_fail(ERANGE, "a time lies outside the years 1678 to 2262");
	}
	since_zero = (uint64_t)MAX(time, merge->epoch_offset) - merge->epoch_offset;
	if (exact && since_zero < cursor->time)
		return evring_fail(EBADMSG, "time goes back at its event %" PRIu64,
				   cursor->nr_events);
	cursor->time = MAX(cursor->time, since_zero);
	return 0;
}

/*
 * libbabeltrace2 gives an event that takes no space over and over, since it never gets
 * past it. It does not show an event's header, so only the end of a run of blank events
 * proves that they are real. None of them is given before that.
 */
static int count_repeats(struct babel_merge *merge, struct babel_cursor *cursor,
			 const bt_message *first)
{
	uint64_t most = MIN(8 * merge->folders->bytes, MAX_BLANKS);
	const bt_message *next;
	uint32_t repeats = 0;

	if (!evring_babel_same_blank(first, first))
		return 0;
	while ((next = evring_babel_peek(&merge->graph, cursor->stream)) &&
	       evring_babel_same_blank(first, next)) {
		if (++repeats > most)
			return evring_fail(EBADMSG, "by its metadata, events take no space");
		evring_babel_next(&merge->graph, cursor->stream, &next);
		bt_message_put_ref(next);
	}
	/* A run that libbabeltrace2 did not survive has not been seen to end. */
	if (cursor->stream->crashed)
		return evring_fail(EBADMSG, BABEL_CRASHED);
	cursor->repeats = repeats;
	cursor->nr_events += repeats;
	return 0;
}

static int take_event(struct babel_merge *merge, struct babel_cursor *cursor,
		      const bt_message *message)
{
	const bt_clock_snapshot *time;
	int err;

	cursor->nr_events++;
	if (cursor->clock) {
		time = bt_message_event_borrow_default_clock_snapshot_const(message);
		err = reach(merge, cursor, time, true);
		if (err)
			return err;
	}
	err = count_repeats(merge, cursor, message);
	if (err)
		return err;
	bt_message_get_ref(message);
	cursor->message = message;
	return 0;
}

/* A 32-bit counter that wraps seems to fall. Return false if @step is any other fall. */
static bool unwrap(uint64_t *step)
{
	if (*step <= INT64_MAX)
		return true;
	*step += 1ULL << 32;
	return *step <= INT32_MAX;
}

static void take_discarded_events(struct babel_merge *merge, struct babel_cursor *cursor,
				  const bt_message *message)
{
	uint64_t count;

	/* A first packet's counter includes what was lost before the trace began. */
	if (!bt_message_discarded_events_get_count(message, &count) || !unwrap(&count)) {
		merge->has_uncounted_loss = true;
		count = 0;
	}
	cursor->discarded.lost[EVRING_LOSS_FULL] = count;
	cursor->discarded.lost_since = cursor->time;
	cursor->has_discarded = true;
}

/* CTF does not say how many events the missing packets had. */
static void take_discarded_packets(struct babel_merge *merge, struct babel_cursor *cursor,
				   const bt_message *message)
{
	uint64_t count;

	if (bt_message_discarded_packets_get_count(message, &count) && unwrap(&count) && !count)
		return;
	merge->has_uncounted_loss = true;
	cursor->missing.lost_since = cursor->time;
	cursor->has_missing = true;
}

static int begin_packet(struct babel_merge *merge, struct babel_cursor *cursor,
			const bt_message *message)
{
	const bt_packet *packet = bt_message_packet_beginning_borrow_packet_const(message);
	const bt_stream_class *class = bt_stream_borrow_class_const(cursor->info);
	const bt_clock_snapshot *time;
	int err;

	cursor->discarded.has = cursor->clock ? EVRING_HAS_TIME : 0;
	evring_babel_take_cpu(&merge->events, packet, &cursor->discarded);
	if ((!cursor->time || cursor->has_missing) &&
	    bt_stream_class_packets_have_beginning_default_clock_snapshot(class)) {
		time = bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
		err = reach(merge, cursor, time, false);
		if (err)
			return err;
	}
	/* Nothing is known of the time before a stream's first packet. */
	if (!cursor->nr_packets++)
		cursor->discarded.lost_since = cursor->time;
	if (cursor->has_missing) {
		cursor->missing.has = cursor->discarded.has;
		cursor->missing.cpu = cursor->discarded.cpu;
		cursor->report = &cursor->missing;
		cursor->has_missing = false;
	}
	return 0;
}

static void report_discarded(struct babel_cursor *cursor)
{
	if (cursor->has_discarded)
		cursor->report = &cursor->discarded;
	cursor->has_discarded = false;
}

static int end_packet(struct babel_merge *merge, struct babel_cursor *cursor,
		      const bt_message *message)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(cursor->info);
	const bt_clock_snapshot *time;
	int err;

	if (bt_stream_class_packets_have_end_default_clock_snapshot(class)) {
		time = bt_message_packet_end_borrow_default_clock_snapshot_const(message);
		err = reach(merge, cursor, time, false);
		if (err)
			return err;
	}
	report_discarded(cursor);
	return 0;
}

static int take(struct babel_merge *merge, struct babel_cursor *cursor, const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return take_event(merge, cursor, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		take_discarded_events(merge, cursor, message);
		return 0;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		take_discarded_packets(merge, cursor, message);
		return 0;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return begin_packet(merge, cursor, message);
	case BT_MESSAGE_TYPE_PACKET_END:
		return end_packet(merge, cursor, message);
	default:
		return 0;
	}
}

/* Return whether @cursor has something ready. */
static bool advance(struct babel_merge *merge, struct babel_cursor *cursor)
{
	cursor->turn = merge->nr_turns++;
	if (cursor->repeats) {
		cursor->repeats--;
		return true;
	}
	BT_MESSAGE_PUT_REF_AND_RESET(cursor->message);
	cursor->report = NULL;
	while (!cursor->ended) {
		const bt_message *message;
		int result = evring_babel_next(&merge->graph, cursor->stream, &message);

		cursor->ended = !result;
		if (result > 0) {
			result = take(merge, cursor, message);
			bt_message_put_ref(message);
		}
		if (result)
			give_up(merge, cursor);
		else if (cursor->message || cursor->report)
			return true;
	}
	report_discarded(cursor);
	return cursor->report;
}

static bool is_before(struct babel_cursor *const *a, struct babel_cursor *const *b)
{
	return (*a)->time != (*b)->time ? (*a)->time < (*b)->time : (*a)->turn < (*b)->turn;
}

static void fill_heap(struct babel_merge *merge)
{
	if (!merge->started) {
		for (size_t i = 0; i < merge->graph.nr_streams; i++)
			if (advance(merge, &merge->cursors[i]))
				evring_heap_push(&merge->ready, &merge->cursors[i], is_before);
		merge->started = true;
	} else if (merge->ready.count) {
		if (advance(merge, merge->ready.items[0]))
			evring_heap_update(&merge->ready, is_before);
		else
			evring_heap_pop(&merge->ready, is_before);
	}
}

int evring_babel_merge_next(struct babel_merge *merge, const struct evring_event **event,
			    const char **host)
{
	const char *damage = merge->folders->damage;
	struct evring_event *next = &merge->event;
	struct babel_cursor *cursor;
	int err;

	fill_heap(merge);
	if (!merge->ready.count)
		return *damage ? evring_fail(EBADMSG, "%s", damage) : 0;

	cursor = merge->ready.items[0];
	if (cursor->message) {
		next->has = cursor->clock ? EVRING_HAS_TIME : 0;
		next->cpu = 0;
		err = evring_babel_convert(&merge->events,
					   bt_message_event_borrow_event_const(cursor->message),
					   next);
		if (err)
			return evring_fail(-err, "%s: %s", merge->path, evring_error());
	} else {
		next = cursor->report;
	}
	next->time = cursor->time;
	*event = next;
	*host = cursor->host;
	return 1;
}

/* Times count from the earliest zero of any clock. */
static void add_clock(struct babel_merge *merge, const bt_clock_class *clock)
{
	int64_t zero = 0;

	if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &zero))
		bt_current_thread_clear_error();
	merge->epoch_offset = merge->has_clock ? MIN(merge->epoch_offset, zero) : zero;
	merge->has_epoch |= zero || bt_clock_class_origin_is_unix_epoch(clock);
	merge->has_clock = true;
}

/* A stream's first message tells its clock and its host. */
static void open_cursor(struct babel_merge *merge, struct babel_cursor *cursor)
{
	const bt_message *message;
	const char *host;
	int result = evring_babel_next(&merge->graph, cursor->stream, &message);

	cursor->ended = result <= 0;
	if (result < 0)
		give_up(merge, cursor);
	if (result <= 0)
		return;
	cursor->info = bt_message_stream_beginning_borrow_stream_const(message);
	bt_stream_get_ref(cursor->info);
	bt_message_put_ref(message);
	cursor->clock = bt_stream_class_borrow_default_clock_class_const(
		bt_stream_borrow_class_const(cursor->info));
	if (cursor->clock)
		add_clock(merge, cursor->clock);

	/* LTTng's name for it, then perf's. */
	host = evring_babel_environment(cursor->info, "hostname") ?:
	       evring_babel_environment(cursor->info, "host");
	if (!merge->host)
		merge->host = host;
	else if (host && strcmp(host, merge->host) != 0)
		cursor->host = host;
}

int evring_babel_merge_open(struct babel_merge *merge, const bt_component_class_source *ctf,
			    struct babel_crashes *crashes)
{
	if (evring_babel_open(&merge->graph, ctf, merge->folders, crashes))
		return evring_fail(EBADMSG, "%s: libbabeltrace2 cannot open it: %s", merge->path,
				   evring_error());
	merge->cursors = calloc(merge->graph.nr_streams + 1, sizeof(*merge->cursors));
	merge->ready.items = calloc(merge->graph.nr_streams + 1, sizeof(struct babel_cursor *));
	if (!merge->cursors || !merge->ready.items)
		return evring_no_memory();
	for (size_t i = 0; i < merge->graph.nr_streams; i++) {
		merge->cursors[i].stream = &merge->graph.streams[i];
		open_cursor(merge, &merge->cursors[i]);
	}
	return 0;
}
