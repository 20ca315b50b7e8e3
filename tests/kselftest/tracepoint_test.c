// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel's own tracepoints as events, with ftrace as the witness. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <netinet/in.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include "kselftest_harness.h"
#include "witness.h"

#define ROUNDS		3
#define READ_ALL_LOG	3
#define CLEAR_LOG	5

/* Those with a direct way, ordinary ones, system calls, a module's, and those made at run time. */
#define EVERY_KIND									\
	"sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup",		\
	"irq:irq_handler_entry", "irq:irq_handler_exit", "irq:softirq_raise",		\
	"irq:softirq_entry", "irq:softirq_exit", "raw_syscalls:sys_enter",		\
	"raw_syscalls:sys_exit",							\
	"sched:sched_process_fork", "sched:sched_process_exec", "sched:sched_process_exit", \
	"task:task_newtask", "task:task_rename", "oom:oom_score_adj_update",		\
	"signal:signal_generate", "signal:signal_deliver", "sock:inet_sock_set_state",	\
	"module:module_load", "kmem:mm_page_alloc",					\
	"syscalls:sys_enter_openat", "syscalls:sys_exit_openat", "syscalls:sys_enter_getpgid", \
	"test_events:test_stage",							\
	"evring_test:call", "evring_test:return", "evring_test:user_call",		\
	"evring_test:user_return", "evring_test:signal", "synthetic:evring_delivery"

#define SENT		"hist:keys=pid:number=sig,task=comm"
#define DELIVERED	"hist:keys=common_pid:onmatch(signal.signal_generate)." \
			"evring_delivery(common_pid,$number,$task)"
#define DELIVERY	"evring_delivery int pid; int number; char task[]"

__attribute__((noinline)) static int probed(int number)
{
	asm volatile("nop" : "+r"(number));
	return number + 1;
}

static void define_events(void)
{
	extern const char __executable_start[];
	char program[256] = "";
	const char *place;

	require(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0, "no program: %m");
	place = text("%s:%#tx", program, (const char *)probed - __executable_start);
	tell_tracefs("kprobe_events", "p:evring_test/call ksys_setsid name=$comm");
	tell_tracefs("kprobe_events", "r:evring_test/return ksys_setsid result=$retval:s32");
	tell_tracefs("uprobe_events", text("p:evring_test/user_call %s seven=\\7:u8", place));
	tell_tracefs("uprobe_events", text("r:evring_test/user_return %s sum=$retval:s32", place));
	tell_tracefs("dynamic_events", "e:evring_test/signal signal.signal_generate n=$sig:s32");
	tell_tracefs("synthetic_events", DELIVERY);
	tell_tracefs("events/signal/signal_generate/trigger", SENT);
	tell_tracefs("events/signal/signal_deliver/trigger", DELIVERED);
}

/* That this works shows that a recording which has ended holds none of them. */
static void remove_events(void)
{
	static const char *const names[] = {
		"call", "return", "user_call", "user_return", "signal",
	};

	tell_tracefs("events/signal/signal_deliver/trigger", "!" DELIVERED);
	tell_tracefs("events/signal/signal_generate/trigger", "!" SENT);
	tell_tracefs("synthetic_events", "!" DELIVERY);
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		tell_tracefs("dynamic_events", text("-:evring_test/%s", names[i]));
}

static void ignore(int signal __attribute__((unused)))
{
}

static void use_network(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	require(!bind(listener, (void *)&address, size) && !listen(listener, 1) &&
		!getsockname(listener, (void *)&address, &size) &&
		!connect(client, (void *)&address, size), "cannot connect: %m");
	close(client);
	close(listener);
}

/* Whichever CPU takes a device's interrupt is then running a watched task. */
static void read_files_while_busy(void)
{
	pid_t spinners[nr_cpus()];

	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		spinners[cpu] = fork();
		if (spinners[cpu])
			continue;
		pin((int)cpu);
		require(nice(19) >= 0, "nice: %m");
		for (;;)
			;
	}
	load("evring_visitor", "");
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		kill(spinners[cpu], SIGKILL);
		waitpid(spinners[cpu], NULL, 0);
	}
}

static void work(void)
{
	signal(SIGUSR2, ignore);
	for (int round = 0; round < ROUNDS; round++) {
		prctl(PR_SET_NAME, text("watched %d", round));
		raise(SIGUSR2);
		require(!try_write_file("/proc/self/oom_score_adj", text("%d", 100 + round)), "%m");
		use_network();
		getpgid(-round);
		setsid();
		probed(round);
		poke("evring_events", "stages", 5);
	}
	read_files_while_busy();
	require(!symlink("/bin/true", "watched-true"), "symlink: %m");
	finish(spawn(ARGV("./watched-true"), NULL), 0);
}

