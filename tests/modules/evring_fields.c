// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes every kind of field once, as it loads. fields_test.c knows what to expect. */
#include <linux/in6.h>
#include <linux/module.h>
#include <linux/uuid.h>
#include <evring/trace.h>

EVRING_PROVIDER(fields, "Test_Fields", EVRING_GROUP("tests"));

#define event(name, ...) evring_write(fields, name, EVRING_INFO, 0x1, ##__VA_ARGS__)

struct segment {
	u8 flags;
	u64 address;
	s16 delta;
	bool last;
};

static const struct segment segments[] = { { 1, 4096, -2, false }, { 3, 8192, 5, true } };
static const uuid_t uuid = UUID_INIT(0x00112233, 0x4455, 0x6677, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd,
				     0xee, 0xff);
static const struct in6_addr loopback = IN6ADDR_LOOPBACK_INIT;
static unsigned int evaluations;

static noinline unsigned int count_evaluation(void)
{
	return ++evaluations;
}

static noinline void write_numbers(void)
{
	event("Limits", EVRING_U8("u8", U8_MAX), EVRING_U16("u16", U16_MAX),
	      EVRING_U32("u32", U32_MAX), EVRING_U64("u64", U64_MAX), EVRING_S8("s8", S8_MIN),
	      EVRING_S16("s16", S16_MIN), EVRING_S32("s32", S32_MIN), EVRING_S64("s64", S64_MIN));
	event("Hex", EVRING_HEX8("a", 0x1f), EVRING_HEX16("b", 0xbeef), EVRING_HEX32("c", 0x10000),
	      EVRING_HEX64("d", BIT_ULL(63)), EVRING_PTR("p", (void *)0x1000));
	event("Meanings", EVRING_ERRNO("error", -EIO), EVRING_ERRNO("positive", ENOENT),
	      EVRING_PID("pid", 42), EVRING_TIME("time", 86400), EVRING_BOOL("bit", BIT_ULL(40)),
	      EVRING_FLOAT32("f", 0x3fc00000), EVRING_FLOAT64("d", 0xc004000000000000),
	      EVRING_CHAR("c", 'x'));
	event("Network", EVRING_PORT("port", htons(443)), EVRING_IPV4("v4", htonl(0xc0000201)),
	      EVRING_IPV6("v6", &loopback), EVRING_IP("any", &loopback, sizeof(loopback)),
	      EVRING_IP("none", NULL, 4), EVRING_UUID("uuid", &uuid), EVRING_UUID("nil", NULL));
}

static noinline void write_strings(void)
{
	static const struct {
		char full[4];
		char after[4];
	} unterminated = { { 'a', 'b', 'c', 'd' }, "efg" };
	static char lengthy[5000];
	const char *none = NULL;

	event("Strings", EVRING_STR("s", "caf\u00e9"), EVRING_STR("null", none),
	      EVRING_STR("full", unterminated.full), EVRING_ZSTR("z", "zero"),
	      EVRING_ZSTR("znull", none), EVRING_STRN("n", "abcdef", 3), EVRING_U8("end", 7));
	event("Wide", EVRING_STR16("a", u"h\u00e9"), EVRING_STR32("b", U"\u20ac"),
	      EVRING_ZSTR16("c", u"z16"), EVRING_ZSTR32("d", U"z32"), EVRING_STRN16("e", u"xyz", 2),
	      EVRING_STRN32("f", U"xyz", 1));
	event("Forms", EVRING_AS(LATIN1, EVRING_STR("latin", "\xe9")),
	      EVRING_AS(JSON, EVRING_STR("json", "{}")), EVRING_AS(XML, EVRING_ZSTR("xml", "<a/>")),
	      EVRING_AS(UTF_BOM, EVRING_STR("bom", "\xef\xbb\xbfok")),
	      EVRING_AS(UTF, EVRING_U16("unit", 0x20ac)), EVRING_BINARY("bytes", "\x01\xff", 2));
	memset(lengthy, 'x', sizeof(lengthy) - 1);
	event("Lengthy", EVRING_STR("text", lengthy + 3));
}

