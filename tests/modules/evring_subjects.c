// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Events for filters, context fields and triggers. In debugfs, write a number to:
 *
 *   rows	for a table of edge values, with rows 0 to 6
 *   long	for row 7, whose last field comes after that many bytes
 *   far	for rows 0 to 3, whose last fields follow every kind of field and 128 KiB,
 *		from that enum place
 *   overlong	for that row, with a string that no count can hold
 *   text	for a Text, a ZText and a WideText whose strings have that many units
 *   alarm	for an Alarm with that code
 *   visit	for a Visit from that enum place
 *   snapshot	for a Visit and then evring_snapshot(), likewise
 */
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/slab.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif
#include <evring/trace.h>
#include "subjects.h"

EVRING_PROVIDER(table, "Test_Table");
EVRING_PROVIDER(subjects, "Test_Subjects");

static const struct row {
	s8 tiny;
	u64 big;
	s64 wide;
	const char *dev;
	u32 after;
} rows[] = {
	{ S8_MIN, 0, S64_MIN, "", 0 },
	{ -1, 1, -1, "eth0", 4096 },
	{ 0, BIT_ULL(63), 0, "eth*", 4097 },
	{ 1, U64_MAX - 1, 1, "wlan0", BIT(31) },
	{ S8_MAX, U64_MAX, S64_MAX, "veth10", U32_MAX },
};

static const u16 zeros[8192];
static struct dentry *folder;

static int write_rows(u32 unused)
{
	u8 i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		evring_write(table, "Row", EVRING_INFO, 0,
			     EVRING_ACTIVITY(evring_activity_id(rows, i)),
			     EVRING_U8("row", i), EVRING_S8("tiny", rows[i].tiny),
			     EVRING_U64("big", rows[i].big), EVRING_S64("wide", rows[i].wide),
			     EVRING_PORT("port", htons(80 + i)), EVRING_STR("dev", rows[i].dev),
			     EVRING_U32("after", rows[i].after), EVRING_ZSTR("zdev", rows[i].dev),
			     EVRING_S16("last", (s16)-i));
	for (; i < ARRAY_SIZE(rows) + 2; i++)
		evring_write(table, "Nest", EVRING_INFO, 0, EVRING_U8("row", i),
			     EVRING_CONST_ARRAY("three", zeros, 3), EVRING_UUID("uuid", zeros),
			     EVRING_U32("behind", 10 * i),
			     EVRING_STRUCT("outer", EVRING_U8("inner", 1)),
			     EVRING_ARRAY("some", zeros, i), EVRING_ZSTR16("utf16", u"text"),
			     EVRING_U32("after", i), EVRING_U32("pid", i));
	return 0;
}

static int write_long(u32 size)
{
	evring_write(table, "Long", EVRING_INFO, 0, EVRING_U8("row", 7),
		     EVRING_BINARY("data", zeros, min_t(u32, size, sizeof(zeros))),
		     EVRING_U32("after", size));
	return 0;
}

static const struct pair {
	u8 small;
	u64 large;
} pairs[3];
static char filler[U16_MAX + 1];

static void write_far(void)
{
	u8 i;

	for (i = 0; i < 4; i++)
		evring_write(table, "Far", EVRING_INFO, 0,
			     EVRING_ACTIVITY(evring_activity_id(rows, i)), EVRING_U8("row", i),
			     EVRING_BINARY("data", filler, U16_MAX),
			     EVRING_STRN("text", filler, U16_MAX - i),
			     EVRING_STRUCT("outer", EVRING_ZSTR("z", "inner"), EVRING_U16("n", 1),
					   EVRING_STRUCT("deep", EVRING_STR16("wide", u"text"))),
			     EVRING_STRUCT_ARRAY("some", pairs, i, small, large),
			     EVRING_CONST_STRUCT_ARRAY("two", pairs, 2, small, large),
			     EVRING_CONST_ARRAY("three", zeros, 3), EVRING_ARRAY("more", zeros, i),
			     EVRING_NULLABLE("maybe", i ? &rows[i].big : NULL),
			     EVRING_ZSTR32("wider", (const u32 *)NULL), EVRING_UUID("uuid", zeros),
			     EVRING_VALUE(rows[i].dev), EVRING_U32("after", rows[i].after),
			     EVRING_STR("dev", rows[i].dev), EVRING_ZSTR("zdev", rows[i].dev),
			     EVRING_S16("last", (s16)-i));
}

static int write_overlong(u32 row)
{
	evring_write(table, "Overlong", EVRING_INFO, 0,
		     EVRING_STRN("text", filler, sizeof(filler)), EVRING_U32("row", row));
	return 0;
}

