// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Long and remote recordings balance: with schemes, across pieces, and through a relay. */
#include <ftw.h>
#include <glob.h>
#include <stdlib.h>
#include "kselftest_harness.h"
#include "ledger.h"

#define KEY	"0123456789abcdef0123456789abcdef"

static struct ledger *start_writers(const char *parameters)
{
	load_writers(parameters);
	poke(WRITERS, "close", 0);
	poke(WRITERS, "run", BUSY_WRITERS);
	return ledger_new(0);
}

static void make_key(void)
{
	FILE *file = fopen("key", "w");

	require(file && fputs(KEY, file) >= 0 && !fclose(file), "key: %m");
	require(evring_key_load("key"), "%s", evring_error());
}

static size_t count_paths(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

static void finish_record(struct process *record)
{
	poke(WRITERS, "close", 0);
	stop_record(record);
	poke(WRITERS, "run", 0);
}

static const char *without_commas(const char *said)
{
	char *copy = strdupa(said), *to = copy;

	for (; (*to = *said); said++)
		to += *said != ',';
	return text("%s", copy);
}

/* The trace balances, and says what the recorder's summary did. Return its counts. */
static struct evring_counts require_balance(struct ledger *ledger, const char *trace,
					    const struct process *record)
{
	const struct evring_summary *summary = evring_summary_read(trace);
	struct evring_counts counts;

	require(summary, "%s", evring_error());
	require(!summary->incomplete, "%s is incomplete: %s", trace, summary->incomplete);
	counts = summary->counts;
	evring_summary_free(summary);
	require_equal(0, evring_check(trace, 0, NULL, NULL));
	ledger_add_trace(ledger, trace);
	ledger_balance(ledger, NULL);
	require_words(without_commas(record->err),
		      text("recorded %" PRIu64 " events and lost %" PRIu64 " in", counts.recorded,
			   counts.lost));
	free(ledger);
	return counts;
}

CASE(what_a_slow_codec_misses_is_counted)
{
	struct ledger *ledger = start_writers("max_size=600 burst=256");
	struct process *record;

	make_key();
	record = start_record("t", "-e", "Test_Writers", "-b", "16K", "--compress", "xz",
			      "--encrypt", "--key-file", "key", "--checksum", "sha1");
	poke(WRITERS, "open", 0);
	await_writers(-1, 300);
	finish_record(record);
	EXPECT_GT(require_balance(ledger, "t", record).lost_by_cause[EVRING_LOSS_FULL], 0);
}

/* Between any two of the task's events with others missing, loss is reported on their CPU. */
static void require_loss_in_place(const char *trace, unsigned int cpu)
{
	struct evring_reader *reader = open_trace(trace), *losses = open_trace(trace);
	int64_t next = 0, before = INT64_MIN, loss_end = INT64_MIN;
	const struct evring_event *event, *loss;

	while ((event = next_event(reader))) {
		if (strcmp(event_name(event), "Task") != 0 ||
		    event_property(event, EVRING_PROPERTY_CPU) != cpu)
			continue;
		while (next && event_field(event, "number").s != next && loss_end <= before) {
			require(evring_reader_next(losses, &loss) > 0,
				"no loss is reported after event %" PRId64, next - 1);
			if (!evring_event_class(loss) &&
			    event_property(loss, EVRING_PROPERTY_CPU) == cpu &&
			    event_property(loss, EVRING_PROPERTY_LOST_SINCE) <
			    event_property(event, EVRING_PROPERTY_TIME))
				loss_end = event_property(loss, EVRING_PROPERTY_TIME);
		}
		next = event_field(event, "number").s + 1;
		before = event_property(event, EVRING_PROPERTY_TIME);
	}
	evring_reader_free(reader);
	evring_reader_free(losses);
}

CASE(pieces_by_size_are_whole_and_balance_together)
{
	struct ledger *ledger = start_writers("burst=256");
	struct process *record = start_record("t", "-e", "Test_Writers", "-b", "64K",
					      "--rotate-size", "64K");
	json_object *info;

	poke(WRITERS, "open", 0);
	wait_until(count_paths("t/0*") >= 3);
	suspend(record);
	await_writers(-1, 200);
	kill(record->pid, SIGCONT);
	wait_until(count_paths("t/0*") >= 12);
	finish_record(record);

	info = trace_info("t/0002");
	EXPECT_TRUE(json_number(info, "/complete"));
	EXPECT_GT(json_number(info, "/bytes"), 48 << 10);
	EXPECT_LT(json_number(info, "/bytes"), 68 << 10);
	json_object_put(info);
	keep_trace("t/0002");
	EXPECT_GT(require_balance(ledger, "t", record).lost, 0);
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		require_loss_in_place("t", cpu);

	/* As if the recorder had died between two pieces */
	remove_tree(text("t/%04zu", count_paths("t/0*")));
	EXPECT_FALSE(json_number(trace_info("t"), "/complete"));
}

CASE(pieces_by_time_balance_when_overwriting_too)
{
	struct ledger *ledger = start_writers("");
	struct process *record = start_record("t", "-e", "Test_Writers", "-b", "16K", "--mode",
					      "overwrite", "--rotate-time", "300ms",
					      "--compress", "zstd");

	poke(WRITERS, "open", 0);
	wait_until(count_paths("t/0*") >= 4);
	finish_record(record);
	require_balance(ledger, "t", record);
}

static uint64_t tree_size;

static int add_size(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)path;
	(void)type;
	(void)place;
	tree_size += status->st_size;
	return 0;
}

