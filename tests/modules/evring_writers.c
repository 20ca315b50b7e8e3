// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Writers in every context, of numbered and checksummed events. In debugfs:
 *
 *   run	write a mask of enum writer to start those, or 0 to stop
 *   open	write a lane's number to let it have events; lane 0 starts open
 *   close	likewise; the lane's counts are final when the write returns
 *   emitted	a line for each CPU and lane: those two, and each writer's count
 *   nested	how many events interrupted the writing of another
 */
#include <linux/cpuhotplug.h>
#include <linux/cpuidle.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/smpboot.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif
#include <evring/trace.h>
#include "../../kmod/compat/compat.h"
#include "writers.h"

EVRING_PROVIDER(writers, "Test_Writers");

/* No dynamic state runs on a CPU that is offline. Only 32-bit Arm uses this one. */
#define STARTING_STATE	CPUHP_AP_ARM_L2X0_STARTING

#define INTERRUPT_BURST	3
#define EVENTS_PER_NMI	16

static unsigned long seed;
module_param(seed, ulong, 0444);
MODULE_PARM_DESC(seed, "Decides the events' sizes");

static unsigned int max_size = 200;
module_param(max_size, uint, 0644);
MODULE_PARM_DESC(max_size, "Most bytes of data in an event");

static unsigned int burst = 128;
module_param(burst, uint, 0644);
MODULE_PARM_DESC(burst, "Events that a task writes between pauses");

static unsigned int pause_us = 2000;
module_param(pause_us, uint, 0644);
MODULE_PARM_DESC(pause_us, "Microseconds that a task pauses");

static unsigned int period_us = 2000;
module_param(period_us, uint, 0644);
MODULE_PARM_DESC(period_us, "Microseconds between timer interrupts");

static unsigned int rest = 1;
module_param(rest, uint, 0644);
MODULE_PARM_DESC(rest, "A writer pauses at least this many times as long as it wrote");

struct writers {
	u64 emitted[NR_LANES][NR_WRITERS];
	unsigned int passes[NR_WRITERS];	/* odd while that writer is in emit() */
	struct hrtimer hard_timer, soft_timer;
};

static DEFINE_PER_CPU(struct writers, writers);
static DEFINE_PER_CPU(struct task_struct *, tasks);
static DEFINE_MUTEX(run_lock);		/* for @running and @started */
static unsigned long running, started, open_lanes = BIT(0);
static atomic_t nested;
static u8 pattern[PATTERN_SIZE];
static struct dentry *folder;

#define EVENT(name, level, keyword, event)						\
	evring_write(writers, name, level, keyword, EVRING_U64("number", event->number), \
		     EVRING_U64("stamp", event->stamp), EVRING_U32("sum", event->sum),	\
		     EVRING_U16("cpu", event->cpu), EVRING_U8("writer", event->writer),	\
		     EVRING_U8("lane", event->lane),					\
		     EVRING_BINARY("data", pattern + event->sum % MAX_DATA_SIZE, event->size))

#define DEFINE_WRITE(function, name, level)		\
static void function(const struct numbered *event)	\
{							\
	if (event->lane == 0)				\
		EVENT(name, level, 0x1, event);		\
	else if (event->lane == 1)			\
		EVENT(name, level, 0x2, event);		\
	else if (event->lane == 2)			\
		EVENT(name, level, 0x4, event);		\
	else						\
		EVENT(name, level, 0x8, event);		\
}

DEFINE_WRITE(write_task, "Task", EVRING_VERBOSE)
DEFINE_WRITE(write_softirq, "Softirq", EVRING_INFO)
DEFINE_WRITE(write_irq, "Irq", EVRING_WARNING)
DEFINE_WRITE(write_nmi, "Nmi", EVRING_ERROR)
DEFINE_WRITE(write_idle, "Idle", EVRING_INFO)
DEFINE_WRITE(write_hotplug, "Hotplug", EVRING_INFO)

static void (*const write_as[NR_WRITERS])(const struct numbered *event) = {
	write_task, write_softirq, write_irq, write_nmi, write_idle, write_hotplug
};

static void write_next(struct writers *here, enum writer writer, unsigned int lane)
{
	struct numbered event = {
		.cpu = raw_smp_processor_id(),
		.writer = writer,
		.lane = lane,
		.number = here->emitted[lane][writer],
	};
	u64 random = scramble(scramble(numbered_identity(&event)) + seed);
	u32 limit = min_t(u32, READ_ONCE(max_size), MAX_DATA_SIZE);

	/* Most are small. */
	event.size = (u32)random % (limit + 1) >> (random >> 32) % 8;
	event.stamp = ktime_get_mono_fast_ns();
	event.sum = numbered_sum(&event);
	write_as[writer](&event);
	WRITE_ONCE(here->emitted[lane][writer], event.number + 1);
}

