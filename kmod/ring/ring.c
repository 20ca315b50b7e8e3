// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ring's uncommon paths and its reader. ring.h gives the design and lists the barriers. */
#include "ring/ring.h"

/* The share of a ring in discard mode that only urgent events may use. */
#define URGENT_SHARE	8

/* A try fails only if an interrupt wrote meanwhile. Past this many, it is a storm. */
#define MAX_TRIES	64

#define SLOT_BUFFER_BITS	16

static u64 make_slot(u64 number, u32 buffer)
{
	return number << SLOT_BUFFER_BITS | buffer;
}

static u32 slot_buffer(u64 slot)
{
	return slot & ((1 << SLOT_BUFFER_BITS) - 1);
}

static bool slot_holds(u64 slot, u64 number)
{
	return slot == make_slot(number, slot_buffer(slot));
}

static u64 *slot_for(struct evring_ring *ring, u64 number)
{
	return &ring->slots[number & (ring->nr_packets - 1)];
}

static u32 buffer_offset(struct evring_ring *ring, u32 buffer)
{
	return buffer * ring->packet_size;
}

/* The packet around @offset, which may be a head. */
static struct evring_packet *packet_at(struct evring_ring *ring, u32 offset)
{
	return (struct evring_packet *)(ring->data + (offset & ~(ring->packet_size - 1)));
}

static struct evring_packet *packet_in(struct evring_ring *ring, u64 slot)
{
	return packet_at(ring, buffer_offset(ring, slot_buffer(slot)));
}

static u32 bytes_used(struct evring_ring *ring, u64 head)
{
	return head & (ring->packet_size - 1);
}

void evring_ring_init(struct evring_ring *ring, const struct evring_ring_config *config,
		      void *data, u64 *slots)
{
	u64 first = config->header->sequence;
	u32 i;

	memset(ring, 0, sizeof(*ring));
	ring->data = data;
	ring->slots = slots;
	ring->packet_size = config->packet_size;
	ring->nr_packets = config->nr_packets;
	ring->overwrite = config->overwrite;
	ring->nr_ordinary = ring->nr_packets - max(ring->nr_packets / URGENT_SHARE, 1U);
	ring->fill_mask = (ring->packet_size - 1) | EVRING_HEAD_URGENT;
	evring_ring_set_frozen(ring, false);
	ring->head = sizeof(struct evring_packet);
	ring->settled = ring->head;
	ring->floor = config->header->timestamp_begin;
	ring->stamp = ring->floor;
	ring->watermark = ring->floor;
	ring->published = first;
	ring->consumed = first;
	ring->taken = first;
	ring->spare = ring->nr_packets;

	for (i = 0; i < ring->nr_packets; i++)
		*slot_for(ring, first + i) = make_slot(first + i, i);
	for (i = 0; i < evring_ring_nr_buffers(config); i++)
		*packet_at(ring, buffer_offset(ring, i)) = *config->header;
}

void evring_record_type_init(struct evring_record_type *type, u32 id, u8 level)
{
	type->id = id;
	type->id_bits = min_t(u32, id, EVRING_ID_WIDE);
	type->step = (id < EVRING_ID_WIDE ? EVRING_COMPACT_SIZE : EVRING_WIDE_SIZE) +
		     EVRING_HEAD_EVENT;
	type->urgent = level <= EVRING_ERROR;
}

/* Become a writer. One who interrupts this leaves @nest as it was. */
static u32 enter(struct evring_ring *ring)
{
	u32 outside = READ_ONCE(ring->nest);

	WRITE_ONCE(ring->nest, outside + 1);
	/* From here on, those who interrupt leave publishing to us. */
	barrier();
	return outside;
}

/* Make *@time no earlier than any reserved so far, and later ones no earlier than it. */
static bool clamp_time(struct evring_ring *ring, u64 *time)
{
	u64 floor = READ_ONCE(ring->floor);

	*time = max(*time, floor);
	return evring_replace_local(&ring->floor, floor, *time);
}

enum room { ROOM_NONE, ROOM_URGENT, ROOM_ANY };

/* Which events packet @number may take. */
static enum room room_in(struct evring_ring *ring, u64 number)
{
	u64 ahead;

	/* An interrupted writer may still be in a packet that is not published. */
	if (ring->overwrite)
		return number - READ_ONCE(ring->published) < ring->nr_packets ? ROOM_ANY :
										ROOM_NONE;
	/* [B] Pairs with the release in take_in_order(). */
	ahead = number - smp_load_acquire(&ring->consumed);
	if (ahead < ring->nr_ordinary)
		return ROOM_ANY;
	return ahead < ring->nr_packets ? ROOM_URGENT : ROOM_NONE;
}

