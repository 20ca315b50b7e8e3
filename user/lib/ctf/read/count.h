/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counting the records of streams, without making events of them. */
#ifndef EVRING_LIB_CTF_READ_COUNT_H
#define EVRING_LIB_CTF_READ_COUNT_H

#include "ctf/ctf.h"
#include "ctf/read/cursor.h"

/* Starts zeroed, but for the first two. */
struct ctf_counter {
	struct ctf_cursor *cursor;
	uint64_t *by_class;
	struct ctf_counts tally;
	bool has_packet;
	/* For records with compact headers */
	struct ctf_shape shapes[1 << EVRING_ID_BITS];
	uint64_t by_id[EVRING_ID_WIDE];
};

/* Give @cursor its next packet, and return whether it has one. @err ended the last, or is 0. */
typedef bool ctf_next_packet_fn(void *context, struct ctf_cursor *cursor, int err);

/*
 * Where a record ends is known only after several loads, each of which waits for the last. So two
 * streams take little longer than one. The second counter may have no cursor.
 */
void evring_ctf_count_pair(struct ctf_counter pair[2], ctf_next_packet_fn *next, void *context);

#endif
