/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A ring with its memory, and the means to wake its reader. */
#ifndef _EVRING_BUFFER_H
#define _EVRING_BUFFER_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include "ring/ring.h"

struct evring_buffer {
	struct evring_ring ring;
	struct mutex reader_lock;	/* makes all readers one */
	struct irq_work wake_work;
	wait_queue_head_t readers;
	struct page **pages;
	unsigned long nr_pages;
	/* Unless it is 0, a writer calls @on_last() once this many packets are published. */
	u64 last_packet;
	void (*on_last)(void *owner);
	void *owner;
	bool stopped;		/* no writer is left; under @reader_lock */
};

static inline struct evring_buffer *evring_buffer_of(struct evring_ring *ring)
{
	return container_of(ring, struct evring_buffer, ring);
}

unsigned long evring_buffer_pages(const struct evring_ring_config *config);
struct evring_buffer *evring_buffer_create(const struct evring_ring_config *config, bool present);
void evring_buffer_counters(struct evring_buffer *buffer, u64 *events, u64 *lost);
void evring_buffer_stop(struct evring_buffer *buffer);
void evring_buffer_free(struct evring_buffer *buffer);

#endif
