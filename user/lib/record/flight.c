// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include "base/error.h"
#include "record/flight.h"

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
	struct evring_store *store = evring_series_add(flight->series, flight->nr_saved,
						       &session->desc);
	struct evring_trace_writer *writer = evring_trace_writer_open(session, store,
								      &flight->handover);
	char reason[EVRING_ERROR_SIZE];
	int error;

	if (!writer)
		return last ? abandon(session, totals, -errno) : -errno;
	error = last ? drain(session, writer) : drain_frozen(session, writer);
	if (error)
		snprintf(reason, sizeof(reason), "%s", evring_error());
	error = evring_trace_writer_close(writer, error ? reason : NULL, totals) ?: error;
	flight->nr_saved++;
	return error || last ? error : evring_session_thaw(session, EVRING_THAW_SAVED);
}

void evring_flight_close(struct evring_flight *flight)
{
	evring_handover_clear(&flight->handover);
	evring_series_close(flight->series);
}
