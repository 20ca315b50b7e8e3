// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The general way to a TRACE_EVENT(). Each has a function that builds its record for perf, in a
 * buffer for the CPU and the level of interrupt. It is registered here with a stand-in for the
 * event, so perf's counters and BPF programs neither see the hit nor have a say in it.
 *
 * Nothing here knows a tracepoint's arguments, so the builder cannot be wrapped. Instead it is
 * registered between two probes that take none:
 *
 *	begin_hit()	holds off interrupts, which might use the buffer, and clears its header
 *	the builder	fills the buffer, header included
 *	end_hit()	copies the record if it has a header, and otherwise counts a loss
 */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include "feeds/tracepoints/probe.h"
#include "write/context.h"

#define NR_LEVELS	4

/* Of one CPU and level of interrupt. */
struct level {
	struct evring_probe *open;	/* between its begin_hit() and end_hit() */
	u64 *header;			/* the start of perf's buffer, or NULL until it is known */
	u64 old_header;			/* perf may have been using the buffer itself */
	u64 now;
	unsigned long irq_flags;
	unsigned int nr_nested;		/* further hits of @open that came meanwhile */
};

static DEFINE_PER_CPU(struct level, levels[NR_LEVELS]);

/* perf's buffers exist while any tracepoint has a counter. This one is never enabled. */
static struct perf_event *idle_counter;
static DEFINE_PER_CPU(struct hlist_head, counters);

/*
 * A builder does nothing unless its event has BPF programs or counters. An empty array of programs
 * is the quicker, but running it takes the RCU lock, which with lockdep is a tracepoint too.
 */
#if defined(CONFIG_BPF_EVENTS) && !defined(CONFIG_LOCKDEP)
static void give_listener(struct trace_event_call *stand_in)
{
	static u64 no_programs[(sizeof(struct bpf_prog_array) +
				sizeof(struct bpf_prog_array_item)) / sizeof(u64)];

	RCU_INIT_POINTER(stand_in->prog_array, (struct bpf_prog_array *)no_programs);
}
#else
static void give_listener(struct trace_event_call *stand_in)
{
	unsigned int cpu;

	/* The counter is on no list of perf's own. */
	for_each_possible_cpu(cpu)
		per_cpu(counters, cpu).first = &idle_counter->hlist_entry;
}
#endif

/* Failure leaves it unknown. Taking perf's buffer is the only way to learn its address. */
static noinline void find_buffer(struct level *level, struct evring_probe *probe)
{
	const int size = 2 * sizeof(struct trace_entry);
	struct pt_regs *regs;
	void *buffer;
	int context;

	buffer = perf_trace_buf_alloc(size, &regs, &context);
	if (!buffer)
		return;
	perf_trace_run_bpf_submit(buffer, size, context, &probe->stand_in, 1, regs,
				  this_cpu_ptr(&counters), NULL);
	if (level == this_cpu_ptr(&levels[context]))
		level->header = buffer;
}

static __always_inline struct level *this_level(void)
{
	return raw_cpu_ptr(&levels[likely(in_task()) ? 0 : interrupt_context_level()]);
}

/* The builder itself has hit a tracepoint, or one NMI-like exception has come within another. */
static noinline void lose_nested(struct level *level, struct evring_probe *probe)
{
	evring_lose_class(probe->class);
	if (level->open == probe)
		level->nr_nested++;
}

/* The raw calls keep this from showing as events of irq_disable and irq_enable. */
static __no_stack_protector void begin_hit(void *stand_in)
{
	struct evring_probe *probe = container_of(stand_in, struct evring_probe, stand_in);
	struct level *level;
	unsigned long flags;

	raw_local_irq_save(flags);
	level = this_level();
	if (unlikely(level->open)) {
		lose_nested(level, probe);
		return;
	}
	level->open = probe;
	/* Claim the level before using it, against nested exceptions. */
	barrier();
	level->irq_flags = flags;
	if (!raw_irqs_disabled_flags(flags))
		lockdep_hardirqs_off(_THIS_IP_);
	if (!EVRING_TRACEPOINTS_ARE_ATOMIC)
		preempt_disable_notrace();
	/* Later, a probe of perf's on the kernel's clock could spoil the record. */
	level->now = evring_now();
	if (unlikely(!level->header))
		find_buffer(level, probe);
	if (likely(level->header)) {
		level->old_header = *level->header;
		*level->header = 0;
	}
}

static __always_inline const u8 *built_record(const struct level *level)
{
	return likely(level->header && READ_ONCE(*level->header)) ? (const u8 *)level->header :
								    NULL;
}

