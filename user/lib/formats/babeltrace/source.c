// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Merging the streams of CTF traces by time. A damaged one ends alone, and is reported last. */
#include <inttypes.h>
#include <sys/param.h>
#include "babeltrace.h"
#include "events.h"
#include "folders.h"
#include "sorter.h"

#define GUESSED	"a missing packet, or a loss of unknown size, is counted as only one lost event"
#define CUT	"fields past 8 levels, 127 members or 65535 elements are left out"
#define OTHERS	"only other tracers' CTF is read in it; name its other traces and links too"

static const char *const warnings[] = {
	NULL, GUESSED, CUT, GUESSED "; " CUT,
	OTHERS, OTHERS "; " GUESSED, OTHERS "; " CUT, OTHERS "; " GUESSED "; " CUT,
};

/* One stream, and the event or loss that it has ready. */
struct lane {
	struct babel_stream *stream;
	const bt_stream *info;
	const bt_clock_class *clock;	/* or NULL */
	struct evring_source *source;	/* one for each host */
	const bt_message *message;	/* NULL if it is @loss that is ready */
	uint64_t time, nr_events;
	struct evring_event loss;	/* it is given at the end of the packet that tells of it */
	bool losing, ended;
};

struct babel_source {
	struct evring_source source;
	const bt_plugin *plugin;
	struct babel_folders folders;
	struct babel_graph graph;
	struct babel_events events;
	struct lane *lanes;
	struct evring_table hosts;	/* sources for all but the first */
	struct evring_sorter ready;	/* of pointers to lanes */
	struct lane **current;
	size_t nr_started;
	bool guessed;			/* at a count of loss */
	struct evring_event event;
};

static void give_up(struct babel_source *babel, struct lane *lane)
{
	const char *name = lane->info ? bt_stream_get_name(lane->info) : NULL;

	evring_fail(EBADMSG, "%s: the stream is damaged: %s", name ?: babel->source.path,
		    evring_error());
	evring_babel_note_damage(&babel->folders);
	lane->ended = true;
}

/* Move @lane on to the time of @snapshot. Only that of an event must be @exact. */
static int reach(struct babel_source *babel, struct lane *lane, const bt_clock_snapshot *snapshot,
		 bool exact)
{
	uint64_t since_zero;
	int64_t time;

	if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time)) {
		bt_current_thread_clear_error();
		return evring_fail(ERANGE, "a time lies outside the years 1678 to 2262");
	}
	since_zero = (uint64_t)MAX(time, babel->source.epoch_offset) - babel->source.epoch_offset;
	if (exact && since_zero < lane->time)
		return evring_fail(EBADMSG, "time goes back at its event %" PRIu64,
				   lane->nr_events);
	lane->time = MAX(lane->time, since_zero);
	return 0;
}

static void add_loss(struct lane *lane, enum evring_loss cause, uint64_t count)
{
	if (!lane->losing) {
		memset(lane->loss.lost, 0, sizeof(lane->loss.lost));
		lane->loss.lost_since = lane->time;
	}
	lane->losing = true;
	lane->loss.lost[cause] += count;
}

/* Return 1 if @message makes something ready, 0 if not, or an error. */
static int take(struct babel_source *babel, struct lane *lane, const bt_message *message)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(lane->info);
	const bt_clock_snapshot *time = NULL;
	uint64_t count = 0;

	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		/* libbabeltrace2 would give such events for ever. */
		if (++lane->nr_events > 8 * babel->folders.bytes)
			return evring_fail(EBADMSG, "by its metadata, events take no space");
		if (lane->clock)
			time = bt_message_event_borrow_default_clock_snapshot_const(message);
		return (time ? reach(babel, lane, time, true) : 0) ?: 1;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		if (!bt_message_discarded_events_get_count(message, &count)) {
			babel->guessed = true;
			count = 1;
		}
		/* A 32-bit counter that wraps seems to fall. */
		add_loss(lane, EVRING_LOSS_FULL, count > INT64_MAX ? (uint32_t)count : count);
		return 0;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		babel->guessed = true;
		bt_message_discarded_packets_get_count(message, &count);
		add_loss(lane, EVRING_LOSS_OVERWRITTEN, count > INT64_MAX ? 1 : count ?: 1);
		return 0;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		lane->loss.has = lane->clock ? EVRING_HAS_TIME : 0;
		evring_babel_take_cpu(bt_message_packet_beginning_borrow_packet_const(message),
				      &lane->loss);
		if (lane->time ||
		    !bt_stream_class_packets_have_beginning_default_clock_snapshot(class))
			return 0;
		time = bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
		return reach(babel, lane, time, false);
	case BT_MESSAGE_TYPE_PACKET_END:
		if (bt_stream_class_packets_have_end_default_clock_snapshot(class))
			time = bt_message_packet_end_borrow_default_clock_snapshot_const(message);
		return (time ? reach(babel, lane, time, false) : 0) ?: lane->losing;
	default:
		return 0;
	}
}

/* Return whether @lane has something ready. */
static bool advance(struct babel_source *babel, struct lane *lane)
{
	const bt_message *message;

	bt_message_put_ref(lane->message);
	lane->message = NULL;
	while (!lane->ended) {
		int result = evring_babel_next(&babel->graph, lane->stream, &message);

		lane->ended = !result;
		if (result > 0) {
			result = take(babel, lane, message);
			if (result > 0 && bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT)
				lane->message = message;
			else
				bt_message_put_ref(message);
		}
		if (result > 0)
			return true;
		if (result)
			give_up(babel, lane);
	}
	return lane->losing;
}

