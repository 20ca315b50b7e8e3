// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The events of a running session, read where they lie in the rings.
 *
 * A ring with nothing to read stands in the merge at its watermark, the time
 * before which it will have nothing more. When such a ring comes first, only a
 * flush can move it on. So events wait in their rings and nowhere else, and a
 * slow reader causes counted loss, not growth.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include "ctf/read/merge.h"
#include "record/live.h"

/* An event waits for one flush, or for two if it came during the first. */
#define PERIOD_NS 20000000

struct live_input {
	struct ctf_merge_input input;		/* with nothing @ready, it is at its watermark */
	struct evring_tap *tap;
	unsigned int next_packet;	/* of those that the tap holds */
	struct evring_ioc_counters counters;
};

struct live {
	struct evring_source source;
	struct evring_recorder *recorder;
	struct ctf_dir dir;		/* it has channels and classes, and no files */
	struct live_input *inputs;
	EVRING_DECLARE_HEAP(heap, struct ctf_slot);
	int timer;
	size_t symbols_version;
	bool given;			/* the first slot's event */
	bool flushed;			/* since the caller last had to wait */
};

static int learn_classes(struct live *live, unsigned int id)
{
	const struct evring_session *session = &live->recorder->session;
	struct ctf_trace *trace = &live->dir.trace;
	struct evring_ioc_classes request = { .channel = id, .next = trace->channels[id].nr_ids };
	struct evring_entries entries = {};
	int error = evring_device_classes(session->fd, &request, &entries);

	evring_for_each_entry(entry, &entries) {
		if (!error)
			error = evring_ctf_add_class(trace, entry, entry->size);
	}
	free(entries.data);
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct ctf_cursor *cursor = &live->inputs[i].input.cursor;

		cursor->by_id = cursor->channel->by_id;
		cursor->nr_ids = cursor->channel->nr_ids;
	}
	return error;
}

/* Loss that was reported from the counters must not be reported again from a packet. */
static void keep_told_loss(struct ctf_cursor *cursor)
{
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		cursor->packet.lost[cause] = MAX(cursor->packet.lost[cause],
						 cursor->previous.lost[cause]);
}

static bool report_loss(struct ctf_slot *slot, unsigned int causes, uint64_t time)
{
	struct ctf_cursor *cursor = &slot->input->cursor;

	/* A packet may have begun before the watermark that the input stood at. */
	time = MAX(time, slot->time);
	cursor->lost_since = MIN(cursor->lost_since, time);
	return ctf_report_loss(slot, causes, time);
}

static bool open_packet(struct ctf_slot *slot, const struct evring_packet *packet)
{
	struct ctf_cursor *cursor = &slot->input->cursor;

	ctf_cursor_borrow(cursor, packet);
	keep_told_loss(cursor);
	slot->input->loss_due = true;
	return report_loss(slot, CTF_CAUSES_BEFORE_PACKET, packet->timestamp_begin);
}

static bool close_packet(struct ctf_slot *slot, uint64_t time)
{
	bool lost = report_loss(slot, ~CTF_CAUSES_BEFORE_PACKET, time);

	slot->input->cursor.lost_since = time;
	slot->input->loss_due = false;
	return lost;
}

/* Whether the ring held more events, when its counters were last read, than were taken. */
static bool has_unread_events(const struct live_input *input)
{
	const struct evring_packet *packet = &input->input.cursor.packet;

	return input->counters.events > packet->first_event + packet->nr_events;
}

static bool has_untold_loss(const struct live_input *input)
{
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		if (input->counters.lost[cause] > input->input.cursor.packet.lost[cause])
			return true;
	return false;
}

/* Report loss that no packet will, because no event has followed it. */
static bool report_counted_loss(struct ctf_slot *slot)
{
	struct live_input *input = (struct live_input *)slot->input;
	struct ctf_cursor *cursor = &input->input.cursor;

	if (has_unread_events(input) || !has_untold_loss(input))
		return false;
	cursor->previous = cursor->packet;
	memcpy(cursor->packet.lost, input->counters.lost, EVRING_LOSS_BY_CLASS * sizeof(uint64_t));
	keep_told_loss(cursor);
	return close_packet(slot, input->tap->watermark);
}

