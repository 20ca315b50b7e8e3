// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Flight recording: what takes a snapshot, what it holds, and that each one balances. */
#include <fcntl.h>
#include <sys/mount.h>
#include "kselftest_harness.h"
#include "ledger.h"
#include "../modules/subjects.h"

/* From each writer. Together, that is several times what a ring of 16K holds. */
#define MANY	100

#define start_flight(...)	start_record("t", "--flight", "-b", "16K", __VA_ARGS__)

static const char *snapshot_path(unsigned int number)
{
	return text("t/%04u", number);
}

static void await_snapshot(struct process *record, unsigned int number)
{
	await_message(record, text("saved a snapshot in %s", snapshot_path(number)));
}

/* Of the @index'th recording that is running. */
static struct evring_ioc_status get_status(unsigned int index)
{
	struct evring_ioc_status status = {};

	for (unsigned int i = 0; i <= index; i++)
		require_equal(1, evring_get_status(status.session + 1, &status, sizeof(status)));
	return status;
}

static bool is_frozen(void)
{
	return get_status(0).state & EVRING_SESSION_FROZEN;
}

/* Lane 0 stays closed. */
static void start_writers(unsigned int writers)
{
	load_writers("");
	poke(WRITERS, "close", 0);
	poke(WRITERS, "run", writers);
}

/* @field of each of the subjects' events. */
static void require_subjects(const char *trace, const char *field, const char *expected)
{
	struct evring_reader *reader = open_trace(trace);
	const struct evring_event *event;
	char seen[64] = "";

	while ((event = next_event(reader)))
		if (!strcmp(evring_class_provider(evring_event_class(event)), "Test_Subjects"))
			snprintf(strchr(seen, '\0'), sizeof(seen) - strlen(seen), "%" PRIu64,
				 event_field(event, field).u);
	require(!strcmp(seen, expected), "%s has '%s', not '%s'", trace, seen, expected);
	evring_reader_free(reader);
}

/* Each writer's events have no gap, and go on at least to where it was when @mark was made. */
static void require_run_up(const struct ledger *ledger, const struct ledger *mark)
{
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		require(ledger->cpus[cpu].recorded >= 50, "CPU %u has hardly any history", cpu);
		for (int writer = 0; writer <= LAST_BUSY_WRITER; writer++) {
			const struct series *series = &ledger->cpus[cpu].series[0][writer];

			require_equal(series->next - series->first, series->recorded);
			require(!series->recorded ||
				series->next >= mark->cpus[cpu].emitted_before[writer],
				"writer %d on CPU %u ends before the trigger", writer, cpu);
		}
	}
}

/* The consumer is stopped meanwhile, so only the kernel can have kept the history. */
CASE(under_a_flood_each_snapshot_holds_its_trigger_and_balances)
{
	struct process *record;

	load(SUBJECTS, "");
	start_writers(BUSY_WRITERS);
	record = start_flight("-e", "Test_Writers", "--trigger", "Alarm", "--filter", "code > 5",
			      "--hold-off", "0");
	for (unsigned int number = 1; number <= 3; number++) {
		struct ledger *ledger = ledger_new(0), *mark;
		json_object *info;

		poke(WRITERS, "open", 0);
		poke(SUBJECTS, "alarm", 5);
		await_writers(-1, MANY);
		ASSERT_FALSE(is_frozen());
		suspend(record);
		mark = ledger_new(0);
		poke(SUBJECTS, "alarm", 5 + number);
		ASSERT_TRUE(is_frozen());
		await_writers(-1, MANY);
		poke(WRITERS, "close", 0);
		kill(record->pid, SIGCONT);
		await_snapshot(record, number);

		require_subjects(snapshot_path(number), "code", text("%u", 5 + number));
		ledger_add_trace(ledger, snapshot_path(number));
		require_run_up(ledger, mark);
		ledger_balance(ledger, NULL);
		info = trace_info(snapshot_path(number));
		EXPECT_TRUE(json_number(info, "/complete"));
		EXPECT_GE(json_number(info, "/lost_by_cause/frozen"), MANY * nr_cpus());
		EXPECT_GT(json_number(info, "/lost_by_cause/overwritten"), 0);
		EXPECT_GE(event_count(info, "Task", "/lost"), MANY * nr_cpus());
	}
	stop_record(record);
	require_totals(snapshot_path(4), 0, 0);
	keep_trace(snapshot_path(2));
}

static void await_tasks(void)
{
	struct ledger *before = ledger_new(0);

	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		wait_until(ledger_new(0)->cpus[cpu].emitted_before[WRITER_TASK] >
			   before->cpus[cpu].emitted_before[WRITER_TASK] + 10 * MANY);
}

/* Add up one cause of loss by CPU. */
static void add_losses(const char *trace, enum evring_loss cause, uint64_t *lost)
{
	struct evring_reader *reader = open_trace(trace);
	const struct evring_event *event;

	while (evring_reader_next(reader, &event) > 0)
		if (!evring_event_class(event))
			lost[event_property(event, EVRING_PROPERTY_CPU)] +=
				evring_event_lost(event, cause);
	evring_reader_free(reader);
}

