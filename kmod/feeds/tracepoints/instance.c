// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The way to events that are made at run time: kprobes, uprobes, eprobes, synthetic events and
 * user_events. Only ftrace can build their records, so they are enabled in a private instance that
 * nobody reads, and ftrace's export hook shows each record as it is committed.
 *
 * That hook also shows the records of every other instance, without saying whose each is. So the
 * instance's buffer is made tiny, and its records are known by the pages that they lie in.
 */
#include <linux/cpu.h>
#include <linux/hashtable.h>
#include <linux/sizes.h>
#include "feeds/tracepoints/probe.h"

#define INSTANCE	"evring"
/* Where the kernel allows it, so that even the largest record is recorded or counted. */
#define LARGE_SUBBUFFER	SZ_128K
/* One for each level of interrupt to be writing in, and one to move on to. */
#define NR_SUBBUFFERS	5
/* ftrace rounds the size up, and has one more for a reader. */
#define MAX_SUBBUFFERS	(NR_SUBBUFFERS + 3)
#define FILLER_SIZE	(PAGE_SIZE / 2)
/* It pads records to 4 bytes. */
#define MAX_PADDING	3

struct subbuffers {
	bool known;
	unsigned long nr_records;	/* that evring has seen go in, its fillers included */
	unsigned long start[MAX_SUBBUFFERS];
};

/* All set up and torn down under evring_lock. */
static struct trace_array *instance;
static struct trace_buffer *buffer;
static unsigned long subbuffer_size;
static DEFINE_PER_CPU(struct subbuffers, subbuffers);
static DEFINE_HASHTABLE(by_id, 8);
static int hotplug_state;

static bool is_ours(const struct subbuffers *ours, const void *record)
{
	unsigned long start = ALIGN_DOWN((unsigned long)record, subbuffer_size);
	unsigned int i;

	for (i = 0; i < MAX_SUBBUFFERS; i++)
		if (ours->start[i] == start)
			return true;
	return false;
}

static void write_record(const struct evring_probe *probe, const struct trace_entry *record,
			 unsigned int size)
{
	unsigned int depth = (preempt_count() & PREEMPT_MASK) >> PREEMPT_SHIFT;
	unsigned long ip_offset = (unsigned long)probe->way_data;
	struct evring_origin origin = probe->origin;

	/* ftrace has noted how many levels there were before its own. */
	origin.extra_preempt = depth - min(depth, (record->preempt_count & 0xfU) + 1);
	if (probe->subject_offset + sizeof(pid_t) <= size)
		origin.subject = evring_probe_subject(probe, record);
	if (ip_offset && ip_offset + sizeof(long) <= size)
		origin.ip = evring_load((const u8 *)record + ip_offset, sizeof(long), false);
	evring_probe_write(probe, record, size, &origin);
}

/* With preemption disabled. */
static void on_record(struct trace_export *export, const void *data, unsigned int size)
{
	const struct subbuffers *ours = raw_cpu_ptr(&subbuffers);
	const struct trace_entry *record = data;
	const struct evring_probe *probe;
	bool known = READ_ONCE(ours->known);

	if (known && !is_ours(ours, record))
		return;
	if (known)
		this_cpu_inc(subbuffers.nr_records);
	hash_for_each_possible_rcu_notrace(by_id, probe, way_link, record->type) {
		if (probe->id != record->type)
			continue;
		if (likely(known))
			write_record(probe, record, size);
		else
			evring_lose_class(probe->class);
	}
}

static struct trace_export export = { .write = on_record, .flags = TRACE_EXPORT_EVENT };

/* With preemption disabled. Write a record of no type, and return where; or NULL. */
static void *write_filler(size_t size)
{
	struct ring_buffer_event *event = ring_buffer_lock_reserve(buffer, size);
	void *record;

	if (!event)
		return NULL;
	record = memset(ring_buffer_event_data(event), 0, sizeof(struct trace_entry));
	evring_ring_buffer_commit(buffer, event);
	this_cpu_inc(subbuffers.nr_records);
	return record;
}

