/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading one stream's file, packet by packet and record by record, checking all of it. */
#ifndef EVRING_LIB_CTF_READ_CURSOR_H
#define EVRING_LIB_CTF_READ_CURSOR_H

#include "ctf/read/dir.h"

struct ctf_record {
	const struct ctf_class *class;	/* NULL for a marker */
	const uint8_t *context;
	const uint8_t *body;		/* from the activity ids on */
	const uint8_t *payload_end;
};

struct ctf_cursor {
	const uint8_t *at, *end;	/* the records that are left in the packet */
	uint64_t time;			/* of the last record */
	uint32_t nr_events;		/* so far, in the packet */
	uint32_t nr_ids;
	struct ctf_class *const *by_id;
	size_t context_size;
	size_t stack_offset;		/* in the context, after the count; or 0 */

	struct evring_packet packet, previous;
	uint64_t offset, next_offset;	/* of the packet */
	uint64_t lost_since;
	bool has_loss_record;		/* which marks a loss even if its size is unknown */
	const uint8_t *start;		/* of the packet's records, without any schemes */
	size_t size;			/* likewise */
	bool cut_off;			/* they end before the packet does */

	const struct ctf_dir *dir;
	const struct ctf_stream_file *stream;
	const struct ctf_channel *channel;
	uint8_t *buffer;
	size_t capacity, buffered;
	uint64_t buffer_offset;

	bool sealed;			/* the trace has schemes */
	struct evring_unsealed plain;	/* the packet, if they hide its records */
	uint32_t nr_passed;		/* damaged places since the last sound packet */
	uint64_t missing;		/* events in all those; @packet has them as I/O loss */

	/* After -EBADMSG */
	uint64_t damage_offset;		/* all before it is sound */
	bool in_packet;			/* the header at @offset is sound too */
	bool torn;			/* the file just stops, as after a crash */
	bool goes_on;			/* more packets can be asked for */
};

void evring_ctf_cursor_init(struct ctf_cursor *cursor, const struct ctf_dir *dir,
			    const struct ctf_stream_file *stream);
void evring_ctf_cursor_release(struct ctf_cursor *cursor);

/* Before the first packet: step over those that end before @time. */
int evring_ctf_cursor_seek(struct ctf_cursor *cursor, uint64_t time);
/* The same when no record is left, for a file that has been read through before. */
void evring_ctf_cursor_skip(struct ctf_cursor *cursor, uint64_t time);
/* When no record is left: return 1 with the next packet, 0 at the end, or an error. */
int evring_ctf_cursor_packet(struct ctf_cursor *cursor);
int evring_ctf_cursor_any_record(struct ctf_cursor *cursor, struct ctf_record *record);

/* Of a plain packet in memory; none if they do not parse. Free their @ends. */
struct evring_records evring_ctf_find_records(const struct ctf_trace *trace,
					      const struct evring_packet *header,
					      const uint8_t *body);

/* Move on to a plain packet that lies in memory. The cursor must not be released. */
static inline void ctf_cursor_borrow(struct ctf_cursor *cursor, const struct evring_packet *packet)
{
	cursor->previous = cursor->packet;
	cursor->packet = *packet;
	cursor->buffer = (uint8_t *)packet;
	cursor->at = (const uint8_t *)(packet + 1);
	cursor->end = (const uint8_t *)packet + packet->content_size / 8;
	cursor->time = packet->timestamp_begin;
}

static inline uint32_t ctf_get32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint64_t ctf_get64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* The time in a short header's first word, given the time before it. */
static inline uint64_t ctf_short_time(uint32_t word, uint64_t before)
{
	return before + (((word >> EVRING_ID_BITS) - before) & ((1U << EVRING_TIME_BITS) - 1));
}

/* Return the end of the payload at @at, or NULL if that lies past @end. */
static inline const uint8_t *ctf_hop_payload(const struct ctf_class *class, const uint8_t *at,
					     const uint8_t *end)
{
	for (const struct ctf_hop *hop = class->hops;; hop++) {
		size_t left = end - at, size = hop->skip;

		if (!hop->unit || size > left)
			return size > left ? NULL : at + size;
		if (hop->unit == CTF_HOP_TERMINATED)
			size += strnlen((const char *)at + size, left - size) + 1;
		else if (left - size >= 2)
			size += 2 + hop->unit * (size_t)evring_get16(at + size, class->big_endian);
		else
			return NULL;
		if (size > left)
			return NULL;
		at += size;
	}
}

/* There must be @shape->fixed bytes at @at. */
static inline size_t ctf_shaped_size(const struct ctf_shape *shape, const uint8_t *at)
{
	return shape->fixed + (size_t)shape->unit * evring_get16(at + shape->count_at, false);
}

/* While @cursor->at < @cursor->end: take a record. This part handles the usual ones. */
static __always_inline int ctf_cursor_record(struct ctf_cursor *cursor, struct ctf_record *record)
{
	const uint8_t *at = cursor->at, *end = cursor->end;
	const struct ctf_class *class;
	uint32_t word, id;
	uint64_t time;

	if ((size_t)(end - at) < EVRING_WIDE_SIZE + cursor->context_size || cursor->stack_offset)
		goto unusual;
	word = ctf_get32(at);
	id = word & EVRING_ID_MASK;
	at += EVRING_COMPACT_SIZE;
	if (id >= EVRING_ID_WIDE) {
		if (id == EVRING_ID_EXTENDED)
			goto unusual;
		id = evring_get16(at, false);
		at += 2;
	}
	class = id < cursor->nr_ids ? cursor->by_id[id] : NULL;
	time = ctf_short_time(word, cursor->time);
	if (!class || !class->is_plain || time > cursor->packet.timestamp_end)
		goto unusual;
	record->context = at;
	at += cursor->context_size;
	record->body = at;
	if ((class->shape.fixed ?: class->ids_size) > (size_t)(end - at))
		goto unusual;
	if (class->shape.fixed) {
		size_t size = ctf_shaped_size(&class->shape, at);

		at = size > (size_t)(end - at) ? NULL : at + size;
	} else {
		at = ctf_hop_payload(class, at + class->ids_size, end);
	}
	if (!at)
		goto unusual;
	/* A merge reads too many streams at once for the CPU to foresee. */
	__builtin_prefetch(at + 256);
	record->class = class;
	record->payload_end = at;
	cursor->at = at;
	cursor->time = time;
	cursor->nr_events++;
	return 0;
unusual:
	return evring_ctf_cursor_any_record(cursor, record);
}

#endif
