// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What others do to a recording's folder while it is being written. */
#include <signal.h>
#include "kselftest_harness.h"
#include "support.h"

static void emit(const char *name)
{
	pin(0);
	run_evring(0, "emit", name);
}

static void move(const char *from, const char *to)
{
	require(!rename(from, to), "cannot rename %s: %m", from);
}

CASE(a_rotating_recording_goes_on_in_its_renamed_folder)
{
	struct process *first = start_record("t", "-e", "First", "--rotate-time", "20ms"), *second;

	emit("First:A");
	move("t", "moved");
	second = start_record("t", "-e", "Second", "--rotate-time", "20ms");
	for (unsigned int i = 0; i < 3; i++) {
		usleep(50000);
		emit("First:A");
		emit("Second:B");
	}
	stop_record(first);
	stop_record(second);
	require(!access("moved/0002", F_OK), "it never rotated");
	require_equal(4, event_count(require_totals("moved", 4, 0), "A", "/recorded"));
	require_equal(3, event_count(require_totals("t", 3, 0), "B", "/recorded"));

	move("t/0001", "spare");
	move("moved/0001", "t/0001");
	require_words(run_evring(0, "info", "t")->out, "of another recording");
}

CASE(snapshots_go_to_the_renamed_folder)
{
	struct process *record = start_record("t", "--flight", "-e", "Test");

	move("t", "moved");
	emit("Test:A");
	run_evring(0, "snapshot");
	stop_record(record);
	require_totals("moved", 1, 0);
	require(access("t", F_OK), "the old name is in use again");
}

CASE(a_killed_flight_recorder_leaves_an_incomplete_series)
{
	struct process *record = start_record("t", "--flight", "-e", "Test");

	run_evring(0, "snapshot");
	emit("Test:A");
	kill(record->pid, SIGKILL);
	finish(record, 128 + SIGKILL);
	require_totals("t/0001", 0, 0);
	EXPECT_FALSE(json_number(trace_info("t"), "/complete"));
}

static void require_reported(struct process *record, const char *file)
{
	kill(record->pid, SIGINT);
	require_words(finish(record, 1)->err, file);
	require_words(run_evring(1, "info", "t")->err, file);
}

CASE(a_stream_that_is_removed_or_cut_is_reported)
{
	struct process *record = start_record("t", "-e", "Test");

	emit("Test:A");
	ASSERT_EQ(0, unlink("t/channel0_cpu0"));
	require_reported(record, "t/channel0_cpu0");
	require_words(record->err, "recorded 0 events and lost 1");

	record = start_record("t", "-f", "-e", "Test");
	move("t/channel0_cpu0", "elsewhere");
	require_reported(record, "t/channel0_cpu0");

	record = start_record("t", "-f", "-e", "Test");
	ASSERT_EQ(0, truncate("t/channel0_cpu0", 0));
	require_reported(record, "t/channel0_cpu0");
}

CASE(a_removed_folder_is_reported_and_removed_descriptions_come_back)
{
	struct process *record = start_record("t", "-e", "Test");

	remove_tree("t");
	kill(record->pid, SIGINT);
	require_words(finish(record, 1)->err, "was removed");

	record = start_record("t", "-e", "Test");
	ASSERT_EQ(0, unlink("t/metadata") | unlink("t/evring/classes"));
	ASSERT_EQ(0, unlink("t/evring/trace.json"));
	stop_record(record);
	run_evring(0, "check", "t");
}

TEST_HARNESS_MAIN
