/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Waiting for a recording's end: a signal, the duration, or the command's exit. */
#ifndef EVRING_CLI_RUN_RUN_H
#define EVRING_CLI_RUN_RUN_H

#include <signal.h>
#include <sys/types.h>
#include "args/plan.h"

struct cli_run {
	int signals;			/* a signalfd */
	sigset_t mask_before;
	uint64_t start, deadline;
	const char *name;		/* of the command */
	pid_t child;			/* while it runs */
	int status;			/* the command's */
	int signal;			/* to pass on to the command; -1 if it got it too */
	bool adopts;			/* all our descendants are the command's, orphans too */
	bool over;
	bool poked;			/* by SIGUSR1 */
};

/* Before the recording starts, so that no signal is missed. */
int cli_run_prepare(struct cli_run *run, const struct cli_plan *plan);
int cli_run_begin(struct cli_run *run, const struct cli_plan *plan);
/* Sleep until @fd is readable, @timeout ns (if not 0) have passed, or the run is @over. */
void cli_run_wait(struct cli_run *run, int fd, uint64_t timeout);
/* If the command still runs, end it and all that it started. Return its status. */
int cli_run_end(struct cli_run *run);

#endif
