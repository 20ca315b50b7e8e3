// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls of functions as activities, in a module that has no call sites. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tracefs.h>
#include "kselftest_harness.h"
#include "support.h"

#define CALLS		"evring_calls"
#define OWN(name)	"func:" CALLS ":calls_" name
#define MAX_DEPTH	8

static const char *module_file(void)
{
	return text("%s/tests/modules/" CALLS ".ko", getenv("EVRING_BUILD"));
}

CASE(arguments_and_what_they_point_to_have_their_names_and_types)
{
	struct process *record = start_record(
		"t", "-e", OWN("submit"), "--fetch", "why, request->label,request->done",
		"--fetch", "request -> queue->depth", "--fetch", "request->queue->bias",
		"--fetch", "request->queue->mode,request->queue->name,request->queue->slots[2]",
		"-e", OWN("many") "," OWN("structs") "," OWN("find"));

	load(CALLS, "");
	poke(CALLS, "submit", 0);
	stop_record(record);
	require_words(printed("t", "calls_submit"),
		      " mode=CALLS_SLOW(5) offset=-5 sync=true dev=259:3 why=\"because\" "
		      "request->label=\"first\" request->done=calls_recurse+0x0 [evring_calls] "
		      "request->queue->depth=64 request->queue->bias=-3 "
		      "request->queue->mode=CALLS_FAST(6) request->queue->name=\"abcd\" "
		      "\"request->queue->slots[2]\"=9\nfunc:calls_submit ret=-EIO(-5)\n");
	require_words(printed("t", "calls_submit"),
		      " mode=9 offset=100 sync=false dev=0:0 why=\"(null)\" "
		      "request->label=\"(unread)\" request->done=0x0 request->queue->depth=unread "
		      "request->queue->bias=unread request->queue->mode=unread "
		      "request->queue->name=\"(unread)\" \"request->queue->slots[2]\"=unread\n"
		      "func:calls_submit ret=100\n"
		      "func:calls_submit request=0x0 mode=CALLS_OFF(0) offset=0 sync=false dev=0:0 "
		      "why=\"\" request->label=\"(unread)\" request->done=unread ");
	EXPECT_STREQ("func:calls_many a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8 i=-9 j=-10\nfunc:calls_many\n"
		     "func:calls_structs pair.0=0x1 pair.1=0x2 after=3\nfunc:calls_structs\n",
		     printed("t", "calls_many,calls_structs"));
	require_words(printed("t", "calls_find"), "ret=-EPROBE_DEFER(0xFFFFFFFFFFFFFDFB)");
	require_words(run_evring(0, "print", "--json", "t")->out, "\"request->queue->depth\":null");
	keep_trace("t");
}

CASE(a_filter_selects_whole_calls)
{
	struct process *records[3];

	records[0] = start_record("0", "-e", OWN("submit"), "--fetch", "request->queue->mode",
				  "--filter", "request->queue->mode != CALLS_OFF");
	records[1] = start_record("1", "-e", OWN("recurse"), "--filter", "!(depth & 1)");
	records[2] = start_record("2", "-e", OWN("submit"), "--filter", "ret == -EIO");
	load(CALLS, "");
	poke(CALLS, "submit", 0);
	poke(CALLS, "recurse", 3);
	for (int i = 0; i < 3; i++)
		stop_record(records[i]);
	require_totals("0", 2, 0);
	require_words(printed("0", "*"), "mode=CALLS_FAST(6)\nfunc:calls_submit ret=-EIO(-5)\n");
	EXPECT_STREQ("func:calls_recurse depth=2\nfunc:calls_recurse depth=0\n"
		     "func:calls_recurse ret=1\nfunc:calls_recurse ret=3\n", printed("1", "*"));
	EXPECT_STREQ("func:calls_submit ret=-EIO(-5)\n", printed("2", "*"));
}

CASE(mistakes_are_named_with_their_remedies)
{
	const char *rule = OWN("submit"), *file = strdup(module_file());
	struct process *record;

	load(CALLS, "");
	require_words(run_evring(2, "record", "--types", file, "-e", rule, "--fetch",
				 "request->queue->dpeth", "true")->err,
		      "'request->queue' has no member 'dpeth'; did you mean 'depth'?");
	require_words(run_evring(2, "record", "-e", rule, "--fetch", "a+1")->err, "start from an");
	require_words(run_evring(2, "record", "-e", "func", "true")->err, "at most 4096");
	require_words(run_evring(0, "list", "--types", file, OWN("w*"))->out,
		      "func:calls_wait module=evring_calls level=info keyword=0x0 ms:u32 "
		      "ret:s32\n");
	/* Neither evring's own functions, nor those that a kprobe needs. */
	EXPECT_STREQ("", run_evring(1, "list", "func:evring:*", "func:kprobe_exceptions_notify",
				    "func:get_kprobe")->out);

	/* Nothing leads from a module that is loaded to its file. */
	record = start_record("t", "-e", OWN("recurse"), "-e", OWN("recruse"));
	require_words(record->err, "evring_calls has no BTF");
	require_words(record->err, "did you mean '" OWN("recurse") "'?");
	poke(CALLS, "recurse", 0);
	stop_record(record);
	EXPECT_STREQ("func:calls_recurse\nfunc:calls_recurse ret=0x1\n", printed("t", "*"));
}

