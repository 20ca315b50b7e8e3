// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include "base/child.h"

/* The program's handlers would report a crash here as their own. */
static void allow_fatal_signals(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(fatal[0]); i++) {
		signal(fatal[i], SIG_DFL);
		sigaddset(&set, fatal[i]);
	}
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

/* The lowest descriptor from @first on that the child needs, or INT_MAX. */
static int next_needed(const struct evring_child_job *job, int socket, int first)
{
	int next = socket >= first ? socket : INT_MAX;

	for (size_t i = 0; i < job->nr_fds; i++)
		if (job->fds[i] >= first)
			next = MIN(next, job->fds[i]);
	return next;
}

/* A copy here of one of the program's pipes or locks would outlast the program's close(). */
static void close_other_files(const struct evring_child_job *job, int socket)
{
	int first = 0, next, null;

	while ((next = next_needed(job, socket, first)) != INT_MAX) {
		if (next > first)
			close_range(first, next - 1, 0);
		first = next + 1;
	}
	close_range(first, UINT_MAX, 0);

	/* Libraries print their last words, which must not land in a file opened later. */
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (next_needed(job, socket, fd) != fd)
			dup2(null, fd);
}

/* What counts against RLIMIT_DATA so far, or 0 if /proc does not tell. */
static uint64_t data_size(void)
{
	int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[256] = "", *at = text;
	uint64_t pages = 0;

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) > 0)
		for (int column = 0; column < 6; column++)
			pages = strtoull(at, &at, 10);
	close(fd);
	return pages * getpagesize();
}

static void lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		value = MIN(value, limit.rlim_cur);
	setrlimit(resource, &(struct rlimit){ value, value });
}

static void __attribute__((noreturn)) run(const struct evring_child_job *job, int socket)
{
	if (socket <= STDERR_FILENO)
		socket = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close_other_files(job, socket);
	lower_limit(RLIMIT_CORE, 0);
	lower_limit(RLIMIT_CPU, job->cpu_seconds);
	lower_limit(RLIMIT_DATA, data_size() + job->memory);
	allow_fatal_signals();
	job->work(socket, job->argument);
	/* Not exit(): the handlers and the buffered output are the parent's. */
	_Exit(0);
}

int evring_child_start(struct evring_child *child, const struct evring_child_job *job)
{
	sigset_t all, before;
	int sockets[2], err;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = fork();
	err = -errno;
	if (!pid) {
		close(sockets[0]);
		run(job, sockets[1]);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return err;
	}
	*child = (struct evring_child){ pid, sockets[0] };
	return 0;
}

void evring_child_end(struct evring_child *child)
{
	if (!child->pid)
		return;
	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	*child = (struct evring_child){ .socket = -1 };
}

bool evring_child_send(int socket, const void *data, size_t size)
{
	while (size) {
		ssize_t done = TEMP_FAILURE_RETRY(send(socket, data, size, MSG_NOSIGNAL));

		if (done <= 0)
			return false;
		data += done;
		size -= done;
	}
	return true;
}

bool evring_child_receive(int socket, void *data, size_t size)
{
	while (size) {
		ssize_t done = TEMP_FAILURE_RETRY(recv(socket, data, size, MSG_WAITALL));

		if (done <= 0)
			return false;
		data += done;
		size -= done;
	}
	return true;
}

void evring_child_watchdog(uint64_t cpu_seconds)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = (time_t)cpu_seconds }, NULL);
}