static void go_round(struct subbuffers *ours)
{
	unsigned int i, free;

	/* Some kernels take no record above a page, however large the sub-buffers. */
	for (i = 0; i < MAX_SUBBUFFERS * subbuffer_size / FILLER_SIZE; i++) {
		void *record = write_filler(FILLER_SIZE);

		if (!record || is_ours(ours, record))
			continue;
		for (free = 0; free < MAX_SUBBUFFERS - 1 && ours->start[free]; free++)
			;
		if (ours->start[free])
			return;
		ours->start[free] = ALIGN_DOWN((unsigned long)record, subbuffer_size);
		/* If someone resizes the instance, no other must get this page. */
		get_page(virt_to_page(ours->start[free]));
	}
}

/* It runs on @cpu. A CPU keeps its sub-buffers while it is off line. */
static int find_subbuffers(unsigned int cpu)
{
	struct subbuffers *ours = per_cpu_ptr(&subbuffers, cpu);
	unsigned long flags;

	if (ours->known)
		return 0;
	/* Another writer could fill a sub-buffer before it was seen. */
	local_irq_save(flags);
	go_round(ours);
	/* Reading puts the reader's sub-buffer into the ring, as a curious user might. */
	ring_buffer_consume(buffer, cpu, NULL, NULL);
	go_round(ours);
	WRITE_ONCE(ours->known, true);
	local_irq_restore(flags);
	return 0;
}

static void destroy_instance(void)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu) {
		struct subbuffers *ours = per_cpu_ptr(&subbuffers, cpu);

		for (i = 0; i < MAX_SUBBUFFERS && ours->start[i]; i++)
			put_page(virt_to_page(ours->start[i]));
		*ours = (struct subbuffers){};
	}
	/* This fails if someone has one of its files open. It is then taken up again next time. */
	trace_array_put(instance);
	trace_array_destroy(instance);
	instance = NULL;
}

/* The instance's structure is private, but reserving a record tells its buffer. */
static struct trace_buffer *find_buffer(void)
{
	struct trace_event_file *file = trace_get_event_file(INSTANCE, "sched", "sched_switch");
	struct ring_buffer_event *event;
	struct trace_buffer *found;

	if (IS_ERR(file))
		return ERR_CAST(file);
	event = trace_event_buffer_lock_reserve(&found, file, 0, sizeof(struct trace_entry), 0);
	if (event)
		ring_buffer_discard_commit(found, event);
	trace_put_event_file(file);
	return event ? found : ERR_PTR(-EBUSY);
}

static int create_instance(void)
{
	int error;

	instance = trace_array_get_by_name(INSTANCE, NULL);
	if (!instance)
		return -ENOMEM;
	buffer = find_buffer();
	error = PTR_ERR_OR_ZERO(buffer);
	if (error)
		goto destroy;
	/* An instance starts with the options of the top level. */
	ring_buffer_change_overwrite(buffer, true);
	subbuffer_size = PAGE_SIZE;
	if (!ring_buffer_subbuf_order_set(buffer, get_order(LARGE_SUBBUFFER)))
		subbuffer_size <<= get_order(LARGE_SUBBUFFER);
	error = ring_buffer_resize(buffer, NR_SUBBUFFERS * subbuffer_size - SZ_1K,
				   RING_BUFFER_ALL_CPUS);
	if (error)
		goto destroy;
	error = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "evring:online", find_subbuffers, NULL);
	if (error < 0)
		goto destroy;
	hotplug_state = error;
	register_ftrace_export(&export);
	return 0;

destroy:
	destroy_instance();
	return error;
}

static void tidy_instance(void)
{
	if (!instance || !hash_empty(by_id))
		return;
	unregister_ftrace_export(&export);
	cpuhp_remove_state_nocalls(hotplug_state);
	/* For hooks that still look at the sub-buffers. */
	synchronize_rcu();
	destroy_instance();
}

static bool is_enabled_for_other(const struct evring_probe *probe)
{
	const struct evring_probe *other;

	hash_for_each_possible(by_id, other, way_link, probe->id)
		if (other != probe && other->id == probe->id)
			return true;
	return false;
}

