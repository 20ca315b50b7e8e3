/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A NetTrace file is a signature, a Trace object, block objects and a null tag,
 * all little-endian. An object is a begin tag, its type (which is an object too),
 * its data and an end tag. A block's data is an i32 size, zeros up to a multiple
 * of 4 in the file, and that many bytes.
 */
#ifndef EVRING_LIB_FORMATS_NETTRACE_LAYOUT_H
#define EVRING_LIB_FORMATS_NETTRACE_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <evring/eventheader.h>

#define NETTRACE_MAGIC		"Nettrace"
#define NETTRACE_SERIALIZER	"\x14\0\0\0!FastSerialization.1"
#define NETTRACE_BLOCK_VERSION	2
#define NETTRACE_MAX_BLOCK	(64 << 20)

enum nettrace_tag {
	NETTRACE_NULL = 1,
	NETTRACE_BEGIN = 5,
	NETTRACE_END = 6,
};

/* The name follows, then an end tag. */
struct nettrace_object {
	uint8_t begin, begin_type, null;
	uint32_t version, least_reader, name_size;
} __attribute__((packed));

struct nettrace_trace {
	uint16_t year, month, day_of_week, day, hour, minute, second, millisecond;
	int64_t ticks, frequency;	/* the former at that time */
	uint32_t pointer_size, pid, nr_cpus, sampling_rate;
} __attribute__((packed));

/* Of a block of events or of metadata. */
struct nettrace_block {
	uint16_t size, flags;
	int64_t least_ticks, most_ticks;
} __attribute__((packed));

#define NETTRACE_COMPRESSED	0x1
#define NETTRACE_NO_CPU		UINT32_MAX

/* A record's header, when it is not compressed. */
struct nettrace_header {
	uint32_t size;			/* of all that follows this member */
	uint32_t type;			/* the id of its metadata */
	uint32_t sequence;
	uint64_t tid, capture_tid;	/* the latter is the one that numbers the events */
	uint32_t cpu, stack;
	uint64_t ticks;
	uint8_t activity[16], related[16];
	uint32_t payload_size;
} __attribute__((packed));

#define NETTRACE_TYPE_UNSORTED	0x80000000U

/* A compressed header starts with these, and leaves out what the one before had too. */
#define NETTRACE_HAS_TYPE	0x01
#define NETTRACE_HAS_CAPTURE	0x02	/* a step in the sequence, the thread and the CPU */
#define NETTRACE_HAS_TID	0x04
#define NETTRACE_HAS_STACK	0x08
#define NETTRACE_HAS_ACTIVITY	0x10
#define NETTRACE_HAS_RELATED	0x20
#define NETTRACE_SORTED		0x40	/* no record after it has an earlier time */
#define NETTRACE_HAS_SIZE	0x80

/* A sequence point is a u64 time, a u32 count and these. */
struct nettrace_checkpoint {
	uint64_t capture_tid;
	uint32_t sequence;
} __attribute__((packed));

enum nettrace_code {
	NETTRACE_OBJECT = 1,
	NETTRACE_BOOL = 3,
	NETTRACE_CHAR,
	NETTRACE_S8,
	NETTRACE_U8,
	NETTRACE_S16,
	NETTRACE_U16,
	NETTRACE_S32,
	NETTRACE_U32,
	NETTRACE_S64,
	NETTRACE_U64,
	NETTRACE_FLOAT,
	NETTRACE_DOUBLE,
	NETTRACE_DECIMAL,
	NETTRACE_DATE,
	NETTRACE_GUID,
	NETTRACE_STRING,
	NETTRACE_ARRAY,
};

/* What may follow a plain list of fields. Only the second kind of list can have arrays. */
enum nettrace_metadata_tag {
	NETTRACE_TAG_OPCODE = 1,
	NETTRACE_TAG_FIELDS = 2,
	/* evring's own, without data: the names are EventHeader's, with attributes. */
	NETTRACE_TAG_ANNOTATED = 0x7e,
};

/* A date counts 100 ns from 1601. EventHeader has whole seconds, so it is read as marked text. */
#define NETTRACE_DATE_RATE	10000000
#define NETTRACE_DATE_OF_1970	11644473600LL
#define NETTRACE_DATE_KEY	"type"
#define NETTRACE_DATE_VALUE	"DateTime"
#define NETTRACE_DATE_MARK	";" NETTRACE_DATE_KEY "=" NETTRACE_DATE_VALUE

/* The name of an event that has none, from its id. */
#define NETTRACE_NAMELESS	"Event%u"

/* The one field, an array of pieces, of a payload that is too long to be a trailer. */
#define NETTRACE_PIECES_FIELD	"evring.payload"
#define NETTRACE_PIECES		(EVENTHEADER_ENCODING_BINARY | EVENTHEADER_VAR_ARRAY)

/*
 * Last fields, in this order: for an event whose own opcode leaves no room for a start's,
 * and for the events of another process than the file's.
 */
#define NETTRACE_DURATION_FIELD	"evring.duration_ns"
#define NETTRACE_PID_FIELD	"evring.pid"

/*
 * What is to be said of the whole file is a metadata record that no event uses, so that other
 * readers pass over it. These are its providers. The event's name is the reason, or the host.
 */
#define NETTRACE_INCOMPLETE	"evring.incomplete"
#define NETTRACE_HOST		"evring.host"
#define NETTRACE_NO_WALL_CLOCK	"evring.no_wall_clock"

/* evring's loss belongs to a CPU, so it is charged to a made-up thread: mark, round, CPU. */
#define NETTRACE_LOSS_MARK	0x7eULL
#define NETTRACE_LOSS_SHIFT	56

/* From a GUID to a UUID, or back. */
static inline void nettrace_swap_guid(uint8_t *to, const uint8_t *from)
{
	const uint8_t head[] = {
		from[3], from[2], from[1], from[0], from[5], from[4], from[7], from[6],
	};

	memmove(to + sizeof(head), from + sizeof(head), sizeof(head));
	memcpy(to, head, sizeof(head));
}

#endif
