// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <urcu/uatomic.h>
#include "base/error.h"
#include "record/trace_writer.h"

struct evring_outlet {
	struct evring_session *session;
	struct evring_store *store;
	pthread_mutex_t describing;
	/* By channel: the ids below this are on disk. Read without the lock. */
	unsigned int described[EVRING_MAX_CHANNELS];
	size_t symbols_version;
	uint64_t begin;
	uint32_t nr_steps;			/* of the wall clock, that the store was given */
	struct evring_handover *handover;
	uint64_t sealed_at;			/* or 0 */
	bool passing_on;
	struct {
		struct evring_stream *stream;
		uint64_t overwritten;		/* when it was sealed */
	} lanes[];				/* by tap */
};

static void free_outlet(struct evring_outlet *outlet)
{
	pthread_mutex_destroy(&outlet->describing);
	free(outlet);
}

void evring_outlet_discard(struct evring_outlet *outlet)
{
	evring_store_discard(outlet->store);
	free_outlet(outlet);
}

void evring_handover_clear(struct evring_handover *handover)
{
	free(handover->bases);
	free(handover->entries.data);
	*handover = (struct evring_handover){};
}

static int store_symbols(struct evring_outlet *outlet)
{
	return evring_kallsyms_store(outlet->session->kallsyms, outlet->store,
				     &outlet->symbols_version);
}

static int open_streams(struct evring_outlet *outlet)
{
	const struct evring_handover *from = outlet->handover;
	const struct evring_session *session = outlet->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		const struct evring_tap *tap = &session->taps[i];

		outlet->lanes[i].stream = from && from->bases ?
			evring_store_stream_from(outlet->store, tap->channel, tap->cpu,
						 &from->bases[i]) :
			evring_store_stream(outlet->store, tap->channel, tap->cpu);
		if (!outlet->lanes[i].stream)
			return -errno;
	}
	if (!from || !from->entries.size)
		return 0;
	return evring_store_base_classes(outlet->store, from->entries.data, from->entries.size);
}

/* No event of this trace is earlier. */
static uint64_t earliest_time(const struct evring_session *session,
			      const struct evring_handover *handover)
{
	uint64_t time = UINT64_MAX;

	if (!handover || !handover->bases)
		return session->desc.begin;
	for (unsigned int i = 0; i < session->nr_taps; i++)
		time = MIN(time, handover->bases[i].time);
	return time;
}

struct evring_outlet *evring_outlet_open(struct evring_session *session, struct evring_store *store,
					 struct evring_handover *handover)
{
	struct evring_outlet *outlet;
	int error;

	if (!store)
		return NULL;
	outlet = calloc(1, sizeof(*outlet) + session->nr_taps * sizeof(outlet->lanes[0]));
	if (!outlet) {
		evring_no_memory();
		evring_store_discard(store);
		return NULL;
	}
	outlet->session = session;
	outlet->store = store;
	outlet->handover = handover;
	outlet->begin = earliest_time(session, handover);
	pthread_mutex_init(&outlet->describing, NULL);
	error = open_streams(outlet) ?: store_symbols(outlet);
	if (!error)
		return outlet;
	evring_outlet_discard(outlet);
	errno = -error;
	return NULL;
}

static int store_steps(struct evring_outlet *outlet)
{
	return evring_clock_store(&outlet->session->clock, outlet->store, outlet->begin,
				  &outlet->nr_steps);
}

static int describe_channel(struct evring_outlet *outlet, unsigned int channel)
{
	struct evring_ioc_classes request = { .channel = channel };
	struct evring_entries entries = {};
	int error;

	pthread_mutex_lock(&outlet->describing);
	request.next = outlet->described[channel];
	error = evring_device_classes(outlet->session->fd, &request, &entries);
	if (error)
		evring_store_lacks_classes(outlet->store, error);
	else if (entries.size)
		error = evring_store_classes(outlet->store, entries.data, entries.size);
	/* Whoever sees this may write packets: the files were replaced by system calls before. */
	if (!error)
		uatomic_set(&outlet->described[channel], request.next);
	pthread_mutex_unlock(&outlet->describing);
	free(entries.data);
	return error;
}

int evring_outlet_describe(struct evring_outlet *outlet)
{
	int error = 0;

	for (unsigned int id = 0; id < outlet->session->desc.nr_channels && !error; id++)
		error = describe_channel(outlet, id);
	return error;
}

int evring_outlet_write(struct evring_outlet *outlet, const struct evring_tap *tap,
			unsigned int first, unsigned int count)
{
	struct evring_stream *stream = outlet->lanes[tap - outlet->session->taps].stream;
	int error = store_symbols(outlet);

	/* If either of these fails, so does the write, which then counts the loss. */
	store_steps(outlet);
	if (tap->nr_classes > uatomic_read(&outlet->described[tap->channel]))
		describe_channel(outlet, tap->channel);
	return evring_stream_write(stream, tap->packets + first, count) ?: error;
}

