// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * kdump usually starts before any panic notifier has run, and a hypervisor dumps
 * when it likes. So the description in shared/dump.h is whole at every instant,
 * and points at the words that writers change instead of copying them.
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/panic_notifier.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/utsname.h>
#include <shared/dump.h>
#include "control/crash.h"
#include "control/wall_clock.h"

#define BLOCK_DATA	sizeof_field(struct evring_dump_block, data)

/* The end of a list, which may be ahead of what the list owns up to. */
struct tail {
	struct evring_dump_list *list;
	struct evring_dump_block *block;	/* with the last byte */
	u64 size;
};

struct evring_crash {
	struct evring_dump_channel *dump;
	struct evring_channel *channel;
	struct hlist_node link;		/* in @watched */
	struct list_head pages;		/* of all its lists */
	struct tail classes, symbols;
};

static HLIST_HEAD(watched);	/* the running channels; changed under evring_lock */

static u64 address_of(const void *object)
{
	if (is_vmalloc_addr(object))
		return PFN_PHYS(vmalloc_to_pfn(object)) + offset_in_page(object);
	return virt_to_phys((void *)object);
}

static int next_block(struct evring_crash *crash, struct tail *tail)
{
	u64 *link = tail->block ? &tail->block->next : &tail->list->first;

	/* An append that failed may have left one. */
	if (!*link) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);

		if (!page)
			return -ENOMEM;
		list_add(&page->lru, &crash->pages);
		*link = page_to_phys(page);
	}
	tail->block = phys_to_virt(*link);
	tail->block->address = *link;
	return 0;
}

static int append(struct evring_crash *crash, struct tail *tail, const void *data, size_t size)
{
	while (size) {
		size_t at = tail->size % BLOCK_DATA, part = min(size, BLOCK_DATA - at);

		if (!at && next_block(crash, tail))
			return -ENOMEM;
		memcpy(tail->block->data + at, data, part);
		tail->size += part;
		data += part;
		size -= part;
	}
	return 0;
}

static int append_address(struct evring_crash *crash, struct tail *tail, const void *object)
{
	u64 address = object ? address_of(object) : 0;

	return append(crash, tail, &address, sizeof(address));
}

static void commit(const struct tail *tail)
{
	/* Its partner is whatever stops this CPU for a dump, at any instruction. */
	smp_store_release(&tail->list->size, tail->size);
}

#define WORD(ring, member, type) \
	(address_of(&(ring)->member) + BUILD_BUG_ON_ZERO(sizeof((ring)->member) != sizeof(type)))