CASE(a_module_is_traced_from_its_init_to_its_exit)
{
	struct process *record = start_record("t", "-e", "func:evring-calls:calls_*");
	const char *out;

	ASSERT_EQ(ETIMEDOUT, try_load(CALLS, "fail=1"));
	load(CALLS, "");
	unload(CALLS);
	EXPECT_EQ(NULL, strstr(stop_record(record)->err, "left out"));
	out = printed("t", "*");
	require_words(out, "func:calls_init\nfunc:calls_probe\nfunc:calls_find code=-2\n");
	require_words(out, "func:calls_read_register number=2\n"
			   "func:calls_read_register ret=-ETIMEDOUT(-110)\n"
			   "func:calls_reset ret=-ETIMEDOUT(-110)\n");
	require_words(out, "func:calls_init ret=0\nfunc:calls_remove\nfunc:calls_remove\n");
	require_totals("t", 26, 0);
	keep_trace("t");
}

static int count_hit(struct tep_event *format, struct tep_record *record, int cpu, void *count)
{
	(void)record;
	(void)cpu;
	*(int64_t *)count += !strcmp(format->name, "function");
	return 0;
}

struct nest {
	uint8_t ids[MAX_DEPTH][16];
	unsigned int depth;
};

/* Each task is alone on its CPU, so the calls of a CPU nest. */
static void require_nesting(const char *trace)
{
	struct nest *nests = calloc(nr_cpus(), sizeof(*nests));
	struct evring_reader *reader = open_trace(trace);
	const struct evring_event *event;

	while ((event = next_event(reader))) {
		struct nest *nest = &nests[event_property(event, EVRING_PROPERTY_CPU)];
		const uint8_t *id = evring_event_activity(event);
		const uint8_t *caller = evring_event_related_activity(event);

		if (evring_class_header(evring_event_class(event)).opcode == 2) {
			require(nest->depth && !memcmp(id, nest->ids[--nest->depth], 16),
				"a stop is not that of the innermost call");
			continue;
		}
		if (!nest->depth || !strcmp(event_name(event), "calls_in_interrupt"))
			require(!caller, "%s has a caller", event_name(event));
		else
			require(caller && !memcmp(caller, nest->ids[nest->depth - 1], 16),
				"%s is not within its caller", event_name(event));
		require(nest->depth < MAX_DEPTH, "calls nest too deep");
		memcpy(nest->ids[nest->depth++], id, 16);
	}
	evring_reader_free(reader);
}

CASE(calls_in_tasks_and_interrupts_are_as_many_as_in_ftrace)
{
	struct tracefs_instance *instance = tracefs_instance_create("evring_test");
	struct process *record = start_record("t", "-e", OWN("recurse") "," OWN("in[_t]*"));
	const char **systems = (const char *[]){ "ftrace", NULL };
	const int64_t rounds = 100, cpus = nr_cpus();
	json_object *info;
	int64_t theirs = 0;
	int status;

	load(CALLS, "");
	ASSERT_GT(tracefs_instance_file_append(instance, "set_ftrace_filter", "calls_recurse"), 0);
	ASSERT_GT(tracefs_instance_file_append(instance, "set_ftrace_filter", "calls_in_*"), 0);
	ASSERT_GT(tracefs_instance_file_write(instance, "current_tracer", "function"), 0);
	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		if (fork())
			continue;
		pin((int)cpu);
		_exit(try_poke(CALLS, "interrupt", rounds));
	}
	for (unsigned int cpu = 0; cpu < cpus; cpu++)
		require(wait(&status) > 0 && !status, "a worker failed");
	stop_record(record);
	tracefs_iterate_raw_events(tracefs_local_events_system(NULL, systems), instance, NULL, 0,
				   count_hit, &theirs);
	ASSERT_EQ(0, tracefs_instance_destroy(instance));

	require_equal(cpus * rounds * (4 + 2 * (cpus - 1)), theirs);
	info = trace_info("t");
	require_equal(2 * (theirs + cpus * rounds),
		      json_number(info, "/recorded") + json_number(info, "/lost"));
	/* An interrupt that comes within a kprobe is missed whole, so the rest still nest. */
	require_equal(json_number(info, "/lost"), json_number(info, "/lost_by_cause/context"));
	EXPECT_GT(json_number(info, "/recorded"), theirs / 2);
	require_nesting("t");
}

CASE(thousands_of_sleeping_calls_are_recorded_or_counted)
{
	/* Many functions leave each of them room for fewer calls. */
	struct process *record = start_record("t", "-e", "func:" CALLS ":*");
	struct process *alone = start_record("alone", "-e", OWN("sleep"));
	const int64_t count = 2500;
	json_object *info;

	load(CALLS, "");
	poke(CALLS, "sleepers", count);
	poke(CALLS, "sleepers", 0);
	stop_record(alone);
	require_totals("alone", 2 * count, 0);

	/* A call may outlast the recording, and evring too. */
	poke(CALLS, "sleepers", 1);
	stop_record(record);
	unload("evring");
	poke(CALLS, "sleepers", 0);
	load("evring", "");
	info = trace_info("t");
	EXPECT_GT(event_count(info, "calls_sleep", "/lost_by_cause/context"), 0);
	require_equal(2 * count + 1, event_count(info, "calls_sleep", "/recorded") +
				     event_count(info, "calls_sleep", "/lost"));
}

TEST_HARNESS_MAIN
