// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a recorder needs to run unattended: a hold-off, a cap, a relay, and restarts. */
#include "kselftest_harness.h"
#include "support.h"
#include "../modules/subjects.h"

#define RELAY	"tcp://127.0.0.1:7346"
#define ROWS	7

#define start_flight(path, ...) \
	start_record(path, "--flight", "-b", "16K", "-e", "Test_Table", __VA_ARGS__)

static void take_snapshots(unsigned int count)
{
	while (count--) {
		poke(SUBJECTS, "rows", 0);
		run_evring(0, "snapshot");
	}
}

static int64_t total_of(json_object *info)
{
	return json_number(info, "/recorded") + json_number(info, "/lost");
}

static struct process *start_relay(void)
{
	struct process *relay = spawn(ARGV("evring", "relay", "-o", "relayed"), NULL);

	await_message(relay, "storing under");
	return relay;
}

CASE(triggers_in_the_hold_off_are_counted_and_their_events_kept)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_flight("t", "--trigger", "Alarm", "--hold-off", "1h");
	poke(SUBJECTS, "alarm", 1);
	await_message(record, "snapshot in t/0001");
	for (int code = 2; code <= 6; code++)
		poke(SUBJECTS, "alarm", code);
	require_words(run_evring(0, "status", "--json")->out,
		      "\"snapshots\":1,\"skipped_triggers\":5");
	run_evring(0, "snapshot");
	require_words(stop_record(record)->err, "took no snapshot: 5;");
	require_totals("t/0002", 5, 0);
}

CASE(a_storm_takes_one_snapshot_in_each_hold_off)
{
	struct process *record;
	double start;

	load(SUBJECTS, "");
	record = start_flight("t", "--trigger", "Alarm");
	start = seconds();
	while (access("t/0002", F_OK)) {
		poke(SUBJECTS, "alarm", 1);
		usleep(20000);
	}
	EXPECT_GE(seconds() - start, 10);
	require_words(stop_record(record)->err, "took no snapshot");
}

CASE(snapshots_stay_within_the_cap_across_restarts_and_all_events_are_counted)
{
	json_object *info;
	char cap[16];

	snprintf(cap, sizeof(cap), "%uK", 2 * (64 + 16 * nr_cpus()) + 16);
	load(SUBJECTS, "");
	for (int run = 1; run <= 3; run++) {
		struct process *record = start_flight("t", "--continue", "--max-size", cap);

		take_snapshots(run == 2 ? 2 : 14);
		if (run == 2) {
			kill(record->pid, SIGKILL);
			finish(record, 128 + SIGKILL);
		} else {
			stop_record(record);
		}
		info = trace_info("t");
		EXPECT_EQ(ROWS * (run == 1 ? 14 : run == 2 ? 16 : 30), total_of(info));
		run_evring(0, "check", "t");
	}
	EXPECT_GT(json_number(info, "/lost_by_cause/deleted"), ROWS * 14);
	EXPECT_EQ(-1, access("t/0001", F_OK));
	EXPECT_EQ(0, access("t/0032", F_OK));
	EXPECT_LE(atol(finish(spawn(ARGV("sh", "-c", "find t -type f | xargs cat | wc -c"), NULL),
			      0)->out), atol(cap) << 10);
}

CASE(a_restart_continues_the_series_and_marks_the_gap)
{
	static const char gaps_between_events[] =
		"SELECT count(*) FROM loss, events a, events b WHERE count IS NULL AND "
		"a.time_ns <= since_ns AND since_ns < loss.time_ns AND loss.time_ns < b.time_ns";
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("t", "--continue", "-e", "Alarm", "--flush-period", "10ms");
	poke(SUBJECTS, "alarm", 1);
	stop_record(record);
	require_totals("t", 1, 0);
	poke(SUBJECTS, "alarm", 2);
	record = start_record("t", "--continue", "-e", "Alarm", "--max-size", "64M");
	require_words(run_evring(1, "record", "-o", "t", "--continue", "-e", "Alarm")->err,
		      "another evring");
	poke(SUBJECTS, "alarm", 3);
	stop_record(record);

	require_words(run_evring(0, "info", "t")->out, "0002: the recorder was not running");
	require_words(run_evring(0, "query", "--csv", gaps_between_events, "t")->out, "\n1\r\n");
	run_evring(0, "record", "-o", "one", "-e", "Alarm", "true");
	require_words(run_evring(1, "record", "-o", "one", "--continue", "-e", "Alarm")->err,
		      "single trace");
}

CASE(snapshots_go_to_a_relay_and_wait_for_one_that_is_away)
{
	struct process *relay = start_relay(), *record;
	json_object *info;

	load(SUBJECTS, "");
	record = start_flight(RELAY, "--trigger", "Alarm");
	take_snapshots(2);
	stop_record(relay);
	poke(SUBJECTS, "alarm", 1);
	sleep(3);
	relay = start_relay();
	await_message(relay, "has 1 events");
	require_words(stop_record(record)->err, "had to wait for the relay");
	stop_record(relay);

	info = require_totals("relayed", 2 * ROWS + 1, 0);
	EXPECT_EQ(4, json_number(info, "/hosts/0/traces"));
	require_words(run_evring(1, "record", "--flight", "-e", "Alarm", "-o", RELAY)->err,
		      "start 'evring relay'");
}

TEST_HARNESS_MAIN