static __always_inline void close_level(struct level *level)
{
	unsigned long flags = level->irq_flags;

	if (likely(level->header))
		*level->header = level->old_header;
	/* Finish with the level before giving it up. Pairs with the barrier in begin_hit(). */
	barrier();
	level->open = NULL;
	if (!raw_irqs_disabled_flags(flags)) {
		lockdep_hardirqs_on_prepare();
		lockdep_hardirqs_on(_THIS_IP_);
		raw_local_irq_enable();
	}
}

/* Return the payload's size, or -1. */
static long copy_record(struct level *level, const struct evring_probe *probe, u8 *payload)
{
	const u8 *record = built_record(level);
	long size = record && payload ?
		    evring_probe_payload(probe, record, PERF_MAX_TRACE_SIZE, payload) : -1;

	/* Copy before looking again: a nested hit may have spoilt the record. */
	barrier();
	return built_record(level) ? size : -1;
}

/* This hit was nested, or began while the three were being registered or removed. */
static noinline void end_unopened(struct evring_probe *probe)
{
	struct level *level;

	preempt_disable_notrace();
	level = this_level();
	if (level->open == probe)
		level->nr_nested--;
	/* If its builder ran, the open hit must not take that record for its own. */
	if (level->open && level->header)
		WRITE_ONCE(*level->header, 0);
	preempt_enable_notrace();
}

/* The ring and the filters may call what has tracepoints, so they get a copy. */
static noinline void write_copy(struct level *level, const struct evring_probe *probe)
{
	struct evring_origin origin = probe->origin;
	u8 *payload = evring_scratch_get();
	long size;

	if (level->header)
		origin.subject = evring_probe_subject(probe, level->header);
	size = copy_record(level, probe, payload);
	close_level(level);
	if (size >= 0)
		evring_write_class(probe->class, &(struct evring_payload){ payload, size },
				   &origin);
	else
		evring_lose_class(probe->class);
	evring_scratch_put();
}

/* Return the payload's size, or -1. */
static __always_inline long measure(const struct evring_probe *probe, const u8 *record,
				    struct evring_extent *extents)
{
	long size = probe->fixed_size;
	unsigned int i;

	if (unlikely(probe->nr_varying > EVRING_MAX_VARYING))
		return -1;
	for (i = 0; i < probe->nr_varying; i++) {
		long more = evring_find_extent(probe->varying[i], false, record,
					       PERF_MAX_TRACE_SIZE, &extents[i]);

		if (unlikely(more < 0))
			return -1;
		size += more;
	}
	return size;
}

/* The common path, from perf's buffer straight to the ring. If it fails, it has done nothing. */
static __always_inline bool write_in_place(struct level *level, const struct evring_probe *probe,
					   struct evring_extent *extent)
{
	const struct evring_tracepoint_field *field = probe->fields;
	const struct evring_tracepoint_field *end = field + probe->nr_fields;
	unsigned int cpu = raw_smp_processor_id();
	const struct evring_binding *binding;
	const u8 *record = built_record(level);
	struct evring_claim claim __uninitialized;
	struct evring_ring *ring;
	long size;
	u8 *out;

	if (!record || !evring_rcu_holds(cpu))
		return false;
	binding = evring_plain_binding(probe->class, &probe->origin);
	if (!binding)
		return false;
	size = measure(probe, record, extent);
	ring = binding->rings[cpu];
	if (size < 0 || !evring_ring_try_reserve(ring, &binding->type, binding->context_size + size,
						 level->now, &claim))
		return false;
	out = evring_put_plain_context(claim.body, binding->context);
	for (; field < end; field++)
		out = evring_has_fixed_extent(field) ?
		      evring_copy(out, record + field->offset, field->size) :
		      evring_put_extent(out, field, false, extent++);
	close_level(level);
	evring_ring_commit_quickly(ring, &claim);
	return true;
}

static __no_stack_protector void end_hit(void *stand_in)
{
	struct evring_probe *probe = container_of(stand_in, struct evring_probe, stand_in);
	struct evring_extent extents[EVRING_MAX_VARYING] __uninitialized;
	struct level *level = this_level();

	/* With interrupts on, the level may be another CPU's by now, but this hit has none. */
	if (unlikely(!raw_irqs_disabled() || level->open != probe || level->nr_nested)) {
		end_unopened(probe);
		return;
	}
	if (!write_in_place(level, probe, extents))
		write_copy(level, probe);
	if (!EVRING_TRACEPOINTS_ARE_ATOMIC)
		preempt_enable_notrace();
}

