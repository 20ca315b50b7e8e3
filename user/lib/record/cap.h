/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Deleting a series' oldest pieces. A trace with no events takes their place, and
 * has what they held and what they lost as its loss, so every reader counts them.
 */
#ifndef EVRING_LIB_RECORD_CAP_H
#define EVRING_LIB_RECORD_CAP_H

#include "ctf/write/series.h"
#include "record/trace_writer.h"

/* Starts zeroed. */
struct evring_cap {
	struct cap_piece *oldest, *newest;
	uint64_t size;			/* of those pieces */
	unsigned int nr_deleted;
	uint64_t stand_in_size;
	uint64_t deleted_events, deleted_bytes;	/* of this run */
	struct evring_piece_totals earlier;	/* of all that earlier runs wrote */
};

/* Before the first piece: take on those that earlier runs have left in @series. */
int evring_cap_adopt(struct evring_cap *cap, struct evring_series *series);
/* A piece has been closed with @handover. Its streams are @stream_bytes of its @size. */
int evring_cap_add(struct evring_cap *cap, const struct evring_session *session,
		   const struct evring_handover *handover, uint64_t size, uint64_t stream_bytes);
/* Delete pieces until the rest take at most @room. */
int evring_cap_trim(struct evring_cap *cap, struct evring_session *session,
		    struct evring_series *series, uint64_t room);
void evring_cap_release(struct evring_cap *cap);

#endif