/* One event in each open lane. No writer interrupts itself. */
static void emit(enum writer writer)
{
	struct writers *here;
	unsigned int i;

	if (!test_bit(writer, &running))
		return;
	preempt_disable_notrace();
	here = raw_cpu_ptr(&writers);
	for (i = 0; i < NR_WRITERS; i++)
		if (READ_ONCE(here->passes[i]) & 1)
			atomic_inc(&nested);
	/* Announce the pass before looking at the lanes. Pairs with close_lane(). */
	smp_store_mb(here->passes[writer], here->passes[writer] + 1);
	for (i = 0; i < NR_LANES; i++)
		if (test_bit(i, &open_lanes))
			write_next(here, writer, i);
	/* Pairs with the acquire in close_lane(). */
	smp_store_release(&here->passes[writer], here->passes[writer] + 1);
	preempt_enable_notrace();
}

static void emit_several(enum writer writer)
{
	unsigned int i;

	for (i = 0; i < INTERRUPT_BURST; i++)
		emit(writer);
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	emit(WRITER_NMI);
	return NMI_HANDLED;
}

/* To the next CPU, where it may land anywhere in a write. */
static void send_nmi(void)
{
	unsigned int cpu;

	if (!test_bit(WRITER_NMI, &running))
		return;
	/* That CPU cannot die while this one has preemption disabled. */
	cpu = cpumask_next(get_cpu(), cpu_active_mask);
	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first(cpu_active_mask);
	apic->send_IPI(cpu, NMI_VECTOR);
	put_cpu();
}

static int start_nmis(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, "evring_writers");
}

static void do_nothing(void *unused)
{
}

static void stop_nmis(void)
{
	/* An NMI that is on its way arrives before this does, and so still finds its handler. */
	on_each_cpu(do_nothing, NULL, true);
	unregister_nmi_handler(NMI_LOCAL, "evring_writers");
}

static void wait_for_interrupt(void)
{
	raw_safe_halt();
	raw_local_irq_disable();
}
#else
static void send_nmi(void)
{
}

static int start_nmis(void)
{
	return -EOPNOTSUPP;
}

static void stop_nmis(void)
{
}

static void wait_for_interrupt(void)
{
	wfi();
}
#endif

/* When to go on after writing since @began. Leaves time for other work on any machine. */
static ktime_t resume_time(ktime_t began, unsigned int least_us)
{
	ktime_t now = ktime_get();

	return now + max_t(ktime_t, (u64)least_us * NSEC_PER_USEC, (now - began) * READ_ONCE(rest));
}

static enum hrtimer_restart on_timer(struct hrtimer *timer, enum writer writer)
{
	ktime_t began = ktime_get();

	if (writer == WRITER_IRQ)
		send_nmi();
	emit_several(writer);
	hrtimer_set_expires(timer, resume_time(began, READ_ONCE(period_us)));
	return HRTIMER_RESTART;
}

static enum hrtimer_restart on_hard_timer(struct hrtimer *timer)
{
	return on_timer(timer, WRITER_IRQ);
}

static enum hrtimer_restart on_soft_timer(struct hrtimer *timer)
{
	return on_timer(timer, WRITER_SOFTIRQ);
}

static void start_timers(unsigned int cpu)
{
	hrtimer_start(&per_cpu(writers, cpu).hard_timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&per_cpu(writers, cpu).soft_timer, 0, HRTIMER_MODE_REL_PINNED_SOFT);
}

static void stop_timers(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu(writers, cpu).hard_timer);
	hrtimer_cancel(&per_cpu(writers, cpu).soft_timer);
}

static void end_task(unsigned int cpu, bool online)
{
	stop_timers(cpu);
}

static int task_should_run(unsigned int cpu)
{
	return test_bit(WRITER_TASK, &running);
}

/* Parking must end this: on PREEMPT_RT, the thread that expires timers is parked first. */
static void pause_task(ktime_t began)
{
	ktime_t until = resume_time(began, READ_ONCE(pause_us));

	set_current_state(TASK_INTERRUPTIBLE);
	if (!kthread_should_park())
		schedule_hrtimeout(&until, HRTIMER_MODE_ABS);
	__set_current_state(TASK_RUNNING);
}

static void run_task(unsigned int cpu)
{
	ktime_t began = ktime_get();
	unsigned int i;

	for (i = 0; i < READ_ONCE(burst); i++) {
		emit(WRITER_TASK);
		if (i % EVENTS_PER_NMI == 0)
			send_nmi();
		cond_resched();
	}
	pause_task(began);
}

static struct smp_hotplug_thread threads = {
	.store = &tasks,
	.thread_should_run = task_should_run,
	.thread_fn = run_task,
	.setup = start_timers,
	.unpark = start_timers,
	.park = stop_timers,
	.cleanup = end_task,
	.thread_comm = "evring_writer/%u",
};

static int start_threads(void)
{
	return smpboot_register_percpu_thread(&threads);
}

static void stop_threads(void)
{
	smpboot_unregister_percpu_thread(&threads);
}

