// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring report, on what the kernel has recorded. */
#include <signal.h>
#include "kselftest_harness.h"
#include "support.h"

static json_object *report(const char *slowest)
{
	struct process *process = run_evring(0, "report", "--json", "-n", slowest, "trace");
	json_object *report = json_tokener_parse(process->out);

	require(report, "not JSON: %s", process->out);
	return report;
}

static const char *json_text(json_object *object, const char *pointer)
{
	json_object *value;

	require(!json_pointer_get(object, pointer, &value), "no %s in %s", pointer,
		json_object_to_json_string(object));
	return json_object_get_string(value);
}

CASE(a_script_marks_an_activity)
{
	struct process *record = start_record("trace", "-e", "Test");
	struct evring_reader *reader;
	json_object *found;
	int64_t begin;

	pin(0);
	run_evring(0, "emit", "Test:Boot", "--start", "boot");
	pin((int)nr_cpus() - 1);
	run_evring(0, "emit", "Test:Done", "--stop", "boot");
	stop_record(record);

	reader = open_trace("trace");
	begin = event_property(next_event(reader), EVRING_PROPERTY_TIME);
	found = report("1");
	require_words(json_text(found, "/kinds/0/event"), "Boot");
	require_equal(event_property(next_event(reader), EVRING_PROPERTY_TIME) - begin,
		      json_number(found, "/kinds/0/slowest/0/duration_ns"));
}

CASE(the_scheduler_tells_what_ran)
{
	struct process *record = start_record("trace", "-e", "Test,sched:sched_switch");
	json_object *slow, *tasks;
	int64_t total;

	pin(0);
	run_evring(0, "emit", "Test:Boot", "--start", "1");
	run_evring(0, "emit", "Test:Done", "--stop", "1");
	stop_record(record);

	require(!json_pointer_get(report("1"), "/kinds/0/slowest/0", &slow) &&
		!json_pointer_get(slow, "/meanwhile/cpus/0/tasks", &tasks), "no tasks");
	require_words(json_object_to_json_string(tasks),
		      text("\"tid\": %d, \"comm\": \"report_test\"", getpid()));
	total = json_number(slow, "/meanwhile/cpus/0/other_ns");
	for (size_t i = 0; i < json_object_array_length(tasks); i++)
		total += json_number(tasks, text("/%zu/ns", i));
	require_equal(json_number(slow, "/duration_ns"), total);
	require_words(run_evring(0, "print", "trace")->out,
		      text("tid=%d comm=\"report_test\"", getpid()));
}

CASE(loss_to_a_freeze_breaks_no_pair_before_it)
{
	struct process *record = start_record("trace", "--flight", "-e", "Test",
					      "--trigger", "Now");
	json_object *found;

	/* This CPU's only packet is open from the start. */
	pin((int)nr_cpus() - 1);
	run_evring(0, "emit", "Test:Quiet");
	pin(0);
	for (unsigned int i = 0; i < 3; i++) {
		run_evring(0, "emit", "Test:Boot", "--start", "1");
		run_evring(0, "emit", "Test:Done", "--stop", "1");
	}
	run_evring(0, "emit", "Test:Boot", "--start", "2");
	suspend(record);
	run_evring(0, "emit", "Test:Now");
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		pin((int)cpu);
		run_evring(0, "emit", "Test:Done", "--stop", "2");
	}
	kill(record->pid, SIGCONT);
	await_message(record, "saved a snapshot");
	stop_record(record);

	found = report("1");
	require_equal(nr_cpus(), json_number(found, "/lost"));
	require_equal(3, json_number(found, "/kinds/0/count"));
	require_equal(1, json_number(found, "/kinds/0/broken_by_loss"));
}

CASE(the_sample_has_a_slow_request)
{
	struct process *live = spawn(ARGV("evring", "live", "-e", "CacheWriteback"), NULL);
	struct process *record = start_record("trace", "-e", "Sample_Disk");
	const char *slowest;
	double then;

	await_message(live, "tracing is on");
	load("evring_sample", "interval_us=500");
	wait_until(has_ended(live) || strstr(live->out, "CacheWriteback"));
	/* The request's timer is due before this one. */
	then = seconds();
	wait_until(seconds() > then + 1);
	stop_record(record);
	stop_record(live);

	slowest = json_text(report("100"), "/kinds/0/slowest");
	require_words(slowest, "\"event\": \"CacheWriteback\"");
}

TEST_HARNESS_MAIN
