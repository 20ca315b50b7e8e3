// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "linux/scheduler.h"

enum { COMM, TID, SECOND_COMM, SECOND_TID };

void evring_scheduler_fields(struct evring_task_fields *fields, const struct evring_class *class)
{
	static const char *const names[EVRING_TASK_FIELDS][6] = {
		[COMM] = { "prev_comm", "comm", "parent_comm", "newcomm", "filename" },
		[TID] = { "prev_pid", "pid", "parent_pid" },
		[SECOND_COMM] = { "next_comm", "child_comm" },
		[SECOND_TID] = { "next_pid", "child_pid" },
	};

	*fields = (struct evring_task_fields){};
	/* Where a class has several of these names, the last field counts. */
	for (int role = 0; role < EVRING_TASK_FIELDS; role++) {
		for (const char *const *name = names[role]; *name; name++) {
			struct evring_field_ref ref = evring_field_ref(class, *name);

			if ((uintptr_t)ref.field > (uintptr_t)fields->refs[role].field)
				fields->refs[role] = ref;
		}
	}
	fields->is_path = fields->refs[COMM].field == evring_field_ref(class, "filename").field;
}

bool evring_scheduler_is_switch(const struct evring_class *class)
{
	return !strcmp(class->names.provider, "sched") &&
	       !strcmp(class->names.event, "sched_switch");
}

bool evring_scheduler_names_tasks(const struct evring_class *class)
{
	/* This event comes before the exec, which may yet fail. */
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

unsigned int evring_scheduler_tasks(const struct evring_task_fields *fields,
				    const struct evring_event *event, struct evring_task tasks[2])
{
	struct evring_value values[EVRING_TASK_FIELDS], *pair = values;
	unsigned int count = 0;

	evring_field_refs_read(fields->refs, EVRING_TASK_FIELDS, event, values);
	for (; count < 2; count++, pair += SECOND_COMM) {
		if (pair[COMM].type != EVRING_ITEM_TEXT)
			break;
		if (pair[TID].type != EVRING_ITEM_SIGNED && pair[TID].type != EVRING_ITEM_UNSIGNED)
			break;
		tasks[count].tid = pair[TID].s;
		copy_comm(&tasks[count], &pair[COMM], !count && fields->is_path);
	}
	return count;
}

/* Every CPU's idle task is thread 0, so those are told apart by their CPU. */
static int64_t key_of(int64_t tid, const struct evring_event *event)
{
	return tid ?: -1 - (int64_t)event->cpu;
}

int evring_scheduler_learn(struct evring_tasks *known, const struct evring_event *event)
{
	void **fields = evring_class_map_slot(&known->fields, event);
	struct evring_task tasks[2];
	unsigned int count;
	int result = 0;

	if (!fields)
		return -ENOMEM;
	if (!*fields) {
		*fields = malloc(sizeof(struct evring_task_fields));
		if (!*fields)
			return evring_no_memory();
		evring_scheduler_fields(*fields, event->class);
	}
	count = evring_scheduler_tasks(*fields, event, tasks);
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
