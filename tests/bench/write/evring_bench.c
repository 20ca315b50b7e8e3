// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Timed loops of events. Write "LOOP COUNT BURST GAP_US" to the parameter "run",
 * and read from "elapsed_ns" how long the bursts took, without the gaps.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <evring/trace.h>
#include "shapes.h"

#define CREATE_TRACE_POINTS
#include "tracepoints.h"

EVRING_PROVIDER(bench, "Bench");

static unsigned long elapsed_ns;
module_param(elapsed_ns, ulong, 0444);

static char text_buffer[BENCH_TEXT_LENGTH + 1] __aligned(8);
/* Terminated, since trace_printk() takes so many bytes only as a string. */
static u8 large_buffer[BENCH_LARGE_SIZE + 1] __aligned(8);

#define SITE_SMALL(a, b) \
	evring_write(bench, "small", EVRING_INFO, 0, EVRING_U32("a", a), EVRING_U64("b", b))
#define SITE_STRING(a, text) \
	evring_write(bench, "string", EVRING_INFO, 0, EVRING_U32("a", a), EVRING_STR("text", text))
#define SITE_LARGE(bytes, size) \
	evring_write(bench, "large", EVRING_INFO, 0, EVRING_BINARY("bytes", bytes, size))

/* Alone in a function, a site shows what it adds to the prologue. */
#define ALONE(name, type, statement)		\
static noinline void name(u32 a, type b)	\
{						\
	statement;				\
}

ALONE(site_small_alone, u64, SITE_SMALL(a, b))
ALONE(site_string_alone, const char *, SITE_STRING(a, b))
ALONE(tracepoint_small_alone, u64, trace_bench_small(a, b))
ALONE(tracepoint_string_alone, const char *, trace_bench_string(a, b))

/* The one of the kernel's own that the next loop hits. */
static struct tracepoint *chosen;

static void compare_name(struct tracepoint *tracepoint, void *name)
{
	if (sysfs_streq(tracepoint->name, name))
		chosen = tracepoint;
}

static int choose(const char *name, const struct kernel_param *param)
{
	chosen = NULL;
	for_each_kernel_tracepoint(compare_name, (void *)name);
	return chosen ? 0 : -ENOENT;
}
module_param_call(tracepoint, choose, NULL, NULL, 0200);

/* As the kernel does it: a lone probe is called directly, and several through a loop. */
#define HIT(prototype, ...) do {							\
	struct tracepoint_func *probes = rcu_dereference_sched(chosen->funcs);		\
											\
	if (probes)									\
		((void (*) prototype)(probes[1].func ? chosen->iterator : probes->func))(	\
			probes->data, __VA_ARGS__);					\
} while (0)

static struct irqaction action = { .name = "virtio0-input.0" };

#define KERNEL_LOOPS(LOOP)								\
	LOOP(sched_switch, HIT((void *, bool, void *, void *, unsigned int),		\
			       false, current, current, TASK_INTERRUPTIBLE))		\
	LOOP(sched_waking, HIT((void *, void *), current))				\
	LOOP(sched_wakeup, HIT((void *, void *), current))				\
	LOOP(irq_handler_entry, HIT((void *, int, void *), 24, &action))		\
	LOOP(irq_handler_exit, HIT((void *, int, void *, int), 24, &action, 1))		\
	LOOP(softirq_raise, HIT((void *, unsigned int), 3))				\
	LOOP(softirq_entry, HIT((void *, unsigned int), 3))				\
	LOOP(softirq_exit, HIT((void *, unsigned int), 3))				\
	LOOP(sys_enter, HIT((void *, void *, long), task_pt_regs(current), 1))		\
	LOOP(sys_exit, HIT((void *, void *, long), task_pt_regs(current), 1))		\
	LOOP(probed, bench_probed())							\
	LOOP(called, bench_called(i, text))

/* For a kprobe. */
static noinline void bench_probed(void)
{
	barrier();
}

__attribute__((noipa)) static int bench_called(u32 number, const char *text)
{
	return number;
}

#define LOOPS(LOOP)								\
	LOOP(empty, barrier())							\
	LOOP(clock, ktime_get_mono_fast_ns())					\
	LOOP(site_small, SITE_SMALL((u32)i, i))					\
	LOOP(site_string, SITE_STRING((u32)i, text))					\
	LOOP(site_large, SITE_LARGE(bytes, size))				\
	LOOP(site_stamped, SITE_SMALL((u32)i, ktime_get_ns()))			\
	LOOP(site_small_called, site_small_alone(i, i))				\
	LOOP(site_string_called, site_string_alone(i, text))			\
	LOOP(tracepoint_small, trace_bench_small(i, i))				\
	LOOP(tracepoint_string, trace_bench_string(i, text))			\
	LOOP(tracepoint_large, trace_bench_large(bytes, size))			\
	LOOP(tracepoint_small_called, tracepoint_small_alone(i, i))		\
	LOOP(tracepoint_string_called, tracepoint_string_alone(i, text))	\
	LOOP(printk_small, trace_printk("a=%u b=%llu\n", (u32)i, i))		\
	LOOP(printk_string, trace_printk("a=%u text=%s\n", (u32)i, text))		\
	LOOP(printk_large, trace_printk("%s\n", bytes))				\
	KERNEL_LOOPS(LOOP)

/* The fields are arguments, so that no tracer gains from knowing their sizes. */
#define DEFINE_LOOP(name, statement)					\
static void loop_##name(u64 count, const char *text, const u8 *bytes, u32 size)	\
{									\
	u64 i;								\
									\
	for (i = 0; i < count; i++)					\
		statement;						\
}

#define LIST_LOOP(name, statement)	{ #name, loop_##name },

LOOPS(DEFINE_LOOP)

static const struct loop {
	const char *name;
	void (*run)(u64 count, const char *text, const u8 *bytes, u32 size);
} loops[] = { LOOPS(LIST_LOOP) };

static u64 time_burst(const struct loop *loop, u32 count)
{
	u64 start, end;

	/* On one CPU, the consumer would otherwise be timed too. */
	preempt_disable();
	start = ktime_get_ns();
	loop->run(count, text_buffer, large_buffer, BENCH_LARGE_SIZE);
	end = ktime_get_ns();
	preempt_enable();
	return end - start;
}

static int run(const char *request, const struct kernel_param *param)
{
	const struct loop *loop = loops;
	u32 count, burst, gap_us;
	char name[32];

	if (sscanf(request, "%31s %u %u %u", name, &count, &burst, &gap_us) != 4 || !burst)
		return -EINVAL;
	while (strcmp(name, loop->name))
		if (++loop == loops + ARRAY_SIZE(loops))
			return -ENOENT;

	memset(text_buffer, 'x', BENCH_TEXT_LENGTH);
	memset(large_buffer, 'x', BENCH_LARGE_SIZE);
	for (elapsed_ns = 0; count; count -= burst) {
		burst = min(burst, count);
		if (gap_us)
			usleep_range(gap_us, gap_us + 1);
		else
			cond_resched();
		elapsed_ns += time_burst(loop, burst);
	}
	return 0;
}
module_param_call(run, run, NULL, NULL, 0200);

MODULE_DESCRIPTION("evring's benchmark loops");
MODULE_LICENSE("Dual MIT/GPL");
