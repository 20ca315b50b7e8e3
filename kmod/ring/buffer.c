// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include "ring/buffer.h"

/* A large request fails instead of waking the OOM killer. Users map the pages, hence zero. */
#define GFP_RING	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN | __GFP_ZERO)

static void wake_readers(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct evring_buffer, wake_work)->readers);
}

void evring_ring_wake(struct evring_ring *ring)
{
	struct evring_buffer *buffer = evring_buffer_of(ring);
	u64 last_packet = READ_ONCE(buffer->last_packet);

	if (unlikely(last_packet) && READ_ONCE(ring->published) >= last_packet)
		buffer->on_last(buffer->owner);
	/* Work left on a dying CPU would never run. The timed flush wakes the reader instead. */
	if (cpu_active(raw_smp_processor_id()))
		irq_work_queue(&buffer->wake_work);
}

unsigned long evring_buffer_pages(const struct evring_ring_config *config)
{
	return DIV_ROUND_UP((u64)evring_ring_nr_buffers(config) * config->packet_size, PAGE_SIZE);
}

static int allocate_ring(struct evring_buffer *buffer, const struct evring_ring_config *config,
			 int node)
{
	unsigned long nr_pages = evring_buffer_pages(config);
	u64 *slots;
	void *data;

	buffer->pages = kvmalloc_node(nr_pages * sizeof(*buffer->pages), GFP_RING, node);
	if (!buffer->pages)
		return -ENOMEM;
	for (; buffer->nr_pages < nr_pages; buffer->nr_pages++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		buffer->pages[buffer->nr_pages] = alloc_pages_node(node, GFP_RING, 0);
		if (!buffer->pages[buffer->nr_pages])
			return -ENOMEM;
		cond_resched();
	}

	slots = kvmalloc_node(config->nr_packets * sizeof(*slots), GFP_RING, node);
	data = slots ? vmap(buffer->pages, nr_pages, VM_MAP, PAGE_KERNEL) : NULL;
	if (!data) {
		kvfree(slots);
		return -ENOMEM;
	}
	evring_ring_init(&buffer->ring, config, data, slots);
	return 0;
}

/* A CPU that is not @present gets a ring without memory, which counts its events as lost. */
struct evring_buffer *evring_buffer_create(const struct evring_ring_config *config, bool present)
{
	int node = present ? cpu_to_node(config->header->cpu) : NUMA_NO_NODE;
	struct evring_buffer *buffer;
	int error;

	buffer = kzalloc_node(sizeof(*buffer), GFP_KERNEL, node);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	mutex_init(&buffer->reader_lock);
	init_waitqueue_head(&buffer->readers);
	/* Not hard: on PREEMPT_RT a wait queue's lock may sleep. */
	init_irq_work(&buffer->wake_work, wake_readers);

	error = present ? allocate_ring(buffer, config, node) : 0;
	if (error) {
		evring_buffer_free(buffer);
		return ERR_PTR(error);
	}
	return buffer;
}

void evring_buffer_counters(struct evring_buffer *buffer, u64 *events, u64 *lost)
{
	mutex_lock(&buffer->reader_lock);
	evring_ring_counters(&buffer->ring, events, lost);
	mutex_unlock(&buffer->reader_lock);
}

/* After the grace period that ends all writing. */
void evring_buffer_stop(struct evring_buffer *buffer)
{
	mutex_lock(&buffer->reader_lock);
	WRITE_ONCE(buffer->stopped, true);
	mutex_unlock(&buffer->reader_lock);
	wake_up_all(&buffer->readers);
}

void evring_buffer_free(struct evring_buffer *buffer)
{
	irq_work_sync(&buffer->wake_work);
	vunmap(buffer->ring.data);
	kvfree(buffer->ring.slots);
	while (buffer->nr_pages) {
		__free_page(buffer->pages[--buffer->nr_pages]);
		cond_resched();
	}
	kvfree(buffer->pages);
	kfree(buffer);
}