/*
 * Get a buffer for packet @number, and return the head of that packet when empty.
 * All who try get the same buffer, so this is safe before the head is replaced.
 */
static u64 prepare_packet(struct evring_ring *ring, u64 number)
{
	u64 *place = slot_for(ring, number);
	/* [C] This and the cmpxchg pair with the cmpxchg in swap_out(). */
	u64 slot = smp_load_acquire(place);

	if (!slot_holds(slot, number)) {
		/*
		 * [E] Pairs with the read barrier in newly_overwritten(). Failing does
		 * no harm: whoever else changes the slot gives it the same number.
		 */
		cmpxchg(place, slot, make_slot(number, slot_buffer(slot)));
		/* [C] As above, since a cmpxchg that fails orders nothing. */
		slot = smp_load_acquire(place);
	}
	packet_in(ring, slot)->sequence = number;
	return buffer_offset(ring, slot_buffer(slot)) + sizeof(struct evring_packet);
}

/* For the writer that moved the head from @old to @new, in the next packet. */
static void switch_packets(struct evring_ring *ring, u64 old, u64 new, u64 time)
{
	struct evring_packet *closed = packet_at(ring, old);

	closed->content_size = bytes_used(ring, old) * 8ULL;
	closed->packet_size = closed->content_size;
	closed->nr_events = evring_head_events(old);
	closed->timestamp_end = time;
	packet_at(ring, new)->timestamp_begin = time;
}

static u8 *put_extended_header(u8 *record, u32 id, u64 time)
{
	record[0] = EVRING_ID_EXTENDED;
	__builtin_memcpy(record + 1, &id, sizeof(id));
	__builtin_memcpy(record + 1 + sizeof(id), &time, sizeof(time));
	return record + EVRING_EXTENDED_SIZE;
}

/* Return EVRING_LOSS_CONTEXT in @claim if another writer got in between. */
static bool reserve_once(struct evring_ring *ring, const struct evring_record_type *type,
			 u64 size, u64 time, struct evring_claim *claim)
{
	u64 head = READ_ONCE(ring->head), start = head & ~EVRING_HEAD_URGENT;
	u32 header_size = (u32)type->step;
	bool switching;
	enum room room;
	u64 number;

	claim->cause = EVRING_LOSS_CONTEXT;
	if (!clamp_time(ring, &time))
		return false;
	if (time - READ_ONCE(ring->stamp) >= BIT_ULL(EVRING_TIME_BITS))
		header_size = EVRING_EXTENDED_SIZE;

	/* A packet is never filled to its last byte, so a head is always inside its packet. */
	switching = bytes_used(ring, head) + header_size + size >= ring->packet_size;
	number = packet_at(ring, head)->sequence + switching;
	room = room_in(ring, number);
	if (room == ROOM_NONE || (room == ROOM_URGENT && !type->urgent)) {
		claim->cause = EVRING_LOSS_FULL;
		return false;
	}
	if (switching) {
		start = prepare_packet(ring, number);
		header_size = (u32)type->step;
	}

	claim->head = start + header_size + size + EVRING_HEAD_EVENT;
	if (room == ROOM_URGENT)
		claim->head |= EVRING_HEAD_URGENT;
	if (!evring_replace_local(&ring->head, head, claim->head))
		return false;

	WRITE_ONCE(ring->stamp, time);
	if (switching)
		switch_packets(ring, head, start, time);
	if (header_size == EVRING_EXTENDED_SIZE)
		claim->body = put_extended_header(ring->data + (u32)start, type->id, time);
	else
		claim->body = evring_put_short_header(ring->data + (u32)start, type, time);
	return true;
}

/**
 * evring_ring_reserve() - reserve a record, or count its loss
 * @ring: this CPU's
 * @type: of the record
 * @size: of its body
 * @now: the clock, which may have stepped back
 * @claim: gets the body's place, or the cause of the loss
 *
 * Return: whether to fill the body and call evring_ring_commit().
 */
