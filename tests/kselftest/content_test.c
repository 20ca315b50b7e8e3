// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a trace holds: names, values, times and sizes. */
#include <sys/param.h>
#include <time.h>
#include "kselftest_harness.h"
#include "ledger.h"

#define CASES		"evring_cases"
#define NS_PER_SECOND	1000000000LL
#define SHORT_RANGE	(1LL << EVRING_TIME_BITS)

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static struct evring_reader *finish_trace(struct process *record, int64_t nr_events)
{
	stop_record(record);
	require_totals("trace", nr_events, 0);
	keep_trace("trace");
	return open_trace("trace");
}

CASE(event_has_its_values_cpu_thread_and_date)
{
	struct evring_reader *reader;
	struct process *record;
	int64_t begin, end;

	load(CASES, "");
	record = start_record("trace", "-e", "Pair");
	begin = read_clock(CLOCK_REALTIME);
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		pin((int)cpu);
		poke(CASES, "pairs", 100);
	}
	end = read_clock(CLOCK_REALTIME);
	reader = finish_trace(record, 100LL * nr_cpus());

	for (uint64_t i = 0; i < 100ULL * nr_cpus(); i++) {
		const struct evring_event *event = next_event(reader);

		require_equal(i % 100, event_field(event, "number").u);
		require_equal(i % 100 * (i % 100), event_field(event, "square").u);
		require_equal(i / 100, event_property(event, EVRING_PROPERTY_CPU));
		require_equal(getpid(), event_property(event, EVRING_PROPERTY_TID));
		require_equal(EVRING_VERBOSE, event_property(event, EVRING_PROPERTY_LEVEL));
		/* The two clocks are not read at the same moment. */
		ASSERT_GT(event_property(event, EVRING_PROPERTY_TIME), begin - SHORT_RANGE / 2);
		ASSERT_LT(event_property(event, EVRING_PROPERTY_TIME), end + SHORT_RANGE / 2);
	}
}

static void note_smallest_event(const struct evring_packet *packet, void *context)
{
	uint64_t *smallest = context, bytes = packet->content_size / 8 - sizeof(*packet);

	if (packet->nr_events)
		*smallest = MIN(*smallest, howmany(bytes, packet->nr_events));
}

/* In the best packet, since a pause in another may have cost a long header. */
static uint64_t bytes_an_event(const char *trace, struct process *record)
{
	uint64_t smallest = UINT64_MAX;

	poke(CASES, "pairs", 2000);
	stop_record(record);
	require_equal(2000, walk_packets(trace, note_smallest_event, &smallest));
	keep_trace(trace);
	return smallest;
}

CASE(u32_and_u64_take_20_bytes_or_16_without_context)
{
	struct process *record;

	load(CASES, "");
	record = start_record("tid", "-e", "Pair", "--packet-size", "4K");
	require_equal(20, bytes_an_event("tid", record));
	record = start_record("none", "-e", "Pair", "--packet-size", "4K", "--context", "none");
	require_equal(16, bytes_an_event("none", record));
}

/* Each tick's time is between its stamp and the next, on a clock with one offset. */
static void require_ticks_on_time(struct evring_reader *reader)
{
	int64_t low = INT64_MIN, high = INT64_MAX, last = 0;
	const struct evring_event *event;

	while ((event = next_event(reader))) {
		int64_t time = event_property(event, EVRING_PROPERTY_TIME);
		int64_t stamp = event_field(event, "stamp").s;

		high = MIN(high, time - stamp);
		low = last ? MAX(low, last - stamp) : low;
		last = time;
		require(low <= high, "a time is off by %" PRId64 " ns", low - high);
	}
}

CASE(times_hold_across_gaps_around_the_short_range)
{
	const int64_t gaps[] = {
		0, SHORT_RANGE / 2, SHORT_RANGE - 1000000, SHORT_RANGE - 20000, SHORT_RANGE - 2000,
		SHORT_RANGE - 500, SHORT_RANGE, SHORT_RANGE + 2000, SHORT_RANGE + 1000000,
		2 * SHORT_RANGE, 3 * SHORT_RANGE - 2000,
	};
	struct process *record, *flushed;

	load(CASES, "");
	record = start_record("trace", "-e", "Tick", "--flush-period", "1h");
	flushed = start_record("flushed", "-e", "Tick", "--flush-period", "100ms");
	pin(0);
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		poke(CASES, "tick", gaps[i]);
	require_ticks_on_time(finish_trace(record, 2 * ARRAY_SIZE(gaps)));
	stop_record(flushed);
	require_totals("flushed", 2 * ARRAY_SIZE(gaps), 0);
	require_ticks_on_time(open_trace("flushed"));
	keep_trace("flushed");
}

