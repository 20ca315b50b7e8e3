// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The busiest tracepoints make their payload straight from their arguments. That repeats what the
 * kernel's own code does, so it is checked twice: the prototype against the kernel's header when
 * this is compiled, and the payloads of some sample hits against the kernel's before each use. If
 * either differs, the event takes the general way.
 */
#include <linux/interrupt.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <asm/syscall.h>
#include <asm/word-at-a-time.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>
#include "feeds/tracepoints/probe.h"

#define NR_SAMPLES	12
#define TASK_BYTES	(TASK_COMM_LEN + 1 + 2 * sizeof(int))

/* While a probe is being checked, its @way_data points to this. */
struct sample {
	long size;
	u8 ours[EVRING_SCRATCH_SIZE], theirs[EVRING_SCRATCH_SIZE];
};

static __always_inline void write_atomically(struct evring_probe *probe, const u8 *payload,
					     const u8 *end, pid_t subject)
{
	struct evring_origin origin = probe->origin;
	struct sample *sample = probe->way_data;

	if (unlikely(sample)) {
		sample->size = end - payload;
		memcpy(sample->ours, payload, end - payload);
		return;
	}
	origin.subject = subject;
	evring_write_class(probe->class, &(struct evring_payload){ payload, end - payload },
			   &origin);
}

static __always_inline void write_payload(struct evring_probe *probe, const u8 *payload,
					  const u8 *end, pid_t subject)
{
	preempt_disable_notrace();
	write_atomically(probe, payload, end, subject);
	preempt_enable_notrace();
}

#define PUT(to, type, value) ({					\
	type __value = (value);					\
								\
	__builtin_memcpy(to, &__value, sizeof(__value));	\
	(to) + sizeof(__value);					\
})

/* The name is measured in the copy, since the task may be changing it. */
static __always_inline u8 *put_task(u8 *to, const struct task_struct *task)
{
	static const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long words[TASK_COMM_LEN / sizeof(long)], zeros;
	unsigned int i;

	__builtin_memcpy(words, task->comm, sizeof(words));
	for (i = 0; i < ARRAY_SIZE(words); i++) {
		PUT(to, unsigned long, words[i]);
		if (has_zero(words[i], &zeros, &constants)) {
			to += find_zero(create_zero_mask(prep_zero_mask(words[i], zeros,
									&constants)));
			break;
		}
		to += sizeof(long);
	}
	*to++ = '\0';
	to = PUT(to, pid_t, task->pid);
	return PUT(to, int, task->prio);
}

static void on_switch(void *probe, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	unsigned int index = __task_state_index(prev_state, prev->exit_state);
	u8 payload[2 * TASK_BYTES + sizeof(long)], *end;

	end = put_task(payload, prev);
	end = PUT(end, long, preempt ? TASK_REPORT_MAX : BIT(index) >> 1);
	write_payload(probe, payload, put_task(end, next), next->pid);
}

static void sample_switch(void *function, void *data, unsigned int number)
{
	static const unsigned int states[NR_SAMPLES] = {
		TASK_RUNNING, TASK_INTERRUPTIBLE, TASK_RUNNING, TASK_INTERRUPTIBLE,
		TASK_UNINTERRUPTIBLE, TASK_KILLABLE, TASK_STOPPED, TASK_TRACED, TASK_PARKED,
		TASK_IDLE, TASK_RTLOCK_WAIT, TASK_FROZEN,
	};

	((typeof(on_switch) *)function)(data, number < 2, current, &init_task, states[number]);
}

static void on_wakeup(void *probe, struct task_struct *task)
{
	u8 payload[TASK_BYTES + sizeof(int)], *end = put_task(payload, task);

	write_payload(probe, payload, PUT(end, int, task_cpu(task)), task->pid);
}

static void sample_wakeup(void *function, void *data, unsigned int number)
{
	((typeof(on_wakeup) *)function)(data, number ? current : &init_task);
}

static void on_irq_entry(void *data, int irq, struct irqaction *action)
{
	const char *name = action->name ?: "(null)";
	size_t size = __evring_narrow_length(name, EVRING_SCRATCH_SIZE);
	struct evring_probe *probe = data;
	u8 *payload, *end;

	preempt_disable_notrace();
	payload = evring_scratch_get();
	if (payload && size < EVRING_SCRATCH_SIZE - sizeof(int)) {
		end = evring_copy(PUT(payload, int, irq), name, size);
		*end++ = '\0';
		write_atomically(probe, payload, end, 0);
	} else {
		evring_lose_class(probe->class);
	}
	evring_scratch_put();
	preempt_enable_notrace();
}

static void sample_irq_entry(void *function, void *data, unsigned int number)
{
	struct irqaction action = { .name = number % 2 ? "a sample" : "", .irq = number + 1 };

	((typeof(on_irq_entry) *)function)(data, number, &action);
}

static void on_irq_exit(void *probe, int irq, struct irqaction *action, int result)
{
	int payload[] = { irq, result };

	write_payload(probe, (u8 *)payload, (u8 *)(&payload + 1), 0);
}

