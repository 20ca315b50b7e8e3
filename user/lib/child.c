// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "child.h"

/* The program's handlers would report a crash here as their own. */
static void silence(void)
{
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	signal(SIGFPE, SIG_DFL);
	signal(SIGABRT, SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
}

int evring_child_start(struct evring_child *child, void (*work)(int socket, void *argument),
		       void *argument, uint64_t cpu_seconds)
{
	int sockets[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	*child = (struct evring_child){ fork(), sockets[0] };
	err = child->pid < 0 ? -errno : 0;
	if (!child->pid) {
		close(sockets[0]);
		silence();
		setrlimit(RLIMIT_CPU, &(struct rlimit){ cpu_seconds, cpu_seconds });
		work(sockets[1], argument);
		/* Not exit(): the handlers and the buffered output are the parent's. */
		_Exit(0);
	}
	close(sockets[1]);
	if (err)
		close(sockets[0]);
	return err;
}

void evring_child_end(struct evring_child *child)
{
	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
}