CASE(what_the_cap_deletes_is_counted)
{
	struct ledger *ledger = start_writers("burst=256");
	struct process *record = start_record("t", "-e", "Test_Writers", "-b", "64K",
					      "--max-size", "512K");

	poke(WRITERS, "open", 0);
	wait_until(count_paths("t/deleted-*") && !count_paths("t/000[1-6]"));
	suspend(record);
	nftw("t", add_size, 8, FTW_PHYS);
	kill(record->pid, SIGCONT);
	finish_record(record);
	EXPECT_LT(tree_size, (512 + 64) << 10);

	tree_size = 0;
	nftw("t", add_size, 8, FTW_PHYS);
	EXPECT_LE(tree_size, 512 << 10);
	EXPECT_GT(tree_size, 256 << 10);
	EXPECT_EQ(1, count_paths("t/deleted-*"));
	EXPECT_GT(require_balance(ledger, "t", record).lost_by_cause[EVRING_LOSS_DELETED], 0);
	run_evring(0, "record", "-o", "t", "--force", "-e", "Test_Writers", "--", "true");
	EXPECT_EQ(0, count_paths("t/*0*-*") + count_paths("t/0*"));
}

CASE(a_piece_that_cannot_be_deleted_ends_the_recording_with_true_counts)
{
	struct ledger *ledger = start_writers("burst=256");
	struct process *record = start_record("t", "-e", "Test_Writers", "-b", "64K",
					      "--max-size", "512K");
	const struct evring_summary *summary;

	require(!mkdir("t/0001/notes", 0700), "mkdir: %m");
	poke(WRITERS, "open", 0);
	finish(record, 1);
	poke(WRITERS, "run", 0);
	require_words(record->err, "t/0001 holds 'notes'");
	EXPECT_EQ(1, count_paths("t/0001/notes"));
	summary = evring_summary_read("t");
	require(summary, "%s", evring_error());
	EXPECT_GT(summary->counts.lost_by_cause[EVRING_LOSS_DELETED], 0);
	require_words(without_commas(record->err),
		      text("recorded %" PRIu64 " events", summary->counts.recorded));
	evring_summary_free(summary);
	free(ledger);
}

/* Guests have the port to themselves, and on a machine it is hardly in use. */
#define TCP		"tcp://127.0.0.1:17346"
#define UDP		"udp://127.0.0.1:17346"
#define RELAYED		"r/127.0.0.1-0001"

static struct process *start_relay(void)
{
	struct process *relay = spawn(ARGV("evring", "relay", "-o", "r", "-l", TCP, "-l", UDP,
					   "--key-file", "key"), NULL);

	await_message(relay, "storing under");
	return relay;
}

static uint64_t relayed_events(void)
{
	const struct evring_summary *summary = evring_summary_read(RELAYED);
	uint64_t events = summary ? summary->counts.recorded : 0;

	evring_summary_free(summary);
	return events;
}

CASE(a_relay_that_is_killed_and_restarted_counts_what_it_missed)
{
	struct ledger *ledger = start_writers("max_size=40 burst=8 pause_us=10000 period_us=20000");
	struct process *relay, *record;
	uint64_t before;

	make_key();
	relay = start_relay();
	record = start_record(TCP, "-e", "Test_Writers", "--flush-period", "50ms", "--compress",
			      "zstd", "--encrypt", "--key-file", "key");
	poke(WRITERS, "open", 0);
	wait_until(relayed_events() > 100);
	suspend(relay);
	await_writers(-1, 50);
	kill(relay->pid, SIGKILL);
	finish(relay, 128 + SIGKILL);
	before = relayed_events();
	sleep(3);
	start_relay();
	wait_until(relayed_events() > before);
	finish_record(record);
	EXPECT_GT(require_balance(ledger, RELAYED, record).lost_by_cause[EVRING_LOSS_NETWORK], 0);
	EXPECT_EQ(1, count_paths("r/*"));
}

CASE(datagrams_carry_events_and_the_names_for_their_stacks)
{
	struct ledger *ledger = start_writers("max_size=40 burst=8 pause_us=10000 period_us=20000");
	struct process *relay, *record;

	make_key();
	relay = start_relay();
	record = start_record(UDP, "-e", "Test_Writers", "--context", "tid,stack",
			      "--key-file", "key");
	poke(WRITERS, "open", 0);
	wait_until(relayed_events() > 100 && !access(RELAYED "/evring/symbols", F_OK));
	finish_record(record);
	await_message(relay, "were lost on the way");
	ledger_add_trace(ledger, RELAYED);
	ledger_balance(ledger, NULL);
	require_words(run_evring(0, "print", "-e", "Irq", RELAYED)->out, "write_irq");
	free(ledger);
}

CASE(options_that_cannot_work_are_refused)
{
	static const char *const cases[][5] = {
		{ "two pieces", "--rotate-size", "8M", "--max-size", "10M" },
		{ "cannot hold a packet", "--rotate-size", "64K", "--packet-size", "1M" },
		{ "do not rotate", "--flight", "--force", "--rotate-size", "10M" },
		{ "two snapshots", "--flight", "--force", "--max-size", "100K" },
		{ "give only one", "--flight", "--force", "--continue", "--continue" },
		{ "one trace", "--rotate-time", "1s", "-o", TCP },
		{ "add --encrypt", "--key-file", "key", "--compress", "zstd" },
	};

	make_key();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		require_words(run_evring(2, "record", "-e", "x", cases[i][1], cases[i][2],
					 cases[i][3], cases[i][4])->err, cases[i][0]);
	require_words(run_evring(1, "record", "-e", "x", "-o", TCP)->err, "start 'evring relay'");
	EXPECT_EQ(1, count_paths("*"));
}

TEST_HARNESS_MAIN
