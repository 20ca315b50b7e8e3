// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Snapshots that wait for what follows their trigger, and those of slow activities. */
#include "kselftest_harness.h"
#include "support.h"

#define CALLS		"evring_calls"
#define OWN(name)	"func:" CALLS ":calls_" name

static bool has_been_frozen(void)
{
	struct evring_ioc_status status;

	require_equal(1, evring_get_status(0, &status, sizeof(status)));
	return status.thaws || status.state & EVRING_SESSION_FROZEN;
}

static void mark(const char *name, uint8_t opcode, uint8_t number)
{
	struct evring_mark *mark = evring_mark_new("Job", name, EVRING_INFO, 0);
	struct evring_emitter *emitter = evring_emitter_new();
	const uint8_t id[16] = { [15] = number };

	evring_mark_set_activity(mark, opcode, number ? id : NULL, NULL);
	if (opcode == EVENTHEADER_OPCODE_START)
		evring_mark_add_integer(mark, "number", number);
	require_equal(1, evring_emitter_write(emitter, mark));
	evring_emitter_free(emitter);
	evring_mark_free(mark);
}

CASE(after_keeps_what_follows_a_warning)
{
	struct process *record = start_record("t", "--flight", "-e", "Job", "--trigger", "kmsg",
					      "--level", "warning", "--after", "3s",
					      "--hold-off", "0");

	for (int round = 1; round <= 2; round++) {
		double start = seconds();

		ASSERT_EQ(0, try_write_file("/dev/kmsg", "<4>look\n"));
		mark("Follows", 0, 0);
		ASSERT_EQ(0, try_write_file("/dev/kmsg", "<4>again\n"));
		await_message(record, text("snapshot in t/000%d", round));
		EXPECT_GE(seconds() - start, 3);
	}
	stop_record(record);
	EXPECT_STREQ("kmsg:Message text=\"look\"\nJob:Follows\nkmsg:Message text=\"again\"\n",
		     printed("t/0002", "*"));
	require_totals("t/0003", 0, 0);
}

CASE(what_follows_never_overwrites_the_trigger)
{
	struct process *record;

	load(CALLS, "");
	pin(0);
	record = start_record("t", "--flight", "-b", "16K", "-e", OWN("recurse"),
			      "--trigger", OWN("wait"), "--after", "1h");
	poke(CALLS, "wait", 0);
	for (int i = 0; i < 20; i++)
		poke(CALLS, "recurse", 50);
	await_message(record, "snapshot in t/0001");
	stop_record(record);
	require_equal(2, event_count(trace_info("t/0001"), "calls_wait", "/recorded"));
}

CASE(a_slow_call_is_a_trigger_and_a_quick_one_is_not)
{
	struct process *record = start_record("t", "--flight", "--trigger", OWN("wait"),
					      "--slower-than", "2s");

	load(CALLS, "");
	poke(CALLS, "wait", 0);
	ASSERT_FALSE(has_been_frozen());
	poke(CALLS, "wait", 2001);
	ASSERT_TRUE(has_been_frozen());
	await_message(record, "snapshot in t/0001");
	stop_record(record);
	require_words(printed("t/0001", "*"),
		      "ms=0\nfunc:calls_wait ret=0\nfunc:calls_wait ms=2001\n");
}

CASE(only_selected_activities_are_timed_and_one_that_hangs_is_a_trigger)
{
	struct process *record = start_record("t", "--flight", "--trigger", "Job", "--filter",
					      "number != 2", "--slower-than", "2s",
					      "--trigger", "syscall:exit*", "--slower-than", "1ms");

	finish(spawn(ARGV("true"), NULL), 0);
	mark("Start", EVENTHEADER_OPCODE_START, 1);
	mark("Start", EVENTHEADER_OPCODE_START, 2);
	mark("Outer", EVENTHEADER_OPCODE_START, 0);
	mark("Inner", EVENTHEADER_OPCODE_START, 0);
	mark("Inner", EVENTHEADER_OPCODE_STOP, 0);
	mark("Outer", EVENTHEADER_OPCODE_STOP, 0);
	mark("Done", EVENTHEADER_OPCODE_STOP, 1);
	sleep(5);
	ASSERT_FALSE(has_been_frozen());
	mark("Start", EVENTHEADER_OPCODE_START, 3);
	await_message(record, "snapshot in t/0001");
	stop_record(record);
	require_words(printed("t/0001", "*"), "Job:Outer\nJob:Done\nJob:Start number=3\n");
}

CASE(the_kernels_own_events_cannot_be_timed)
{
	require_words(run_evring(2, "record", "--flight", "--trigger", "sched:sched_wak*",
				 "--slower-than", "1ms")->err, "paired only when they are read");
}

TEST_HARNESS_MAIN