/* Where a kprobe's record has the address that its stack starts at, or 0. */
static unsigned long find_ip(const struct evring_probe *probe)
{
	const struct evring_class *class = probe->class;
	unsigned int i;

	if (!probe->held || probe->held->event_call->flags & TRACE_EVENT_FL_UPROBE)
		return 0;
	for (i = 0; i < min(class->nr_fields, 2U); i++) {
		const char *name = (const char *)class->metadata + class->fields[i].name;

		if (evring_name_is(name, "__probe_ip") || evring_name_is(name, "__probe_ret_ip"))
			return probe->fields[0].offset + i * sizeof(long);
	}
	return 0;
}

/*
 * Return the event's flags in the instance, or an error if it is no longer the one described.
 *
 * When an event that was ever enabled is removed, ftrace stops the instance to wipe it, so that no
 * reader meets the event's records. This one has no reader, so ftrace is made to forget.
 */
static long event_flags(const struct evring_probe *probe)
{
	struct trace_event_file *file = trace_get_event_file(INSTANCE, probe->system, probe->name);
	long flags;

	if (IS_ERR(file))
		return PTR_ERR(file);
	clear_bit(EVENT_FILE_FL_WAS_ENABLED_BIT, &file->flags);
	flags = file->event_call->event.type == probe->id ? (long)file->flags : -ESTALE;
	trace_put_event_file(file);
	return flags;
}

static int attach_instance(struct evring_probe *probe)
{
	long error = instance ? 0 : create_instance();

	if (error)
		return error;
	error = event_flags(probe);
	if (error < 0)
		return error;
	probe->origin.padding = MAX_PADDING;
	probe->way_data = (void *)find_ip(probe);
	evring_probe_hide_callers(probe, trace_event_buffer_commit, 1);
	hash_add_rcu(by_id, &probe->way_link, probe->id);
	error = trace_array_set_clr_event(instance, probe->system, probe->name, true);
	if (error)
		hash_del_rcu(&probe->way_link);
	else
		event_flags(probe);
	return error;
}

/* Whether this CPU's part is switched on, has its pages, and has never been wiped. */
static void check_cpu(void *is_sound)
{
	const struct subbuffers *ours = this_cpu_ptr(&subbuffers);
	void *record = write_filler(sizeof(struct trace_entry));
	unsigned long seen = READ_ONCE(ours->nr_records), counted;
	unsigned int cpu = smp_processor_id();

	/* In this order, a record that moves from the first count to another is never missed. */
	counted = ring_buffer_entries_cpu(buffer, cpu);
	counted += ring_buffer_overrun_cpu(buffer, cpu) + ring_buffer_read_events_cpu(buffer, cpu);
	/* The hook sees a record before ftrace counts it, and this may have interrupted writers. */
	if (!record || !is_ours(ours, record) || counted + EVRING_MAX_NEST < seen ||
	    ring_buffer_size(buffer, cpu) > MAX_SUBBUFFERS * subbuffer_size)
		WRITE_ONCE(*(bool *)is_sound, false);
}

/* The instance shows in tracefs, where root can switch it off, filter, wipe, swap or resize it. */
static bool is_undisturbed(const struct evring_probe *probe)
{
	const long watched = EVENT_FILE_FL_ENABLED | EVENT_FILE_FL_SOFT_DISABLED |
			     EVENT_FILE_FL_FILTERED | EVENT_FILE_FL_PID_FILTER;
	long flags = event_flags(probe);
	bool is_sound = true;

	/* A module that is leaving no longer gives out its events. */
	if (flags >= 0 ? (flags & watched) != EVENT_FILE_FL_ENABLED : !probe->call)
		return false;
	if (find_buffer() != buffer)
		return false;
	cpus_read_lock();
	on_each_cpu(check_cpu, &is_sound, true);
	cpus_read_unlock();
	return is_sound;
}

static void detach_instance(struct evring_probe *probe)
{
	if (!is_enabled_for_other(probe))
		trace_array_set_clr_event(instance, probe->system, probe->name, false);
	hash_del_rcu(&probe->way_link);
}

const struct evring_way evring_instance_way = {
	.attach = attach_instance,
	.is_undisturbed = is_undisturbed,
	.detach = detach_instance,
	.tidy = tidy_instance,
};
