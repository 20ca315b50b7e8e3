/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tasks to which a session is limited. */
#ifndef _EVRING_FOLLOW_H
#define _EVRING_FOLLOW_H

#include <linux/pid.h>
#include <evring/abi.h>

/* Starts zeroed, and is constant from then on but for the bits in @tasks. */
struct evring_follow {
	unsigned long *tasks;		/* a bit for each tid of the machine, or NULL for all */
	struct evring_pid_range *ranges;
	unsigned int nr_ranges;
	u32 flags;
	struct pid *caller;		/* which also keeps its pid namespace */
	struct tracepoint *new_task, *exec;
};

int evring_follow_init(struct evring_follow *follow, const struct evring_ioc_follow *request);
/* Once no writer is left. */
void evring_follow_exit(struct evring_follow *follow);

/* One of those that are built into the kernel, few of which are exported; or NULL. */
struct tracepoint *evring_find_tracepoint(const char *name);

#endif
