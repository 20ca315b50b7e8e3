/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A packet is written when its event ends, so one that started first may come
 * last. A first pass notes where such late packets are, and what was lost; the
 * second then sorts the rest in a small window.
 */
#ifndef EVRING_LIB_FORMATS_HEPH_INDEX_H
#define EVRING_LIB_FORMATS_HEPH_INDEX_H

#include "base/input.h"
#include "formats/foreign.h"
#include "formats/heph/layout.h"

/* The state of one pass. It starts zeroed, but for @epoch. */
struct heph_pass {
	uint64_t epoch;
	uint64_t floor;			/* packets that start before it are late */
	uint64_t next_floor, highest;
	size_t since_floor;		/* bytes */
	uint64_t nr_epochs, nr_ends;	/* options, and marks of a file's end */
	uint64_t nr_packets;		/* since the last such mark */
	int64_t nr_skipped;		/* packets that the counters show to be missing, likewise */
	bool miscounted;		/* a mark disagreed with @nr_packets */
	bool has_uncounted_loss;	/* by more than @nr_skipped */
};

/* An event packet, valid until the input is next used. Times include the epoch. */
struct heph_packet {
	const struct heph_event *event;
	uint64_t offset, start, end;
	uint32_t size;
	bool late, is_loss;
	uint64_t lost;			/* what one that @is_loss says */
};

/* A late packet, or, with no @size, loss. */
struct heph_entry {
	uint64_t time;
	union {
		uint64_t offset;
		uint64_t since;
	};
	uint32_t size, lost;
};

struct heph_index {
	struct evring_buffer notes;	/* by time */
	bool has_epoch, has_unknown_option, is_whole, has_uncounted_loss;
	char cut[EVRING_ERROR_SIZE];	/* why it is marked as incomplete, or "" */
	char host[EVRING_HOST_MAX + 1];	/* or "" */
	uint64_t first_epoch, least_epoch;
	uint64_t end;			/* of the packets that can be read */
	int error;			/* why the rest cannot */
	char error_text[EVRING_ERROR_SIZE];
};

/* Read a seekable @input through, and go back to its start. */
int evring_heph_index(struct heph_index *index, struct evring_input *input);

/* Return 1 and the next event packet before the index's end, 0, or an error. */
int evring_heph_next_packet(struct heph_index *index, struct heph_pass *pass,
			    struct evring_input *input, struct heph_packet *packet);

#endif
