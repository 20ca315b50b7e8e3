/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One CPU's ring of CTF packets. docs/ring.md gives the protocol in full.
 *
 * Writers run on the ring's CPU with preemption disabled, so they never run side
 * by side: one interrupts another, and finishes before that one goes on. Hence
 * a CPU-local cmpxchg can order them, and when the outermost writer leaves, all
 * that was reserved is complete. Only then are closed packets published to the
 * one reader, which may be on any CPU.
 *
 * Packets are numbered, and each goes through these states in turn:
 *
 *   consumed <= taken <= published <= the open packet's number
 *   | reader's |  ready  |  closed   | open
 *
 * A writer does:
 *
 *   if (evring_ring_try_reserve(ring, type, size, now, &claim)) {
 *           fill(claim.body);
 *           evring_ring_commit_quickly(ring, &claim);
 *   } else if (evring_ring_reserve(ring, type, size, now, &claim)) {
 *           fill(claim.body);
 *           evring_ring_commit(ring);
 *   }
 *
 * Barriers between CPUs, each a release and an acquire:
 *
 *   [A] @published: a packet is complete before the reader sees it.
 *   [B] @consumed: the reader is done with a packet before it is reused.
 *   [C] @slots: likewise for the buffer that the reader swaps in.
 *   [D] @quiet_until: earlier events are published before the reader hears so.
 *
 * And one of a full barrier and a read barrier:
 *
 *   [E] @slots: a slot is claimed before its packet's first_event changes.
 *
 * Each barrier() orders a writer against those that interrupt it.
 */
#ifndef _EVRING_RING_H
#define _EVRING_RING_H

#include <evring/abi.h>

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/cache.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <asm/local.h>
#include "compat/compat.h"
#else
#include <ring_shim.h>
#endif

/* Task, softirq, IRQ and NMI. */
#define EVRING_MAX_NEST		4

/*
 * @head holds all that a reservation changes, so that one cmpxchg makes it:
 *
 *   bit 63	the open packet is in the part kept for urgent events
 *   62..32	events in the open packet
 *   31..0	where the next record goes, as an offset into @data
 */
#define EVRING_HEAD_URGENT	BIT_ULL(63)
#define EVRING_HEAD_EVENT	BIT_ULL(32)

struct evring_ring {
	/* The common path */
	u64 head;
	u64 floor;		/* no reserved time is later */
	u64 stamp;		/* the last reserved time is no earlier */
	u64 settled;		/* a head with all before it complete, and published if closed */
	u64 fill_mask;		/* of @head: the bytes used, and EVRING_HEAD_URGENT */
	u64 limit;		/* @packet_size and EVRING_HEAD_EVENT, or 0 to turn writers away */
	u8 *data;
	u32 nest;		/* writers inside */

	u32 packet_size;
	u32 nr_packets;
	u32 nr_ordinary;	/* packets that any event may use */
	bool overwrite;
	u64 *slots;		/* by packet number: that number, and its buffer */
	u64 events;		/* in published packets */
	local_t lost[EVRING_LOSS_BY_CLASS];
	u64 lost_elsewhere;	/* EVRING_LOSS_CONTEXT, counted from any CPU */

	/* From writers to the reader */
	u64 published ____cacheline_aligned;
	u64 quiet_until;

	/* The reader's; writers look at @consumed only */
	u64 consumed ____cacheline_aligned;
	u64 taken;
	u64 next_event;		/* first_event of a packet that follows without a gap */
	u64 overwritten;	/* before the last packet taken */
	u64 overwritten_seen;	/* with those found since */
	u64 watermark;
	u32 spare;		/* the buffer that is outside the ring */
};

/* What the ring must know of a class. */
struct evring_record_type {
	u32 id;
	u32 id_bits;		/* the low bits of its short header */
	u64 step;		/* what it adds to the head: its size, and EVRING_HEAD_EVENT */
	bool urgent;
};

struct evring_claim {
	u8 *body;		/* after the record's header */
	u64 head;		/* as the reservation left it */
	enum evring_loss cause;	/* if there was none */
};

struct evring_ring_config {
	const struct evring_packet *header;	/* the constant parts; the first number and time */
	u32 packet_size;
	u32 nr_packets;
	bool overwrite;
};

/* In overwrite mode the reader has a buffer of its own to swap in. */
static inline u32 evring_ring_nr_buffers(const struct evring_ring_config *config)
{
	return config->nr_packets + config->overwrite;
}

