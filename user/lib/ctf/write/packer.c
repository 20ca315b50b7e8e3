// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "ctf/write/packer.h"

#define HEADER_SIZE	sizeof(struct evring_packet)
#define MAX_COUNT	0xffff

struct ctf_packer *evring_ctf_packer_new(struct evring_stream *stream, uint32_t has,
					 uint64_t begin)
{
	struct ctf_packer *packer = malloc(sizeof(*packer));

	if (packer)
		*packer = (struct ctf_packer){
			.stream = stream,
			.has = has,
			.packet = calloc(1, HEADER_SIZE),
			.size = HEADER_SIZE,
			.capacity = HEADER_SIZE,
			.time = begin,
		};
	if (packer && packer->packet)
		return packer;
	free(packer);
	evring_no_memory();
	return NULL;
}

static int write_packets(struct ctf_packer *packer, const struct evring_packet *const *packets,
			 unsigned int count)
{
	int err = evring_ctf_store_catch_up(packer->stream->store);

	if (err)
		return err;
	return evring_stream_write(packer->stream, packets, count);
}

static void drop_held(struct ctf_packer *packer)
{
	while (packer->nr_held)
		free((void *)packer->held[--packer->nr_held]);
}

static int write_held(struct ctf_packer *packer)
{
	int err = write_packets(packer, packer->held, packer->nr_held);

	drop_held(packer);
	return err;
}

static int pass_packet(struct ctf_packer *packer)
{
	const struct evring_pool *pool = packer->stream->store->pool;
	void *copy;

	if (!pool)
		return write_packets(packer, &(const struct evring_packet *){ packer->packet }, 1);
	copy = malloc(packer->size);
	if (!copy)
		return evring_no_memory();
	packer->held[packer->nr_held++] = memcpy(copy, packer->packet, packer->size);
	return packer->nr_held < evring_pool_width(pool) ? 0 : write_held(packer);
}

static int flush_packet(struct ctf_packer *packer)
{
	struct evring_packet *packet = packer->packet;
	int err;

	if (packer->size == HEADER_SIZE)
		return 0;
	packet->sequence++;
	packet->timestamp_end = packer->time;
	packet->content_size = 8 * packer->size;
	err = pass_packet(packer);
	packet->first_event += packet->nr_events;
	packet->nr_events = 0;
	packer->size = HEADER_SIZE;
	return err;
}

/* Write the header of a record whose body takes at most @room bytes. Return the body's place. */
static uint8_t *start_record(struct ctf_packer *packer, uint32_t id, uint64_t time, size_t room)
{
	uint32_t word = time << EVRING_ID_BITS | (id < EVRING_ID_WIDE ? id : EVRING_ID_WIDE);
	uint8_t *at;

	room += EVRING_EXTENDED_SIZE;
	if (packer->size + room > CTF_PACKER_SIZE && flush_packet(packer))
		return NULL;
	if (packer->size + room > packer->capacity) {
		void *packet = realloc(packer->packet, 2 * (packer->size + room));

		if (!packet) {
			evring_no_memory();
			return NULL;
		}
		packer->packet = packet;
		packer->capacity = 2 * (packer->size + room);
	}
	if (packer->size == HEADER_SIZE) {
		packer->packet->timestamp_begin = time;
		packer->time = time;
	}
	at = (uint8_t *)packer->packet + packer->size;
	if (id > MAX_COUNT || (time - packer->time) >> EVRING_TIME_BITS) {
		at = ctf_put_extended(at, id, time);
	} else {
		at = mempcpy(at, &word, sizeof(word));
		if (id >= EVRING_ID_WIDE)
			at = mempcpy(at, &(uint16_t){ id }, sizeof(uint16_t));
	}
	return at;
}

static void end_record(struct ctf_packer *packer, uint64_t time, const uint8_t *end)
{
	packer->size = end - (uint8_t *)packer->packet;
	packer->time = time;
}

static uint8_t *put(uint8_t *at, const void *data, size_t size)
{
	return size ? mempcpy(at, data, size) : at;
}

static uint8_t *put_counted(uint8_t *at, const void *data, size_t count, size_t unit)
{
	evring_put16(at, count, false);
	return put(at + 2, data, count * unit);
}

static uint8_t *put_id(uint8_t *at, int64_t id, uint32_t has)
{
	return has & CTF_WIDE_IDS ? put(at, &id, 8) : put(at, &id, 4);
}

