// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Events on request. Each action is a file in debugfs that takes a number, and
 * runs in the task that writes it:
 *
 *	echo 1000 >/sys/kernel/debug/evring_cases/pairs
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <evring/trace.h>
#include "writers.h"

EVRING_PROVIDER(cases, "Test_Cases");
EVRING_PROVIDER(many, "Test_Many");
EVRING_PROVIDER(net, "Rule_Net");
EVRING_PROVIDER(disk, "Rule_Disk", EVRING_GROUP("storage"));
EVRING_PROVIDER(odd, "Odd-Name.\"1\"");
EVRING_PROVIDER(twin, "Odd_Twin");

static u8 pattern[U16_MAX + 1];
static struct dentry *folder;

static int pairs(u64 count)
{
	u32 i;

	for (i = 0; i < count; i++) {
		evring_write(cases, "Pair", EVRING_VERBOSE, 0, EVRING_U32("number", i),
			     EVRING_U64("square", (u64)i * i));
		cond_resched();
	}
	return 0;
}

static int error(u64 number)
{
	evring_write(cases, "Error", EVRING_ERROR, 0, EVRING_U64("number", number));
	return 0;
}

/* The payload has 6 bytes more. */
static int sized(u64 size)
{
	if (size > sizeof(pattern))
		return -EINVAL;
	evring_write(cases, "Sized", EVRING_INFO, 0, EVRING_U32("size", (u32)size),
		     EVRING_BINARY("data", pattern, size));
	return 0;
}

#define UNALIGNED_FIELDS(x)								\
	EVRING_S8("a", (s8)(x)), EVRING_S64("b", (x) + 1), EVRING_S16("c", (s16)((x) + 2)),	\
	EVRING_S32("d", (s32)((x) + 3)), EVRING_S64("e", (x) + 4)

/* Fields that straddle words, at the largest size that is passed by value and just above it. */
static int packed(u64 value)
{
	s64 x = value;

	evring_write(cases, "Packed", EVRING_INFO, 0, UNALIGNED_FIELDS(x),
		     EVRING_S8("f", (s8)(x + 5)), EVRING_S64("g", x + 6));
	evring_write(cases, "Packed33", EVRING_INFO, 0, UNALIGNED_FIELDS(x),
		     EVRING_S16("f", (s16)(x + 5)), EVRING_S64("g", x + 6));
	return 0;
}

/* A string between other fields, with zeros around it, at each alignment. */
static int skewed(u64 length)
{
	char buffer[96] __aligned(8);
	u8 skew;

	if (length >= sizeof(buffer) - 8)
		return -EINVAL;
	for (skew = 0; skew < 8; skew++) {
		memset(buffer, 0, sizeof(buffer));
		memset(buffer + skew, 'a' + skew, length);
		evring_write(cases, "Text", EVRING_INFO, 0, EVRING_U8("skew", skew),
			     EVRING_STR("text", buffer + skew), EVRING_U64("after", ~length));
	}
	return 0;
}

/* The sizes around those that are passed as their two ends, and a string with a byte after it. */
static int ends(u64 x)
{
	static const char text[] = "0123456789\xc2\xb5\xe2\x82\xac and some more";

	if (x > 10)
		return -EINVAL;
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U32("a", (u32)~x),
		     EVRING_U8("z", (u8)x));
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U32("a", (u32)~x),
		     EVRING_U32("z", (u32)x));
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U64("a", ~x), EVRING_U8("z", (u8)x));
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U64("a", ~x), EVRING_U64("z", x));
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U64("a", ~x), EVRING_U8("b", 1),
		     EVRING_U64("z", x));
	evring_write(cases, "Ends", EVRING_INFO, 0, EVRING_U32("a", (u32)~x),
		     EVRING_STR("text", text + x), EVRING_U8("z", (u8)x));
	return 0;
}

static int empty(u64 count)
{
	while (count--)
		evring_write(cases, "Empty", EVRING_INFO, 0);
	return 0;
}

/* Two ticks, at least @gap ns after the last. The second bounds the time of the first. */
static int tick(u64 gap)
{
	static u64 last;
	unsigned int i;

	while (ktime_get_ns() + 5 * NSEC_PER_MSEC < last + gap)
		fsleep(2 * USEC_PER_MSEC);
	while (ktime_get_ns() < last + gap)
		cpu_relax();
	for (i = 0; i < 2; i++) {
		last = ktime_get_ns();
		evring_write(cases, "Tick", EVRING_INFO, 0, EVRING_U64("stamp", last));
	}
	return 0;
}

static u32 overwrite(char *text, const char *with, u32 number)
{
	memcpy(text, with, strlen(with) + 1);
	return number;
}