static int append_ring(struct evring_crash *crash, struct tail *rings, unsigned int cpu)
{
	const struct evring_ring *ring = crash->channel->rings[cpu];
	struct evring_dump_ring described = {
		.cpu = cpu,
		.nr_buffers = ring->data ? ring->nr_packets + ring->overwrite : 0,
		.data = (unsigned long)ring->data,
		.words = {
			[EVRING_DUMP_DATA] = WORD(ring, data, u64),
			[EVRING_DUMP_HEAD] = WORD(ring, head, u64),
			[EVRING_DUMP_SETTLED] = WORD(ring, settled, u64),
			[EVRING_DUMP_NEST] = WORD(ring, nest, u32),
			[EVRING_DUMP_FLOOR] = WORD(ring, floor, u64),
			[EVRING_DUMP_STAMP] = WORD(ring, stamp, u64),
			[EVRING_DUMP_PUBLISHED] = WORD(ring, published, u64),
			[EVRING_DUMP_EVENTS] = WORD(ring, events, u64),
			[EVRING_DUMP_LOST_ELSEWHERE] = WORD(ring, lost_elsewhere, u64),
		},
	};
	size_t size = (size_t)described.nr_buffers * ring->packet_size, at;
	struct tail blocks = { .list = &described.blocks };
	unsigned int cause;

	BUILD_BUG_ON(EVRING_DUMP_HEAD_EVENTS(EVRING_HEAD_URGENT | EVRING_HEAD_EVENT) != 1);
	for (cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		described.words[EVRING_DUMP_LOST + cause] = WORD(ring, lost[cause], u64);
	for (at = 0; at < size; at += EVRING_DUMP_BLOCK) {
		if (append_address(crash, &blocks, ring->data + at))
			return -ENOMEM;
		cond_resched();
	}
	commit(&blocks);
	return append(crash, rings, &described, sizeof(described));
}

static int describe(struct evring_crash *crash, const struct evring_ioc_channel *request)
{
	struct evring_dump_channel *dump = crash->dump;
	struct tail rings = { .list = &dump->rings };
	unsigned int cpu;

	dump->address = address_of(dump);
	dump->version = EVRING_DUMP_VERSION;
	dump->id = crash->channel->id;
	dump->flags = request->flags;
	dump->context = request->context;
	dump->packet_size = request->packet_size;
	dump->nr_packets = request->nr_packets;
	dump->nr_cpus = nr_cpu_ids;
	memcpy(dump->uuid, request->uuid, sizeof(dump->uuid));
	dump->epoch_offset = ktime_mono_to_real(0);
	dump->clock = address_of(evring_wall_clock_log());
	strscpy(dump->host, utsname()->nodename, sizeof(utsname()->nodename));
	strscpy(dump->kernel, utsname()->release, sizeof(utsname()->release));
	crash->classes.list = &dump->classes;
	crash->symbols.list = &dump->symbols;

	for_each_possible_cpu(cpu) {
		dump->begin = max(dump->begin, crash->channel->rings[cpu]->floor);
		if (append_ring(crash, &rings, cpu))
			return -ENOMEM;
	}
	commit(&rings);
	/* As in commit(). */
	smp_store_release(&dump->magic, EVRING_DUMP_MAGIC);
	return 0;
}

int evring_crash_describe(struct evring_channel *channel, const struct evring_ioc_channel *request)
{
	struct evring_crash *crash = kzalloc(sizeof(*crash), GFP_KERNEL);

	if (!crash)
		return -ENOMEM;
	channel->crash = crash;
	crash->channel = channel;
	INIT_LIST_HEAD(&crash->pages);
	/* Pages are aligned to the size that they are allocated in. */
	crash->dump = (void *)__get_free_pages(GFP_KERNEL | __GFP_ZERO,
					       get_order(EVRING_DUMP_ALIGN));
	return crash->dump ? describe(crash, request) : -ENOMEM;
}

void evring_crash_forget(struct evring_channel *channel)
{
	struct evring_crash *crash = channel->crash;
	struct page *page, *next;

	if (!crash)
		return;
	if (crash->dump)
		memzero_explicit(crash->dump, sizeof(*crash->dump));
	free_pages((unsigned long)crash->dump, get_order(EVRING_DUMP_ALIGN));
	list_for_each_entry_safe(page, next, &crash->pages, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
	kfree(crash);
}

/* Before any writer can use @binding. A failure changes nothing. */
int evring_crash_add_class(struct evring_channel *channel, const struct evring_class *class,
			   const struct evring_binding *binding, u32 id)
{
	size_t size = sizeof(struct evring_class_entry) + class->memory;
	struct evring_class_entry *entry = kvmalloc(size, GFP_KERNEL);
	struct evring_crash *crash = channel->crash;
	struct tail tail = crash->classes;
	unsigned int cpu;
	int error;

	/* So that one address serves for all of a CPU's counts. */
	BUILD_BUG_ON(__alignof__(*binding->lost) < sizeof(*binding->lost));
	lockdep_assert_held(&evring_lock);
	if (!entry || !evring_class_export(class, entry, size)) {
		kvfree(entry);
		return -ENOMEM;
	}
	entry->channel = channel->id;
	entry->id = id;
	error = append(crash, &tail, entry, entry->size);
	kvfree(entry);
	if (error)
		return error;
	error = append_address(crash, &tail, &binding->lost_unwatched);
	for (cpu = 0; cpu < nr_cpu_ids && !error; cpu++)
		error = append_address(crash, &tail,
				       cpu_possible(cpu) ? per_cpu_ptr(binding->lost, cpu) : NULL);
	if (error)
		return error;
	crash->classes = tail;
	commit(&tail);
	return 0;
}

/* A failure changes nothing. */
int evring_crash_add_symbols(struct evring_channel *channel, const void *data, size_t size)
{
	struct evring_crash *crash = channel->crash;
	struct tail tail = crash->symbols;
	int error;

	lockdep_assert_held(&evring_lock);
	if (tail.size + size > EVRING_MAX_KEPT_SYMBOLS)
		return -ENOSPC;
	error = append(crash, &tail, data, size);
	if (error)
		return error;
	crash->symbols = tail;
	commit(&tail);
	return 0;
}

void evring_crash_watch(struct evring_channel *channel)
{
	hlist_add_head_rcu(&channel->crash->link, &watched);
}

void evring_crash_unwatch(struct evring_channel *channel)
{
	hlist_del_init_rcu(&channel->crash->link);
}

/* Other notifiers and the console would otherwise overwrite what led to the panic. */
static int freeze_all(struct notifier_block *block, unsigned long event, void *message)
{
	struct evring_crash *crash;
	unsigned int cpu;

	/* A panic may come where RCU is not watching, and lockdep must not mind. */
	hlist_for_each_entry_rcu_notrace(crash, &watched, link) {
		for_each_possible_cpu(cpu)
			evring_ring_set_frozen(crash->channel->rings[cpu], true);
		strscpy(crash->dump->panic, message, sizeof(crash->dump->panic));
	}
	if (!hlist_empty(&watched))
		pr_emerg("evring: rings frozen; 'evring recover' reads them from a dump\n");
	return NOTIFY_DONE;
}

static struct notifier_block panic_block = {
	.notifier_call = freeze_all,
	.priority = INT_MAX,
};

void __init evring_crash_init(void)
{
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
}

void evring_crash_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
}
