// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tracepoints of a module's own, hit as it comes and goes and by writes to its files in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>

/* With no TRACE_DEFINE_ENUM(), the print format has only its name. */
enum { TEST_UNRESOLVED_SHIFT = 3 };

#define CREATE_TRACE_POINTS
#include "events.h"

static bool fail;
module_param(fail, bool, 0444);
MODULE_PARM_DESC(fail, "Fail to load, after the first hit");

static struct dentry *folder;

static noinline int hit_stages(void *data, u64 count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		trace_test_stage("poked", i);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(stages_fops, NULL, hit_stages, "%llu\n");

static int hit_large(void *data, u64 size)
{
	trace_test_large(size);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(large_fops, NULL, hit_large, "%llu\n");

static void nest(unsigned int depth)
{
	if (depth)
		trace_test_outer(nest, depth);
	else
		trace_test_stage("nested", 0);
}

static int hit_nested(void *data, u64 depth)
{
	nest(depth);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(nested_fops, NULL, hit_nested, "%llu\n");

/* For a kretprobe: @depth calls are in flight at once. The pointer keeps them real calls. */
static int evring_events_descend(void *data, u64 depth);
static int (*descend)(void *data, u64 depth) = evring_events_descend;

static noinline int evring_events_descend(void *data, u64 depth)
{
	int result = depth > 1 ? READ_ONCE(descend)(data, depth - 1) : 0;

	/* Nor a jump in place of the call. */
	barrier();
	return result;
}
DEFINE_DEBUGFS_ATTRIBUTE(descend_fops, NULL, evring_events_descend, "%llu\n");

/* What that function's first argument points to. */
static struct {
	u32 numbers[2];
	const char *words[2];
} fetched = { { 1000, 70000 }, { "one", "two" } };

static int __init events_init(void)
{
	trace_test_stage("init", 1);
	trace_test_odd(2, 0x21, hit_stages);
	trace_test_odd(-1, 0x14b, schedule);
	trace_test_odd(7, 0x10, NULL);
	if (fail)
		return -ENODEV;
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file_unsafe("stages", 0200, folder, NULL, &stages_fops);
	debugfs_create_file_unsafe("large", 0200, folder, NULL, &large_fops);
	debugfs_create_file_unsafe("nested", 0200, folder, NULL, &nested_fops);
	debugfs_create_file_unsafe("descend", 0200, folder, &fetched, &descend_fops);
	return 0;
}
module_init(events_init);

static void __exit events_exit(void)
{
	debugfs_remove(folder);
	trace_test_stage("exit", 2);
}
module_exit(events_exit);

MODULE_DESCRIPTION("evring tests: tracepoints in a module");
MODULE_LICENSE("Dual MIT/GPL");
