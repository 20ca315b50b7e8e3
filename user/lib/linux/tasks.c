// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include "base/error.h"
#include "linux/tasks.h"

struct task {
	int64_t tid;
	char comm[EVRING_COMM_SIZE + 1];
};

static int compare(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return (a->tid > b->tid) - (a->tid < b->tid);
}

const char *evring_tasks_get(const struct evring_tasks *tasks, int64_t tid)
{
	struct task **found = tfind(&(struct task){ .tid = tid }, &tasks->tree, compare);

	return found ? (*found)->comm : NULL;
}

int evring_tasks_set(struct evring_tasks *tasks, int64_t tid, const char *comm, size_t size)
{
	struct task wanted = { .tid = tid }, **found = tfind(&wanted, &tasks->tree, compare), *task;

	memcpy(wanted.comm, comm, strnlen(comm, size < EVRING_COMM_SIZE ? size : EVRING_COMM_SIZE));
	if (found) {
		bool changed = strcmp((*found)->comm, wanted.comm);

		**found = wanted;
		return changed;
	}
	task = malloc(sizeof(*task));
	if (task && tsearch(memcpy(task, &wanted, sizeof(wanted)), &tasks->tree, compare))
		return 1;
	free(task);
	return evring_no_memory();
}

void evring_tasks_clear(struct evring_tasks *tasks)
{
	tdestroy(tasks->tree, free);
	tasks->tree = NULL;
}