CASE(more_than_30_classes_keep_their_names)
{
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Test_Many", "--flush-period", "1h");
	pin(0);
	poke(CASES, "many", 0);
	/* Now some of them have the long header. */
	poke(CASES, "many", 140);
	reader = finish_trace(record, 80);
	for (int i = 0; i < 80; i++) {
		const struct evring_event *event = next_event(reader);
		int number = 10 + i % 40;

		ASSERT_STREQ(text("Class%d", number), event_name(event));
		require_equal(number, event_field(event, text("field%d", number)).u);
	}
}

static int list_field(const struct evring_item *item, void *file)
{
	return fprintf(file, "|%s=%" PRIu64, item->name, item->u) < 0;
}

CASE(odd_names_and_repeated_ids_round_trip)
{
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;
	char seen[1024];
	FILE *file = fmemopen(seen, sizeof(seen), "w");

	load(CASES, "");
	record = start_record("trace", "-e", "Odd*");
	poke(CASES, "names", 0);
	reader = finish_trace(record, 8);
	while ((event = next_event(reader))) {
		fprintf(file, "%s:%s", evring_class_provider(evring_event_class(event)),
			event_name(event));
		require_equal(0, evring_event_walk(event, list_field, file));
		fputc('\n', file);
	}
	fclose(file);
	EXPECT_STREQ("Odd-Name.\"1\":struct|event=1|align=2|string=3|typealias=4|int=5\n"
		     "Odd-Name.\"1\":rx-done|a-b=6|a_b=7|a b=8|_a=9|9lives=10\n"
		     "Odd-Name.\"1\":say \"hi\" \\ */ }|\"}=11|gr\303\266\303\237e=12\n"
		     "Odd-Name.\"1\":two\nlines\033[2J|tab\t=13\n"
		     "Odd-Name.\"1\":Same|value=14\n"
		     "Odd_Twin:Same|other=15\n"
		     "Odd_Twin:Layout|value=16\n"
		     "Odd_Twin:Layout|value=17|more=18\n", seen);
	EXPECT_EQ(NULL, strchr(run_evring(0, "list")->out, '\033'));
	EXPECT_EQ(NULL, strchr(run_evring(0, "info", "trace")->out, '\033'));
	EXPECT_EQ(NULL, strchr(run_evring(0, "print", "trace")->out, '\033'));
}

CASE(string_that_changes_during_the_write_spoils_nothing)
{
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Changing", "--packet-size", "4K");
	poke(CASES, "changing", 500);
	reader = finish_trace(record, 500);
	for (int i = 0; i < 500; i++) {
		const struct evring_event *event = next_event(reader);

		require_equal(i, event_field(event, "number").u);
		/* Each has the length that was measured. */
		require_equal(8, event_field(event, "counted").size);
		require_equal(8, event_field(event, "terminated").size);
		require_equal(0, memcmp(event_field(event, "terminated").data, "abc", 3));
	}
}

CASE(fields_that_straddle_words_keep_their_values)
{
	const int64_t values[] = { -7, 0x0123456789abcdef, -0x0123456789abcdef };
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Packed*");
	pin(0);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		poke(CASES, "packed", values[i]);
	reader = finish_trace(record, 2 * ARRAY_SIZE(values));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(values); i++) {
		const struct evring_event *event = next_event(reader);
		int64_t x = values[i / 2];

		/* NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is the point */
		require_equal((int8_t)x, event_field(event, "a").s);
		require_equal(x + 1, event_field(event, "b").s);
		require_equal((int16_t)(x + 2), event_field(event, "c").s);
		require_equal((int32_t)(x + 3), event_field(event, "d").s);
		require_equal(x + 4, event_field(event, "e").s);
		require_equal(i % 2 ? (int16_t)(x + 5) : (int8_t)(x + 5),
			      event_field(event, "f").s);
		require_equal(x + 6, event_field(event, "g").s);
	}
}

static void require_whole_ends(const char *context)
{
	static const char text[] = "0123456789\xc2\xb5\xe2\x82\xac and some more";
	const uint64_t nr_kinds = 6, nr_starts = 11;
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Ends", "--context", context);
	pin(0);
	for (uint64_t x = 0; x < nr_starts; x++)
		poke(CASES, "ends", x);
	reader = finish_trace(record, (int64_t)(nr_starts * nr_kinds));
	for (uint64_t n = 0; n < nr_starts * nr_kinds; n++) {
		const struct evring_event *event = next_event(reader);
		uint64_t x = n / nr_kinds;

		require_equal((uint32_t)~x, (uint32_t)event_field(event, "a").u);
		require_equal(x, event_field(event, "z").u);
		if (n % nr_kinds != nr_kinds - 1)
			continue;
		require_equal(strlen(text + x), event_field(event, "text").size);
		require_equal(0, memcmp(text + x, event_field(event, "text").data,
					strlen(text + x)));
	}
}