static uint8_t *put_context(uint8_t *at, const struct evring_event *event, uint32_t has)
{
	if (has & EVRING_CONTEXT_TID)
		at = put_id(at, event->tid, has);
	if (has & EVRING_CONTEXT_PID)
		at = put_id(at, event->pid, has);
	if (has & EVRING_CONTEXT_COMM) {
		memset(at, 0, EVRING_COMM_SIZE);
		put(at, event->comm, strnlen(event->comm, EVRING_COMM_SIZE));
		at += EVRING_COMM_SIZE;
	}
	if (has & EVRING_CONTEXT_IRQ)
		*at++ = event->irq;
	if (has & EVRING_CONTEXT_PREEMPT)
		*at++ = event->preempt;
	if (has & EVRING_CONTEXT_STACK)
		at = put_counted(at, event->stack, event->stack_depth, sizeof(uint64_t));
	if (has & EVRING_HAS_DURATION)
		at = put(at, &event->duration, sizeof(event->duration));
	if (has & EVRING_HAS_SUBSTREAM)
		at = put(at, &event->substream, sizeof(event->substream));
	return at;
}

/* Return NULL if a string is too long to be counted. */
static uint8_t *put_recounted(uint8_t *at, const struct evring_event *event)
{
	struct evring_raw raw = {
		.header = event->class->header,
		.payload = event->payload,
		.payload_size = event->payload_size,
	};
	long size = evring_raw_store(&raw, event->class->fields, event->class->nr_fields, at);

	return size < 0 ? NULL : at + size;
}

static int too_large(const struct evring_event *event)
{
	return evring_fail(E2BIG, "%s: an event %s:%s is too large for CTF, %s",
			   event->source->path, event->class->names.provider,
			   event->class->names.event,
			   "which takes 16 MiB an event and 65535 units a string or stack");
}

int evring_ctf_pack_event(struct ctf_packer *packer, const struct evring_event *event,
			  uint64_t time, uint32_t id, bool recount)
{
	const struct evring_class *class = event->class;
	size_t depth = packer->has & EVRING_CONTEXT_STACK ? event->stack_depth : 0;
	size_t ids_size = (size_t)class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	size_t room = CTF_MAX_CONTEXT + depth * sizeof(uint64_t) + ids_size + event->payload_size +
		      2 + event->extensions_size + 2 + event->trailer_size;
	uint8_t *at;

	if (room > EVRING_MAX_PACKET_SIZE - HEADER_SIZE - EVRING_EXTENDED_SIZE ||
	    (depth | event->extensions_size | event->trailer_size) > MAX_COUNT)
		return too_large(event);
	at = start_record(packer, id, time, room);
	if (!at)
		return -errno;
	at = put(put_context(at, event, packer->has), event->activity_ids, ids_size);
	if (recount && !(event->walk_flags & EVRING_WALK_STORED))
		at = put_recounted(at, event);
	else
		at = put(at, event->payload, event->payload_size);
	if (!at)
		return too_large(event);
	if (class->flags & EVRING_CLASS_EXTENSIONS)
		at = put_counted(at, event->extensions, event->extensions_size, 1);
	if (class->flags & EVRING_CLASS_TRAILER)
		at = put_counted(at, event->trailer, event->trailer_size, 1);
	end_record(packer, time, at);
	packer->packet->nr_events++;
	return 0;
}

/* Loss gets a packet of its own, so that it stays at its time. */
int evring_ctf_pack_loss(struct ctf_packer *packer, const struct evring_event *event, uint64_t time,
			 uint64_t since)
{
	size_t context_size = evring_ctf_context_size(packer->has);
	uint8_t *at = flush_packet(packer) ? NULL :
		      start_record(packer, CTF_ID_LOSS, time, context_size + sizeof(since));
	struct evring_packet *packet = packer->packet;

	if (!at)
		return -errno;
	memset(at, 0, context_size);
	end_record(packer, time, put(at + context_size, &since, sizeof(since)));
	packet->first_event -= ctf_skipped_events(packet);
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (__builtin_add_overflow(packet->lost[cause], event->lost[cause],
					   &packet->lost[cause]))
			return evring_fail(ERANGE, "%s: its loss counts exceed 64 bits",
					   event->source->path);
	packet->first_event += ctf_skipped_events(packet);
	return flush_packet(packer);
}

int evring_ctf_packer_finish(struct ctf_packer *packer)
{
	static const uint64_t no_more_loss[EVRING_LOSS_SLOTS];
	int err = flush_packet(packer);

	if (!err)
		err = write_held(packer);
	if (!err)
		evring_stream_end(packer->stream, packer->time, no_more_loss);
	return err;
}

void evring_ctf_packer_free(struct ctf_packer *packer)
{
	if (!packer)
		return;
	drop_held(packer);
	free(packer->packet);
	free(packer);
}
