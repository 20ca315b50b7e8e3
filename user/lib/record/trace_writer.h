/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a session's packets go, each after the classes that it needs. */
#ifndef EVRING_LIB_RECORD_TRACE_WRITER_H
#define EVRING_LIB_RECORD_TRACE_WRITER_H

#include "record/session.h"

struct evring_trace_writer;

/* Where one trace of a session left off, for the next to go on from. Starts zeroed. */
struct evring_handover {
	struct evring_stream_base *bases;	/* by tap */
	struct evring_entries entries;
};

void evring_handover_clear(struct evring_handover *handover);

/*
 * Take @store, which is new; if it is NULL, pass on the error that made it so. @handover,
 * unless it is NULL, is read now and updated when the writer is closed.
 */
struct evring_trace_writer *evring_trace_writer_open(struct evring_session *session,
						     struct evring_store *store,
						     struct evring_handover *handover);
/* Store the classes that are bound by now. */
int evring_trace_writer_describe(struct evring_trace_writer *writer);
/* Store some of the packets that @tap holds. Threads may do this at once, for different taps. */
int evring_trace_writer_write(struct evring_trace_writer *writer, const struct evring_tap *tap,
			      unsigned int first, unsigned int count);
/* Of @tap's stream, and of all files. */
uint64_t evring_trace_writer_bytes(const struct evring_trace_writer *writer,
				   const struct evring_tap *tap);
uint64_t evring_trace_writer_disk_size(const struct evring_trace_writer *writer);
/* Once a snapshot's rings are drained: what is overwritten from now on is the next one's loss. */
int evring_trace_writer_seal(struct evring_trace_writer *writer);
/* Add to @totals. Any thread may ask, at any time. */
void evring_trace_writer_totals(const struct evring_trace_writer *writer,
				struct evring_store_totals *totals);
/*
 * Once the rings are drained: store the final counts, add to @totals, and free
 * @writer. The trace is incomplete if @incomplete gives a reason.
 */
int evring_trace_writer_close(struct evring_trace_writer *writer, const char *incomplete,
			      struct evring_store_totals *totals);
/* The same while the rings go on, for the next piece to take over. It is synced later. */
int evring_trace_writer_pass_on(struct evring_trace_writer *writer,
				struct evring_store_totals *totals);
/* Free @writer and remove its trace. */
void evring_trace_writer_discard(struct evring_trace_writer *writer);

#endif
