/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel's scheduler events tell of tasks. */
#ifndef EVRING_LIB_LINUX_SCHEDULER_H
#define EVRING_LIB_LINUX_SCHEDULER_H

#include "linux/tasks.h"
#include "model/field_ref.h"

struct evring_task {
	int64_t tid;
	char comm[EVRING_COMM_SIZE + 1];
};

#define EVRING_TASK_FIELDS 4

/* Where the events of a class have the names and the ids of up to two tasks. */
struct evring_task_fields {
	struct evring_field_ref refs[EVRING_TASK_FIELDS];
	bool is_path;			/* the first name is the path of a program */
};

/* Whether the events of @class are worth giving to evring_scheduler_tasks(). */
bool evring_scheduler_names_tasks(const struct evring_class *class);
bool evring_scheduler_is_switch(const struct evring_class *class);
void evring_scheduler_fields(struct evring_task_fields *fields, const struct evring_class *class);
/* Return how many tasks @event names. A switch names the one that leaves, then the next. */
unsigned int evring_scheduler_tasks(const struct evring_task_fields *fields,
				    const struct evring_event *event, struct evring_task tasks[2]);

/* Add the names in @event to @known. */
int evring_scheduler_learn(struct evring_tasks *known, const struct evring_event *event);
/* The name of the thread that wrote @event, or NULL. */
const char *evring_scheduler_name(const struct evring_tasks *known,
				  const struct evring_event *event);

#endif