/* The last field's value changes the strings, after they were measured and before the copy. */
static int changing(u64 count)
{
	char text[32];
	u32 i;

	for (i = 0; i < count; i++) {
		const char *next = i % 2 ? "abc" : "abcdefghijklmnop";

		overwrite(text, "12345678", 0);
		evring_write(cases, "Changing", EVRING_INFO, 0, EVRING_STR("counted", text),
			     EVRING_ZSTR("terminated", text),
			     EVRING_U32("number", overwrite(text, next, i)));
	}
	return 0;
}

#define EVENT(n)	evring_write(many, "Class" #n, EVRING_INFO, 0, EVRING_U32("field" #n, n))
#define TEN_CLASSES(n)	do {								\
	EVENT(n##0); EVENT(n##1); EVENT(n##2); EVENT(n##3); EVENT(n##4);		\
	EVENT(n##5); EVENT(n##6); EVENT(n##7); EVENT(n##8); EVENT(n##9);		\
} while (0)

/* Class10 to Class49, with @gap_ms after every ten. */
static int many(u64 gap_ms)
{
	TEN_CLASSES(1);
	msleep(gap_ms);
	TEN_CLASSES(2);
	msleep(gap_ms);
	TEN_CLASSES(3);
	msleep(gap_ms);
	TEN_CLASSES(4);
	return 0;
}

static int rules(u64 unused)
{
	evring_write(net, "Panic", EVRING_CRITICAL, 0x1);
	evring_write(net, "Drop", EVRING_ERROR, 0x2);
	evring_write(net, "Retry", EVRING_WARNING, 0x3);
	evring_write(net, "Done", EVRING_INFO, 0x2, EVRING_U32("queue", 1),
		     EVRING_STR("dev", "eth"));
	evring_write(net, "Poll", EVRING_VERBOSE, 0);
	evring_write(disk, "Done", EVRING_INFO, 0x8000000000000000);
	evring_write(disk, "Seek", EVRING_VERBOSE, 0x4);
	return 0;
}

/* Every field's value is its place among them all, from 1 on. */
static int names(u64 unused)
{
	evring_write(odd, "struct", EVRING_INFO, 0, EVRING_U8("event", 1), EVRING_U8("align", 2),
		     EVRING_U8("string", 3), EVRING_U8("typealias", 4), EVRING_U8("int", 5));
	evring_write(odd, "rx-done", EVRING_INFO, 0, EVRING_U8("a-b", 6), EVRING_U8("a_b", 7),
		     EVRING_U8("a b", 8), EVRING_U8("_a", 9), EVRING_U8("9lives", 10));
	evring_write(odd, "say \"hi\" \\ */ }", EVRING_INFO, 0, EVRING_U8("\"}", 11),
		     EVRING_U8("gr\303\266\303\237e", 12));
	evring_write(odd, "two\nlines\033[2J", EVRING_INFO, 0, EVRING_U8("tab\t", 13));
	evring_write(odd, "Same", EVRING_INFO, 0, EVRING_ID(0, 0), EVRING_U8("value", 14));
	evring_write(twin, "Same", EVRING_INFO, 0, EVRING_ID(0, 0), EVRING_U16("other", 15));
	evring_write(twin, "Layout", EVRING_INFO, 0, EVRING_ID(7, 0), EVRING_U8("value", 16));
	evring_write(twin, "Layout", EVRING_INFO, 0, EVRING_ID(7, 0), EVRING_U64("value", 17),
		     EVRING_U32("more", 18));
	return 0;
}

static struct action {
	const char *name;
	int (*run)(u64 value);
} actions[] = {
	{ "pairs", pairs }, { "error", error }, { "sized", sized }, { "empty", empty },
	{ "tick", tick }, { "changing", changing }, { "many", many }, { "rules", rules },
	{ "names", names }, { "packed", packed }, { "skewed", skewed }, { "ends", ends },
};

static int act(void *action, u64 value)
{
	return ((struct action *)action)->run(value);
}
DEFINE_DEBUGFS_ATTRIBUTE(action_fops, NULL, act, "%llu\n");

static int __init cases_init(void)
{
	unsigned int i;

	for (i = 0; i < sizeof(pattern); i++)
		pattern[i] = pattern_byte(i);
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < ARRAY_SIZE(actions); i++)
		debugfs_create_file_unsafe(actions[i].name, 0200, folder, &actions[i],
					   &action_fops);
	return 0;
}
module_init(cases_init);

static void __exit cases_exit(void)
{
	debugfs_remove(folder);
}
module_exit(cases_exit);

MODULE_DESCRIPTION("evring tests: events on request");
MODULE_LICENSE("Dual MIT/GPL");
