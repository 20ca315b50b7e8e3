// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The command that a recording runs, and the signals and time that end it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include "args/plan.h"
#include "run/descendants.h"
#include "run/run.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

#define GRACE_MS 2000

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

/* Known early, a mistyped command does not cost the trace that --force would replace. */
static bool can_run(const char *name)
{
	char *folders = strdupa(getenv("PATH") ?: "/bin:/usr/bin"), *folder, path[PATH_MAX];

	if (strchr(name, '/'))
		return is_program(name);
	while ((folder = strsep(&folders, ":")))
		if (snprintf(path, PATH_MAX, "%s/%s", *folder ? folder : ".", name) < PATH_MAX &&
		    is_program(path))
			return true;
	return false;
}

/*
 * After 'unshare -T', older kernels leave a process outside the namespace that its
 * children will have, and refuse it threads. Newer ones move it there by themselves.
 */
static void enter_time_namespace(void)
{
	int fd = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	setns(fd, CLONE_NEWTIME);
	close(fd);
}

int cli_run_prepare(struct cli_run *run, const struct cli_plan *plan)
{
	sigset_t set;

	*run = (struct cli_run){ .name = plan->command ? plan->command[0] : NULL };
	if (run->name && !can_run(run->name))
		return cli_error("cannot run '%s': no such program; check its path and mode%s",
				 run->name, strchr(run->name, ' ') ?
				 ", and give a line of shell to sh -c" : "");
	enter_time_namespace();
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR1);
	run->signals = cli_catch_signals(&set, &run->mask_before);
	return run->signals < 0 ? CLI_FAILED : CLI_DONE;
}

static bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

int cli_run_begin(struct cli_run *run, const struct cli_plan *plan)
{
	posix_spawnattr_t attributes;

	run->start = cli_now();
	run->deadline = plan->duration ? run->start + MIN(plan->duration, INT64_MAX) : 0;
	if (!plan->command)
		return CLI_DONE;
	/* After an exec, the children of the shell are ours, and their orphans would be too. */
	run->adopts = !has_children() && !prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &run->mask_before);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&run->child, run->name, NULL, &attributes, plan->command, environ);
	if (errno) {
		run->child = 0;
		run->over = true;
		cli_error("cannot run '%s': %m%s", run->name,
			  errno == ENOEXEC ? "; start a script with #!/bin/sh" : "");
	}
	posix_spawnattr_destroy(&attributes);
	return run->child ? CLI_DONE : CLI_FAILED;
}

static void reap(struct cli_run *run)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != run->child)
			continue;
		run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		run->child = 0;
		run->over = true;
	}
}

/* Return whether a signal asked to stop. */
static bool take_signals(struct cli_run *run)
{
	struct signalfd_siginfo info;
	bool stop = false;

	while (read(run->signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD) {
			reap(run);
			continue;
		}
		if (info.ssi_signo == SIGUSR1) {
			run->poked = true;
			continue;
		}
		/* The terminal sends its signals to the command too. */
		run->signal = info.ssi_code == SI_KERNEL ? -1 : (int)info.ssi_signo;
		run->over = true;
		stop = true;
	}
	return stop;
}

void cli_run_wait(struct cli_run *run, int fd, uint64_t timeout)
{
	struct pollfd waits[] = { { run->signals, POLLIN, 0 }, { fd, POLLIN, 0 } };
	uint64_t now = cli_now();
	struct timespec span;

	if (run->deadline)
		timeout = MIN(timeout ?: UINT64_MAX, MAX(run->deadline, now + 1) - now);
	span.tv_sec = (time_t)(timeout / NS_PER_SECOND);
	span.tv_nsec = (long)(timeout % NS_PER_SECOND);
	ppoll(waits, ARRAY_SIZE(waits), timeout ? &span : NULL, NULL);
	take_signals(run);
	if (run->deadline && cli_now() >= run->deadline)
		run->over = true;
}

static void signal_command(const struct cli_run *run, int signal)
{
	if (run->adopts && cli_signal_descendants(0, signal))
		return;
	if (!run->child)
		return;
	cli_signal_descendants(run->child, signal);
	kill(run->child, signal);
}

static void await_command(struct cli_run *run)
{
	struct pollfd wait = { run->signals, POLLIN, 0 };
	bool told = false;

	while (run->child) {
		if (!poll(&wait, 1, told ? -1 : GRACE_MS)) {
			cli_note("waiting for '%s' to end; Ctrl-C kills it", run->name);
			told = true;
		}
		if (take_signals(run) && run->child)
			signal_command(run, SIGKILL);
	}
}

/* A shell's background jobs ignore Ctrl-C. What ignores SIGTERM too is killed after a moment. */
static void end_orphans(struct cli_run *run)
{
	uint64_t limit = cli_now() + GRACE_MS * (NS_PER_SECOND / 1000);
	struct pollfd wait = { run->signals, POLLIN, 0 };

	if (run->signal && run->signal != SIGTERM && has_children())
		cli_signal_descendants(0, SIGTERM);
	while (has_children() && cli_now() < limit && !take_signals(run))
		poll(&wait, 1, GRACE_MS / 100);
	while (has_children() && cli_signal_descendants(0, SIGKILL) && poll(&wait, 1, GRACE_MS) > 0)
		take_signals(run);
}

int cli_run_end(struct cli_run *run)
{
	bool cut_short;

	take_signals(run);
	if (!run->child && !run->signal)
		return run->status;
	cut_short = !run->signal;
	if (run->signal >= 0)
		signal_command(run, run->signal ?: SIGTERM);
	/* A stopped process takes no signal. */
	signal_command(run, SIGCONT);
	await_command(run);
	if (run->adopts)
		end_orphans(run);
	/* A command that we ended ourselves has not failed. */
	return cut_short && run->status == 128 + SIGTERM ? CLI_DONE : run->status;
}