static noinline void write_collections(void)
{
	static const s16 values[] = { -1, 2, 3 };
	const u32 seven = 7, *no_number = NULL;

	event("Arrays", EVRING_ARRAY("some", values, 2), EVRING_ARRAY("none", values, 0),
	      EVRING_CONST_ARRAY("all", values, 3), EVRING_AS(HEX, EVRING_ARRAY("hex", &seven, 1)),
	      EVRING_AS(UUID, EVRING_ARRAY("ids", &uuid, 1)));
	event("Nullable", EVRING_NULLABLE("some", &seven), EVRING_NULLABLE("none", no_number));
	event("Structs",
	      EVRING_STRUCT("outer", EVRING_U8("a", 1),
			    EVRING_STRUCT("inner", EVRING_STR("b", "two"), EVRING_U8("c", 3)),
			    EVRING_STRUCT_ARRAY("list", segments, 1, flags), EVRING_U8("d", 4)),
	      EVRING_U8("e", 5));
	event("StructArrays", EVRING_STRUCT_ARRAY("var", segments, 2, address, delta, last),
	      EVRING_CONST_STRUCT_ARRAY("const", segments, 2, delta, flags),
	      EVRING_STRUCT_ARRAY("none", segments, 0, flags));
	/* Nothing reads that far: the event is counted as too big. */
	event("Uncountable", EVRING_ARRAY("values", values, 65536));
}

static noinline void write_expressions(void)
{
	const struct { unsigned int low:3; int sign:4; } bits = { 5, -3 };
	const struct segment *segment = &segments[0];
	const char *name = "eth0";

	event("Values", EVRING_VALUE(segment->delta), EVRING_VALUE(segment->address + 1),
	      EVRING_VALUE(segment->last), EVRING_VALUE(name), EVRING_VALUE((void *)16),
	      EVRING_VALUE(bits.low), EVRING_VALUE(bits.sign));
	evring_write(fields, "Off", EVRING_INFO, 0x2, EVRING_U32("n", count_evaluation()));
	event("Once", EVRING_U32("first", count_evaluation()), EVRING_VALUE(count_evaluation()),
	      EVRING_ERRNO("third", count_evaluation()),
	      EVRING_STR("fourth", &"0123456"[count_evaluation()]),
	      EVRING_BINARY("fifth", "abcde", count_evaluation()),
	      EVRING_U32("sixth", count_evaluation()));
	event("Enabled", EVRING_BOOL("on", evring_enabled(fields, "Any", EVRING_INFO, 0x1)),
	      EVRING_BOOL("off", evring_enabled(fields, "Off", EVRING_INFO, 0x2)));
	evring_printf(fields, EVRING_INFO, "%s has %d queues\n", name, 4);
	evring_printf(fields, EVRING_VERBOSE, "%2000d", 1);
}

static noinline void write_properties(void)
{
	event("Empty");
	event("Tagged" EVRING_ATTR("owner", "me"), EVRING_ID(7, 2), EVRING_TAG(0x123),
	      EVRING_OPCODE(EVENTHEADER_OPCODE_SEND),
	      EVRING_TAGGED(0x456, EVRING_U8("n" EVRING_ATTR("unit", "ms"), 1)),
	      EVRING_TAGGED(0x789, EVRING_STRUCT("s", EVRING_U8("m", 2))));
	event("Begin", EVRING_U8("n", 1), EVRING_START(evring_activity_id((void *)0xabc, 1)),
	      EVRING_RELATED(evring_activity_id(NULL, 2)));
	event("End", EVRING_STOP(evring_activity_id((void *)0xabc, 1)));
}

/* This runs after the module's exit function, and after evring has let go of its sites. */
static void write_when_freed(void *unused)
{
	event("TooLate");
}

static const struct kernel_param_ops late_ops = { .free = write_when_freed };
module_param_cb(late, &late_ops, NULL, 0);

static int __init fields_init(void)
{
	write_numbers();
	write_strings();
	write_collections();
	write_expressions();
	write_properties();
	return 0;
}
module_init(fields_init);

static void __exit fields_exit(void)
{
}
module_exit(fields_exit);

MODULE_DESCRIPTION("evring tests: every kind of field");
MODULE_LICENSE("Dual MIT/GPL");
