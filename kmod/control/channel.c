// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cpu.h>
#include <linux/slab.h>
#include "control/bind.h"
#include "control/channel.h"
#include "control/crash.h"
#include "control/rule.h"
#include "write/clock.h"
#include "write/context.h"

#define MAX_FLUSH_MS	(3600 * MSEC_PER_SEC)

/* Unbound, so that one CPU stuck in a loop does not hold up the others' flushes. */
static struct workqueue_struct *flush_queue;
static atomic_long_t pages_used;

static long pages_allowed(void)
{
	return totalram_pages() / 2;
}

/* Rings get half of the machine's memory at most, and leave a quarter of what is available. */
u64 evring_memory_left(void)
{
	long pages = min(pages_allowed() - atomic_long_read(&pages_used),
			 si_mem_available() / 4 * 3);

	return (u64)max(pages, 0L) << PAGE_SHIFT;
}

static bool charge_pages(struct evring_channel *channel, unsigned long nr_pages)
{
	if (nr_pages > evring_memory_left() >> PAGE_SHIFT)
		return false;
	channel->nr_pages = nr_pages;
	return atomic_long_add_return(nr_pages, &pages_used) <= pages_allowed();
}

static void flush_here(void *ring)
{
	evring_ring_flush(ring, evring_now());
}

/* Only a ring's own CPU may move its head, unless the hotplug lock keeps that CPU dead. */
static void flush_ring(struct evring_channel *channel, unsigned int cpu)
{
	struct evring_buffer *buffer = evring_buffer_of(channel->rings[cpu]);

	if (cpu_online(cpu)) {
		smp_call_function_single(cpu, flush_here, &buffer->ring, true);
		return;
	}
	/* The timer and an ioctl may both be here, and writers must not run side by side. */
	mutex_lock(&buffer->reader_lock);
	preempt_disable();
	flush_here(&buffer->ring);
	preempt_enable();
	mutex_unlock(&buffer->reader_lock);
}

static void flush_rings(struct evring_channel *channel, bool timed)
{
	unsigned int cpu;

	/* A module that is loading or a session that is starting need not delay this. */
	if (mutex_trylock(&evring_lock)) {
		evring_collect_unwatched();
		mutex_unlock(&evring_lock);
	}

	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		struct evring_ring *ring = channel->rings[cpu];

		/* The timer wakes no idle CPU, and wastes no packets while the reader lags. */
		if (!timed || (evring_head_events(READ_ONCE(ring->head)) &&
			       !evring_ring_readable(ring)))
			flush_ring(channel, cpu);
		if (evring_ring_readable(ring))
			wake_up_all(&evring_buffer_of(ring)->readers);
	}
	cpus_read_unlock();
}

void evring_channel_flush(struct evring_channel *channel)
{
	flush_rings(channel, false);
}

void evring_channel_start_timer(struct evring_channel *channel)
{
	if (channel->flush_period)
		queue_delayed_work(flush_queue, &channel->flush_work, channel->flush_period);
}

static void flush_on_timer(struct work_struct *work)
{
	struct evring_channel *channel = container_of(work, typeof(*channel), flush_work.work);

	flush_rings(channel, true);
	evring_channel_start_timer(channel);
}

static bool is_valid(const struct evring_ioc_channel *request)
{
	return is_power_of_2(request->packet_size) && is_power_of_2(request->nr_packets) &&
	       request->packet_size >= EVRING_MIN_PACKET_SIZE &&
	       request->packet_size <= EVRING_MAX_PACKET_SIZE &&
	       request->nr_packets >= EVRING_MIN_PACKETS &&
	       request->nr_packets <= EVRING_MAX_PACKETS &&
	       (u64)request->packet_size * request->nr_packets <= EVRING_MAX_RING_SIZE &&
	       !(request->context & ~EVRING_CONTEXT_ALL) && request->flush_ms <= MAX_FLUSH_MS &&
	       !request->reserved;
}

static int create_rings(struct evring_channel *channel, const struct evring_ioc_channel *request)
{
	struct evring_packet header = {
		.magic = EVRING_PACKET_MAGIC,
		.channel = channel->id,
		.sequence = 1,
		.timestamp_begin = ktime_get_ns(),
	};
	struct evring_ring_config config = {
		.header = &header,
		.packet_size = request->packet_size,
		.nr_packets = request->nr_packets,
		.overwrite = request->flags & EVRING_CHANNEL_OVERWRITE,
	};
	unsigned int cpu;

	if (!charge_pages(channel, evring_buffer_pages(&config) * num_present_cpus()))
		return -ENOMEM;
	memcpy(header.uuid, request->uuid, sizeof(header.uuid));
	for_each_possible_cpu(cpu) {
		struct evring_buffer *buffer;

		header.cpu = cpu;
		header.instance = cpu;
		buffer = evring_buffer_create(&config, cpu_present(cpu));
		if (IS_ERR(buffer))
			return PTR_ERR(buffer);
		channel->rings[cpu] = &buffer->ring;
	}
	return 0;
}

struct evring_channel *evring_channel_create(const struct evring_ioc_channel *request, u32 id)
{
	struct evring_channel *channel;
	int error;

	if (!is_valid(request))
		return ERR_PTR(-EINVAL);
	channel = kzalloc(struct_size(channel, rings, nr_cpu_ids), GFP_KERNEL);
	if (!channel)
		return ERR_PTR(-ENOMEM);
	channel->id = id;
	channel->context = request->context;
	channel->flush_period = msecs_to_jiffies(request->flush_ms);
	INIT_DELAYED_WORK(&channel->flush_work, flush_on_timer);
	INIT_LIST_HEAD(&channel->rules);
	INIT_LIST_HEAD(&channel->running_link);
	xa_init(&channel->bindings);

	error = create_rings(channel, request);
	if (!error)
		error = evring_crash_describe(channel, request);
	if (error) {
		evring_channel_free(channel);
		return ERR_PTR(error);
	}
	return channel;
}

/* After the grace period that ends all writing. */
void evring_channel_stop(struct evring_channel *channel)
{
	unsigned int cpu;

	cancel_delayed_work_sync(&channel->flush_work);
	for_each_possible_cpu(cpu)
		evring_buffer_stop(evring_buffer_of(channel->rings[cpu]));
}

/* For a channel that has stopped, or never ran. */
void evring_channel_free(struct evring_channel *channel)
{
	unsigned int cpu;

	evring_crash_forget(channel);
	mutex_lock(&evring_lock);
	evring_free_bindings(channel);
	mutex_unlock(&evring_lock);

	for_each_possible_cpu(cpu)
		if (channel->rings[cpu])
			evring_buffer_free(evring_buffer_of(channel->rings[cpu]));
	atomic_long_sub(channel->nr_pages, &pages_used);
	evring_rules_free(channel);
	kfree(channel);
}

int __init evring_channels_init(void)
{
	flush_queue = alloc_workqueue("evring", WQ_UNBOUND, 0);
	return flush_queue ? 0 : -ENOMEM;
}

void evring_channels_exit(void)
{
	destroy_workqueue(flush_queue);
}