/* Between two runs lie the frozen events of one snapshot and the overwritten of the next. */
CASE(the_gaps_between_snapshots_are_their_loss_and_the_sum_balances)
{
	uint64_t *explained = calloc(nr_cpus(), sizeof(*explained));
	struct process *record;
	struct ledger *sum;

	start_writers(1 << WRITER_TASK);
	sum = ledger_new(0);
	record = start_flight("-e", "Test_Writers");
	poke(WRITERS, "open", 0);
	await_tasks();
	kill(record->pid, SIGUSR1);
	await_snapshot(record, 1);
	await_tasks();
	require_words(run_evring(0, "snapshot")->err, "snapshot 0002");
	EXPECT_EQ(0, evring_check(snapshot_path(2), 0, NULL, NULL));
	await_tasks();
	poke(WRITERS, "close", 0);
	stop_record(record);

	ASSERT_EQ(3, ledger_add_snapshots(sum, "t"));
	ledger_balance(sum, NULL);
	for (unsigned int number = 1; number <= 3; number++) {
		struct ledger *ledger = ledger_new(0);

		ledger_add_trace(ledger, snapshot_path(number));
		add_losses(snapshot_path(number), EVRING_LOSS_OVERWRITTEN, explained);
		for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
			ASSERT_EQ(explained[cpu], ledger->cpus[cpu].series[0][WRITER_TASK].first);
			explained[cpu] += ledger->cpus[cpu].recorded;
		}
		add_losses(snapshot_path(number), EVRING_LOSS_FROZEN, explained);
	}
}

/* Each thaw is followed at once by the next trigger. */
CASE(a_request_gets_its_turn_in_a_storm_of_triggers)
{
	struct process *record;
	struct ledger *sum;

	start_writers(BUSY_WRITERS);
	sum = ledger_new(0);
	record = start_flight("--trigger", "Test_Writers", "--hold-off", "0");
	poke(WRITERS, "open", 0);
	await_snapshot(record, 1);
	require_words(run_evring(0, "snapshot")->err, "has saved");
	poke(WRITERS, "close", 0);
	stop_record(record);
	EXPECT_GE(ledger_add_snapshots(sum, "t"), 3);
	ledger_balance(sum, NULL);
}

static const char *bytes_written(const struct process *process)
{
	char *io = read_file(text("/proc/%d/io", process->pid), NULL);

	return strtok(strstr(io, "wchar:"), "\n");
}

CASE(nothing_is_written_before_the_first_snapshot)
{
	struct process *record;
	const char *before;

	start_writers(BUSY_WRITERS);
	record = start_flight("-e", "Test_Writers");
	before = bytes_written(record);
	poke(WRITERS, "open", 0);
	await_writers(-1, MANY);
	/* Longer than the period of flushes. */
	usleep(1200000);
	EXPECT_STREQ(before, bytes_written(record));
	EXPECT_EQ(-1, access(snapshot_path(1), F_OK));
	poke(WRITERS, "close", 0);
	stop_record(record);
	EXPECT_GT(json_number(trace_info(snapshot_path(1)), "/recorded"), 0);
}

CASE(kernel_code_takes_snapshots_in_any_context)
{
	struct process *record, *plain;

	load(SUBJECTS, "");
	poke(SUBJECTS, "snapshot", IN_TASK);
	record = start_flight("-e", "Test_Subjects");
	plain = start_record("plain", "-e", "Test_Subjects", "-b", "16K");
	for (unsigned int place = IN_TASK; place <= LAST_PLACE; place++) {
		poke(SUBJECTS, "snapshot", place);
		await_snapshot(record, place + 1);
		require_subjects(snapshot_path(place + 1), "place", text("%u", place));
	}
	stop_record(record);
	stop_record(plain);
	require_totals("plain", LAST_PLACE + 1, 0);
}

CASE(a_trigger_freezes_every_channel_and_later_ones_are_counted)
{
	struct process *record;
	json_object *info;

	load(SUBJECTS, "");
	record = start_flight("-e", "Test_Table", "--channel", "alarms", "-b", "16K", "-e", "Alarm",
			      "--trigger", "Alarm", "--filter", "code & 1");
	suspend(record);
	poke(SUBJECTS, "rows", 0);
	for (int code = 2; code <= 5; code++)
		poke(SUBJECTS, "alarm", code);
	poke(SUBJECTS, "rows", 0);
	/* The end comes before the consumer has seen the trigger. */
	stop_record(record);

	require_subjects(snapshot_path(1), "code", "23");
	info = require_totals(snapshot_path(1), 7 + 2, 7 + 2);
	EXPECT_EQ(7 + 2, json_number(info, "/lost_by_cause/frozen"));
	EXPECT_EQ(2, event_count(info, "Alarm", "/lost"));
	require_words(record->err, "recorded 9 events and lost 9");
	keep_trace(snapshot_path(1));
}

