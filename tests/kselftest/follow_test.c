// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which tasks a recording is about: --follow, --pid, their names, and the command's end. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include "kselftest_harness.h"
#include "support.h"

#define NAPS 20

static int64_t count_passing(const char *event, const char *filter)
{
	const char *out = run_evring(0, "print", "-e", event, "--filter", filter, "trace")->out;
	int64_t count = 0;

	for (; (out = strchr(out, '\n')); out++)
		count++;
	return count;
}

CASE(follow_records_a_command_and_all_that_it_starts)
{
	struct process *other = spawn(ARGV("sh", "-c", "while :; do /bin/false; sleep 1; done"),
				      NULL);
	/* The last is an orphan by the time it runs. */
	const char *script = "/bin/sleep 2; /bin/sh -c '/bin/true; :'; "
			     "(/bin/sh -c '/bin/sleep 1; /bin/echo' &) | read -r line";

	run_evring(0, "record", "-o", "trace", "--follow", "-e", "sched_process_exec", "--",
		   "/bin/sh", "-c", script);
	kill(other->pid, SIGKILL);
	require_totals("trace", 7, 0);
	require_equal(0, count_passing("*", "filename == \"*false\""));
	require_equal(1, count_passing("*", "filename == \"*echo\""));
	require_words(run_evring(2, "record", "--follow", "-e", "sched")->err,
		      "give -- COMMAND, or --pid");
}

static void *call_in_thread(void *unused)
{
	getpgid(2);
	return unused;
}

static void call_in_each_way(void)
{
	pthread_t thread;
	pid_t child;

	getpgid(1);
	require(!pthread_create(&thread, NULL, call_in_thread, NULL), "no thread");
	pthread_join(thread, NULL);
	child = fork();
	if (!child)
		_exit(getpgid(3) < 0);
	waitpid(child, NULL, 0);
}

CASE(pid_takes_new_threads_and_with_follow_new_processes)
{
	const char *self = strdup(text("%d", getpid()));
	struct process *alone = start_record("alone", "--pid", self, "-e", "sys_enter_getpgid");
	struct process *all = start_record("all", "--pid", self, "--follow", "-e",
					   "sys_enter_getpgid");

	call_in_each_way();
	stop_record(alone);
	stop_record(all);
	require_totals("alone", 2, 0);
	require_totals("all", 3, 0);
}

static void *exec_in_thread(void *go)
{
	pid_t tid = gettid();
	char byte;

	require(!try_write_file("tid.new", text("%d", tid)) && !rename("tid.new", "tid"), "%m");
	require(read(*(int *)go, &byte, 1) == 1, "no go");
	execl("/bin/true", "true", NULL);
	_exit(1);
}

CASE(a_thread_is_followed_across_exec_and_a_missing_one_is_named)
{
	struct process *record;
	pthread_t thread;
	pid_t child;
	int go[2];

	require(!pipe(go), "pipe: %m");
	child = fork();
	if (!child)
		_exit(pthread_create(&thread, NULL, exec_in_thread, go) || pause());
	wait_until(!access("tid", F_OK));
	record = start_record("trace", "--pid", text("%s,4000000", read_file("tid", NULL)), "-e",
			      "sys_enter_exit_group");
	require_words(record->err, "--pid 4000000 is no process");
	require(write(go[1], "", 1) == 1 && waitpid(child, NULL, 0) == child, "no child");
	stop_record(record);
	require_totals("trace", 1, 0);
}

CASE(pid_keeps_events_about_the_task)
{
	struct process *record = start_record("trace", "--pid", text("%d", getpid()), "-e",
					      "sched_switch,sched_wakeup");
	int self = getpid();

	for (int i = 0; i < NAPS; i++)
		usleep(50000);
	stop_record(record);
	EXPECT_GE(count_passing("sched_switch", text("prev_pid == %d", self)), NAPS);
	EXPECT_GE(count_passing("sched_switch", text("next_pid == %d", self)), NAPS);
	EXPECT_GE(count_passing("sched_wakeup", text("pid == %d", self)), NAPS);
	require_equal(0, count_passing("sched_switch",
				       text("prev_pid != %d && next_pid != %d", self, self)));
}

