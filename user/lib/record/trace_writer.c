// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <urcu/uatomic.h>
#include "base/error.h"
#include "record/trace_writer.h"

struct evring_trace_writer {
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
	bool lacks_events;			/* see EVRING_LACKS_EVENTS */
	struct {
		struct evring_stream *stream;
		uint64_t overwritten;		/* when it was sealed */
	} outputs[];				/* by tap */
};

static void free_writer(struct evring_trace_writer *writer)
{
	pthread_mutex_destroy(&writer->describing);
	free(writer);
}

void evring_trace_writer_discard(struct evring_trace_writer *writer)
{
	evring_store_discard(writer->store);
	free_writer(writer);
}

void evring_handover_clear(struct evring_handover *handover)
{
	free(handover->bases);
	free(handover->entries.data);
	*handover = (struct evring_handover){};
}

static int store_symbols(struct evring_trace_writer *writer)
{
	return evring_kallsyms_store(writer->session->kallsyms, writer->store,
				     &writer->symbols_version);
}

static int open_streams(struct evring_trace_writer *writer)
{
	const struct evring_handover *from = writer->handover;
	const struct evring_session *session = writer->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		const struct evring_tap *tap = &session->taps[i];

		writer->outputs[i].stream =
			from && from->bases ?
				evring_store_stream_from(writer->store, tap->channel, tap->cpu,
							 &from->bases[i]) :
				evring_store_stream(writer->store, tap->channel, tap->cpu);
		if (!writer->outputs[i].stream)
			return -errno;
	}
	if (!from || !from->entries.size)
		return 0;
	return evring_store_base_classes(writer->store, from->entries.data, from->entries.size);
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

struct evring_trace_writer *evring_trace_writer_open(struct evring_session *session,
						     struct evring_store *store,
						     struct evring_handover *handover)
{
	struct evring_trace_writer *writer;
	int error;

	if (!store)
		return NULL;
	writer = calloc(1, sizeof(*writer) + session->nr_taps * sizeof(writer->outputs[0]));
	if (!writer) {
		evring_no_memory();
		evring_store_discard(store);
		return NULL;
	}
	writer->session = session;
	writer->store = store;
	writer->handover = handover;
	writer->begin = earliest_time(session, handover);
	pthread_mutex_init(&writer->describing, NULL);
	error = open_streams(writer);
	if (!error)
		error = store_symbols(writer);
	if (!error)
		return writer;
	evring_trace_writer_discard(writer);
	errno = -error;
	return NULL;
}

static int store_steps(struct evring_trace_writer *writer)
{
	return evring_clock_store(&writer->session->clock, writer->store, writer->begin,
				  &writer->nr_steps);
}

static int describe_channel(struct evring_trace_writer *writer, unsigned int channel)
{
	struct evring_ioc_classes request = { .channel = channel };
	struct evring_entries entries = {};
	int error;

	pthread_mutex_lock(&writer->describing);
	request.next = writer->described[channel];
	error = evring_device_classes(writer->session->fd, &request, &entries);
	if (error)
		evring_store_lacks_classes(writer->store, error);
	else if (entries.size)
		error = evring_store_classes(writer->store, entries.data, entries.size);
	/* Whoever sees this may write packets: the files were replaced by system calls before. */
	if (!error)
		uatomic_set(&writer->described[channel], request.next);
	pthread_mutex_unlock(&writer->describing);
	free(entries.data);
	return error;
}

int evring_trace_writer_describe(struct evring_trace_writer *writer)
{
	int error = 0;

	for (unsigned int id = 0; id < writer->session->desc.nr_channels && !error; id++)
		error = describe_channel(writer, id);
	return error;
}

int evring_trace_writer_write(struct evring_trace_writer *writer, const struct evring_tap *tap,
			      unsigned int first, unsigned int count)
{
	struct evring_stream *stream = writer->outputs[tap - writer->session->taps].stream;
	int error = store_symbols(writer);

	/* If either of these fails, so does the write, which then counts the loss. */
	store_steps(writer);
	if (tap->nr_classes > uatomic_read(&writer->described[tap->channel]))
		describe_channel(writer, tap->channel);
	return evring_stream_write(stream, tap->packets + first, count) ?: error;
}

uint64_t evring_trace_writer_bytes(const struct evring_trace_writer *writer,
				   const struct evring_tap *tap)
{
	struct evring_stream_totals totals;

	evring_stream_totals(writer->outputs[tap - writer->session->taps].stream, &totals);
	return totals.bytes;
}

