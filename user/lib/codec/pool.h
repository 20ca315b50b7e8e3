/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Threads that seal packets. A caller waits for its batch, which stays in the ring
 * meanwhile. So nothing piles up here, and a slow codec fills the ring, which counts.
 */
#ifndef EVRING_LIB_CODEC_POOL_H
#define EVRING_LIB_CODEC_POOL_H

#include "codec/seal.h"

#define EVRING_POOL_BATCH EVRING_TAKE_MAX

/* A plain packet on its way out. */
struct evring_outgoing {
	struct evring_packet header;
	const void *body;
	struct evring_records records;		/* none, if they are not known */
	const struct evring_packet *sealed;	/* NULL until it is */
	uint32_t crc;				/* instead, if @header was sealed in place */
};

struct evring_pool;

struct evring_pool *evring_pool_new(void);
void evring_pool_free(struct evring_pool *pool);
/* How many packets it takes to keep the threads busy. */
unsigned int evring_pool_width(const struct evring_pool *pool);
/*
 * Seal up to EVRING_POOL_BATCH packets, in this thread if @pool is NULL. Threads may do
 * this at once. Even after a failure, free() each one's @sealed.
 */
int evring_pool_seal(struct evring_pool *pool, const struct evring_seal *seal,
		     struct evring_outgoing *packets, unsigned int count);

#endif