static int enter_idle(struct cpuidle_device *device, struct cpuidle_driver *driver, int index)
{
	emit(WRITER_IDLE);
	wait_for_interrupt();
	return index;
}

static struct cpuidle_driver idle_driver = {
	.name = "evring_writers",
	.states = { { .name = "write", .enter = enter_idle } },
	.state_count = 1,
};

static int start_idle(void)
{
	return cpuidle_register(&idle_driver, NULL);
}

static void stop_idle(void)
{
	cpuidle_unregister(&idle_driver);
}

static int on_hotplug(unsigned int cpu)
{
	emit_several(WRITER_HOTPLUG);
	return 0;
}

static int start_hotplug(void)
{
	return cpuhp_setup_state_nocalls(STARTING_STATE, "evring/writers:starting", on_hotplug,
					 on_hotplug);
}

static void stop_hotplug(void)
{
	cpuhp_remove_state_nocalls(STARTING_STATE);
}

/* Started in this order, and stopped in the reverse. */
static const struct source {
	unsigned long writers;
	int (*start)(void);
	void (*stop)(void);
} sources[] = {
	{ BIT(WRITER_NMI), start_nmis, stop_nmis },
	{ BIT(WRITER_IDLE), start_idle, stop_idle },
	{ BIT(WRITER_HOTPLUG), start_hotplug, stop_hotplug },
	{ GENMASK(WRITER_NMI, WRITER_TASK), start_threads, stop_threads },
};

static void stop_all(void)
{
	unsigned int i = ARRAY_SIZE(sources);

	WRITE_ONCE(running, 0);
	while (i--)
		if (__test_and_clear_bit(i, &started))
			sources[i].stop();
}

static int run(void *unused, u64 mask)
{
	unsigned int i;
	int error = 0;

	mutex_lock(&run_lock);
	stop_all();
	WRITE_ONCE(running, mask);
	for (i = 0; i < ARRAY_SIZE(sources) && !error; i++) {
		if (!(mask & sources[i].writers))
			continue;
		error = sources[i].start();
		if (error)
			stop_all();
		else
			__set_bit(i, &started);
	}
	mutex_unlock(&run_lock);
	return error;
}
DEFINE_DEBUGFS_ATTRIBUTE(run_fops, NULL, run, "%llu\n");

static int open_lane(void *unused, u64 lane)
{
	if (lane >= NR_LANES)
		return -EINVAL;
	set_bit(lane, &open_lanes);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(open_fops, NULL, open_lane, "%llu\n");

/* A grace period would not wait for the idle and hotplug writers. */
static int close_lane(void *unused, u64 lane)
{
	unsigned int cpu, writer;

	if (lane >= NR_LANES)
		return -EINVAL;
	clear_bit(lane, &open_lanes);
	/* Close before looking at the passes. Pairs with the full barrier in emit(). */
	smp_mb__after_atomic();
	for_each_possible_cpu(cpu) {
		for (writer = 0; writer < NR_WRITERS; writer++) {
			unsigned int *passes = &per_cpu(writers, cpu).passes[writer];
			/* This and the next pair with the release in emit(). */
			unsigned int seen = smp_load_acquire(passes);

			while (seen & 1 && smp_load_acquire(passes) == seen)	/* as above */
				fsleep(100);
		}
	}
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(close_fops, NULL, close_lane, "%llu\n");

static int emitted_show(struct seq_file *file, void *unused)
{
	unsigned int cpu, lane, writer;

	for_each_possible_cpu(cpu) {
		for (lane = 0; lane < NR_LANES; lane++) {
			const u64 *emitted = per_cpu(writers, cpu).emitted[lane];

			seq_printf(file, "%u %u", cpu, lane);
			for (writer = 0; writer < NR_WRITERS; writer++)
				seq_printf(file, " %llu", READ_ONCE(emitted[writer]));
			seq_putc(file, '\n');
		}
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(emitted);

static int __init writers_init(void)
{
	unsigned int i;

	for (i = 0; i < PATTERN_SIZE; i++)
		pattern[i] = pattern_byte(i);
	for_each_possible_cpu(i) {
		hrtimer_setup(&per_cpu(writers, i).hard_timer, on_hard_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
		hrtimer_setup(&per_cpu(writers, i).soft_timer, on_soft_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_SOFT);
	}
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file_unsafe("run", 0200, folder, NULL, &run_fops);
	debugfs_create_file_unsafe("open", 0200, folder, NULL, &open_fops);
	debugfs_create_file_unsafe("close", 0200, folder, NULL, &close_fops);
	debugfs_create_file("emitted", 0400, folder, NULL, &emitted_fops);
	debugfs_create_atomic_t("nested", 0400, folder, &nested);
	return 0;
}
module_init(writers_init);

static void __exit writers_exit(void)
{
	debugfs_remove(folder);
	run(NULL, 0);
}
module_exit(writers_exit);

MODULE_DESCRIPTION("evring tests: writers in every context");
MODULE_LICENSE("Dual MIT/GPL");
