// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How a recording starts, idles and ends, even by SIGKILL. */
#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>
#include "kselftest_harness.h"
#include "direct.h"

#define CASES		"evring_cases"
#define TEN_PAIRS	"echo 10 >/sys/kernel/debug/evring_cases/pairs"
#define NOBODY		65534

CASE(command_is_traced_and_gives_its_status)
{
	struct process *record;

	load(CASES, "");
	record = run_evring(7, "record", "-e", "Pair", "--", "sh", "-c",
			    text("%s; echo out; exit 7", TEN_PAIRS));
	EXPECT_STREQ("out\n", record->out);
	require_words(record->err, "recorded 10 events and lost 0");
	require_totals("evring.trace", 10, 0);
	keep_trace("evring.trace");

	run_evring(128 + SIGKILL, "record", "--force", "-e", "Pair", "--", "sh", "-c",
		   "kill -KILL $$");
	require_totals("evring.trace", 0, 0);
}

CASE(sigint_and_sigterm_end_it_cleanly)
{
	const int signals[] = { SIGINT, SIGTERM };

	load(CASES, "");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct process *record = start_record("trace", "--force", "-e", "Pair");

		poke(CASES, "pairs", 10 + i);
		kill(record->pid, signals[i]);
		EXPECT_STREQ("", finish(record, 0)->out);
		require_totals("trace", 10 + (int64_t)i, 0);
	}
}

CASE(duration_ends_it_and_its_command)
{
	double start = seconds();

	load(CASES, "");
	run_evring(0, "record", "-o", "empty", "-e", "Pair", "--duration", "300ms");
	EXPECT_TRUE(seconds() - start >= 0.3);
	require_totals("empty", 0, 0);
	keep_trace("empty");

	run_evring(0, "record", "-o", "cut", "-e", "Pair", "--duration", "100ms", "sleep", "1000");
	require_totals("cut", 0, 0);
}

static uid_t owner;

static int require_private(const char *path, const struct stat *status, int type)
{
	(void)type;
	require(!(status->st_mode & 077) && status->st_uid == owner, "%s has mode %o and owner %d",
		path, status->st_mode & 0777, status->st_uid);
	return 0;
}

CASE(only_its_owner_can_read_a_trace)
{
	load(CASES, "");
	umask(0);
	unsetenv("SUDO_UID");
	run_evring(0, "record", "-o", "root", "-e", "Pair", "--", "sh", "-c", TEN_PAIRS);
	ASSERT_EQ(0, ftw("root", require_private, 4));

	owner = NOBODY;
	setenv("SUDO_UID", text("%d", NOBODY), true);
	setenv("SUDO_GID", text("%d", NOBODY), true);
	run_evring(0, "record", "-o", "sudo", "-e", "Pair", "--", "sh", "-c", TEN_PAIRS);
	ASSERT_EQ(0, ftw("sudo", require_private, 4));
}

