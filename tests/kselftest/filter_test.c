// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Filters in the kernel, context fields, and further channels. */
#include <pthread.h>
#include <sys/prctl.h>
#include "kselftest_harness.h"
#include "support.h"
#include "../modules/subjects.h"

#define EVERY_ROW	"0123456"

struct trial {
	const char *filter;
	const char *expected;		/* a digit for each event */
};

/* The digit that @field gives for each event of @channel. */
static void require_digits(const char *trace, unsigned int channel, const char *field,
			   const struct trial *trial)
{
	struct evring_reader *reader = open_trace(trace);
	const struct evring_event *event;
	char seen[64] = "";

	while ((event = next_event(reader)))
		if (event_property(event, EVRING_PROPERTY_CHANNEL) == channel)
			snprintf(strchr(seen, '\0'), sizeof(seen) - strlen(seen), "%" PRIu64,
				 event_field(event, field).u % 10);
	require(!strcmp(seen, trial->expected), "%s gives '%s', not '%s'", trial->filter, seen,
		trial->expected);
	evring_reader_free(reader);
}

static void require_rows(const char *trace, const char *expected)
{
	require_digits(trace, 0, "row", &(struct trial){ trace, expected });
}

/* One recording, with a channel for each trial. Rejected events must count nowhere. */
static void run_together(const struct trial *trials, size_t count, const char *rule,
			 const char *field, void (*emit)(void))
{
	const char *argv[8 * EVRING_MAX_CHANNELS + 6] = { "evring", "record", "-f", "-o", "t" };
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
	struct process *record;
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		memcpy(argv + 5 + 8 * i, ARGV("--channel", names[i], "-b", "16K", "-e", rule,
					      "--filter", trials[i].filter), 8 * sizeof(*argv));
		total += strlen(trials[i].expected);
	}
	record = await_recording(spawn(argv, NULL));
	emit();
	stop_record(record);
	for (size_t i = 0; i < count; i++)
		require_digits("t", i, field, &trials[i]);
	require_words(record->err, text("recorded %zu events and lost 0", total));
}

static void run_trials(const struct trial *trials, size_t count, const char *rule,
		       const char *field, void (*emit)(void))
{
	for (size_t size; count; trials += size, count -= size) {
		size = count < EVRING_MAX_CHANNELS ? count : EVRING_MAX_CHANNELS;
		run_together(trials, size, rule, field, emit);
	}
}

static const struct trial table_trials[] = {
	{ "tiny < 0", "01" },
	{ "tiny >= -128 && tiny <= 127", "01234" },
	{ "tiny == 255 || tiny > 127 || tiny < -128", "" },
	{ "big > 0x7fffffffffffffff", "234" },
	{ "big >= 18446744073709551615", "4" },
	{ "wide <= -9223372036854775808", "0" },
	{ "wide > -1", "234" },
	{ "wide < 0xffffffffffffffff && wide != 0", "0134" },

	{ "after > 4096", "234" },
	{ "after & 0x80000001", "2345" },
	{ "last <= -3", "34" },
	{ "port == 82", "2" },
	{ "dev == \"eth*\"", "12" },
	{ "zdev == 'eth\\*' || zdev == \"\"", "02" },
	{ "dev != \"*?0\"", "02" },
	{ "behind == 60", "6" },

	{ "!(dev == \"eth*\")", "03456" },
	{ "row == 1 || row == 2 && after == 0", "1" },
	{ "(row == 0 || row == 2) && !after", "0" },
	{ "!(tiny < 0 || !(big && !(after == 4097 || dev == \"w*\")))", "4" },
	{ "pid == 5", "5" },
	{ "$pid == 5", "" },
	{ "after == 6 && $tid > 0 && comm == \"?*\"", "6" },
	{ "row", "123456" },
};

static void write_rows(void)
{
	poke(SUBJECTS, "rows", 0);
}

CASE(on_call_sites)
{
	load(SUBJECTS, "");
	run_trials(table_trials, ARRAY_SIZE(table_trials), "Test_Table", "row", write_rows);
	keep_trace("t");
}

static void replay_rows(void)
{
	run_evring(0, "emit", "--from", "rows");
}

CASE(on_ready_made_events)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("rows", "-e", "Test_Table");
	write_rows();
	stop_record(record);
	unload(SUBJECTS);
	run_trials(table_trials, ARRAY_SIZE(table_trials), "Test_Table", "row", replay_rows);
}

