// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Everything at once. Writers in every context never stop, while each thread
 * below repeats one kind of round and checks what comes of it.
 *
 *   EVRING_TORTURE_SECONDS	how long to go on; each kind has a few rounds anyway
 *   EVRING_SEED		repeats a run's choices, though not its interleaving
 */
#include <pthread.h>
#include <stdlib.h>
#include "kselftest_harness.h"
#include "direct.h"

/* The runner has the time limit. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	0

#define DEFAULT_SECONDS	15
#define MIN_ROUNDS	2
/* Only these first traces are kept, so a long run needs no more room than a short one. */
#define KEPT_ROUNDS	2

/* Each exact session has a lane that is open only inside it. The last is always open. */
enum { RECORD_LANE, DISCARD_LANE, OVERWRITE_LANE, OPEN_LANE };

struct tormentor {
	const char *name;
	void (*round)(struct tormentor *self);
	pthread_t thread;
	uint64_t random, rounds, events;
};

static double deadline;
static unsigned int nr_unfinished;

static void nap(struct tormentor *self, unsigned int max_ms)
{
	usleep(pick(&self->random, 0, 1000 * max_ms));
}

static struct process *start_random_record(struct tormentor *self, const char *trace,
					   unsigned int lanes, const char *other_rule)
{
	unsigned int packet_kb = 4U << pick(&self->random, 0, 2);
	unsigned int buffer_kb = packet_kb << pick(&self->random, 2, 5);

	return start_record(trace, "-e", "Test_Writers", "--keyword", text("%#x", lanes),
			    "-e", other_rule, "--packet-size", text("%uK", packet_kb),
			    "-b", text("%uK", buffer_kb),
			    "--flush-period", text("%ums", pick(&self->random, 1, 200)),
			    "--context", pick(&self->random, 0, 1) ? "tid" : "none");
}

static void stall(struct tormentor *self, struct process *record)
{
	for (unsigned int i = pick(&self->random, 1, 3); i; i--) {
		nap(self, 300);
		suspend(record);
		nap(self, 200);
		kill(record->pid, SIGCONT);
	}
}

static void discard_trace(struct tormentor *self, const char *trace, struct ledger *ledger)
{
	if (self->rounds < KEPT_ROUNDS)
		keep_trace(trace);
	remove_tree(trace);
	self->events += ledger->recorded;
	free(ledger);
}

static void record_exactly(struct tormentor *self)
{
	struct ledger *ledger = ledger_new(RECORD_LANE);
	struct process *record;
	json_object *info;
	char trace[32];

	snprintf(trace, sizeof(trace), "exact%" PRIu64, self->rounds);
	record = start_random_record(self, trace, 1 << RECORD_LANE, "Test_Writers_L4K1");
	poke(WRITERS, "open", RECORD_LANE);
	stall(self, record);
	poke(WRITERS, "close", RECORD_LANE);
	process_free(stop_record(record));

	info = trace_info(trace);
	ledger_add_trace(ledger, trace);
	ledger_balance(ledger, info);
	json_object_put(info);
	discard_trace(self, trace, ledger);
}

/* It starts and ends among events, shares classes with other sessions, and may be killed. */
static void record_roughly(struct tormentor *self)
{
	unsigned int lanes = 1 << OPEN_LANE | 1 << pick(&self->random, 0, NR_LANES - 1);
	struct ledger *ledger = ledger_new(OPEN_LANE);
	bool killed = self->rounds % 2;
	struct process *record;
	char trace[32];

	snprintf(trace, sizeof(trace), "rough%" PRIu64, self->rounds);
	record = start_random_record(self, trace, lanes, "Test_Visitor");
	stall(self, record);
	nap(self, 20);
	kill(record->pid, killed ? SIGKILL : SIGTERM);
	process_free(finish(record, killed ? 128 + SIGKILL : 0));

	ledger_add_trace(ledger, trace);
	if (killed) {
		require(evring_check(trace, EVRING_CHECK_REPAIR, NULL, NULL) >= 0, "%s",
			evring_error());
	} else {
		ledger_cover_gaps(ledger);
	}
	require_equal(0, evring_check(trace, 0, NULL, NULL));
	discard_trace(self, trace, ledger);
}

static void read_directly(struct tormentor *self, unsigned int lane, uint32_t flags)
{
	struct evring_ioc_channel channel = { .flags = flags, .packet_size = 4096 };
	struct direct *session;

	channel.nr_packets = 4U << pick(&self->random, 0, 4);
	channel.flush_ms = pick(&self->random, 0, 20);
	session = direct_start(lane, channel);
	poke(WRITERS, "open", lane);
	for (unsigned int i = pick(&self->random, 10, 60); i; i--) {
		if (pick(&self->random, 0, 2))
			direct_flush(session);
		direct_drain(session);
		nap(self, pick(&self->random, 0, 15) ? 2 : 200);
	}
	poke(WRITERS, "close", lane);
	direct_stop(session);
	ledger_balance(session->ledger, NULL);
	self->events += session->ledger->recorded;
	direct_close(session);
}

static void read_discarding(struct tormentor *self)
{
	read_directly(self, DISCARD_LANE, 0);
}

