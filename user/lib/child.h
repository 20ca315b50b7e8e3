/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A process apart, for another library's code that damaged input can crash or hang. */
#ifndef EVRING_LIB_CHILD_H
#define EVRING_LIB_CHILD_H

#include <stdint.h>
#include <sys/types.h>

struct evring_child {
	pid_t pid;
	int socket;	/* of packets; it reads as ended once the child has */
};

/*
 * Run @work there, with its end of the socket. It dies silently, at the latest
 * after @cpu_seconds. Return 0 or -errno.
 */
int evring_child_start(struct evring_child *child, void (*work)(int socket, void *argument),
		       void *argument, uint64_t cpu_seconds);
void evring_child_end(struct evring_child *child);

#endif
