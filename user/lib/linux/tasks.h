/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names of threads, for formats that give them apart from the events. */
#ifndef EVRING_LIB_LINUX_TASKS_H
#define EVRING_LIB_LINUX_TASKS_H

#include "base/table.h"
#include "model/class_map.h"

/* Starts zeroed. */
struct evring_tasks {
	struct evring_table names;	/* by thread id */
	struct evring_class_map fields;	/* for evring_scheduler_learn() */
};

/* At most EVRING_COMM_SIZE bytes and a NUL, or NULL for a thread with no known name. */
const char *evring_tasks_get(const struct evring_tasks *tasks, int64_t tid);
/* Of @comm, at most @size bytes are read. Return 1 if the name is new, 0, or an error. */
int evring_tasks_set(struct evring_tasks *tasks, int64_t tid, const char *comm, size_t size);
void evring_tasks_clear(struct evring_tasks *tasks);

#endif
