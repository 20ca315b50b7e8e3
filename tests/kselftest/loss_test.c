// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loss is counted exactly: never more, never less, and never in silence. */
#include <sys/mount.h>
#include <sys/resource.h>
#include "kselftest_harness.h"
#include "ledger.h"

#define CASES		"evring_cases"
#define PAIR_SIZE	20
#define PAIRS_A_PACKET	((4096 - sizeof(struct evring_packet) - 1) / PAIR_SIZE)

CASE(empty_recordings_lose_nothing)
{
	load(CASES, "");
	for (int i = 0; i < 100; i++) {
		struct evring_channel_options options = EVRING_CHANNEL_DEFAULTS;
		struct evring_recorder *recorder = evring_recorder_new();
		struct evring_rules *rules = evring_rules_new();
		const struct evring_summary *summary;

		options.buffer_size = 16384;
		require(recorder && rules && evring_rules_add(rules, "Test_Cases:Pair") >= 0 &&
			evring_recorder_add_channel(recorder, &options, rules) >= 0 &&
			!evring_recorder_start(recorder, "trace", EVRING_RECORD_FORCE, NULL) &&
			!evring_recorder_stop(recorder), "%s", evring_error());
		evring_recorder_free(recorder);
		evring_rules_free(rules);

		summary = evring_summary_read("trace");
		require(summary && !summary->incomplete && !summary->error, "recording %d", i);
		require_equal(0, summary->counts.recorded + summary->counts.lost);
		evring_summary_free(summary);
	}
	run_evring(0, "record", "-o", "trace", "--force", "-e", "Test_Cases", "--", "true");
	require_totals("trace", 0, 0);
	keep_trace("trace");
}

CASE(loss_after_the_last_event_is_reported)
{
	struct process *record;
	json_object *info;
	int64_t lost;

	load(CASES, "");
	record = start_record("trace", "-e", "Pair", "--packet-size", "4K", "-b", "16K");
	suspend(record);
	pin(0);
	poke(CASES, "pairs", 5000);
	stop_record(record);

	info = trace_info("trace");
	lost = json_number(info, "/lost");
	EXPECT_GT(lost, 4000);
	EXPECT_EQ(5000, json_number(info, "/recorded") + lost);
	EXPECT_EQ(lost, event_count(info, "Pair", "/lost_by_cause/full"));
	/* The summary says which events, and what would help. */
	require_words(record->err, "Test_Cases:Pair");
	require_words(record->err, "--buffer-size");
	keep_trace("trace");
}

static void require_data(const struct evring_event *event, size_t size)
{
	struct evring_item data;

	require_equal(size, event_field(event, "size").u);
	data = event_field(event, "data");
	require_equal(size, data.size);
	for (size_t i = 0; i < size; i++)
		require_equal(pattern_byte(i), ((const uint8_t *)data.data)[i]);
}

/* Sizes from @low to @high must arrive whole up to some size, and be counted after it. */
static size_t sweep(const char *packet_size, size_t low, size_t high)
{
	struct process *record = start_record(packet_size, "-e", "Sized", "-b", "4M",
					      "--packet-size", packet_size);
	const struct evring_event *event;
	struct evring_reader *reader;
	size_t size;

	for (size = low; size <= high; size++)
		poke(CASES, "sized", size);
	stop_record(record);
	reader = open_trace(packet_size);
	for (size = low; (event = next_event(reader)); size++)
		require_data(event, size);
	evring_reader_free(reader);

	require_equal(high + 1 - size,
		      event_count(require_totals(packet_size, size - low, high + 1 - size), "Sized",
				  "/lost_by_cause/too_big"));
	keep_trace(packet_size);
	return size - 1;
}

CASE(each_size_arrives_whole_or_counts_as_too_big)
{
	const size_t room = 4096 - sizeof(struct evring_packet);
	size_t largest;

	load(CASES, "");
	pin(0);
	largest = sweep("4K", room - 50, room + 10);
	/* The longest header, the tid, the other 6 bytes of the payload, and the last byte. */
	EXPECT_EQ(room - EVRING_EXTENDED_SIZE - 4 - 6 - 1, largest);
	EXPECT_EQ(65535, sweep("128K", 65534, 65536));
}

CASE(errors_survive_a_flood_of_verbose_events)
{
	struct process *record;
	json_object *info;

	load(CASES, "");
	record = start_record("trace", "-e", "Test_Cases");
	suspend(record);
	pin(0);
	for (int i = 0; i < 200; i++) {
		poke(CASES, "pairs", 5000);
		poke(CASES, "error", i);
	}
	stop_record(record);

	info = trace_info("trace");
	EXPECT_EQ(200, event_count(info, "Error", "/recorded"));
	EXPECT_GT(json_number(info, "/lost"), 3 * json_number(info, "/recorded"));
	EXPECT_EQ(200 * 5001, json_number(info, "/recorded") + json_number(info, "/lost"));
	keep_trace("trace");
}

/* Nobody asks this recording to stop. */
static void overfill(struct process *record, const char *trace, const char *cause)
{
	json_object *info;

	suspend(record);
	pin(0);
	poke(CASES, "pairs", 30000);
	kill(record->pid, SIGCONT);
	require_words(finish(record, 1)->err, cause);

	info = trace_info(trace);
	require(json_number(info, "/recorded") && json_number(info, "/lost_by_cause/io"),
		"nothing was recorded, or nothing lost");
	require_equal(30000, json_number(info, "/recorded") + json_number(info, "/lost"));
	run_evring(0, "check", trace);
	keep_trace(trace);
}

CASE(full_disk_ends_the_recording_with_a_readable_trace)
{
	load(CASES, "");
	mount_tmpfs("disk", "size=256k");
	overfill(start_record("disk/trace", "-e", "Pair", "--packet-size", "16K"), "disk/trace",
		 "No space left on device; free some space");
	ASSERT_EQ(0, umount("disk"));
}

static void limit_file_size(void)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100000, 100000 });
}

CASE(file_size_limit_ends_the_recording_with_a_readable_trace)
{
	load(CASES, "");
	overfill(await_recording(spawn(ARGV("evring", "record", "-o", "trace", "-e", "Pair",
					    "--packet-size", "16K"), limit_file_size)),
		 "trace", "ulimit -f");
}

/* The ring has three packets for such events, and then turns them away. */
CASE(stopping_on_a_packet_boundary_keeps_every_event)
{
	const int64_t counts[] = {
		PAIRS_A_PACKET, PAIRS_A_PACKET + 1, 2 * PAIRS_A_PACKET, 3 * PAIRS_A_PACKET,
		3 * PAIRS_A_PACKET + 1,
	};

	load(CASES, "");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct process *record;
		json_object *info;
		char trace[16];

		snprintf(trace, sizeof(trace), "%" PRId64, counts[i]);
		record = start_record(trace, "-e", "Pair", "--packet-size", "4K", "-b", "16K",
				      "--flush-period", "1h");
		suspend(record);
		pin(0);
		poke(CASES, "pairs", counts[i]);
		pin(-1);
		stop_record(record);
		info = trace_info(trace);
		EXPECT_EQ(counts[i], json_number(info, "/recorded") + json_number(info, "/lost"));
		/* A long header, after a pause, may take one event's room. */
		EXPECT_LE(json_number(info, "/lost"), i < 3 ? 0 : 3);
		keep_trace(trace);
	}
}

TEST_HARNESS_MAIN