static void sample_irq_exit(void *function, void *data, unsigned int number)
{
	struct irqaction action = { .name = "a sample", .irq = number + 1 };

	((typeof(on_irq_exit) *)function)(data, number, &action, number % 3);
}

static void on_softirq(void *probe, unsigned int vector)
{
	write_payload(probe, (u8 *)&vector, (u8 *)(&vector + 1), 0);
}

static void sample_softirq(void *function, void *data, unsigned int number)
{
	((typeof(on_softirq) *)function)(data, number % NR_SOFTIRQS);
}

#ifdef CONFIG_HAVE_SYSCALL_TRACEPOINTS
static void on_sys_enter(void *probe, struct pt_regs *regs, long id)
{
	unsigned long payload[7] = { id };

	syscall_get_arguments(current, regs, payload + 1);
	write_payload(probe, (u8 *)payload, (u8 *)(&payload + 1), 0);
}

static void on_sys_exit(void *probe, struct pt_regs *regs, long result)
{
	long payload[] = { syscall_get_nr(current, regs), result };

	write_payload(probe, (u8 *)payload, (u8 *)(&payload + 1), 0);
}

/* Both take the registers and a number. */
static void sample_syscall(void *function, void *data, unsigned int number)
{
	unsigned long words[sizeof(struct pt_regs) / sizeof(long)] __aligned(16);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = (number + 1) * 0x0123456789abcdefUL + i;
	((typeof(on_sys_enter) *)function)(data, (struct pt_regs *)words, 3L - number);
}
#endif

/* The kernel declares that function so that probes can check their type against it. */
#define HAS_PROTOTYPE(name, function) \
	__same_type(&check_trace_callback_type_##name, void (*)(typeof(function) *))
#define DIRECT(system, name, function, sample) \
	{ #system, #name, HAS_PROTOTYPE(name, function) ? (function) : NULL, sample }

static const struct direct {
	const char *system, *name;
	void *function;
	void (*sample)(void *function, void *data, unsigned int number);
} directs[] = {
	DIRECT(sched, sched_switch, on_switch, sample_switch),
	DIRECT(sched, sched_waking, on_wakeup, sample_wakeup),
	DIRECT(sched, sched_wakeup, on_wakeup, sample_wakeup),
	DIRECT(irq, irq_handler_entry, on_irq_entry, sample_irq_entry),
	DIRECT(irq, irq_handler_exit, on_irq_exit, sample_irq_exit),
	DIRECT(irq, softirq_raise, on_softirq, sample_softirq),
	DIRECT(irq, softirq_entry, on_softirq, sample_softirq),
	DIRECT(irq, softirq_exit, on_softirq, sample_softirq),
#ifdef CONFIG_HAVE_SYSCALL_TRACEPOINTS
	DIRECT(raw_syscalls, sys_enter, on_sys_enter, sample_syscall),
	DIRECT(raw_syscalls, sys_exit, on_sys_exit, sample_syscall),
#endif
};

static const struct direct *find_direct(const struct evring_probe *probe)
{
	const struct direct *direct;

	/* A module could use the same names for something else. */
	if (!evring_probe_tracepoint(probe) || probe->call->module)
		return NULL;
	for (direct = directs; direct < directs + ARRAY_SIZE(directs); direct++)
		if (!strcmp(direct->name, probe->name) && !strcmp(direct->system, probe->system))
			return direct->function ? direct : NULL;
	return NULL;
}

static bool agrees_with_kernel(struct evring_probe *probe, const struct direct *direct)
{
	struct sample *sample = kvmalloc(sizeof(*sample), GFP_KERNEL);
	bool agrees = sample;
	unsigned int i;

	probe->way_data = sample;
	/* The CPU of a sample task is one of the values. */
	migrate_disable();
	for (i = 0; i < NR_SAMPLES && agrees; i++) {
		sample->size = 0;
		direct->sample(direct->function, probe, i);
		agrees = evring_builder_sample(probe, direct->sample, i, sample->theirs) ==
			 sample->size && !memcmp(sample->ours, sample->theirs, sample->size);
	}
	migrate_enable();
	probe->way_data = NULL;
	kvfree(sample);
	return agrees;
}

static int attach_direct(struct evring_probe *probe)
{
	const struct direct *direct = find_direct(probe);
	struct tracepoint *tracepoint;

	if (!direct)
		return -EOPNOTSUPP;
	if (!agrees_with_kernel(probe, direct)) {
		pr_info_ratelimited("evring: %s:%s is not as expected, and takes a slower way\n",
				    probe->system, probe->name);
		return -EOPNOTSUPP;
	}
	tracepoint = probe->call->tp;
	probe->origin.extra_preempt = evring_tracepoint_preempt(tracepoint);
	evring_probe_hide_callers(probe, tracepoint->iterator, 0);
	return tracepoint_probe_register(tracepoint, direct->function, probe);
}

static void detach_direct(struct evring_probe *probe)
{
	tracepoint_probe_unregister(probe->call->tp, find_direct(probe)->function, probe);
}

const struct evring_way evring_direct_way = {
	.attach = attach_direct,
	.detach = detach_direct,
};
