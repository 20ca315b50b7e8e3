// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel's log and ftrace's lines of text as events. */
#include "kselftest_harness.h"
#include "witness.h"

#define CALLS "evring_calls"

CASE(each_message_has_its_level_and_its_place_among_other_events)
{
	static const int levels[] = {
		EVRING_INFO, EVRING_ERROR, EVRING_INFO, EVRING_INFO, EVRING_VERBOSE, EVRING_INFO,
		EVRING_INFO, EVRING_INFO, EVRING_WARNING, EVRING_INFO,
	};
	struct process *record, *errors;
	struct evring_reader *reader;

	load(CALLS, "");
	record = start_record("t", "-e", "kmsg,trace_printk,trace_marker,func:" CALLS ":say",
			      "--pid", text("%d", getpid()));
	errors = start_record("errors", "-e", "kmsg", "--level", "error");
	poke(CALLS, "say", 7);
	ASSERT_EQ(0, try_write_file("/dev/kmsg", "<4>from a program\n"));
	tell_tracefs("trace_marker", "marked 100%s");
	stop_record(record);
	stop_record(errors);

	EXPECT_STREQ("kmsg:Message text=\"calls: error 7\"\n", printed("errors", "*"));
	EXPECT_STREQ("kmsg:Message text=\"calls: error 7\"\nkmsg:Message text=\"calls: two\"\n"
		     "kmsg:Message text=\" parts\"\n"
		     "kmsg:Message text=\"calls: level in an argument\"\n"
		     "trace_printk:Message function=\"say [evring_calls]\" text=\"formatted 7\"\n"
		     "trace_printk:Message function=\"say [evring_calls]\" text=\"constant\"\n"
		     "kmsg:Message text=\"from a program\"\n"
		     "trace_marker:Message text=\"marked 100%s\"\n", printed("t", "Message"));
	reader = open_trace("t");
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		require_equal(levels[i], event_property(next_event(reader), EVRING_PROPERTY_LEVEL));
	evring_reader_free(reader);
	keep_trace("t");
}

TEST_HARNESS_MAIN
