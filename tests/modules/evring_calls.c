// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A driver that knows nothing of evring. Each file in debugfs makes it call some functions. */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

/* These keep their names and their parameters, which gcc would otherwise change. */
#define TRACED __attribute__((noipa)) static

enum calls_mode { CALLS_OFF, CALLS_SLOW = 5, CALLS_FAST };

struct calls_queue {
	u16 depth;
	struct {
		unsigned int busy : 1;
		int bias : 5;
	};
	enum calls_mode mode;
	char name[4] __nonstring;
	int slots[3];
};

struct calls_request {
	long tag;
	struct calls_queue *queue;
	const char *label;
	int (*done)(int depth);
};

struct calls_pair {
	u64 low, high;
};

struct calls_large {
	u64 words[3];
};

static bool fail;
module_param(fail, bool, 0444);
MODULE_PARM_DESC(fail, "Fail three calls deep in init");

TRACED int calls_recurse(int depth)
{
	int below = depth ? calls_recurse(depth - 1) : 0;

	barrier();
	return below + 1;
}

TRACED long calls_submit(struct calls_request *request, enum calls_mode mode, s8 offset, bool sync,
			 dev_t dev, const char *why)
{
	return offset;
}

TRACED void calls_many(u8 a, u16 b, u32 c, u64 d, int e, int f, int g, int h, int i, long j)
{
}

TRACED struct calls_large calls_structs(struct calls_pair pair, int after)
{
	return (struct calls_large){ { pair.low, pair.high, after } };
}

TRACED void *calls_find(int code)
{
	return ERR_PTR(code);
}

static int submit(void *data, u64 value)
{
	struct calls_queue queue = { 64, { 1, -3 }, CALLS_FAST, "abcd", { 7, 8, 9 } };
	struct calls_request good = { 11, &queue, "first", calls_recurse };
	struct calls_request bad = { 12, (void *)0xdead000000000100, (void *)8 };

	calls_submit(&good, CALLS_SLOW, -5, true, MKDEV(259, 3), "because");
	calls_submit(&bad, 9, 100, false, 0, NULL);
	calls_submit(NULL, CALLS_OFF, 0, false, 0, "");
	calls_many(1, 2, 3, 4, 5, 6, 7, 8, -9, -10);
	calls_structs((struct calls_pair){ 1, 2 }, 3);
	calls_find(-EPROBE_DEFER);
	return 0;
}

static int recurse(void *data, u64 depth)
{
	calls_recurse(depth);
	return 0;
}

TRACED void calls_in_interrupt(void *unused)
{
	calls_recurse(0);
}

/* Each other CPU is interrupted, perhaps in the middle of the same calls. */
TRACED void calls_interrupt_others(void)
{
	smp_call_function(calls_in_interrupt, NULL, true);
}

static int interrupt(void *data, u64 count)
{
	while (count--) {
		calls_recurse(3);
		calls_interrupt_others();
	}
	return 0;
}

static DECLARE_COMPLETION(wake_up);
static atomic_t nr_asleep;

TRACED void calls_sleep(void)
{
	atomic_inc(&nr_asleep);
	wait_for_completion(&wake_up);
	atomic_dec(&nr_asleep);
}

static int sleeper(void *unused)
{
	calls_sleep();
	module_put_and_kthread_exit(0);
}

/* Put that many threads to sleep within a call; or with 0, wake them all. */
static int sleepers(void *data, u64 count)
{
	u64 i;

	if (count)
		reinit_completion(&wake_up);
	else
		complete_all(&wake_up);
	for (i = 0; i < count; i++) {
		__module_get(THIS_MODULE);
		if (IS_ERR(kthread_run(sleeper, NULL, "sleeper"))) {
			module_put(THIS_MODULE);
			return -ENOMEM;
		}
	}
	while (atomic_read(&nr_asleep) != count)
		msleep(20);
	return 0;
}

TRACED int calls_wait(unsigned int ms)
{
	if (ms)
		msleep(ms);
	return 0;
}

static int wait(void *data, u64 ms)
{
	return calls_wait(ms);
}

static int say(void *data, u64 number)
{
	pr_err("calls: error %llu\n", number);
	pr_info("calls: two");
	pr_cont(" parts\n");
	printk("%scalls: level in an argument\n", KERN_DEBUG);
	trace_printk("formatted %llu\n", number);
	trace_printk("constant\n");
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(submit_operations, NULL, submit, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(recurse_operations, NULL, recurse, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(interrupt_operations, NULL, interrupt, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(sleepers_operations, NULL, sleepers, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(wait_operations, NULL, wait, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(say_operations, NULL, say, "%llu\n");

static struct dentry *folder;

TRACED int __init calls_read_register(int number)
{
	return fail && number == 2 ? -ETIMEDOUT : 0;
}

TRACED int __init calls_reset(void)
{
	return calls_read_register(1) ?: calls_read_register(2);
}

TRACED int __init calls_probe(void)
{
	/* This failure is put up with, so it is nobody's cause. */
	calls_find(-ENOENT);
	return calls_reset();
}

static int __init calls_init(void)
{
	int error = calls_probe();

	if (error)
		return error;
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("submit", 0200, folder, NULL, &submit_operations);
	debugfs_create_file("recurse", 0200, folder, NULL, &recurse_operations);
	debugfs_create_file("interrupt", 0200, folder, NULL, &interrupt_operations);
	debugfs_create_file("sleepers", 0200, folder, NULL, &sleepers_operations);
	debugfs_create_file("wait", 0200, folder, NULL, &wait_operations);
	debugfs_create_file("say", 0200, folder, NULL, &say_operations);
	return 0;
}
module_init(calls_init);

TRACED void calls_remove(void)
{
	debugfs_remove(folder);
}

static void __exit calls_exit(void)
{
	calls_remove();
}
module_exit(calls_exit);

MODULE_DESCRIPTION("evring tests: functions to trace");
MODULE_LICENSE("Dual MIT/GPL");
