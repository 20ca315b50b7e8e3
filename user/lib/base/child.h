/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A process apart, for another library's code that damaged input can crash, hang or balloon. */
#ifndef EVRING_LIB_BASE_CHILD_H
#define EVRING_LIB_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For messages, after the name of the library. */
#define EVRING_CRASHED " crashed, or ran out of time or memory"

struct evring_child {
	pid_t pid;
	int socket;	/* a stream, which ends when the child does */
};

struct evring_child_job {
	void (*work)(int socket, void *argument);
	void *argument;
	uint64_t cpu_seconds;
	uint64_t memory;	/* bytes that it may allocate beyond what it inherits */
	const int *fds;		/* all other descriptors are closed in the child */
	size_t nr_fds;
};

/*
 * Run @job in a child, which dies silently if it crashes or passes a limit. Signals
 * for the program do not reach it, so it must end when its socket does. Return 0 or -errno.
 */
int evring_child_start(struct evring_child *child, const struct evring_child_job *job);
void evring_child_end(struct evring_child *child);

/* For either end of the socket. Return whether all @size bytes went, or came. */
bool evring_child_send(int socket, const void *data, size_t size);
bool evring_child_receive(int socket, void *data, size_t size);

/* In the child: die unless this is called again within @cpu_seconds. 0 turns that off. */
void evring_child_watchdog(uint64_t cpu_seconds);

#endif
