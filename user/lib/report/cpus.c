// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which tasks had the CPUs of the slowest activities. */
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include "report.h"

struct cpu_state {
	uint64_t key;			/* host and CPU */
	int64_t since;
	struct evring_task task;
};

/* Both trees have a 64-bit key first. */
static int by_number(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(uint64_t));
}

/* Find the item with the key of @item, or add a copy of @item. */
static void *find_or_add(void **tree, const void *item, size_t size)
{
	void **found = tfind(item, tree, by_number), *copy;

	if (found)
		return *found;
	copy = malloc(size);
	if (copy && tsearch(memcpy(copy, item, size), tree, by_number))
		return copy;
	free(copy);
	return NULL;
}

static uint64_t cpu_key(uint32_t host, uint32_t cpu)
{
	return (uint64_t)host << 32 | cpu;
}

/* @state tells who had a CPU until @time. */
static int credit(const struct activity *activity, const struct cpu_state *state, int64_t time)
{
	struct explanation *explanation = activity->explanation;
	int64_t begin = MAX(state->since, activity->begin);

	for (unsigned int i = 0; i < explanation->nr_cpus && begin < time; i++) {
		struct task_time *use;

		if (cpu_key(activity->key.host, explanation->cpus[i].cpu) != state->key)
			continue;
		use = find_or_add(&explanation->cpus[i].tree, &(struct task_time){ state->task, 0 },
				  sizeof(*use));
		if (!use)
			return evring_no_memory();
		use->task = state->task;
		use->ns += time - begin;
	}
	return 0;
}

int evring_cpus_switch(struct explainer *explainer, const struct report_class *class,
		       const struct evring_event *event)
{
	struct cpu_state first = { .key = cpu_key(class->host, event->cpu), .since = INT64_MIN };
	int64_t time = report_time(event);
	struct evring_task tasks[2];
	struct cpu_state *state;
	int error = 0;

	if (!(event->has & EVRING_HAS_CPU) || evring_scheduler_tasks(event, tasks) < 2)
		return 0;
	state = find_or_add(&explainer->cpus, &first, sizeof(first));
	if (!state)
		return evring_no_memory();
	state->task = tasks[0];
	/* A CPU's first switch also tells who had it during the activities that are over. */
	for (unsigned int i = state->since == INT64_MIN ? 0 : explainer->nr_ended;
	     i < explainer->nr_begun && !error; i++)
		error = credit(explainer->activities[i], state,
			       MIN(time, explainer->activities[i]->end));
	state->task = tasks[1];
	state->since = time;
	return error;
}

int evring_cpus_settle(struct explainer *explainer, const struct activity *activity)
{
	for (unsigned int i = 0; i < activity->explanation->nr_cpus; i++) {
		uint64_t key = cpu_key(activity->key.host, activity->explanation->cpus[i].cpu);
		struct cpu_state **state = tfind(&key, &explainer->cpus, by_number);

		if (state && credit(activity, *state, activity->end))
			return -ENOMEM;
	}
	return 0;
}

static void rank_task(const void *node, VISIT visit, void *context)
{
	const struct task_time *task = *(void *const *)node;
	struct cpu_use *use = context;
	unsigned int at = use->nr_tasks;

	if (visit != postorder && visit != leaf)
		return;
	if (at == REPORT_MAX_TASKS) {
		use->other_ns += MIN(task->ns, use->tasks[at - 1].ns);
		if (task->ns <= use->tasks[--at].ns)
			return;
	} else {
		use->nr_tasks++;
	}
	for (; at && use->tasks[at - 1].ns < task->ns; at--)
		use->tasks[at] = use->tasks[at - 1];
	use->tasks[at] = *task;
}

void evring_cpus_rank(struct explanation *explanation)
{
	for (unsigned int i = 0; i < explanation->nr_cpus; i++)
		twalk_r(explanation->cpus[i].tree, rank_task, &explanation->cpus[i]);
}