void evring_ring_init(struct evring_ring *ring, const struct evring_ring_config *config,
		      void *data, u64 *slots);
void evring_record_type_init(struct evring_record_type *type, u32 id, u8 level);

/* For writers */
bool evring_ring_reserve(struct evring_ring *ring, const struct evring_record_type *type,
			 u64 size, u64 now, struct evring_claim *claim);
void evring_ring_commit(struct evring_ring *ring);
void evring_ring_commit_again(struct evring_ring *ring);
void evring_ring_flush(struct evring_ring *ring, u64 now);

/* For the reader */
unsigned int evring_ring_take(struct evring_ring *ring, u32 *offsets, unsigned int max);
void evring_ring_counters(struct evring_ring *ring, u64 *events, u64 *lost);

/* The ring's owner supplies this. A writer calls it after it has published packets. */
void evring_ring_wake(struct evring_ring *ring);

static inline u32 evring_head_events(u64 head)
{
	return (head & ~EVRING_HEAD_URGENT) / EVRING_HEAD_EVENT;
}

static inline bool evring_ring_readable(struct evring_ring *ring)
{
	return READ_ONCE(ring->published) != READ_ONCE(ring->taken);
}

/* From any CPU. A writer that is already past the test still finishes its record. */
static inline void evring_ring_set_frozen(struct evring_ring *ring, bool frozen)
{
	WRITE_ONCE(ring->limit, frozen ? 0 : ring->packet_size + EVRING_HEAD_EVENT);
}

static __always_inline bool evring_replace_local(u64 *word, u64 old, u64 new)
{
	/* Not every architecture's cmpxchg restrains the compiler. */
	barrier();
	if (likely(try_cmpxchg_local(word, &old, new))) {
		barrier();
		return true;
	}
	/* Once in each branch, since no flag survives it. */
	barrier();
	return false;
}

static __always_inline u8 *evring_put_short_header(u8 *record,
						   const struct evring_record_type *type, u64 time)
{
	u32 word = (u32)time << EVRING_ID_BITS | type->id_bits;
	u16 id;

	__builtin_memcpy(record, &word, sizeof(word));
	if (likely(type->id_bits != EVRING_ID_WIDE))
		return record + EVRING_COMPACT_SIZE;
	id = type->id;
	__builtin_memcpy(record + sizeof(word), &id, sizeof(id));
	return record + EVRING_WIDE_SIZE;
}

/*
 * Reserve @size bytes after a record's header, in the common case only: no other
 * writer is about, the open packet has room, and time has moved on a little.
 * Failure counts nothing, and leaves the rest to evring_ring_reserve(), which
 * also publishes for those who interrupted.
 */
static __always_inline bool evring_ring_try_reserve(struct evring_ring *ring,
						    const struct evring_record_type *type,
						    u64 size, u64 now, struct evring_claim *claim)
{
	u64 head, floor;

	if (unlikely(ring->nest))
		return false;
	WRITE_ONCE(ring->nest, 1);
	/* From here on, those who interrupt leave publishing to us. */
	barrier();

	size += type->step;
	/* Not @head: if that is further on, there may be packets to publish. */
	head = READ_ONCE(ring->settled);
	/* Another CPU may be changing the limit, and any mix of its two values turns us away. */
	if (unlikely((head & ring->fill_mask) + size >= data_race(ring->limit) ||
		     now - ring->stamp >= BIT_ULL(EVRING_TIME_BITS)))
		goto leave;
	floor = READ_ONCE(ring->floor);
	claim->head = head + size;
	/* A writer that gets in after any of these reads fails one of the replacements. */
	if (unlikely(now < floor || !evring_replace_local(&ring->floor, floor, now) ||
		     !evring_replace_local(&ring->head, head, claim->head)))
		goto leave;
	WRITE_ONCE(ring->stamp, now);
	claim->body = evring_put_short_header(ring->data + (u32)head, type, now);
	return true;
leave:
	WRITE_ONCE(ring->nest, 0);
	return false;
}

/* After evring_ring_try_reserve(), which closes no packet. */
static __always_inline void evring_ring_commit_quickly(struct evring_ring *ring,
						       const struct evring_claim *claim)
{
	/* Complete the record before one who interrupts can publish it. */
	barrier();
	WRITE_ONCE(ring->settled, claim->head);
	WRITE_ONCE(ring->nest, 0);
	/* Whoever came before that store has left publishing to us. */
	barrier();
	if (unlikely(ring->head != claim->head))
		evring_ring_commit_again(ring);
}

#endif