/* A class with one binding tries the first test of its filter before all else. */
CASE(with_no_other_recording)
{
	static const struct trial trials[] = {
		{ "wide < 0 && dev == \"eth*\"", "1" },
		{ "behind != 50", "6" },
		{ "tiny > 0 || after == 5", "345" },
	};

	load(SUBJECTS, "");
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		run_together(&trials[i], 1, "Test_Table", "row", write_rows);
}

static void send_signals(void)
{
	for (int number = 41; number <= 43; number++)
		signal(number, SIG_IGN);
	prctl(PR_SET_NAME, "signalled");
	kill(getpid(), 41);
	sigqueue(getpid(), 42, (union sigval){});
	tgkill(getpid(), gettid(), 43);
}

/* The signals' codes are SI_USER, SI_QUEUE and SI_TKILL: 0, -1 and -6. */
CASE(on_kernel_tracepoints)
{
	char by_pid[64];
	const struct trial trials[] = {
		{ "sig > 40 && code < 0", "23" },
		{ "sig > 40 && code == -6", "3" },
		{ "sig > 40 && comm == \"sig*ed\" && !group", "3" },
		{ "sig > 40 && comm != \"signalled\"", "" },
		{ by_pid, "12" },
	};

	snprintf(by_pid, sizeof(by_pid), "pid == %1$d && $pid == %1$d && sig > 40 && group",
		 getpid());
	run_trials(trials, ARRAY_SIZE(trials), "signal:signal_generate", "sig", send_signals);
}

static void visit_all(void)
{
	prctl(PR_SET_NAME, "fifteen-letters");
	for (int place = IN_TASK; place <= LAST_PLACE; place++)
		poke(SUBJECTS, "visit", place);
}

CASE(on_the_context)
{
	const struct trial trials[] = {
		{ "irq == 0", "0" },
		{ "irq == 8", "1" },
		{ "irq == 1", "2" },
		{ "irq & 2 && !(irq & 4)", "3" },
		{ "irq & 4", LAST_PLACE > IN_IRQ ? "4" : "" },
		{ "place < 2 && comm == \"fifteen-letters\" && cpu == 1", "01" },
		{ "cpu != 1", "" },
	};

	if (nr_cpus() < 2)
		SKIP(return, "this needs 2 CPUs");
	load(SUBJECTS, "");
	pin(1);
	run_trials(trials, ARRAY_SIZE(trials), "Visit", "place", visit_all);
}

static void *sound_alarm(void *code)
{
	poke(SUBJECTS, "alarm", (uintptr_t)code);
	return NULL;
}

CASE(pid_and_cpu_apply_to_all_rules_and_channels)
{
	struct process *record;
	pthread_t thread;

	if (nr_cpus() < 2)
		SKIP(return, "this needs 2 CPUs");
	load(SUBJECTS, "");
	record = start_record("t", "--pid", text("1,%d", getpid()), "-e", "Alarm", "--filter",
			      "code != 2", "--context", "pid", "--channel", "more", "-e", "Alarm",
			      "--cpu", "1-7", "--context", "none");
	pin(0);
	poke(SUBJECTS, "alarm", 0);
	pin(1);
	poke(SUBJECTS, "alarm", 1);
	poke(SUBJECTS, "alarm", 2);
	pthread_create(&thread, NULL, sound_alarm, (void *)3);
	pthread_join(thread, NULL);
	finish(spawn(ARGV("sh", "-c", "echo 4 >/sys/kernel/debug/" SUBJECTS "/alarm"), NULL), 0);
	stop_record(record);
	require_digits("t", 0, "code", &(struct trial){ "the first channel", "13" });
	require_digits("t", 1, "code", &(struct trial){ "the second channel", "123" });
	require_words(run_evring(0, "print", "--pid", text("%d", getpid()), "t")->out, "Alarm");
	require_words(run_evring(0, "record", "-e", "Alarm", "--cpu", "1", "true")->err,
		      "none passed --filter, --pid, --follow and --cpu");
}

CASE(overlapping_rules_record_once_and_catch_a_later_module)
{
	struct process *some, *all, *wrong;

	some = start_record("some", "-e", "Test_Table", "--filter", "row >= 1", "--filter",
			    "row <= 2", "-e", "Row,Nest", "--filter", "row == 2 || row == 6");
	all = start_record("all", "-e", "Test_Table", "--filter", "row == 1", "-e", "Test_Table");
	wrong = start_record("wrong", "-e", "Test_Table", "--filter", "rwo == 1");
	load(SUBJECTS, "");
	write_rows();
	unload(SUBJECTS);
	stop_record(some);
	stop_record(all);
	require_words(stop_record(wrong)->err, "has a field 'rwo'");
	require_rows("some", "126");
	require_rows("all", EVERY_ROW);
	require_rows("wrong", "");
}