/* The context switches of all its threads, or -1 unless each is asleep. */
static long count_switches(pid_t pid)
{
	bool asleep = true;
	glob_t threads;
	long count = 0;

	require_equal(0, glob(text("/proc/%d/task/*/status", pid), 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		char *status = read_file(threads.gl_pathv[i], NULL);

		asleep &= !!strstr(status, "State:\tS");
		for (char *at = status; (at = strstr(at, "ctxt_switches:"));)
			count += strtol(at + strlen("ctxt_switches:"), &at, 10);
		free(status);
	}
	globfree(&threads);
	return asleep ? count : -1;
}

/* Over about a hundred flush periods. */
static void require_asleep(pid_t pid)
{
	long before, after;

	wait_until((before = count_switches(pid)) >= 0);
	sleep(1);
	wait_until((after = count_switches(pid)) >= 0);
	require(after - before <= 10, "an idle recording woke %ld times", after - before);
}

CASE(idle_recording_sleeps)
{
	struct process *flushed, *unflushed;

	load(CASES, "");
	flushed = start_record("flushed", "-e", "Pair", "--flush-period", "10ms");
	unflushed = start_record("unflushed", "-e", "Pair", "--flush-period", "1h");
	poke(CASES, "pairs", 3);
	wait_until(walk_packets("flushed", NULL, NULL) == 3);
	require_asleep(flushed->pid);
	/* This one's packet stays part filled. */
	require_asleep(unflushed->pid);
	stop_record(flushed);
	stop_record(unflushed);
	require_totals("unflushed", 3, 0);
}

static void kill_record(struct process *record)
{
	kill(record->pid, SIGKILL);
	process_free(finish(record, 128 + SIGKILL));
}

static uint64_t count_incomplete(const char *trace)
{
	const struct evring_summary *summary = evring_summary_read(trace);
	uint64_t recorded;

	require(summary && summary->incomplete && !summary->error,
		"%s does not read as incomplete", trace);
	recorded = summary->counts.recorded;
	evring_summary_free(summary);
	return recorded;
}

/* Events of a torn packet may be read too, and a repair may set them aside. */
static void repair_and_keep(const char *trace)
{
	uint64_t whole = walk_packets(trace, NULL, NULL);

	require(count_incomplete(trace) >= whole, "%s reads short", trace);
	require(evring_check(trace, EVRING_CHECK_REPAIR, NULL, NULL) >= 0, "%s", evring_error());
	require_equal(0, evring_check(trace, 0, NULL, NULL));
	require(count_incomplete(trace) >= whole, "the repair of %s cut too much", trace);
	keep_trace(trace);
}

CASE(sigkill_keeps_flushed_events_and_frees_the_module)
{
	struct process *record;
	json_object *info;

	load(CASES, "");
	record = start_record("trace", "-e", "Pair");
	poke(CASES, "pairs", 10);
	/* Only the timed flush can bring so few events to the disk. */
	wait_until(walk_packets("trace", NULL, NULL) == 10);
	kill_record(record);

	info = trace_info("trace");
	EXPECT_FALSE(json_number(info, "/complete"));
	EXPECT_EQ(10, json_number(info, "/recorded"));
	require_words(run_evring(0, "print", "trace")->err, "incomplete");
	run_evring(0, "check", "--repair", "trace");
	keep_trace("trace");

	run_evring(0, "record", "-o", "trace", "--force", "-e", "Pair", "--", "sh", "-c",
		   TEN_PAIRS);
	require_totals("trace", 10, 0);
	/* No session is left. */
	unload(CASES);
	unload("evring");
}

/* A header with no events, and its CRC-32. */
#define LEADING_PACKET_SIZE (sizeof(struct evring_packet) + sizeof(uint32_t))

static bool has_grown(const char *path, off_t size)
{
	struct stat status;

	return !stat(path, &status) && status.st_size > size;
}

CASE(events_are_described_before_they_are_on_disk)
{
	for (int i = 0; i < 4; i++) {
		double limit = seconds() + PATIENCE;
		struct process *record;
		char trace[16];

		snprintf(trace, sizeof(trace), "%d", i);
		record = start_record(trace, "-e", "Test_Visitor", "--packet-size", "4K", "-b",
				      "64K");
		pin(0);
		load("evring_visitor", "count=1000");
		/* Every other one is killed as its first event appears. */
		while (i % 2 && !has_grown(text("%s/channel0_cpu0", trace), 1000))
			require(seconds() < limit && !usleep(100), "no event reaches the disk");
		kill_record(record);
		pin(-1);
		unload("evring_visitor");

		if (has_grown(text("%s/channel0_cpu0", trace), LEADING_PACKET_SIZE))
			require_words(read_file(text("%s/metadata", trace), NULL),
				      "\"Test_Visitor:Init\"");
		repair_and_keep(trace);
	}
}

/* Return its number of events. */
static uint64_t check_killed(const char *trace)
{
	uint64_t recorded = count_incomplete(trace);
	struct ledger *ledger = ledger_new(0);

	ledger_add_trace(ledger, trace);
	require_equal(recorded, ledger->recorded);
	free(ledger);
	repair_and_keep(trace);
	return recorded;
}

CASE(fifty_kills_leave_readable_traces)
{
	uint64_t random = test_seed(), nr_events = 0;
	struct direct *holder;

	load_writers("max_size=40 burst=8 pause_us=10000 period_us=20000");
	holder = hold_sites(0);
	for (int round = 0; round < 10; round++) {
		struct process *records[5];

		for (size_t i = 0; i < ARRAY_SIZE(records); i++)
			records[i] = spawn(ARGV("evring", "record", "-o", text("%d%zu", round, i),
						"-e", "Test_Writers", "--packet-size", "4K",
						"-b", "64K", "--flush-period", "10ms"), NULL);
		for (size_t i = 0; i < ARRAY_SIZE(records); i++)
			await_recording(records[i]);
		poke(WRITERS, "run", BUSY_WRITERS);
		for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
			usleep(pick(&random, 0, 40000));
			kill(records[i]->pid, SIGKILL);
		}
		poke(WRITERS, "run", 0);
		for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
			char trace[32];

			snprintf(trace, sizeof(trace), "%d%zu", round, i);
			process_free(finish(records[i], 128 + SIGKILL));
			nr_events += check_killed(trace);
		}
	}
	direct_close(holder);
	EXPECT_GT(nr_events, 0);
}

TEST_HARNESS_MAIN