CASE(status_shows_each_recording_and_its_counters)
{
	struct process *record, *plain;
	json_object *first, *second;
	char *lines;

	require_words(run_evring(0, "status")->err, "nothing is being recorded");
	load(SUBJECTS, "");
	plain = start_record("plain", "-e", "Test_Table", "-b", "16K");
	require_words(run_evring(1, "snapshot")->err, "record --flight");
	require_words(run_evring(1, "snapshot", text("%llu", get_status(0).session))->err,
		      "takes no snapshots");
	require_words(run_evring(1, "snapshot", "99999")->err, "not running");
	kill(plain->pid, SIGUSR1);
	await_message(plain, "ignoring SIGUSR1");

	record = start_flight("-e", "Test_Table", "--trigger", "Alarm");
	ASSERT_EQ(1, evring_take_snapshot(get_status(1).session));
	suspend(record);
	poke(SUBJECTS, "rows", 0);
	poke(SUBJECTS, "alarm", 0);
	poke(SUBJECTS, "rows", 0);

	lines = run_evring(0, "status", "--json")->out;
	require_words(lines, "\"state\":\"recording\"");
	first = json_tokener_parse(strsep(&lines, "\n"));
	require_words(lines, "\"state\":\"frozen\"");
	second = json_tokener_parse(strsep(&lines, "\n"));
	EXPECT_STREQ("", lines);
	EXPECT_EQ(plain->pid, json_number(first, "/pid"));
	EXPECT_EQ(14, json_number(first, "/recorded"));
	EXPECT_EQ(0, json_number(first, "/lost"));
	EXPECT_EQ(record->pid, json_number(second, "/pid"));
	EXPECT_EQ(1, json_number(second, "/snapshots"));
	EXPECT_EQ(8, json_number(second, "/recorded"));
	EXPECT_EQ(7, json_number(second, "/lost_by_cause/frozen"));
	require_words(run_evring(0, "status")->out, "frozen=7");
	stop_record(record);
	stop_record(plain);
}

#define fly_briefly(status, ...) \
	run_evring(status, "record", "-o", "t", "-b", "16K", "-e", "Alarm", ##__VA_ARGS__, "true")

CASE(force_replaces_a_series_and_nothing_else)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_flight("--trigger", "Alarm");
	poke(SUBJECTS, "alarm", 1);
	await_snapshot(record, 1);
	require_words(fly_briefly(1, "--flight", "--force")->err, "another evring");
	stop_record(record);
	require_words(fly_briefly(1, "--flight")->err, "--force");

	ASSERT_EQ(0, try_write_file("t/0002/notes", "mine"));
	require_words(fly_briefly(1, "--flight", "--force")->err, "notes");
	require_subjects(snapshot_path(1), "code", "1");
	ASSERT_EQ(0, unlink("t/0002/notes"));

	fly_briefly(0, "--flight", "--force");
	require_subjects(snapshot_path(1), "code", "");
	EXPECT_EQ(-1, access(snapshot_path(2), F_OK));
	fly_briefly(0, "--force");
	EXPECT_EQ(-1, access(snapshot_path(1), F_OK));
}

CASE(options_that_contradict_flight_are_refused)
{
	require_words(fly_briefly(2, "--trigger", "Alarm")->err, "--flight");
	require_words(fly_briefly(2, "--mode", "discard", "--flight")->err, "--mode");
	require_words(fly_briefly(2, "--flight", "--flush-period", "1s")->err, "--flush-period");
}

CASE(a_disk_that_fills_during_a_snapshot_costs_counted_events)
{
	struct process *record;
	struct ledger *ledger;

	mount_tmpfs("disk", "size=256k");
	start_writers(1 << WRITER_TASK);
	ledger = ledger_new(0);
	record = start_record("disk/t", "--flight", "-b", "512K", "-e", "Test_Writers");
	poke(WRITERS, "open", 0);
	wait_until(get_status(0).lost[EVRING_LOSS_OVERWRITTEN]);
	poke(WRITERS, "close", 0);
	require_words(run_evring(1, "snapshot")->err, "has ended");
	require_words(finish(record, 1)->err, "No space left");

	EXPECT_GT(json_number(trace_info("disk/t/0001"), "/lost_by_cause/io"), 0);
	ledger_add_trace(ledger, "disk/t/0001");
	ledger_balance(ledger, NULL);
	ASSERT_EQ(0, umount2("disk", MNT_DETACH));
}

CASE(a_disk_with_no_room_for_a_snapshot_costs_counted_events)
{
	struct process *record;
	int filler;

	mount_tmpfs("disk", "size=64k");
	load(SUBJECTS, "");
	record = start_record("disk/t", "--flight", "-e", "Test_Table", "--trigger", "Alarm");
	filler = open("disk/filler", O_WRONLY | O_CREAT, 0600);
	while (write(filler, text("%1000s", ""), 1000) > 0)
		;
	ASSERT_EQ(ENOSPC, errno);
	poke(SUBJECTS, "rows", 0);
	poke(SUBJECTS, "alarm", 0);
	require_words(finish(record, 1)->err, "No space left");
	require_words(record->err, "recorded 0 events and lost 8");
	ASSERT_EQ(0, umount2("disk", MNT_DETACH));
}

TEST_HARNESS_MAIN