static int write_text(u32 length)
{
	char *text = kvcalloc(length + 1UL, sizeof(u16), GFP_KERNEL);

	if (!text)
		return -ENOMEM;
	memset(text, 'x', length);
	evring_write(subjects, "Text", EVRING_INFO, 0, EVRING_STR("text", text));
	evring_write(subjects, "ZText", EVRING_INFO, 0, EVRING_ZSTR("text", text));
	memset(text, 'x', length * sizeof(u16));
	evring_write(subjects, "WideText", EVRING_INFO, 0, EVRING_STR16("text", (u16 *)text));
	kvfree(text);
	return 0;
}

static int write_alarm(u32 code)
{
	evring_write(subjects, "Alarm", EVRING_ERROR, 0, EVRING_U32("code", code));
	return 0;
}

static DEFINE_MUTEX(errand_lock);
static struct {
	enum place place;
	void (*then)(void);
	bool pending;
	int cpu;
} errand;

static noinline void run_errand(void)
{
	evring_write(subjects, "Visit", EVRING_INFO, 0, EVRING_U32("place", errand.place),
		     EVRING_S32("task", current->pid), EVRING_S32("process", current->tgid),
		     EVRING_STR("name", current->comm), EVRING_BOOL("off", irqs_disabled()),
		     EVRING_U64("depth", preempt_count() & PREEMPT_MASK));
	if (errand.then)
		errand.then();
	/* Pairs with the acquire in await_errand(). */
	smp_store_release(&errand.pending, false);
}

static void await_errand(void)
{
	/* Pairs with the release in run_errand(). */
	while (smp_load_acquire(&errand.pending))
		cond_resched();
}

static void on_softirq(struct tasklet_struct *unused)
{
	run_errand();
}

static void on_irq(struct irq_work *unused)
{
	run_errand();
}

static DECLARE_TASKLET(tasklet, on_softirq);
static struct irq_work irq_work = IRQ_WORK_INIT_HARD(on_irq);

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (smp_processor_id() != errand.cpu || !READ_ONCE(errand.pending))
		return NMI_DONE;
	run_errand();
	return NMI_HANDLED;
}

static void run_in_nmi(void)
{
	errand.cpu = get_cpu();
	put_cpu();
	register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	apic->send_IPI(errand.cpu, NMI_VECTOR);
	await_errand();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static void run_in_nmi(void)
{
}
#endif

static void run_atomically(void)
{
	preempt_disable();
	preempt_disable();
	local_irq_disable();
	run_errand();
	local_irq_enable();
	preempt_enable();
	preempt_enable();
}

static int send_errand(u32 place, void (*then)(void))
{
	if (place > LAST_PLACE)
		return -EINVAL;
	mutex_lock(&errand_lock);
	errand.place = place;
	errand.then = then;
	errand.pending = true;
	if (place == IN_TASK) {
		run_errand();
	} else if (place == IN_ATOMIC) {
		run_atomically();
	} else if (place == IN_SOFTIRQ) {
		local_bh_disable();
		tasklet_schedule(&tasklet);
		local_bh_enable();
	} else if (place == IN_IRQ) {
		irq_work_queue(&irq_work);
	} else {
		run_in_nmi();
	}
	await_errand();
	tasklet_kill(&tasklet);
	irq_work_sync(&irq_work);
	mutex_unlock(&errand_lock);
	return 0;
}

static int visit(u32 place)
{
	return send_errand(place, NULL);
}

static void take_snapshot(void)
{
	evring_snapshot();
}

static int snapshot(u32 place)
{
	return send_errand(place, take_snapshot);
}

static int far(u32 place)
{
	return send_errand(place, write_far);
}

static struct action {
	const char *name;
	int (*run)(u32 value);
} actions[] = {
	{ "rows", write_rows }, { "long", write_long }, { "alarm", write_alarm },
	{ "visit", visit }, { "snapshot", snapshot }, { "far", far },
	{ "overlong", write_overlong }, { "text", write_text },
};

static int act(void *action, u64 value)
{
	return ((struct action *)action)->run(value);
}
DEFINE_DEBUGFS_ATTRIBUTE(action_fops, NULL, act, "%llu\n");

static int __init subjects_init(void)
{
	struct action *action;

	memset(filler, 'x', sizeof(filler));
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (action = actions; action < actions + ARRAY_SIZE(actions); action++)
		debugfs_create_file_unsafe(action->name, 0200, folder, action, &action_fops);
	return 0;
}
module_init(subjects_init);

static void __exit subjects_exit(void)
{
	debugfs_remove(folder);
}
module_exit(subjects_exit);

MODULE_DESCRIPTION("evring tests: events for filters, context fields and triggers");
MODULE_LICENSE("Dual MIT/GPL");