CASE(rejected_events_are_not_lost)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("t", "-e", "Test_Table", "--filter", "after == 8000", "-b", "64K",
			      "--packet-size", "16K");
	suspend(record);
	pin(0);
	for (int i = 0; i < 20; i++)
		poke(SUBJECTS, "long", 9000);
	poke(SUBJECTS, "long", 8000);
	poke(SUBJECTS, "long", 10000);
	stop_record(record);
	require_totals("t", 1, 0);
}

CASE(fields_behind_a_long_payload_are_judged_at_every_level)
{
	static const struct trial trials[] = {
		{ "after == 4097", "2" },
		{ "dev == \"eth*\" && last != -2", "1" },
		{ "zdev == \"wlan?\" || zdev == \"\"", "03" },
		{ "text == \"*xy\" || last == -3", "3" },
	};

	load(SUBJECTS, "");
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		struct process *record = start_record("t", "-f", "-e", "Far", "--filter",
						      trials[i].filter);
		char expected[64] = "", *end = expected;

		for (int place = IN_TASK; place <= LAST_PLACE; place++) {
			poke(SUBJECTS, "far", place);
			end = stpcpy(end, trials[i].expected);
		}
		stop_record(record);
		require_digits("t", 0, "row", &(struct trial){ trials[i].filter, expected });
		require_totals("t", end - expected, 0);
	}
}

/* The end of a flight recording is a snapshot too, so a trigger that fires makes a second. */
CASE(a_trigger_fires_only_on_a_field_that_it_has_judged)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("t", "--flight", "-e", "Alarm", "--trigger", "Long", "--filter",
			      "after == 12000", "--trigger", "Overlong", "--filter",
			      "text == \"y*\"");
	poke(SUBJECTS, "long", 10000);
	poke(SUBJECTS, "overlong", 0);
	poke(SUBJECTS, "alarm", 0);
	stop_record(record);
	require_totals("t/0001", 1, 1);
	EXPECT_EQ(-1, access("t/0002", F_OK));
}

CASE(an_event_too_big_to_record_is_lost_only_if_its_filter_may_pass)
{
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("t", "-e", "Overlong", "--filter",
			      "row == 1 || row == 2 && text == \"y*\"");
	for (int row = 0; row < 4; row++)
		poke(SUBJECTS, "overlong", row);
	stop_record(record);
	require_totals("t", 0, 2);
}

CASE(a_mistake_is_pointed_at_and_harms_no_trace)
{
	static const char *const mistakes[][3] = {
		{ "Test_Table", "row > 1 && dve == \"eth0\"", "column 12 ('dve == " },
		{ "Test_Table", "inner == 1", "has a field 'inner'" },
		{ "Row", "behind == 1", "there are row, tiny," },
		{ "Test_Table", "row || dev > 3", "column 8 ('dev > 3'): 'dev' is text" },
		{ "Test_Table", "big == \"1\"", "'big' is a number" },
		{ "Test_Table", "big > -1", "'big' is unsigned" },
		{ "Test_Table", "three == 0", "'three' cannot be filtered on" },
		{ "Test_Table", "row >", "at its end" },
		{ "signal:signal_generate", "sig == \"INT\"", "'sig' is a number" },
	};
	struct process *record;

	load(SUBJECTS, "");
	record = start_record("t", "-e", "Test_Table");
	write_rows();
	stop_record(record);
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		require_words(run_evring(2, "record", "-f", "-o", "t", "-e", mistakes[i][0],
					 "--filter", mistakes[i][1], "touch", "ran")->err,
			      mistakes[i][2]);
	EXPECT_EQ(-1, access("ran", F_OK));
	require_rows("t", EVERY_ROW);
}

/* The module's own part of the address space. */
static void find_subjects(uint64_t *start, uint64_t *end)
{
	char *text_start = read_file("/sys/module/" SUBJECTS "/sections/.text", NULL);
	char *size = read_file("/sys/module/" SUBJECTS "/coresize", NULL);

	*start = strtoull(text_start, NULL, 0);
	*end = *start + strtoull(size, NULL, 0);
}