/* The name marks the same span for both tracers. */
static void run_watched(void (*job)(void))
{
	pid_t worker = fork();
	int status;

	if (!worker) {
		/* From Linux 7.0 on, a task may change CPUs between the two tracers' probes. */
		pin(0);
		prctl(PR_SET_NAME, "watched");
		job();
		prctl(PR_SET_NAME, "done");
		_exit(0);
	}
	require(waitpid(worker, &status, 0) == worker && !status, "the worker failed");
}

CASE(counts_and_values_agree_with_ftrace)
{
	static char log[1 << 20];

	require(!klogctl(CLEAR_LOG, NULL, 0), "cannot clear the log: %m");
	load("evring_events", "");
	define_events();
	require(strstr(run_evring(0, "list", "evring_test")->out, "name:str"), "no kprobe listed");
	witness_start(ARGV(EVERY_KIND));
	run_watched(work);
	witness_finish(false);
	remove_events();
	keep_trace("trace");
	require(klogctl(READ_ALL_LOG, log, sizeof(log) - 1) >= 0, "cannot read the log: %m");
	require(!strstr(log, "takes a slower way"), "the direct way is not taken: %s", log);
}

/* Such a program hides each hit from all of perf's counters. Return the descriptor of ours. */
static int attach_bpf_that_returns_zero(const char *event)
{
	struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K }, { .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load;
	struct perf_event_attr counter = {
		.type = PERF_TYPE_TRACEPOINT, .size = sizeof(counter), .sample_period = 1,
	};
	char *id = read_file(text(TRACEFS "events/%s/id", event), NULL);
	int program, fd;

	memset(&load, 0, sizeof(load));
	load.prog_type = strstr(event, "_test/") ? BPF_PROG_TYPE_KPROBE : BPF_PROG_TYPE_TRACEPOINT;
	load.insn_cnt = 2;
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t)"GPL";
	counter.config = strtoul(id, NULL, 10);
	program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	fd = (int)syscall(SYS_perf_event_open, &counter, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	require(program >= 0 && fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program),
		"cannot attach BPF to %s: %m", event);
	close(program);
	free(id);
	return fd;
}

CASE(a_bpf_program_hides_nothing)
{
	static const char *const events[] = {
		"sched/sched_switch", "raw_syscalls/sys_enter", "signal/signal_generate",
		"kmem/mm_page_alloc", "syscalls/sys_enter_getpgid", "test_events/test_stage",
		"evring_test/call",
	};
	int counters[sizeof(events) / sizeof(events[0])];

	load("evring_events", "");
	define_events();
	for (size_t i = 0; i < sizeof(events) / sizeof(events[0]); i++)
		counters[i] = attach_bpf_that_returns_zero(events[i]);
	witness_start(ARGV(EVERY_KIND));
	run_watched(work);
	witness_finish(false);
	for (size_t i = 0; i < sizeof(events) / sizeof(events[0]); i++)
		close(counters[i]);
	remove_events();
}

static void cycle_and_work(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		pin(0);
		set_cpu_online(1, false);
		set_cpu_online(1, true);
	}
	pin(1);
	work();
}

CASE(a_cpu_that_cycles_hides_nothing)
{
	load("evring_events", "");
	define_events();
	/* It must also work on a CPU that was off line at the start. */
	set_cpu_online(1, false);
	witness_start(ARGV(EVERY_KIND, "cpuhp:cpuhp_enter", "cpuhp:cpuhp_exit",
			   "cpuhp:cpuhp_multi_enter"));
	run_watched(cycle_and_work);
	witness_finish(true);
	remove_events();
}

CASE(every_tracepoint_can_be_recorded_at_once)
{
	struct process *record;
	json_object *info;

	/* Patching code on several CPUs at once is slow when emulated, and can crash QEMU 7.2. */
	pin(0);
	for (unsigned int cpu = 1; cpu < nr_cpus(); cpu++)
		set_cpu_online(cpu, false);
	/* Only a few are kept, since a debug kernel has some on every lock. */
	record = run_evring(0, "record", "-o", "trace", "-e", "*", "--filter", "$comm == \"true\"",
			    "--", "true");
	require(!strstr(record->err, "left out"), "%s", record->err);
	info = trace_info("trace");
	require(json_number(info, "/complete"), "the trace is incomplete");
	require_equal(1, event_count(info, "sched_process_exec", "/recorded"));
	require_equal(1, event_count(info, "sys_enter_exit_group", "/recorded"));
	keep_trace("trace");
}

static void require_stage(struct evring_reader *reader, const char *name, int number)
{
	const struct evring_event *event = next_event(reader);

	require_words(event_field(event, "name").data, name);
	require_equal(-number, event_field(event, "negative").s);
}

