// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <sys/param.h>
#include "linux/tasks.h"

const char *evring_tasks_get(const struct evring_tasks *tasks, int64_t tid)
{
	return evring_table_find(&tasks->names, &tid, sizeof(tid));
}

int evring_tasks_set(struct evring_tasks *tasks, int64_t tid, const char *comm, size_t size)
{
	size_t count = tasks->names.count;
	char name[EVRING_COMM_SIZE + 1] = "";
	char *known = evring_table_get(&tasks->names, &tid, sizeof(tid), sizeof(name), "threads");

	if (!known)
		return -errno;
	memcpy(name, comm, strnlen(comm, MIN(size, EVRING_COMM_SIZE)));
	if (tasks->names.count == count && !strcmp(known, name))
		return 0;
	memcpy(known, name, sizeof(name));
	return 1;
}

void evring_tasks_clear(struct evring_tasks *tasks)
{
	evring_table_clear(&tasks->names, NULL);
	evring_class_map_clear(&tasks->fields, free);
}