static int make_idle_counter(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.disabled = 1,
	};
	struct trace_event_file *file;
	struct perf_event *counter;

	if (idle_counter)
		return 0;
	/* It is hit only at boot. */
	file = trace_get_event_file(NULL, "initcall", "initcall_level");
	if (IS_ERR(file))
		return PTR_ERR(file);
	attr.config = file->event_call->event.type;
	trace_put_event_file(file);
	counter = perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL,
						   NULL, NULL);
	if (IS_ERR(counter))
		return PTR_ERR(counter);
	counter->hw.state = PERF_HES_STOPPED;
	idle_counter = counter;
	return 0;
}

void evring_builder_exit(void)
{
	if (idle_counter)
		perf_event_release_kernel(idle_counter);
}

static int prepare(struct evring_probe *probe)
{
	const struct evring_tracepoint_field *field;
	unsigned int fixed_size = 0, nr_varying = 0;
	int error;

	if (!evring_probe_tracepoint(probe) || !probe->call->class->perf_probe)
		return -EOPNOTSUPP;
	for (field = probe->fields; field < probe->fields + probe->nr_fields; field++) {
		/* The builder does not tell how long its record is. */
		if (field->place == EVRING_PLACE_REST ||
		    field->offset + field->size > PERF_MAX_TRACE_SIZE)
			return -EOPNOTSUPP;
		if (evring_has_fixed_extent(field))
			fixed_size += field->size;
		else if (nr_varying++ < EVRING_MAX_VARYING)
			probe->varying[nr_varying - 1] = field;
	}
	probe->fixed_size = fixed_size;
	probe->nr_varying = nr_varying;
	error = make_idle_counter();
	if (error)
		return error;
	/* It goes into the header, so it is not 0. Nor does a task's counter have it. */
	probe->stand_in.event.type = U16_MAX;
	probe->stand_in.perf_events = &counters;
	give_listener(&probe->stand_in);
	return 0;
}

long evring_builder_sample(struct evring_probe *probe,
			   void (*hit)(void *function, void *data, unsigned int number),
			   unsigned int number, u8 *payload)
{
	struct level *level;
	long size = prepare(probe);

	if (size)
		return size;
	/* The builders of system calls' tracepoints would otherwise expect to be able to sleep. */
	pagefault_disable();
	if (EVRING_TRACEPOINTS_ARE_ATOMIC)
		preempt_disable_notrace();
	begin_hit(&probe->stand_in);
	hit(probe->call->class->perf_probe, &probe->stand_in, number);
	level = this_level();
	size = copy_record(level, probe, payload);
	close_level(level);
	preempt_enable_notrace();
	pagefault_enable();
	return size < 0 ? -EIO : size;
}

/*
 * Wherever a hit finds begin_hit(), it must find the others: so that comes last, and goes first.
 * The three share their data and follow all other probes, which spares the kernel the grace
 * period that it takes when the data of a tracepoint's first probe changes.
 */
static int attach_builder(struct evring_probe *probe)
{
	struct tracepoint *tracepoint = evring_probe_tracepoint(probe);
	int priority = INT_MIN + 3 * (int)(probe->class->session % BIT(28));
	void *data = &probe->stand_in, *builder;
	int error;

	if (EVRING_CALLS_ARE_TYPED || !tracepoint || tracepoint_is_faultable(tracepoint))
		return -EOPNOTSUPP;
	error = prepare(probe);
	if (error)
		return error;
	builder = probe->call->class->perf_probe;
	evring_probe_hide_callers(probe, tracepoint->iterator, 0);

	error = tracepoint_probe_register_prio(tracepoint, end_hit, data, priority);
	if (error)
		return error;
	error = tracepoint_probe_register_prio(tracepoint, builder, data, priority + 1);
	if (error)
		goto remove_end;
	error = tracepoint_probe_register_prio(tracepoint, begin_hit, data, priority + 2);
	if (!error)
		return 0;

	tracepoint_probe_unregister(tracepoint, builder, data);
remove_end:
	tracepoint_probe_unregister(tracepoint, end_hit, data);
	return error;
}

static void detach_builder(struct evring_probe *probe)
{
	struct tracepoint *tracepoint = probe->call->tp;

	tracepoint_probe_unregister(tracepoint, begin_hit, &probe->stand_in);
	tracepoint_probe_unregister(tracepoint, probe->call->class->perf_probe, &probe->stand_in);
	tracepoint_probe_unregister(tracepoint, end_hit, &probe->stand_in);
}

const struct evring_way evring_builder_way = {
	.attach = attach_builder,
	.detach = detach_builder,
};