static int take(struct live *live, struct live_input *input)
{
	struct evring_tap *tap = input->tap;
	int error = evring_tap_take(tap);

	input->next_packet = 0;
	if (!error && tap->count && tap->nr_classes > input->input.cursor.nr_ids)
		error = learn_classes(live, tap->channel);
	if (!error && tap->count)
		error = evring_kallsyms_parse(live->recorder->session.kallsyms,
					      &live->source.symbols, &live->symbols_version);
	if (!error && tap->count)
		error = evring_clock_update(&live->recorder->session.clock);
	if (!error && tap->ended)
		error = evring_session_counters(&live->recorder->session, tap, &input->counters);
	return error;
}

/* Give the slot its input's next event or report of loss, or else the input's watermark. */
static int advance(struct live *live, struct ctf_slot *slot)
{
	struct live_input *input = (struct live_input *)slot->input;
	struct ctf_cursor *cursor = &input->input.cursor;
	struct evring_tap *tap = input->tap;
	struct ctf_record record;
	int error;

	for (;;) {
		if (cursor->at != cursor->end) {
			error = ctf_cursor_record(cursor, &record);
			if (!error && record.class)
				ctf_offer_record(slot, &record);
			if (error || record.class)
				return error;
		} else if (input->input.loss_due) {
			if (close_packet(slot, cursor->packet.timestamp_end))
				return 0;
		} else if (input->next_packet < tap->count) {
			if (open_packet(slot, tap->packets[input->next_packet++]))
				return 0;
		} else {
			error = take(live, input);
			if (error || !tap->count)
				break;
		}
	}
	if (!error && !report_counted_loss(slot)) {
		slot->time = tap->watermark;
		slot->input->ready = NULL;
	}
	return error;
}

/* Return 1 after a flush, or 0 if nothing waits for one: idle CPUs are then left asleep. */
static int flush_if_needed(struct live *live)
{
	struct evring_session *session = &live->recorder->session;
	uint64_t now = evring_clock_now(session->fd), ticks;
	bool needed = false;
	int error;

	if (read(live->timer, &ticks, sizeof(ticks)) < 0 && errno != EAGAIN)
		return evring_fail(errno, "cannot read the timer: %m");
	error = live->recorder->running ? evring_session_count_misses(session) : 0;
	if (error)
		return error;
	for (struct live_input *input = live->inputs; input < live->inputs + session->nr_taps;
	     input++) {
		error = evring_session_counters(session, input->tap, &input->counters);
		if (error)
			return error;
		if (input->input.ready || has_unread_events(input) || has_untold_loss(input))
			needed = true;
		else
			input->input.cursor.lost_since = now;
	}
	if (!needed)
		return 0;
	error = evring_session_flush(session);
	return error ?: 1;
}

/* The first input holds up the rest. Return 0 if it is worth another try. */
static int unblock(struct live *live)
{
	int flushed = live->flushed ? 0 : flush_if_needed(live);

	live->flushed = flushed > 0;
	if (flushed)
		return MIN(flushed, 0);
	return evring_fail(EAGAIN, "no event is ready; wait for evring_recorder_fd()");
}

static int live_next(struct evring_source *source, const struct evring_event **event)
{
	struct live *live = (struct live *)source;
	struct ctf_slot *first = live->heap.items;
	int error = 0;

	while (!error && live->heap.count && (live->given || !first->input->ready)) {
		const struct live_input *input = (struct live_input *)first->input;
		bool was_waiting = !live->given;
		uint64_t before = first->time;

		live->given = false;
		error = advance(live, first);
		if (error)
			break;
		if (!input->input.ready && input->tap->ended) {
			evring_heap_pop(&live->heap, ctf_is_before);
			continue;
		}
		if (!input->input.ready && was_waiting && first->time == before)
			error = unblock(live);
		evring_heap_update(&live->heap, ctf_is_before);
	}
	source->resumes = error == -EAGAIN;
	if (error || !live->heap.count)
		return error;
	live->given = true;
	*event = first->input->ready;
	live->recorder->closed.events += !!(*event)->class;
	live->recorder->totals.events = live->recorder->closed.events;
	return 1;
}