uint64_t evring_trace_writer_disk_size(const struct evring_trace_writer *writer)
{
	return evring_store_disk_size(writer->store);
}

void evring_trace_writer_totals(const struct evring_trace_writer *writer,
				struct evring_store_totals *totals)
{
	evring_store_totals(writer->store, totals);
}

int evring_trace_writer_seal(struct evring_trace_writer *writer)
{
	const struct evring_session *session = writer->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_ioc_counters counters;
		int error = evring_session_counters(session, &session->taps[i], &counters);

		if (error)
			return error;
		writer->outputs[i].overwritten = counters.lost[EVRING_LOSS_OVERWRITTEN];
	}
	writer->sealed_at = evring_clock_now(session->fd);
	evring_store_set_frozen_at(writer->store, evring_clock_frozen_at(session->fd));
	evring_store_set_continued(writer->store);
	return 0;
}

static int hand_over(struct evring_trace_writer *writer, struct evring_entries *entries)
{
	struct evring_handover *to = writer->handover;

	evring_handover_clear(to);
	to->entries = *entries;
	to->bases = calloc(writer->session->nr_taps, sizeof(*to->bases));
	if (!to->bases)
		return evring_no_memory();
	for (unsigned int i = 0; i < writer->session->nr_taps; i++)
		evring_stream_next_base(writer->outputs[i].stream, &to->bases[i]);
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
static uint64_t end_time(const struct evring_trace_writer *writer, unsigned int index)
{
	const struct evring_session *session = writer->session;
	uint64_t now = writer->sealed_at ?: evring_clock_now(session->fd);

	/* The drain threads may be moving the watermarks. */
	if (writer->passing_on)
		return now;
	return MAX(now, session->taps[index].watermark);
}

static int end_streams(struct evring_trace_writer *writer)
{
	const struct evring_session *session = writer->session;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_ioc_counters counters;
		uint64_t lost[EVRING_LOSS_SLOTS];
		int error = evring_session_counters(session, &session->taps[i], &counters);

		if (error)
			return error;
		if (counters.flags & EVRING_COUNTERS_INCOMPLETE)
			writer->lacks_events = true;
		memcpy(lost, counters.lost, sizeof(lost));
		/* Those since were newer than this trace's last packet. */
		if (writer->sealed_at || writer->passing_on)
			lost[EVRING_LOSS_OVERWRITTEN] = writer->outputs[i].overwritten;
		/* A piece ends with its last packet, unless events were lost after that. */
		if (writer->passing_on && !has_new_loss(writer->outputs[i].stream, lost))
			evring_stream_end(writer->outputs[i].stream, 0, lost);
		else
			evring_stream_end(writer->outputs[i].stream, end_time(writer, i), lost);
	}
	return 0;
}

static int release_store(struct evring_trace_writer *writer)
{
	int error;

	/* This is a drain thread, which must not wait for the disk. */
	if (writer->passing_on)
		return evring_store_retire(writer->store);
	error = evring_store_commit(writer->store);
	evring_store_free(writer->store);
	return error;
}

int evring_trace_writer_close(struct evring_trace_writer *writer, const char *incomplete,
			      struct evring_store_totals *totals)
{
	struct evring_entries entries = {};
	int error;

	error = end_streams(writer);
	if (!error)
		error = evring_session_entries(writer->session, &entries);
	if (writer->handover)
		error = hand_over(writer, &entries) ?: error;
	if (error && !incomplete)
		incomplete = "the final counts could not be read";
	if (!incomplete && writer->lacks_events)
		incomplete = EVRING_LACKS_EVENTS;
	store_steps(writer);
	if (!incomplete && evring_clock_has_missed(&writer->session->clock, writer->begin))
		incomplete = EVRING_LACKS_STEPS;
	if (writer->session->flight && !writer->sealed_at)
		evring_store_set_frozen_at(writer->store,
					   evring_clock_frozen_at(writer->session->fd));
	error = evring_store_finish(writer->store, entries.data, entries.size, incomplete) ?: error;
	evring_store_totals(writer->store, totals);
	error = release_store(writer) ?: error;
	if (!writer->handover)
		free(entries.data);
	free_writer(writer);
	return error;
}

int evring_trace_writer_pass_on(struct evring_trace_writer *writer,
				struct evring_store_totals *totals)
{
	writer->passing_on = true;
	evring_store_set_continued(writer->store);
	return evring_trace_writer_close(writer, NULL, totals);
}