CASE(pid_is_a_number_in_the_recorders_namespace)
{
	pid_t first = fork();
	int status;

	if (!first) {
		require(!unshare(CLONE_NEWPID), "unshare: %m");
		if (!fork()) {
			struct process *record = start_record("trace", "--pid", "1", "-e",
							      "sys_enter_getpgid");

			call_in_each_way();
			stop_record(record);
			_exit(0);
		}
		_exit(wait(&status) < 0 || status);
	}
	require(waitpid(first, &status, 0) == first && !status, "it failed in the namespace");
	require_totals("trace", 2, 0);
}

CASE(a_long_name_matches_as_the_kernel_cuts_it)
{
	struct process *record = start_record("trace", "-e", "sys_enter_getpgid", "--filter",
					      "comm == \"a-name-of-over-15-bytes\"", "-e",
					      "task_rename", "--filter",
					      "newcomm == \"a-name-of-over-15-bytes\"");
	static const char *const names[] = {
		"a-name-of-over-15-bytes", "a-name-of-over", "a-name-of-other-bytes",
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		prctl(PR_SET_NAME, names[i]);
		getpgid(0);
	}
	stop_record(record);
	require_totals("trace", 2, 0);
	require_equal(1, count_passing("task_rename", "newcomm == \"a-name-of-over-15-bytes\""));
	require_equal(0, count_passing("task_rename", "newcomm == \"*-15-bytes\""));
}

static bool is_running(const char *pid_file)
{
	return !kill((pid_t)strtol(read_file(pid_file, NULL), NULL, 10), 0);
}

#define SLEEPER(name) "sh -c 'echo $$ >" name ".new; mv " name ".new " name "; exec sleep 900'"

CASE(the_end_of_a_recording_ends_all_that_its_command_started)
{
	/* A child, an orphan in a session of its own, and one that ignores the signal. */
	struct process *record = start_record("trace", "-e", "sys_enter_getpgid", "--", "sh", "-c",
					      SLEEPER("child") "& (setsid " SLEEPER("orphan") "&); "
					      "(trap '' TERM; exec " SLEEPER("deaf") ") & wait");

	wait_until(!access("child", F_OK) && !access("orphan", F_OK) && !access("deaf", F_OK));
	kill(record->pid, SIGTERM);
	finish(record, 128 + SIGTERM);
	EXPECT_FALSE(is_running("child"));
	EXPECT_FALSE(is_running("orphan"));
	EXPECT_FALSE(is_running("deaf"));
}

CASE(an_interrupt_ends_background_jobs_and_a_stopped_command)
{
	struct process *record = start_record("trace", "-e", "sys_enter_getpgid", "--", "sh", "-c",
					      SLEEPER("job") "& kill -STOP $$");

	wait_until(!access("job", F_OK));
	kill(record->pid, SIGINT);
	finish(record, 128 + SIGINT);
	EXPECT_FALSE(is_running("job"));
}

CASE(duration_ends_the_commands_children_and_nothing_else)
{
	finish(spawn(ARGV("sh", "-c", "sleep 900 & echo $! >earlier; "
			  "exec evring record -e sys_enter_getpgid --duration 10 -- "
			  "sh -c 'sleep 900 & echo $! >child; wait'"), NULL), 0);
	wait_until(!is_running("child"));
	EXPECT_TRUE(is_running("earlier"));

	/* A command that ends by itself may leave something running on purpose. */
	run_evring(0, "record", "--force", "-e", "sys_enter_getpgid", "--", "sh", "-c",
		   "sleep 900 & echo $! >left");
	EXPECT_TRUE(is_running("left"));
	finish(spawn(ARGV("sh", "-c", "kill $(cat earlier left)"), NULL), 0);
}

TEST_HARNESS_MAIN
