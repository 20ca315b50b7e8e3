// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <time.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

uint64_t cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void cli_raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int cli_catch_signals(sigset_t *set, sigset_t *mask_before)
{
	struct sigaction hangup;
	int fd;

	sigaddset(set, SIGINT);
	sigaddset(set, SIGTERM);
	/* Under nohup, go on. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(set, SIGHUP);
	fd = signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		cli_error("cannot wait for signals: %m");
	/* Blocked, these two leave a write to fail, and the trace to be finished. */
	sigaddset(set, SIGPIPE);
	sigaddset(set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, set, mask_before);
	return fd;
}