/* Triggers from every context race with signals, commands and each other. */
static void fly(struct tormentor *self)
{
	struct ledger *ledger = ledger_new(OVERWRITE_LANE);
	struct process *record;
	char folder[32], lane[8];

	snprintf(folder, sizeof(folder), "flight%" PRIu64, self->rounds);
	snprintf(lane, sizeof(lane), "%u", 1 << OVERWRITE_LANE);
	record = start_record(folder, "--flight", "--hold-off", "0",
			      "-b", text("%uK", 16 << pick(&self->random, 0, 3)),
			      "-e", "Test_Writers", "--keyword", lane,
			      "--trigger", "Test_Writers", "--keyword", lane, "--filter",
			      text("!(sum & %u)", (1 << pick(&self->random, 6, 12)) - 1));
	poke(WRITERS, "open", OVERWRITE_LANE);
	kill(record->pid, SIGUSR1);
	stall(self, record);
	process_free(run_evring(0, "snapshot"));
	nap(self, 100);
	poke(WRITERS, "close", OVERWRITE_LANE);
	process_free(stop_record(record));

	require(ledger_add_snapshots(ledger, folder) >= 2, "%s lacks snapshots", folder);
	ledger_balance(ledger, NULL);
	remove_tree(folder);
	self->events += ledger->recorded;
	free(ledger);
}

static void read_overwriting(struct tormentor *self)
{
	if (self->rounds % 2)
		read_directly(self, OVERWRITE_LANE, EVRING_CHANNEL_OVERWRITE);
	else
		fly(self);
}

/* A first test that can reject takes a shorter path than one that cannot. */
static void record_filtered(struct tormentor *self)
{
	unsigned int bits = pick(&self->random, 1, 255), not_cpu = pick(&self->random, 0, 3);
	struct ledger *ledger = ledger_new(OPEN_LANE);
	const struct evring_event *event;
	struct evring_reader *reader;
	struct process *record;
	char trace[32];

	snprintf(trace, sizeof(trace), "filtered%" PRIu64, self->rounds);
	record = start_record(trace, "-e", "Test_Writers", "-b", "256K",
			      "--keyword", text("%u", 1 << OPEN_LANE),
			      "--context", self->rounds % 3 ? "comm,irq,preempt" : "tid,stack",
			      "--filter", text(self->rounds % 2 ? "sum & %1$u && $cpu != %2$u" :
					       "!($cpu == %2$u || !(sum & %1$u))", bits, not_cpu));
	stall(self, record);
	process_free(stop_record(record));

	ledger_add_trace(ledger, trace);
	reader = open_trace(trace);
	while ((event = next_event(reader)))
		require(event_field(event, "sum").u & bits &&
			event_property(event, EVRING_PROPERTY_CPU) != not_cpu,
			"%s has an event that its filter rejects", trace);
	evring_reader_free(reader);
	discard_trace(self, trace, ledger);
}

static void cycle_cpu(struct tormentor *self)
{
	unsigned int cpu = pick(&self->random, 1, nr_cpus() - 1);

	set_cpu_online(cpu, false);
	nap(self, 500);
	set_cpu_online(cpu, true);
	nap(self, 1500);
}

static void cycle_provider(struct tormentor *self)
{
	unsigned int count = pick(&self->random, 0, 300);

	if (pick(&self->random, 0, 3)) {
		load("evring_visitor", text("count=%u", count));
		nap(self, 100);
		unload("evring_visitor");
	} else {
		require_equal(ENODEV, try_load("evring_visitor", text("count=%u fail=1", count)));
	}
	nap(self, 500);
}

/* All go on until the slowest has had its rounds. */
static void *torment(void *argument)
{
	struct tormentor *self = argument;

	while (seconds() < deadline || __atomic_load_n(&nr_unfinished, __ATOMIC_RELAXED)) {
		self->round(self);
		if (++self->rounds == MIN_ROUNDS)
			__atomic_fetch_sub(&nr_unfinished, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static struct direct *start_writers(void)
{
	const unsigned int writers = BUSY_WRITERS | 1 << WRITER_HOTPLUG;
	struct direct *holder;

	load_writers("max_size=600 burst=32 pause_us=15000 period_us=8000 rest=10");
	holder = hold_sites(OPEN_LANE);
	poke(WRITERS, "close", 0);
	poke(WRITERS, "open", OPEN_LANE);
	if (try_poke(WRITERS, "run", writers | 1 << WRITER_IDLE)) {
		fputs("# no writer in the idle loop, which has a cpuidle driver\n", stderr);
		poke(WRITERS, "run", writers);
	}
	return holder;
}

CASE(everything_at_once)
{
	struct tormentor all[] = {
		{ .name = "exact recordings", .round = record_exactly },
		{ .name = "rough recordings", .round = record_roughly },
		{ .name = "discarding sessions", .round = read_discarding },
		{ .name = "filtered recordings", .round = record_filtered },
		{ .name = "flight recordings and overwriting sessions", .round = read_overwriting },
		{ .name = "CPU cycles", .round = cycle_cpu },
		{ .name = "provider cycles", .round = cycle_provider },
	};
	const char *duration = getenv("EVRING_TORTURE_SECONDS");
	struct direct *holder;
	uint64_t events = 0;

	if (nr_cpus() < 2)
		SKIP(return, "this needs 2 CPUs");
	holder = start_writers();
	deadline = seconds() + (duration ? strtod(duration, NULL) : DEFAULT_SECONDS);
	nr_unfinished = ARRAY_SIZE(all);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		all[i].random = test_seed() * ARRAY_SIZE(all) + i;
		ASSERT_EQ(0, pthread_create(&all[i].thread, NULL, torment, &all[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		pthread_join(all[i].thread, NULL);
		fprintf(stderr, "# %" PRIu64 " %s\n", all[i].rounds, all[i].name);
		events += all[i].events;
	}
	fprintf(stderr, "# %" PRIu64 " events checked; %" PRIu64 " writes were interrupted\n",
		events, nr_nested());
	poke(WRITERS, "run", 0);
	direct_close(holder);
	EXPECT_GT(events, 0);
}

TEST_HARNESS_MAIN