bool evring_ring_reserve(struct evring_ring *ring, const struct evring_record_type *type,
			 u64 size, u64 now, struct evring_claim *claim)
{
	unsigned int tries = MAX_TRIES;

	claim->cause = EVRING_LOSS_CONTEXT;
	if (enter(ring) >= EVRING_MAX_NEST)
		goto lost;
	if (!READ_ONCE(ring->limit)) {
		claim->cause = ring->data ? EVRING_LOSS_FROZEN : EVRING_LOSS_FULL;
		goto lost;
	}
	/* Allowing for the longest header means that no packet is closed empty. */
	if (sizeof(struct evring_packet) + EVRING_EXTENDED_SIZE + size >= ring->packet_size) {
		claim->cause = EVRING_LOSS_TOO_BIG;
		goto lost;
	}
	do {
		if (reserve_once(ring, type, size, now, claim))
			return true;
	} while (claim->cause == EVRING_LOSS_CONTEXT && --tries);
lost:
	local_inc(&ring->lost[claim->cause]);
	evring_ring_commit(ring);
	return false;
}

static u64 read_losses(struct evring_ring *ring, u64 *lost)
{
	unsigned int cause;
	u64 total = 0;

	memset(lost, 0, EVRING_LOSS_SLOTS * sizeof(*lost));
	lost[EVRING_LOSS_CONTEXT] = READ_ONCE(ring->lost_elsewhere);
	for (cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++) {
		lost[cause] += local_read(&ring->lost[cause]);
		total += lost[cause];
	}
	return total;
}

/*
 * Finish and publish the packets before @head's. Only the outermost writer does
 * this, so the running counts are filled in packet order and never fall.
 */
static bool publish(struct evring_ring *ring, u64 head)
{
	u64 lost[EVRING_LOSS_SLOTS], number = ring->published, open, discarded;

	if (!ring->data)
		return false;
	open = packet_at(ring, head)->sequence;
	if (number == open)
		return false;

	discarded = read_losses(ring, lost);
	for (; number != open; number++) {
		struct evring_packet *packet = packet_in(ring, READ_ONCE(*slot_for(ring, number)));

		memcpy(packet->lost, lost, sizeof(lost));
		packet->events_discarded = discarded;
		WRITE_ONCE(packet->first_event, ring->events);
		WRITE_ONCE(ring->events, ring->events + packet->nr_events);
	}
	/* [A] Pairs with the acquire in evring_ring_take(). */
	smp_store_release(&ring->published, open);
	return true;
}

/* Stop being a writer, whether or not a record was reserved. */
void evring_ring_commit(struct evring_ring *ring)
{
	unsigned int tries = MAX_TRIES;
	bool published = false;
	u64 head;

	/* Complete the record before one who interrupts can publish it. */
	barrier();
	if (ring->nest > 1) {
		WRITE_ONCE(ring->nest, ring->nest - 1);
		return;
	}
	for (;;) {
		head = READ_ONCE(ring->head);
		/* Read the packets after the head that says they are closed. */
		barrier();
		published |= publish(ring, head);
		WRITE_ONCE(ring->settled, head);
		/* Finish publishing before one who interrupts can start to. */
		barrier();
		WRITE_ONCE(ring->nest, 0);
		/* Whoever came before that store has left publishing to us. */
		barrier();
		/* In a storm, the next writer or flush publishes the rest. */
		if (READ_ONCE(ring->head) == head || !--tries)
			break;
		enter(ring);
	}
	if (published)
		evring_ring_wake(ring);
}

/* For a writer that has left, and finds that it was interrupted. */
void evring_ring_commit_again(struct evring_ring *ring)
{
	enter(ring);
	evring_ring_commit(ring);
}

/* Return whether all events so far are in closed packets, and later ones after *@time. */
static bool close_packet(struct evring_ring *ring, u64 *time)
{
	u64 head = READ_ONCE(ring->head), next, start;

	if (!clamp_time(ring, time))
		return false;
	if (!evring_head_events(head))
		return READ_ONCE(ring->head) == head;
	next = packet_at(ring, head)->sequence + 1;
	if (room_in(ring, next) != ROOM_ANY)
		return false;
	start = prepare_packet(ring, next);
	if (!evring_replace_local(&ring->head, head, start))
		return false;
	switch_packets(ring, head, start, *time);
	return true;
}

/*
 * Close the open packet unless it is empty or the ring is full. This is a writer
 * too: it runs on the ring's CPU, or where that CPU cannot write.
 */
void evring_ring_flush(struct evring_ring *ring, u64 now)
{
	unsigned int tries = MAX_TRIES;
	bool outermost, closed;

	if (!ring->data)
		return;
	outermost = !enter(ring);
	do {
		closed = close_packet(ring, &now);
	} while (!closed && --tries);
	evring_ring_commit(ring);
	if (closed && outermost)
		/* [D] Pairs with the acquire in evring_ring_take(). */
		smp_store_release(&ring->quiet_until, now);
}

