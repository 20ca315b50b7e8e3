// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stacks have the names of the functions that were there at the time. */
#include <signal.h>
#include <sys/stat.h>
#include "kselftest_harness.h"
#include "support.h"

#define CASES		"evring_cases"
#define VISITOR		"evring_visitor"
#define KPTR_RESTRICT	"/proc/sys/kernel/kptr_restrict"
#define STACKS		"-e", "Test_Visitor,Rule_Net:Panic", "--context", "stack"

static void require_stack(struct evring_reader *reader, const char *name, const char *module,
			  const char *caller)
{
	const struct evring_event *event = next_event(reader);
	const char *function, *owner;
	bool called = false;
	uint64_t offset;

	require(event, "no event from %s", name);
	function = evring_event_symbol(event, 0, &offset, &owner);
	require(function && owner, "the frame in %s has no name", name);
	require_words(function, name);
	require(!strcmp(owner, module), "%s is in %s, not %s", name, owner, module);
	for (unsigned int i = 1; i < EVRING_MAX_STACK; i++) {
		function = evring_event_symbol(event, i, &offset, &owner);
		called |= function && !owner && strstr(function, caller);
	}
	require(called, "%s was not called by %s", name, caller);
}

/* One module is there from the start. Then each takes the place that the last has left. */
static void come_and_go(void)
{
	poke(CASES, "rules", 1);
	unload(CASES);
	load(VISITOR, "");
	unload(VISITOR);
	load(CASES, "");
	poke(CASES, "rules", 1);
}

static void require_names(const char *trace)
{
	struct evring_reader *reader = open_trace(trace);

	require_stack(reader, "rules", CASES, "write");
	require_stack(reader, "init", VISITOR, "do_one_initcall");
	require_stack(reader, "exit", VISITOR, "delete_module");
	require_stack(reader, "rules", CASES, "write");
	evring_reader_free(reader);
}

/* ftrace then lists the module a second time in /proc/kallsyms. */
CASE(a_module_whose_init_was_traced_keeps_its_names)
{
	struct process *record = start_record("first", "-e", "func:" CASES ":cases_init");
	struct evring_reader *reader;

	load(CASES, "");
	stop_record(record);
	record = start_record("trace", STACKS);
	poke(CASES, "rules", 1);
	stop_record(record);
	unload(CASES);
	reader = open_trace("trace");
	require_stack(reader, "rules", CASES, "write");
	evring_reader_free(reader);
}

CASE(modules_that_come_and_go_between_two_looks)
{
	struct process *record, *flight, *live;
	struct stat status;

	load(CASES, "");
	record = start_record("trace", STACKS);
	flight = start_record("flight", STACKS, "--flight");
	live = spawn(ARGV("evring", "live", STACKS), NULL);
	await_message(live, "tracing is on");
	suspend(record);
	suspend(flight);
	come_and_go();
	kill(record->pid, SIGCONT);
	kill(flight->pid, SIGCONT);
	stop_record(record);
	stop_record(flight);
	require_words(stop_record(live)->out, "stack=[visitor_init+0x");
	require_words(live->out, " [" VISITOR "],do_one_initcall+0x");
	unload(CASES);

	require_names("trace");
	require_names("flight/0001");
	run_evring(0, "convert", "flight", "converted.ctf");
	require_names("converted.ctf");
	ASSERT_EQ(0, stat("trace/evring/symbols", &status));
	TH_LOG("the symbols take %jd bytes", (intmax_t)status.st_size);
	EXPECT_LT(status.st_size, 4 << 20);
}

static int64_t count_recorded(const char *trace)
{
	return json_number(trace_info(trace), "/recorded");
}

CASE(a_killed_recorder_leaves_its_symbols)
{
	struct process *record;

	load(CASES, "");
	record = start_record("trace", STACKS, "--flush-period", "20ms");
	come_and_go();
	wait_until(count_recorded("trace") == 4);
	kill(record->pid, SIGKILL);
	finish(record, 128 + SIGKILL);
	require_names("trace");
}

CASE(hidden_addresses_get_a_warning_and_no_stacks_get_no_symbols)
{
	char *before = read_file(KPTR_RESTRICT, NULL);
	struct process *record;

	ASSERT_EQ(0, try_write_file(KPTR_RESTRICT, "2"));
	record = start_record("hidden", STACKS);
	ASSERT_EQ(0, try_write_file(KPTR_RESTRICT, before));
	load(VISITOR, "");
	require_words(stop_record(record)->err, "sysctl kernel.kptr_restrict=1");
	require_words(run_evring(0, "print", "hidden")->out, "stack=[0xFFFF");

	stop_record(start_record("plain", "-e", "Test_Visitor"));
	EXPECT_NE(0, access("plain/evring/symbols", F_OK));
}

TEST_HARNESS_MAIN