static int requeue(struct babel_source *babel)
{
	struct lane **ticket = babel->current;

	babel->current = NULL;
	if (ticket && advance(babel, *ticket))
		return evring_sorter_push(&babel->ready, (*ticket)->time, ticket, 0);
	free(ticket);
	return 0;
}

/* LTTng's name for it, then perf's. */
static const char *host_of(const struct lane *lane)
{
	return evring_babel_environment(lane->info, "hostname") ?:
	       evring_babel_environment(lane->info, "host");
}

static int start_lane(struct babel_source *babel, struct lane *lane)
{
	const char *host = lane->info ? host_of(lane) : NULL;

	lane->source = &babel->source;
	if (host && strcmp(host, babel->source.host) != 0) {
		lane->source = evring_table_get(&babel->hosts, host, strlen(host),
						sizeof(*lane->source), "hosts");
		if (!lane->source)
			return -ENOMEM;
		*lane->source = babel->source;
		lane->source->host = host;
	}
	babel->current = malloc(sizeof(*babel->current));
	if (!babel->current)
		return evring_no_memory();
	*babel->current = lane;
	return requeue(babel);
}

static void update_warning(struct babel_source *babel)
{
	babel->source.warning = warnings[babel->guessed + 2 * babel->events.builder.cut +
					 4 * babel->folders.has_others];
}

static int babel_next(struct evring_source *source, const struct evring_event **event)
{
	struct babel_source *babel = (struct babel_source *)source;
	const char *damage = babel->folders.damage;
	struct evring_event *next = &babel->event;
	int err = requeue(babel);
	struct lane *lane;

	while (!err && babel->nr_started < babel->graph.nr_streams)
		err = start_lane(babel, &babel->lanes[babel->nr_started++]);
	if (err)
		return err;
	babel->current = evring_sorter_pop(&babel->ready, UINT64_MAX);
	if (!babel->current)
		return *damage ? evring_fail(EBADMSG, "%s", damage) : 0;

	lane = *babel->current;
	if (lane->message) {
		next->has = lane->clock ? EVRING_HAS_TIME : 0;
		next->cpu = 0;
		err = evring_babel_convert(&babel->events,
					   bt_message_event_borrow_event_const(lane->message),
					   next);
	} else {
		next = &lane->loss;
		lane->losing = false;
	}
	next->source = lane->source;
	next->time = lane->time;
	*event = next;
	update_warning(babel);
	return err ?: 1;
}

static void babel_close(struct evring_source *source)
{
	struct babel_source *babel = (struct babel_source *)source;

	for (size_t i = 0; babel->lanes && i < babel->graph.nr_streams; i++) {
		bt_message_put_ref(babel->lanes[i].message);
		bt_stream_put_ref(babel->lanes[i].info);
	}
	evring_babel_close(&babel->graph);
	evring_babel_close_folders(&babel->folders);
	evring_babel_clear_events(&babel->events);
	evring_table_clear(&babel->hosts, NULL);
	evring_sorter_clear(&babel->ready);
	bt_plugin_put_ref(babel->plugin);
	free(babel->current);
	free(babel->lanes);
	free(babel);
}

/* Times count from the earliest zero of any clock. */
static void add_clock(struct evring_source *source, const bt_clock_class *clock, bool first)
{
	int64_t zero = 0;

	if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &zero))
		bt_current_thread_clear_error();
	source->epoch_offset = first ? zero : MIN(source->epoch_offset, zero);
	source->has_epoch |= zero || bt_clock_class_origin_is_unix_epoch(clock);
}

/* A stream's first message tells its clock and its host. */
static int open_lanes(struct babel_source *babel)
{
	struct evring_source *source = &babel->source;
	const bt_message *message;
	bool first = true;

	babel->lanes = calloc(babel->graph.nr_streams + 1, sizeof(*babel->lanes));
	if (!babel->lanes)
		return evring_no_memory();
	for (size_t i = 0; i < babel->graph.nr_streams; i++) {
		struct lane *lane = &babel->lanes[i];
		const bt_stream_class *class;
		int result;

		lane->stream = &babel->graph.streams[i];
		result = evring_babel_next(&babel->graph, lane->stream, &message);
		lane->ended = result <= 0;
		if (result < 0)
			give_up(babel, lane);
		if (result <= 0)
			continue;
		lane->info = bt_message_stream_beginning_borrow_stream_const(message);
		bt_stream_get_ref(lane->info);
		bt_message_put_ref(message);
		class = bt_stream_borrow_class_const(lane->info);
		lane->clock = bt_stream_class_borrow_default_clock_class_const(class);
		if (lane->clock)
			add_clock(source, lane->clock, first);
		first &= !lane->clock;
		source->host = source->host ?: host_of(lane);
	}
	return 0;
}

struct evring_source *evring_babeltrace_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = { .next = babel_next, .close = babel_close };
	struct babel_source *babel = calloc(1, sizeof(*babel));
	const bt_component_class_source *ctf;
	int err;

	if (!babel) {
		evring_no_memory();
		return NULL;
	}
	babel->source.ops = &ops;
	babel->source.path = input->path;
	ctf = evring_babel_load(&babel->plugin);
	err = !ctf ? -ENOENT : evring_babel_open_folders(&babel->folders, input->path,
							 &babel->graph, ctf) ?: open_lanes(babel);
	input->size = babel->folders.bytes;
	update_warning(babel);
	if (!err)
		return &babel->source;
	babel_close(&babel->source);
	errno = -err;
	return NULL;
}
