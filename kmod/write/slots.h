/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A table of what is under way, for writers: it has a fixed size and takes no lock. Only one
 * writer at a time uses a key, as a task does its own address.
 */
#ifndef _EVRING_SLOTS_H
#define _EVRING_SLOTS_H

#include <linux/atomic.h>
#include <linux/hash.h>

#define EVRING_SLOT_BITS	16
#define EVRING_NR_SLOTS		BIT(EVRING_SLOT_BITS)
/* A key may lie in any slot of its bucket, whose keys fill a cache line. */
#define EVRING_BUCKET_SIZE	8

/* Starts zeroed. Its user keeps the values, in an array of its own. */
struct evring_slots {
	u64 keys[EVRING_NR_SLOTS];	/* 0 where a slot is free */
};

static inline int evring_slots_bucket(u64 key)
{
	return hash_64(key, EVRING_SLOT_BITS) & -EVRING_BUCKET_SIZE;
}

/* Return the slot that holds @key, or -1. */
static inline int evring_slots_find(const struct evring_slots *slots, u64 key)
{
	int first = evring_slots_bucket(key), slot;

	for (slot = first; slot < first + EVRING_BUCKET_SIZE; slot++)
		if (READ_ONCE(slots->keys[slot]) == key)
			return slot;
	return -1;
}

/* Return a slot for @key, or -1 if its bucket is full. */
static inline int evring_slots_claim(struct evring_slots *slots, u64 key)
{
	int first = evring_slots_bucket(key), slot;

	for (slot = first; slot < first + EVRING_BUCKET_SIZE; slot++) {
		u64 found = READ_ONCE(slots->keys[slot]);

		/* The value's last user is done. Pairs with evring_slots_release(). */
		if (found == key || (!found && !cmpxchg_acquire(&slots->keys[slot], 0, key)))
			return slot;
	}
	return -1;
}

static inline void evring_slots_release(struct evring_slots *slots, int slot)
{
	/* After the last use of its value. Pairs with evring_slots_claim(). */
	smp_store_release(&slots->keys[slot], 0);
}

#endif
