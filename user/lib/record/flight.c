// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <poll.h>
#include <uuid.h>
#include <sys/param.h>
#include "base/error.h"
#include "net/link.h"
#include "record/flight.h"

/* A snapshot's classes and symbols, until one has been measured */
#define DESCRIPTION_SIZE	(64 << 10)
#define RETRY_NS		NS_PER_SECOND

static uint64_t size_of_rings(const struct evring_session *session)
{
	uint64_t size = 0;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		unsigned int id = session->taps[i].channel;

		size += (uint64_t)session->channels[id].packet_size *
			session->channels[id].nr_packets;
	}
	return size;
}

/* Nothing is sent until the first snapshot, so a wrong address or key would show only then. */
static int try_relay(struct evring_flight *flight, const struct evring_trace_desc *desc,
		     const char *url)
{
	struct evring_remote *remote = desc->remote->open(url, desc->uuid, desc->schemes.key);

	if (!remote)
		return -errno;
	desc->remote->release(remote);
	flight->url = strdup(url);
	return flight->url ? 0 : evring_no_memory();
}

int evring_flight_open(struct evring_flight *flight, struct evring_session *session,
		       const char *path, enum evring_if_present if_present, uint64_t max_size)
{
	uint64_t least = 2 * (size_of_rings(session) + DESCRIPTION_SIZE);

	session->desc.remote = evring_link_for(path);
	if (session->desc.remote)
		return try_relay(flight, &session->desc, path);
	if (max_size && max_size < least)
		return evring_fail(EINVAL, "--max-size must hold two snapshots, which is %" PRIu64
				   "K; raise it, or lower --buffer-size", howmany(least, 1024));
	flight->max_size = max_size;
	flight->description_size = DESCRIPTION_SIZE;
	flight->series = evring_series_create(path, if_present);
	if (!flight->series)
		return -errno;
	return max_size ? evring_cap_adopt(&flight->cap, flight->series) : 0;
}

static struct evring_store *start_snapshot(struct evring_flight *flight,
					   struct evring_session *session)
{
	uint64_t needed = size_of_rings(session) + flight->description_size;
	struct evring_trace_desc desc = session->desc;

	if (flight->url) {
		uuid_generate_random(desc.uuid);
		return evring_store_create(flight->url, &desc, false);
	}
	if (flight->max_size && evring_cap_trim(&flight->cap, session, flight->series,
						flight->max_size - MIN(flight->max_size, needed)))
		return NULL;
	return evring_series_add(flight->series, flight->nr_saved, &desc);
}

static int note_size(struct evring_flight *flight, const struct evring_session *session,
		     uint64_t stream_bytes)
{
	uint64_t size = evring_series_size(flight->series, flight->nr_saved);

	flight->description_size = MAX(flight->description_size, size - MIN(size, stream_bytes));
	return evring_cap_add(&flight->cap, session, &flight->handover, size, stream_bytes);
}

/* The rings stay frozen, so the snapshot is still there when the relay comes back. */
static int await_relay(struct evring_session *session)
{
	evring_warn(&session->offers.warnings, "a snapshot had to wait for the relay: %s",
		    evring_error());
	evring_sleep_until(evring_monotonic_ns() + RETRY_NS);
	return 0;
}

bool evring_flight_is_due(const struct evring_session *session)
{
	return poll(&(struct pollfd){ session->fd, POLLIN, 0 }, 1, 0) > 0;
}

/* A failed write is the trace writer's to count and to report when it is closed. */
static int drain(struct evring_session *session, struct evring_trace_writer *writer)
{
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_tap *tap = &session->taps[i];

		do {
			int error = evring_tap_take(tap);

			if (error)
				return error;
			if (tap->count)
				evring_trace_writer_write(writer, tap, 0, tap->count);
		} while (tap->count);
	}
	return 0;
}

/* Flushing opens a packet in place of the oldest, so the oldest is taken first. */
static int drain_frozen(struct evring_session *session, struct evring_trace_writer *writer)
{
	int error = drain(session, writer);

	if (error)
		return error;
	error = evring_session_flush(session);
	if (error)
		return error;
	error = drain(session, writer);
	if (error)
		return error;
	error = evring_trace_writer_seal(writer);
	if (error)
		return error;
	return evring_session_thaw(session, 0);
}

/* There is nowhere to put what the stopped session holds. Return @error. */
static int abandon(struct evring_session *session, struct evring_store_totals *totals, int error)
{
	for (unsigned int i = 0; i < session->nr_taps; i++) {
		struct evring_tap *tap = &session->taps[i];

		while (!evring_tap_take(tap) && tap->count)
			for (unsigned int n = 0; n < tap->count; n++)
				totals->lost[EVRING_LOSS_IO] += tap->packets[n]->nr_events;
	}
	return error;
}

int evring_flight_save(struct evring_flight *flight, struct evring_session *session, bool last,
		       struct evring_store_totals *totals)
{
	struct evring_store *store = start_snapshot(flight, session);
	struct evring_trace_writer *writer = evring_trace_writer_open(session, store,
								      &flight->handover);
	char reason[EVRING_ERROR_SIZE];
	uint64_t before = totals->bytes;
	int error;

	if (!store && flight->url && !last)
		return await_relay(session);
	if (!writer)
		return last ? abandon(session, totals, -errno) : -errno;
	error = last ? drain(session, writer) : drain_frozen(session, writer);
	if (error)
		snprintf(reason, sizeof(reason), "%s", evring_error());
	error = evring_trace_writer_close(writer, error ? reason : NULL, totals) ?: error;
	if (!error && flight->max_size)
		error = note_size(flight, session, totals->bytes - before);
	flight->nr_saved++;
	return error || last ? error : evring_session_thaw(session, EVRING_THAW_SAVED);
}

void evring_flight_close(struct evring_flight *flight)
{
	evring_handover_clear(&flight->handover);
	evring_cap_release(&flight->cap);
	evring_series_close(flight->series);
	free(flight->url);
}
