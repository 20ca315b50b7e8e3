/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A Heph file is a series of big-endian packets. A string is a u16 size and
 * UTF-8. An option packet is a magic number, its size, a name and a value.
 */
#ifndef EVRING_LIB_FORMATS_HEPH_LAYOUT_H
#define EVRING_LIB_FORMATS_HEPH_LAYOUT_H

#include <endian.h>
#include <stdint.h>

#define HEPH_OPTION_MAGIC	0x75d11d4dU
#define HEPH_EVENT_MAGIC	0xc1fc1fb7U
#define HEPH_FRAME_SIZE		8		/* the magic number and the size */
#define HEPH_MAX_PACKET		(16 << 20)

#define HEPH_EPOCH		"\0\5epoch"
#define HEPH_EPOCH_SIZE		(HEPH_FRAME_SIZE + sizeof(HEPH_EPOCH) - 1 + sizeof(uint64_t))

/* The description follows, then attributes to the packet's end: name, type, value. */
struct heph_event {
	uint32_t magic, size;
	uint32_t stream, counter;
	uint64_t substream;
	uint64_t start, end;	/* ns after the epoch */
} __attribute__((packed));

enum heph_type {
	HEPH_UNSIGNED = 1,
	HEPH_SIGNED,
	HEPH_FLOAT,
	HEPH_STRING,
	HEPH_ARRAY = 0x80,	/* with one of the others: a u16 count, then the values */
};

/* Of the events whose description does not start with "Provider:". */
#define HEPH_PROVIDER		"heph"

/* A gap shows only in the packet after it, so loss gets a packet that is no event. */
#define HEPH_LOSS		"evring:lost"
#define HEPH_LOSS_STREAM	UINT32_MAX
#define HEPH_COUNT		"count"
/*
 * Heph's converter refuses new options, so these are packets on that stream too. The first
 * marks a file as incomplete, for a HEPH_REASON unless a relay wrote it. The second ends a
 * complete file, and has the HEPH_COUNT of the event packets before it.
 */
#define HEPH_CUT		"evring:cut"
#define HEPH_END		"evring:end"
#define HEPH_REASON		"reason"
/* Likewise, the HEPH_NAME of the whole file's host. It takes no counter, and is not counted. */
#define HEPH_HOST		"evring:host"
#define HEPH_NAME		"name"

/* Attributes that hold what Heph has no place for. Each starts with EVRING_OWN_PREFIX. */
#define HEPH_ACTIVITY		"evring.activity"
#define HEPH_RELATED		"evring.related"
#define HEPH_OPCODE		"evring.opcode"
/* Straight after a description: it and the names that follow are EventHeader's, with attributes. */
#define HEPH_ANNOTATED		"evring.annotated"
/* The description of an activity's stop. The attributes after it are the stop's, and prefixed. */
#define HEPH_STOP		"evring.stop"
#define HEPH_STOP_PREFIX	"stop."
#define HEPH_STOP_STREAM	"evring.stream"

#endif
