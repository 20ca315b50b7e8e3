// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "linux/scheduler.h"
#include "model/value.h"

enum role { ROLE_TID, ROLE_COMM, ROLE_SECOND_TID, ROLE_SECOND_COMM, ROLE_PATH, ROLE_NONE };

static enum role role_of(const char *name)
{
	static const struct {
		char name[12];
		enum role role;
	} roles[] = {
		{ "prev_comm", ROLE_COMM }, { "prev_pid", ROLE_TID },
		{ "next_comm", ROLE_SECOND_COMM }, { "next_pid", ROLE_SECOND_TID },
		{ "comm", ROLE_COMM }, { "pid", ROLE_TID },
		{ "parent_comm", ROLE_COMM }, { "parent_pid", ROLE_TID },
		{ "child_comm", ROLE_SECOND_COMM }, { "child_pid", ROLE_SECOND_TID },
		{ "newcomm", ROLE_COMM }, { "filename", ROLE_PATH },
	};

	for (size_t i = 0; i < sizeof(roles) / sizeof(roles[0]); i++)
		if (*name == *roles[i].name && !strcmp(name, roles[i].name))
			return roles[i].role;
	return ROLE_NONE;
}

bool evring_scheduler_is_switch(const struct evring_class *class)
{
	return !strcmp(class->names.provider, "sched") &&
	       !strcmp(class->names.event, "sched_switch");
}

bool evring_scheduler_names_tasks(const struct evring_class *class)
{
	/* It comes before the exec, which may yet fail. */
	if (!strcmp(class->names.event, "sched_prepare_exec"))
		return false;
	return !strcmp(class->names.provider, "sched") || !strcmp(class->names.provider, "task");
}

static void copy_comm(struct evring_task *task, const struct evring_value *value, bool is_path)
{
	const uint8_t *slash = is_path ? memrchr(value->data, '/', value->size) : NULL;
	const uint8_t *name = slash ? slash + 1 : value->data;
	/* The kernel keeps the last byte for a NUL. */
	size_t size = MIN(value->data + value->size - name, EVRING_COMM_SIZE - is_path);

	*(char *)mempcpy(task->comm, name, size) = '\0';
}

unsigned int evring_scheduler_tasks(const struct evring_event *event, struct evring_task tasks[2])
{
	struct evring_walk walk;
	enum evring_step step;
	unsigned int found = 0;

	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_skim(&walk)) > EVRING_STEP_SHORT) {
		struct evring_value value;
		enum role role;

		if (step != EVRING_STEP_VALUE || walk.field->array)
			continue;
		role = role_of(evring_field_name(event->class, walk.field));
		if (role == ROLE_NONE)
			continue;
		evring_value_decode(&value, &walk);
		if (role == ROLE_TID || role == ROLE_SECOND_TID) {
			if (value.type != EVRING_ITEM_SIGNED && value.type != EVRING_ITEM_UNSIGNED)
				continue;
			tasks[role == ROLE_SECOND_TID].tid = value.s;
		} else if (value.type == EVRING_ITEM_TEXT) {
			copy_comm(&tasks[role == ROLE_SECOND_COMM], &value, role == ROLE_PATH);
		} else {
			continue;
		}
		found |= 1 << (role == ROLE_PATH ? ROLE_COMM : role);
	}
	return found == 0xf ? 2 : (found & 0x3) == 0x3;
}

/* Each CPU's idle task is thread 0. */
static int64_t key_of(int64_t tid, const struct evring_event *event)
{
	return tid ?: -1 - (int64_t)event->cpu;
}

int evring_scheduler_learn(struct evring_tasks *known, const struct evring_event *event)
{
	struct evring_task tasks[2] = {};
	unsigned int count = evring_scheduler_tasks(event, tasks);
	int result = 0;

	for (unsigned int i = 0; i < count && result >= 0; i++)
		result = evring_tasks_set(known, key_of(tasks[i].tid, event), tasks[i].comm,
					  EVRING_COMM_SIZE);
	return MIN(result, 0);
}

const char *evring_scheduler_name(const struct evring_tasks *known,
				  const struct evring_event *event)
{
	if (!(event->has & EVRING_CONTEXT_TID))
		return NULL;
	return evring_tasks_get(known, key_of(event->tid, event));
}