CASE(a_module_is_recorded_from_init_to_exit_and_is_never_held)
{
	const int loads = 10;
	struct evring_reader *reader;
	struct process *early, *late;
	json_object *info;

	early = start_record("early", "-e", "test_stage");
	load("evring_events", "");
	late = start_record("late", "-e", "test_events:test_stage");
	require_words(read_file("/sys/module/evring_events/refcnt", NULL), "0\n");
	unload("evring_events");
	for (int i = 1; i < loads; i++) {
		load("evring_events", "");
		unload("evring_events");
	}
	require_equal(ENODEV, try_load("evring_events", "fail=1"));
	stop_record(early);
	stop_record(late);

	require_totals("early", 2 * loads + 1, 0);
	reader = open_trace("early");
	for (int i = 0; i < loads; i++) {
		require_stage(reader, "init", 1);
		require_stage(reader, "exit", 2);
	}
	/* However often it comes, it is one kind of event. */
	info = require_totals("late", 2L * loads, 0);
	require_equal(1, json_object_array_length(json_object_object_get(info, "events")));
	keep_trace("early");
}

CASE(large_and_nested_hits_are_recorded_or_counted)
{
	struct evring_reader *reader;
	struct process *record;
	json_object *info;

	load("evring_events", "");
	record = start_record("large", "-e", "test_large", "--channel", "small", "-e", "test_large",
			      "--packet-size", "4K");
	poke("evring_events", "large", 8000);
	stop_record(record);
	require_equal(1, json_number(require_totals("large", 1, 1), "/lost_by_cause/too_big"));
	reader = open_trace("large");
	require_equal(8000, event_field(next_event(reader), "text").size);

	record = start_record("nested", "-e", "test_events");
	poke("evring_events", "nested", 1);
	poke("evring_events", "nested", 2);
	poke("evring_events", "stages", 1);
	stop_record(record);
	/* A hit whose record is not built cannot cause another. */
	info = require_totals("nested", 3, 2);
	require_equal(2, json_number(info, "/lost_by_cause/context"));
	require_equal(1, event_count(info, "test_outer", "/lost"));
	require_equal(1, event_count(info, "test_stage", "/lost"));
}

CASE(a_kretprobes_misses_are_counted)
{
	struct process *record;
	json_object *info;

	load("evring_events", "");
	tell_tracefs("kprobe_events", "r2:evring_test/deep evring_events:evring_events_descend");
	tell_tracefs("kprobe_events", "r:evring_other/deep ksys_setsid");
	/* The second recording must not count the misses of the first. */
	for (int round = 0; round < 2; round++) {
		record = start_record("trace", "--force", "-e", "evring_test,evring_other");
		poke("evring_events", "descend", 10);
		stop_record(record);
		info = require_totals("trace", 2, 8);
		require_equal(8, json_number(info, "/lost_by_cause/context"));
		require_equal(8, event_count(info, "deep", "/lost"));
	}
	/* The kernel counts from 0 again when the module comes back. */
	record = start_record("trace", "--force", "-e", "evring_test");
	unload("evring_events");
	load("evring_events", "");
	poke("evring_events", "descend", 10);
	stop_record(record);
	require_totals("trace", 2, 8);
	tell_tracefs("kprobe_events", "-:evring_test/deep");
	tell_tracefs("kprobe_events", "-:evring_other/deep");
	keep_trace("trace");
}

static void require_stack_top(const char *event, const char *function)
{
	const char *out = run_evring(0, "print", "-e", event, "trace")->out;
	const char *top = strstr(out, "stack=[");

	require(top && memmem(top, strcspn(top, ",]"), function, strlen(function)),
		"the stack does not start in %s: %.500s", function, out);
}

CASE(a_stack_starts_at_the_tracepoint)
{
	struct process *record, *second;

	load("evring_events", "");
	tell_tracefs("kprobe_events", "p:evring_test/call ksys_setsid");
	for (int shared = 0; shared < 2; shared++) {
		/* With a second probe, a tracepoint calls them through a loop. */
		second = shared ? start_record("second", "-e", "sched_switch,test_stage") : NULL;
		record = start_record("trace", "--force", "--context", "stack", "--pid",
				      text("%d", getpid()), "-e",
				      "sched_switch,test_stage,evring_test,sys_enter_setsid");
		poke("evring_events", "stages", 1);
		setsid();
		stop_record(record);
		if (second)
			stop_record(second);
		require_stack_top("sched_switch", "schedule+");
		require_stack_top("test_stage", "stage");
		require_stack_top("sys_enter_setsid", "enter");
		require_stack_top("evring_test", "setsid+");
		require(!strstr(run_evring(0, "print", "trace")->out, "__traceiter"), "its loop");
	}
	tell_tracefs("kprobe_events", "-:evring_test/call");
}

