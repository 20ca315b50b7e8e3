// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names for values: at call sites, in the kernel's events, and in the kernel's filters. */
#include <stdlib.h>
#include "kselftest_harness.h"
#include "witness.h"

static const char *printed_whole(const char *trace)
{
	return run_evring(0, "print", trace)->out;
}

static void require_site_names(const char *out)
{
	require_words(out, " state=NIC_UP(1) features=NIC_F_CSUM|NIC_F_TSO|0x40(0x43) "
		      "handler=nic_poll+0x0 [evring_names] addr=52:54:00:12:34:56 dev=259:0 "
		      "error=EIO(5)\n");
	require_words(out, " state=NIC_DOWN(0) features=0x0 handler=0x0 ");
	require_words(out, " dev=259:0 error=0\n");
	require_words(out, " state=5 features=NIC_F_TSO(0x2) handler=schedule+0x0 ");
	require_words(out, " state=NIC_RESET(9) features=NIC_F_NONE(0x0) link={offset=BELOW(-2)} "
		      "only=BELOW(-2) result=-ENOENT(-2) caller=");
}

static void require_odd_names(const char *out)
{
	require_words(out, " mac=52:54:00:12:34:f6 blob=[97,0,98,255] counts=[-1000,70000] "
		      "words=[1099511627776] little=[70001] port=443 sequence=70002 ip=192.0.2.1 "
		      "state=BUSY(2) flags=READ|PIPE(0x21) disk=259:3 "
		      "handler=hit_stages+0x0 [evring_events]\n");
	/* The kernel does not tell the value of HIGH, so that bit stays a number. */
	require_words(out, " state=GONE(-1) flags=BOTH|FILE|SYNC|0x48(0x14B) ");
	require_words(out, " state=7 flags=0x10 ");
}

CASE(names_outlast_their_modules_and_conversions)
{
	struct process *record = start_record("trace", "-e", "Test_Names,test_odd");
	static const char *const copies[] = { "trace", "copy.ctf", "copy.data" };
	const struct evring_event *event;

	load("evring_names", "");
	load("evring_events", "");
	require_words(run_evring(0, "list", "Change")->out, " state:enum(NIC_DOWN,NIC_UP,NIC_RESET)"
		      " features:flags(NIC_F_CSUM|NIC_F_TSO) handler:symbol addr:mac dev:dev ");
	unload("evring_names");
	unload("evring_events");
	stop_record(record);
	for (size_t i = 0; i < sizeof(copies) / sizeof(copies[0]); i++) {
		const char *out;

		if (i)
			run_evring(0, "convert", "trace", copies[i]);
		out = printed_whole(copies[i]);
		require_site_names(out);
		require_odd_names(out);
	}
	event = next_event(open_trace("trace"));
	require_equal(1, event_field(event, "state").u);
	require_words(evring_event_label(event, "features"), "NIC_F_CSUM|NIC_F_TSO|0x40");
	require(!evring_event_label(event, "error") && errno == ENOENT, "an errno has a label");
	keep_trace("trace");
}

CASE(live_shows_names_too)
{
	const char *load = text("insmod %s/tests/modules/evring_names.ko", getenv("EVRING_BUILD"));

	require_site_names(run_evring(0, "live", "-e", "Test_Names", "--", "sh", "-c", load)->out);
}

CASE(the_kernel_filters_by_name)
{
	static const struct {
		const char *rule, *filter;
		int count;
	} filters[] = {
		{ "Change", "state == NIC_UP || state == \"NIC_DOWN\" && error != EIO", 2 },
		{ "Change", "features & NIC_F_TSO && dev == 259:0 && state != NIC_UP", 1 },
		{ "test_odd", "state == GONE || flags == PIPE", 2 },
		{ "test_odd", "flags & (WRITE | SYNC) && flags & FILE", 1 },
	};
	struct process *records[sizeof(filters) / sizeof(filters[0])];

	for (size_t i = 0; i < sizeof(filters) / sizeof(filters[0]); i++)
		records[i] = start_record(text("%zu", i), "-e", filters[i].rule, "--filter",
					  filters[i].filter);
	load("evring_names", "");
	load("evring_events", "");
	for (size_t i = 0; i < sizeof(filters) / sizeof(filters[0]); i++) {
		stop_record(records[i]);
		require_totals(text("%zu", i), filters[i].count, 0);
	}
	require_words(run_evring(2, "record", "-e", "Change", "--filter", "state == NIC_ON")->err,
		      "no value 'NIC_ON'; there are NIC_DOWN, NIC_UP, NIC_RESET,");
}

static int64_t nr_looks(void)
{
	return strtol(read_file("/sys/module/evring_names/parameters/nr_looks", NULL), NULL, 10);
}

CASE(a_level_may_be_chosen_at_run_time)
{
	static const int levels[] = { 1, 1, 2, 3, 2 };
	struct evring_reader *reader;
	struct process *record;

	load("evring_names", "");
	require_equal(0, nr_looks());
	unload("evring_names");
	record = start_record("trace", "-e", "Level,Message", "--level", "warning");
	load("evring_names", "");
	require_equal(EVRING_VERBOSE + 2, nr_looks());
	stop_record(record);
	require_totals("trace", 5, 0);
	reader = open_trace("trace");
	for (size_t i = 0; i < sizeof(levels) / sizeof(levels[0]); i++)
		require_equal(levels[i], event_property(next_event(reader), EVRING_PROPERTY_LEVEL));
}

CASE(the_kernels_own_events_have_names)
{
	struct process *record = start_record("trace", "--pid", text("%d", getpid()), "-e",
					      "sched_switch,rcu_utilization,hrtimer_start", "-e",
					      "mm_page_alloc", "--filter",
					      "gfp_flags & __GFP_ZERO");
	const char *out;

	usleep(100000);
	explicit_bzero(malloc(1 << 20), 1 << 20);
	stop_record(record);
	out = printed_whole("trace");
	require_words(out, " prev_state=S(0x1) ");
	require_words(out, " function=hrtimer_wakeup+0x0 ");
	require_words(out, "|__GFP_ZERO");
	require_words(out, " s=\"Start context switch\"");
}

CASE(a_probe_fetches_arrays)
{
	struct process *record;

	load("evring_events", "");
	tell_tracefs("kprobe_events", "p:evring_test/arrays evring_events_descend "
		     "numbers=+0($arg1):u32[2] words=+8($arg1):string[2]");
	record = start_record("trace", "-e", "evring_test");
	poke("evring_events", "descend", 1);
	stop_record(record);
	tell_tracefs("kprobe_events", "-:evring_test/arrays");
	require_words(printed_whole("trace"), " numbers=[1000,70000] words=[\"one\",\"two\"]");
}

TEST_HARNESS_MAIN
