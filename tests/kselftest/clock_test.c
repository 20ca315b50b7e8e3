// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events have the dates that the machine's clock showed, and keep their order, whatever it does. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include "kselftest_harness.h"
#include "support.h"

#define NS_PER_SECOND	1000000000LL
#define HOUR		(3600 * NS_PER_SECOND)
/* The module's clock may be off by a few nanoseconds. */
#define SLACK		1000
#define MAX_MARKS	64

/* What the wall clock said around each mark. */
static struct {
	int64_t before, after;
} marks[MAX_MARKS];
static unsigned int nr_marks;

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static int64_t date_of_boot(void)
{
	return read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

static void set_date_of_boot(int64_t offset)
{
	int64_t date = read_clock(CLOCK_MONOTONIC) + offset;
	struct timespec value = { date / NS_PER_SECOND, date % NS_PER_SECOND };

	require(!clock_settime(CLOCK_REALTIME, &value), "cannot set the date: %m");
}

/* On each CPU in turn. An even mark starts an activity, and the next stops it. */
static void mark(void)
{
	struct evring_emitter *emitter = evring_emitter_new();
	struct evring_mark *event = evring_mark_new("Test", "Mark", EVRING_INFO, 0);
	const uint8_t id[16] = { 1 + nr_marks / 2 };

	pin((int)(nr_marks % nr_cpus()));
	evring_mark_set_activity(event, nr_marks % 2 ? EVENTHEADER_OPCODE_STOP :
						       EVENTHEADER_OPCODE_START, id, NULL);
	evring_mark_add_integer(event, "n", nr_marks);
	marks[nr_marks].before = read_clock(CLOCK_REALTIME);
	require_equal(1, evring_emitter_write(emitter, event));
	marks[nr_marks++].after = read_clock(CLOCK_REALTIME);
	evring_mark_free(event);
	evring_emitter_free(emitter);
	pin(-1);
}

/* Forward, back, to the first days of 1970, and home. Each step is inside an activity. */
static void mark_around_steps(void (*between)(void))
{
	int64_t home = date_of_boot();
	const int64_t offsets[] = { home + HOUR, home - HOUR, 24 * HOUR, home };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		mark();
		set_date_of_boot(offsets[i]);
		mark();
		if (between)
			between();
	}
}

static void require_marks(const char *trace)
{
	struct evring_reader *reader = open_trace(trace);

	for (unsigned int n = 0; n < nr_marks; n++) {
		const struct evring_event *event = next_event(reader);
		int64_t time;

		require(event, "%s ends after %u marks", trace, n);
		time = event_property(event, EVRING_PROPERTY_TIME);
		require_equal(n, event_field(event, "n").s);
		require(time >= marks[n].before - SLACK && time <= marks[n].after + SLACK,
			"mark %u in %s is off by %" PRId64 " ns", n, trace, time - marks[n].before);
	}
	evring_reader_free(reader);
}

static void require_all(const char *trace, int64_t began)
{
	json_object *report = json_tokener_parse(run_evring(0, "report", "--json", trace)->out);

	require_marks(trace);
	require_totals(trace, nr_marks, 0);
	require_equal(nr_marks / 2, json_number(report, "/kinds/0/count"));
	require(json_number(report, "/kinds/0/max_ns") < read_clock(CLOCK_MONOTONIC) - began,
		"a step of the clock counts as time that passed");
	run_evring(0, "convert", "--force", trace, "copy.ctf");
	require_marks("copy.ctf");
}

CASE(steps_date_later_events_even_if_the_recorder_is_late)
{
	int64_t began = read_clock(CLOCK_MONOTONIC);
	struct process *record = start_record("trace", "-e", "Test", "--channel", "b", "-e", "No");

	suspend(record);
	mark_around_steps(NULL);
	kill(record->pid, SIGCONT);
	stop_record(record);
	require_all("trace", began);
}

#ifdef __x86_64__
CASE(events_are_dated_without_the_tsc)
{
	struct process *record;

	unload("evring");
	load("evring", "tsc=0");
	EXPECT_STREQ("N\n", read_file("/sys/module/evring/parameters/tsc", NULL));
	record = start_record("trace", "-e", "Test");
	while (nr_marks < MAX_MARKS)
		mark();
	stop_record(record);
	require_marks("trace");
	unload("evring");
	load("evring", "");
}
#endif

static void take_snapshot(void)
{
	run_evring(0, "snapshot");
}

CASE(each_snapshot_has_the_steps_that_it_needs)
{
	int64_t began = read_clock(CLOCK_MONOTONIC);
	struct process *record = start_record("trace", "--flight", "-e", "Test");
	const struct evring_event *event;

	mark_around_steps(take_snapshot);
	stop_record(record);
	require_all("trace", began);
	event = next_event(open_trace("trace/0003"));
	require(llabs(event_property(event, EVRING_PROPERTY_TIME) - marks[4].before) < HOUR / 4,
		"a snapshot by itself is misdated");
}

CASE(steps_reach_live_output_and_a_relay)
{
	int64_t began = read_clock(CLOCK_MONOTONIC);
	struct process *relay = spawn(ARGV("evring", "relay", "-o", "relay"), NULL);
	struct process *live = spawn(ARGV("evring", "live", "-e", "Test"), NULL), *record;

	await_message(relay, "storing under");
	await_message(live, "tracing is on");
	record = start_record("tcp://127.0.0.1", "-e", "Test");
	mark_around_steps(NULL);
	stop_record(record);
	require_words(stop_record(live)->out, "\n1970-01-02T");
	stop_record(relay);
	require_all("relay/127.0.0.1-0001", began);
}

CASE(steps_that_the_module_forgot_make_the_trace_incomplete)
{
	struct process *record = start_record("trace", "-e", "Test");
	int64_t home = date_of_boot();

	suspend(record);
	for (int i = EVRING_MAX_CLOCK_STEPS + 1; i >= 0; i--)
		set_date_of_boot(home + i * NS_PER_SECOND);
	kill(record->pid, SIGCONT);
	stop_record(record);
	require_words(run_evring(0, "info", "trace")->out, "stepped too often");
}

static void outlast_a_piece(void)
{
	usleep(300000);
}

CASE(a_time_namespace_gets_the_machines_times)
{
	static const char *const shifts[] = { "--monotonic=1000000", "--monotonic=-1" };

	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		int64_t began = read_clock(CLOCK_MONOTONIC);
		struct process *record = await_recording(spawn(ARGV("unshare", "-T", shifts[i],
			"evring", "record", "-f", "-o", "trace", "-e", "Test", "--rotate-time",
			"50ms"), NULL));

		nr_marks = 0;
		mark_around_steps(outlast_a_piece);
		stop_record(record);
		require(!access("trace/0002", F_OK), "it never rotated");
		require_all("trace", began);
		run_evring(0, "check", "trace");
	}
}

TEST_HARNESS_MAIN