CASE(an_int_argument_of_a_system_call_keeps_its_sign)
{
	struct process *record = start_record("trace", "-e", "sys_enter_mkdirat", "--filter",
					      "dfd == -100");

	/* Either is a right way to pass it. */
	syscall(SYS_mkdirat, (long)AT_FDCWD, "a", 0700);
	syscall(SYS_mkdirat, (unsigned long)(unsigned int)AT_FDCWD, "b", 0700);
	syscall(SYS_mkdirat, 100L, "c", 0700);
	stop_record(record);
	require_totals("trace", 2, 0);
}

CASE(tampering_with_the_instance_makes_the_trace_incomplete)
{
	static const char *const changes[][2] = {
		{ "events/evring_test/call/enable", "0" }, { "tracing_on", "0" },
		{ "tracing_cpumask", "1" }, { "trace", "\n" }, { "buffer_size_kb", "4096" },
	};

	tell_tracefs("kprobe_events", "p:evring_test/call ksys_setsid");
	for (size_t i = 0; i < sizeof(changes) / sizeof(changes[0]); i++) {
		struct process *record = start_record("trace", "--force", "-e", "evring_test");
		const char *path = text(TRACEFS "instances/evring/%s", changes[i][0]);

		require(!try_write_file(path, changes[i][1]), "cannot write to %s", path);
		kill(record->pid, SIGINT);
		require_words(finish(record, 1)->err, "could not record or count");
		require(access(TRACEFS "instances/evring", F_OK), "the instance is still there");
	}
	tell_tracefs("kprobe_events", "-:evring_test/call");
}

static void *hit_until_told(void *count)
{
	while (access("enough", F_OK)) {
		poke("evring_events", "descend", 1);
		++*(int64_t *)count;
	}
	return NULL;
}

CASE(neither_other_probes_nor_ftraces_options_cost_a_hit)
{
	struct process *record;
	pthread_t thread;
	int64_t count = 0;

	load("evring_events", "");
	tell_tracefs("options/overwrite", "0");
	tell_tracefs("kprobe_events", "p:evring_test/call evring_events_descend");
	tell_tracefs("kprobe_events", "p:evring_other/call ksys_setsid");
	record = start_record("trace", "-e", "evring_test", "-b", "16M");
	tell_tracefs("options/overwrite", "1");
	run_evring(0, "record", "-e", "evring_other", "--", "true");
	require(!pthread_create(&thread, NULL, hit_until_told, &count), "no thread");
	/* ftrace wipes each instance in which a removed event was ever enabled. */
	tell_tracefs("kprobe_events", "-:evring_other/call");
	require(!try_write_file("enough", "x") && !pthread_join(thread, NULL), "no end");
	stop_record(record);
	tell_tracefs("kprobe_events", "-:evring_test/call");
	require_totals("trace", count, 0);
}

CASE(a_module_loads_even_if_its_recorder_is_stopped)
{
	struct process *record = start_record("trace", "-e", "test_events");

	suspend(record);
	load("evring_events", "");
	kill(record->pid, SIGCONT);
	kill(record->pid, SIGINT);
	require_words(finish(record, 1)->err, "could not record or count");
}

/* The kernel gives a uprobe event to perf or to ftrace, never to both. */
CASE(a_uprobe_that_perf_holds_is_reported_at_once)
{
	struct process *record;
	int counter;

	define_events();
	counter = attach_bpf_that_returns_zero("evring_test/user_call");
	record = start_record("trace", "-e", "evring_test:user_call");
	require_words(record->err, "could not record or count");
	kill(record->pid, SIGINT);
	finish(record, 1);
	close(counter);
	remove_events();
}

CASE(the_consumer_does_not_record_itself)
{
	struct process *record = start_record("trace", "-e", "raw_syscalls", "--context", "pid",
					      "-b", "64K");
	struct evring_reader *reader;
	const struct evring_event *event;
	unsigned int own = 0;

	for (int i = 0; i < 500; i++)
		syscall(SYS_getppid);
	stop_record(record);
	for (reader = open_trace("trace"); (event = next_event(reader));) {
		require(event_property(event, EVRING_PROPERTY_PID) != record->pid, "feedback");
		own += event_property(event, EVRING_PROPERTY_PID) == getpid();
	}
	require(own, "nothing was recorded");
}

CASE(sessions_each_get_a_hit_once)
{
	const char *rules = "sys_enter_getpgid,test_stage,evring_test";
	struct process *first, *second;

	load("evring_events", "");
	tell_tracefs("kprobe_events", "p:evring_test/call evring_events_descend");
	first = start_record("first", "-e", rules);
	second = start_record("second", "-e", rules);
	for (int round = 0; round < 2; round++) {
		getpgid(0);
		poke("evring_events", "stages", 1);
		poke("evring_events", "descend", 1);
		stop_record(round ? second : first);
	}
	tell_tracefs("kprobe_events", "-:evring_test/call");
	require_totals("first", 3, 0);
	require_totals("second", 6, 0);
}

TEST_HARNESS_MAIN