static void require_context(const struct evring_event *event, enum place place)
{
	static const int levels[] = {
		[IN_SOFTIRQ] = EVRING_IRQ_SOFT, [IN_IRQ] = EVRING_IRQ_HARD,
		[IN_NMI] = EVRING_IRQ_NMI | EVRING_IRQ_HARD,
	};
	char comm[EVRING_COMM_SIZE + 1];
	uint64_t start, end, frame;

	require_equal(place, event_field(event, "place").u);
	require_equal(event_field(event, "task").s, event_property(event, EVRING_PROPERTY_TID));
	require_equal(event_field(event, "process").s, event_property(event, EVRING_PROPERTY_PID));
	require(evring_event_comm(event, comm) && !strcmp(comm, event_field(event, "name").data),
		"the comm is wrong in place %d", place);
	require_equal(levels[place] | (event_field(event, "off").u ? EVRING_IRQ_OFF : 0),
		      event_property(event, EVRING_PROPERTY_IRQ));
	require_equal(event_field(event, "depth").u,
		      event_property(event, EVRING_PROPERTY_PREEMPT));

	find_subjects(&start, &end);
	require(evring_event_frame(event, 0, &frame) && frame >= start && frame < end,
		"the stack does not start at the call site in place %d", place);
	require(evring_event_frame(event, 2, &frame), "the stack is short in place %d", place);
}

static void *visit_all_in_thread(void *tid)
{
	*(pid_t *)tid = gettid();
	visit_all();
	return NULL;
}

CASE(context_fields_are_right_at_every_level)
{
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;
	pthread_t thread;
	pid_t tid;

	load(SUBJECTS, "");
	pin(0);
	record = start_record("t", "-e", "Visit", "--context", "stack,tid,pid,comm,irq,preempt");
	pthread_create(&thread, NULL, visit_all_in_thread, &tid);
	pthread_join(thread, NULL);
	stop_record(record);

	reader = open_trace("t");
	for (enum place place = IN_TASK; place <= LAST_PLACE; place++) {
		event = next_event(reader);
		require_context(event, place);
		if (place > IN_ATOMIC)
			continue;
		EXPECT_EQ(tid, event_property(event, EVRING_PROPERTY_TID));
		EXPECT_EQ(getpid(), event_property(event, EVRING_PROPERTY_PID));
	}
	EXPECT_EQ(NULL, next_event(reader));
	keep_trace("t");
}

CASE(each_channel_has_its_own_size_mode_context_and_rules)
{
	enum { OLDEST, NEWEST, ROOMY, OTHER, NR_CHANNELS, NR_ALARMS = 3000 };
	uint64_t first[NR_CHANNELS], count[NR_CHANNELS] = {};
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;
	int64_t value;

	load(SUBJECTS, "");
	record = start_record("t", "-e", "Alarm", "-b", "16K",
			      "--channel", "newest", "-e", "Alarm", "-b", "16K", "--mode=overwrite",
			      "--channel", "roomy", "-e", "Alarm", "--context", "none",
			      "--channel", "other", "-e", "Test_Table", "-b", "16K");
	suspend(record);
	pin(0);
	for (int code = 0; code < NR_ALARMS; code++)
		poke(SUBJECTS, "alarm", code);
	write_rows();
	stop_record(record);

	for (reader = open_trace("t"); (event = next_event(reader));) {
		int channel = event_property(event, EVRING_PROPERTY_CHANNEL);
		uint64_t number = event_field(event, channel == OTHER ? "row" : "code").u;

		if (!count[channel])
			first[channel] = number;
		ASSERT_EQ(first[channel] + count[channel], number);
		ASSERT_EQ(channel != ROOMY, evring_event_get(event, EVRING_PROPERTY_TID, &value));
		count[channel]++;
	}
	EXPECT_TRUE(count[OLDEST] && count[OLDEST] < NR_ALARMS && !first[OLDEST]);
	EXPECT_TRUE(count[NEWEST] && first[NEWEST] && first[NEWEST] + count[NEWEST] == NR_ALARMS);
	EXPECT_EQ(NR_ALARMS, count[ROOMY]);
	EXPECT_EQ(7, count[OTHER]);
	require_totals("t", count[OLDEST] + count[NEWEST] + NR_ALARMS + 7,
		       2 * NR_ALARMS - count[OLDEST] - count[NEWEST]);
	keep_trace("t");

	require_words(run_evring(2, "record", "-e", "Alarm", "--channel", "idle")->err, "no rule");
	require_words(run_evring(2, "record", "--channel", "twin", "-e", "Alarm", "--channel",
				 "twin", "-e", "Visit", "true")->err, "twin");
}

TEST_HARNESS_MAIN