uint64_t evring_outlet_bytes(const struct evring_outlet *outlet, const struct evring_tap *tap)
{
	struct evring_stream_totals totals;

	evring_stream_totals(outlet->lanes[tap - outlet->session->taps].stream, &totals);
	return totals.bytes;
}

uint64_t evring_outlet_disk_size(const struct evring_outlet *outlet)
{
	return evring_store_disk_size(outlet->store);
}

void evring_outlet_totals(const struct evring_outlet *outlet, struct evring_store_totals *totals)
{
	evring_store_totals(outlet->store, totals);
}

int evring_outlet_seal(struct evring_outlet *outlet)
{
	const struct evring_session *session = outlet->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_ioc_counters counters;
		int error = evring_session_counters(session, &session->taps[i], &counters);

		if (error)
			return error;
		outlet->lanes[i].overwritten = counters.lost[EVRING_LOSS_OVERWRITTEN];
	}
	outlet->sealed_at = evring_clock_now(session->fd);
	evring_store_set_frozen_at(outlet->store, evring_clock_frozen_at(session->fd));
	evring_store_set_continued(outlet->store);
	return 0;
}

static int hand_over(struct evring_outlet *outlet, struct evring_entries *entries)
{
	struct evring_handover *to = outlet->handover;

	evring_handover_clear(to);
	to->entries = *entries;
	to->bases = calloc(outlet->session->nr_taps, sizeof(*to->bases));
	if (!to->bases)
		return evring_no_memory();
	for (unsigned int i = 0; i < outlet->session->nr_taps; i++)
		evring_stream_next_base(outlet->lanes[i].stream, &to->bases[i]);
	return 0;
}

static bool has_new_loss(const struct evring_stream *stream, const uint64_t *lost)
{
	struct evring_stream_base stored;

	evring_stream_next_base(stream, &stored);
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		if (lost[cause] > stored.lost[cause])
			return true;
	return false;
}

/* Call it after reading the counters, so that it is later than all that they count. */
static uint64_t end_time(const struct evring_outlet *outlet, unsigned int index)
{
	const struct evring_session *session = outlet->session;
	uint64_t now = outlet->sealed_at ?: evring_clock_now(session->fd);

	/* The drain threads may be moving the watermarks. */
	if (outlet->passing_on)
		return now;
	return MAX(now, session->taps[index].watermark);
}

static int end_streams(struct evring_outlet *outlet)
{
	const struct evring_session *session = outlet->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_ioc_counters counters;
		uint64_t lost[EVRING_LOSS_SLOTS];
		int error = evring_session_counters(session, &session->taps[i], &counters);

		if (error)
			return error;
		memcpy(lost, counters.lost, sizeof(lost));
		/* Those since were newer than this trace's last packet. */
		if (outlet->sealed_at || outlet->passing_on)
			lost[EVRING_LOSS_OVERWRITTEN] = outlet->lanes[i].overwritten;
		/* A piece ends with its last packet, unless events were lost after that. */
		if (outlet->passing_on && !has_new_loss(outlet->lanes[i].stream, lost))
			evring_stream_end(outlet->lanes[i].stream, 0, lost);
		else
			evring_stream_end(outlet->lanes[i].stream, end_time(outlet, i), lost);
	}
	return 0;
}

static int release_store(struct evring_outlet *outlet)
{
	int error;

	/* This is a drain thread, which must not wait for the disk. */
	if (outlet->passing_on)
		return evring_store_retire(outlet->store);
	error = evring_store_commit(outlet->store);
	evring_store_free(outlet->store);
	return error;
}

int evring_outlet_close(struct evring_outlet *outlet, const char *incomplete,
			struct evring_store_totals *totals)
{
	struct evring_entries entries = {};
	int error;

	error = end_streams(outlet) ?: evring_session_entries(outlet->session, &entries);
	if (outlet->handover)
		error = hand_over(outlet, &entries) ?: error;
	if (error && !incomplete)
		incomplete = "the final counts could not be read";
	store_steps(outlet);
	if (!incomplete && evring_clock_has_missed(&outlet->session->clock, outlet->begin))
		incomplete = EVRING_LACKS_STEPS;
	if (outlet->session->flight && !outlet->sealed_at)
		evring_store_set_frozen_at(outlet->store,
					   evring_clock_frozen_at(outlet->session->fd));
	error = evring_store_finish(outlet->store, entries.data, entries.size, incomplete) ?: error;
	evring_store_totals(outlet->store, totals);
	error = release_store(outlet) ?: error;
	if (!outlet->handover)
		free(entries.data);
	free_outlet(outlet);
	return error;
}

int evring_outlet_pass_on(struct evring_outlet *outlet, struct evring_store_totals *totals)
{
	outlet->passing_on = true;
	evring_store_set_continued(outlet->store);
	return evring_outlet_close(outlet, NULL, totals);
}
