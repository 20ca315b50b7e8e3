// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What each call-site macro records. tests/modules/evring_fields.c writes the events. */
#include "kselftest_harness.h"
#include "support.h"
#include "../modules/subjects.h"

static const char *const lines[] = {
	"Limits u8=255 u16=65535 u32=4294967295 u64=18446744073709551615 s8=-128 s16=-32768 "
	"s32=-2147483648 s64=-9223372036854775808",
	"Hex a=0x1F b=0xBEEF c=0x10000 d=0x8000000000000000 p=0x1000",
	"Meanings error=EIO(5) positive=ENOENT(2) pid=42 time=1970-01-02T00:00:00 bit=true f=1.5 "
	"d=-2.5 c=\"x\"",
	"Network port=443 v4=192.0.2.1 v6=::1 any=::1 none=null "
	"uuid=00112233-4455-6677-8899-aabbccddeeff nil=00000000-0000-0000-0000-000000000000",
	"Strings s=\"caf\u00e9\" null=\"\" full=\"abcd\" z=\"zero\" znull=\"\" n=\"abc\" end=7",
	"Wide a=\"h\u00e9\" b=\"\u20ac\" c=\"z16\" d=\"z32\" e=\"xy\" f=\"x\"",
	"Forms latin=\"\u00e9\" json=\"{}\" xml=\"<a/>\" bom=\"ok\" unit=\"\u20ac\" "
	"bytes=\"01 ff\"",
	"Arrays some=[-1,2] none=[] all=[-1,2,3] hex=[0x7] "
	"ids=[00112233-4455-6677-8899-aabbccddeeff]",
	"Nullable some=7 none=null",
	"Structs outer={a=1,inner={b=\"two\",c=3},list=[{flags=1}],d=4} e=5",
	"StructArrays var=[{address=4096,delta=-2,last=false},{address=8192,delta=5,last=true}] "
	"const=[{delta=-2,flags=1},{delta=5,flags=3}] none=[]",
	"Values segment->delta=-2 \"segment->address + 1\"=4097 segment->last=false name=\"eth0\" "
	"\"(void *)16\"=0x10 bits.low=5 bits.sign=-3",
	"Once first=1 count_evaluation()=2 third=ESRCH(3) fourth=\"456\" "
	"fifth=\"61 62 63 64 65\" sixth=6",
	"Enabled on=true off=false",
	"Message function=\"write_expressions\" message=\"eth0 has 4 queues\"",
	"Empty",
	"Begin n=1 | opcode=start activity=00000000-0000-0abc-0000-000000000001 "
	"related_activity=00000000-0000-0000-0000-000000000002",
	"End | opcode=stop activity=00000000-0000-0abc-0000-000000000001",
};

static int note_item(const struct evring_item *item, void *notes)
{
	if (item->type != EVRING_ITEM_STRUCT_END)
		fprintf(notes, "%s/%x ", item->name, item->tag);
	return 0;
}

static void check_properties(const struct evring_event *event)
{
	struct eventheader header = evring_class_header(evring_event_class(event));
	char items[100];
	FILE *notes = fmemopen(items, sizeof(items), "w");

	require_equal(7, header.id);
	require_equal(2, header.version);
	require_equal(0x123, header.tag);
	require_equal(EVENTHEADER_OPCODE_SEND, header.opcode);
	require(!strcmp(evring_class_tracepoint(evring_event_class(event)),
			"Test_Fields_L4K1Gtests"), "the group is not in the tracepoint's name");
	evring_event_walk(event, note_item, notes);
	fclose(notes);
	require(!strcmp(items, "n;unit=ms/456 s/789 m/0 "), "the items are %s", items);
}

static void check_what_print_hides(void)
{
	struct evring_reader *reader = open_trace("trace");
	const struct evring_event *event;
	unsigned int checked = 0;

	while ((event = next_event(reader))) {
		if (!strcmp(event_name(event), "Tagged")) {
			check_properties(event);
		} else if (!strcmp(event_name(event), "Lengthy")) {
			require_equal(4996, event_field(event, "text").size);
		} else if (event_property(event, EVRING_PROPERTY_LEVEL) == EVRING_VERBOSE) {
			struct evring_item message = event_field(event, "message");

			require_equal(1023, message.size);
			require(!strcmp((const char *)message.data + 1019, " ..."),
				"no mark of the cut");
		} else {
			continue;
		}
		checked++;
	}
	require_equal(3, checked);
	evring_reader_free(reader);
}

CASE(every_field_macro_records_its_value)
{
	const size_t nr_lines = sizeof(lines) / sizeof(lines[0]);
	struct process *record = start_record("trace", "-e", "Test_Fields", "--keyword", "1");
	const char *printed;

	load("evring_fields", "");
	unload("evring_fields");
	stop_record(record);
	require_equal(1, json_number(require_totals("trace", nr_lines + 3, 1),
				     "/lost_by_cause/too_big"));
	printed = run_evring(0, "print", "trace")->out;
	for (size_t i = 0; i < nr_lines; i++) {
		EXPECT_NE(NULL, strstr(printed, text(" Test_Fields:%s\n", lines[i])))
			TH_LOG("expected %s\nin %.600s", lines[i],
			       strstr(printed, text(":%.4s", lines[i])));
	}
	check_what_print_hides();
	keep_trace("trace");
}

CASE(a_terminated_string_is_recorded_whole_or_counted_as_lost)
{
	static const unsigned int lengths[] = { 4097, 65535, 65536, 70000 };
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;

	load(SUBJECTS, "");
	pin(0);
	record = start_record("t", "-e", "*:*Text");
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		poke(SUBJECTS, "text", lengths[i]);
	stop_record(record);
	require_totals("t", 6, 6);

	reader = open_trace("t");
	for (int i = 0; i < 6; i++) {
		event = next_event(reader);
		/* The reader gives UTF-8, where each of the wide units takes 3 bytes. */
		require_equal(lengths[i / 3] * (strcmp(event_name(event), "WideText") ? 1 : 3),
			      event_field(event, "text").size);
	}
	evring_reader_free(reader);
}

TEST_HARNESS_MAIN