static unsigned int take_in_order(struct evring_ring *ring, u64 published, u32 *offsets,
				  unsigned int max)
{
	unsigned int count = min_t(u64, published - ring->taken, max), i;

	/* [B] Pairs with the acquire in room_in(). */
	smp_store_release(&ring->consumed, ring->taken);
	for (i = 0; i < count; i++) {
		u64 slot = READ_ONCE(*slot_for(ring, ring->taken + i));

		offsets[i] = buffer_offset(ring, slot_buffer(slot));
	}
	WRITE_ONCE(ring->taken, ring->taken + count);
	return count;
}

/* Exchange the spare buffer for packet @number, unless a writer has claimed its slot. */
static bool swap_out(struct evring_ring *ring, u64 number)
{
	u64 *place = slot_for(ring, number), slot = READ_ONCE(*place);

	/* [C] Pairs with the acquires and the cmpxchg in prepare_packet(). */
	if (!slot_holds(slot, number) ||
	    cmpxchg(place, slot, make_slot(number + ring->nr_packets, ring->spare)) != slot)
		return false;
	ring->spare = slot_buffer(slot);
	return true;
}

/* The first packet that may not have been overwritten. */
static u64 oldest_packet(struct evring_ring *ring, u64 published)
{
	return published - min_t(u64, published - ring->taken, ring->nr_packets - 1);
}

static unsigned int take_oldest(struct evring_ring *ring, u64 published, u32 *offset)
{
	u64 number = oldest_packet(ring, published);
	struct evring_packet *packet;

	while (number != published && !swap_out(ring, number))
		number++;
	WRITE_ONCE(ring->taken, number + (number != published));
	if (number == published)
		return 0;

	*offset = buffer_offset(ring, ring->spare);
	packet = packet_at(ring, *offset);
	ring->overwritten += packet->first_event - ring->next_event;
	ring->next_event = packet->first_event + packet->nr_events;
	packet->lost[EVRING_LOSS_OVERWRITTEN] = ring->overwritten;
	packet->events_discarded += ring->overwritten;
	return 1;
}

/**
 * evring_ring_take() - return the packets taken last time, and take the next
 * @ring: whose one reader this is
 * @offsets: gets the packets' places in the ring's data
 * @max: room in @offsets
 *
 * Return: how many. Events in later packets are no earlier than @ring->watermark.
 */
unsigned int evring_ring_take(struct evring_ring *ring, u32 *offsets, unsigned int max)
{
	/* [D] Pairs with the release in evring_ring_flush(). */
	u64 quiet_until = smp_load_acquire(&ring->quiet_until);
	/* [A] Pairs with the release in publish(). */
	u64 published = smp_load_acquire(&ring->published);
	unsigned int count = 0;

	if (!ring->overwrite)
		count = take_in_order(ring, published, offsets, max);
	else if (max)
		count = take_oldest(ring, published, offsets);

	if (count)
		ring->watermark = max_t(u64, ring->watermark,
					packet_at(ring, offsets[count - 1])->timestamp_end);
	if (ring->taken == published)
		ring->watermark = max_t(u64, ring->watermark, quiet_until);
	return count;
}

/* Events overwritten since the reader last took a packet, or 0 if writers left none to tell. */
static u64 newly_overwritten(struct evring_ring *ring)
{
	/* [A] Pairs with the release in publish(). */
	u64 published = smp_load_acquire(&ring->published), number;

	for (number = oldest_packet(ring, published); number != published; number++) {
		u64 slot = READ_ONCE(*slot_for(ring, number));
		u64 first_event = READ_ONCE(packet_in(ring, slot)->first_event);

		/* [E] Check after the read. Pairs with the cmpxchg in prepare_packet(). */
		smp_rmb();
		if (slot_holds(READ_ONCE(*slot_for(ring, number)), number))
			return first_event - ring->next_event;
	}
	return 0;
}

/* For the reader. Losses never fall, and all is exact while no writer is inside. */
void evring_ring_counters(struct evring_ring *ring, u64 *events, u64 *lost)
{
	read_losses(ring, lost);
	if (ring->overwrite) {
		ring->overwritten_seen = max(ring->overwritten_seen,
					     ring->overwritten + newly_overwritten(ring));
		lost[EVRING_LOSS_OVERWRITTEN] = ring->overwritten_seen;
	}
	*events = READ_ONCE(ring->events) + evring_head_events(READ_ONCE(ring->head));
}