CASE(events_in_registers_are_whole)
{
	require_whole_ends("tid");
}

CASE(events_in_registers_are_whole_without_context)
{
	require_whole_ends("none");
}

CASE(events_in_registers_are_whole_on_the_general_path)
{
	require_whole_ends("tid,comm");
}

CASE(strings_of_each_length_and_alignment_are_whole)
{
	const uint64_t nr_lengths = 70, nr_skews = 8;
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Text");
	pin(0);
	for (uint64_t length = 0; length < nr_lengths; length++)
		poke(CASES, "skewed", length);
	reader = finish_trace(record, (int64_t)(nr_lengths * nr_skews));
	for (uint64_t i = 0; i < nr_lengths * nr_skews; i++) {
		const struct evring_event *event = next_event(reader);
		struct evring_item item = event_field(event, "text");

		require_equal(i / nr_skews, item.size);
		for (size_t at = 0; at < item.size; at++)
			require_equal('a' + i % nr_skews, ((const uint8_t *)item.data)[at]);
		require_equal(i % nr_skews, event_field(event, "skew").u);
		require_equal(~(i / nr_skews), event_field(event, "after").u);
	}
}

/* The ways of copying change at 2, 4, 8, 16, 32, 64 and 512 bytes. */
CASE(bytes_of_each_size_are_whole)
{
	const size_t nr_sizes = 530;
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Sized");
	pin(0);
	for (size_t size = 0; size < nr_sizes; size++)
		poke(CASES, "sized", size);
	reader = finish_trace(record, nr_sizes);
	for (size_t size = 0; size < nr_sizes; size++) {
		struct evring_item item = event_field(next_event(reader), "data");

		require_equal(size, item.size);
		for (size_t at = 0; at < size; at++)
			require_equal(pattern_byte(at), ((const uint8_t *)item.data)[at]);
	}
}

/* A large event leaves each possible remainder of its packet to the empty ones. */
CASE(empty_write_at_the_end_of_a_packet_spoils_nothing)
{
	const size_t largest = 4096 - sizeof(struct evring_packet) - EVRING_EXTENDED_SIZE - 7;
	struct evring_reader *reader;
	struct process *record;

	load(CASES, "");
	record = start_record("trace", "-e", "Sized", "-e", "Empty", "--packet-size", "4K",
			      "--context", "none", "--flush-period", "1h");
	pin(0);
	for (size_t size = largest - 24; size <= largest; size++) {
		poke(CASES, "sized", size);
		poke(CASES, "sized", 0);
		poke(CASES, "empty", 8);
	}
	reader = finish_trace(record, 250);
	for (size_t size = largest - 24; size <= largest; size++) {
		require_equal(size, event_field(next_event(reader), "data").size);
		require_equal(0, event_field(next_event(reader), "data").size);
		for (int i = 0; i < 8; i++)
			ASSERT_STREQ("Empty", event_name(next_event(reader)));
	}
}

CASE(events_of_init_and_exit_outlive_their_module)
{
	struct process *record = start_record("trace", "-e", "Test_Visitor");
	struct evring_reader *reader;

	load("evring_visitor", "count=5000");
	unload("evring_visitor");
	require_equal(ENODEV, try_load("evring_visitor", "count=3 fail=1"));
	reader = finish_trace(record, 5004);
	for (int i = 0; i < 5000; i++)
		require_equal(i, event_field(next_event(reader), "number").u);
	EXPECT_STREQ("goodbye", event_field(next_event(reader), "word").data);
	for (int i = 0; i < 3; i++)
		require_equal(i, event_field(next_event(reader), "number").u);
	EXPECT_EQ(NULL, strstr(record->err, "never matched"));
}

CASE(sample_driver_completes_each_request)
{
	struct process *record = start_record("trace", "-e", "Sample_*", "--flush-period", "50ms");
	json_object *info;
	int64_t open;

	load("evring_sample", "");
	wait_until(walk_packets("trace", NULL, NULL) >= 200);
	unload("evring_sample");
	stop_record(record);
	info = trace_info("trace");
	open = event_count(info, "Request", "/recorded") -
	       event_count(info, "Complete", "/recorded");
	EXPECT_TRUE(open >= 0 && open <= 8);
	EXPECT_EQ(1, event_count(info, "Probe", "/recorded"));
	EXPECT_EQ(1, event_count(info, "Message", "/recorded"));
	EXPECT_EQ(0, json_number(info, "/lost"));
	keep_trace("trace");
}

TEST_HARNESS_MAIN