static void live_close(struct evring_source *source)
{
	struct live *live = (struct live *)source;

	if (live->timer >= 0)
		close(live->timer);
	evring_ctf_trace_release(&live->dir.trace);
	evring_symbols_free(live->source.symbols);
	free(live->dir.streams);
	free(live->inputs);
	free(live->heap.items);
	free(live);
}

static int make_inputs(struct live *live, struct evring_session *session)
{
	struct ctf_dir *dir = &live->dir;

	for (unsigned int id = 0; id < session->desc.nr_channels; id++) {
		struct ctf_channel channel = {
			.has = CTF_HAS_USUAL | session->channels[id].context,
			.origin = id,
		};

		if (evring_ctf_add_channel(&dir->trace, &channel) < 0)
			return -ENOMEM;
	}
	dir->streams = calloc(session->nr_taps, sizeof(*dir->streams));
	live->inputs = calloc(session->nr_taps, sizeof(*live->inputs));
	live->heap.items = calloc(session->nr_taps, sizeof(*live->heap.items));
	if (!dir->streams || !live->inputs || !live->heap.items)
		return evring_no_memory();
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct live_input *input = &live->inputs[i];

		input->tap = &session->taps[i];
		dir->streams[i].file = (struct ctf_file){ input->tap->channel, input->tap->cpu, 0 };
		ctf_merge_input_init(&input->input, dir, &dir->streams[i], &live->source);
		input->input.event.wall_clock = &session->clock.wall;
		input->input.loss.wall_clock = &session->clock.wall;
		input->input.cursor.lost_since = session->desc.begin;
		evring_heap_push(&live->heap, (struct ctf_slot){ .input = &input->input },
				 ctf_is_before);
	}
	return 0;
}

static int watch(int epoll, int fd)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

/* Make the recorder's descriptor readable each period, and whenever a packet is full. */
static int arm(struct live *live, struct evring_recorder *recorder)
{
	const struct itimerspec period = { { 0, PERIOD_NS }, { 0, PERIOD_NS } };
	int epoll = epoll_create1(EPOLL_CLOEXEC), error;

	live->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	error = epoll < 0 || live->timer < 0 || timerfd_settime(live->timer, 0, &period, NULL) ||
		watch(epoll, live->timer);
	for (unsigned int i = 0; !error && i < recorder->session.nr_taps; i++)
		error = watch(epoll, recorder->session.taps[i].fd);
	if (error || dup3(epoll, recorder->alarm, O_CLOEXEC) < 0)
		error = evring_fail(errno, "cannot wait for the rings: %m");
	if (epoll >= 0)
		close(epoll);
	return error;
}

static int start(struct live *live, struct evring_recorder *recorder)
{
	struct evring_session *session = &recorder->session;
	int error;

	error = evring_session_open(session);
	if (error)
		return error;
	error = make_inputs(live, session);
	if (error)
		return error;
	error = arm(live, recorder);
	if (error)
		return error;
	recorder->began_with_warning = evring_kallsyms_warning(session->kallsyms);
	error = evring_session_start(session);
	if (error)
		return error;
	return evring_recorder_collect_classes(recorder);
}

struct evring_source *evring_live_open(struct evring_recorder *recorder)
{
	static const struct evring_source_ops ops = { .next = live_next, .close = live_close };
	struct evring_session *session = &recorder->session;
	struct live *live;
	int error;

	if (recorder->started) {
		evring_fail(EBUSY, "the recorder has been started already");
		return NULL;
	}
	live = calloc(1, sizeof(*live));
	if (!live) {
		evring_no_memory();
		return NULL;
	}
	recorder->started = true;
	live->recorder = recorder;
	live->timer = -1;
	live->dir.folder.path = EVRING_DEVICE;
	error = start(live, recorder);
	if (error) {
		live_close(&live->source);
		errno = -error;
		return NULL;
	}
	recorder->running = true;
	live->source = (struct evring_source){
		.ops = &ops,
		.path = EVRING_DEVICE,
		.has_epoch = true,
		.epoch_offset = session->desc.epoch_offset,
	};
	return &live->source;
}
