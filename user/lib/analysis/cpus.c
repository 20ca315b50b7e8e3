// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which tasks had the CPUs of the slowest activities. */
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/activities.h"

/* A span in which one task seems to have had a CPU. */
struct turn {
	int64_t begin, end;
	struct evring_task task;
};

struct cpu_state {
	uint64_t key;			/* host and CPU */
	struct turn first, last;	/* before its first switch, and since its latest */
	unsigned int nr_ended;		/* activities that were over before @last */
};

static uint64_t cpu_key(uint32_t host, uint32_t cpu)
{
	return (uint64_t)host << 32 | cpu;
}

static int credit(const struct slow_activity *activity, struct cpu_use *use,
		  const struct turn *turn, bool known)
{
	int64_t begin = MAX(turn->begin, activity->begin), end = MIN(turn->end, activity->end);
	struct task_time *time;

	if (begin >= end)
		return 0;
	if (!known) {
		use->unknown_ns += end - begin;
		return 0;
	}
	time = evring_table_get(&use->times, &turn->task.tid, sizeof(turn->task.tid), sizeof(*time),
				"threads");
	if (!time)
		return -errno;
	time->task = turn->task;
	time->ns += end - begin;
	return 0;
}

/* Only the task that was switched to can be the next to leave, unless switches are missing. */
static int end_turn(struct explainer *explainer, const struct cpu_state *state, int64_t time,
		    const struct evring_task *leaving)
{
	const struct turn turn = { state->last.begin, time, *leaving };
	bool known = leaving->tid == state->last.task.tid;

	explainer->lacks_switches |= !known;
	for (unsigned int i = state->nr_ended; i < explainer->nr_begun; i++) {
		const struct slow_activity *activity = explainer->activities[i];
		struct cpu_use *cpus = activity->explanation->cpus;

		for (unsigned int j = 0; j < activity->explanation->nr_cpus; j++)
			if (cpu_key(activity->key.host, cpus[j].cpu) == state->key &&
			    credit(activity, &cpus[j], &turn, known))
				return -ENOMEM;
	}
	return 0;
}

int evring_cpus_switch(struct explainer *explainer, const struct report_class *class,
		       const struct evring_event *event)
{
	uint64_t key = cpu_key(class->paired->host, event->cpu);
	int64_t time = report_time(event);
	struct evring_task tasks[2];
	struct cpu_state *state;
	int error;

	if (!(event->has & EVRING_HAS_CPU) ||
	    evring_scheduler_tasks(&class->states.tasks, event, tasks) < 2)
		return 0;
	state = evring_table_find(&explainer->cpus, &key, sizeof(key));
	if (!state) {
		state = evring_table_get(&explainer->cpus, &key, sizeof(key), sizeof(*state),
					 "CPUs");
		if (!state)
			return -errno;
		state->key = key;
		state->first = (struct turn){ INT64_MIN, time, tasks[0] };
		state->last = (struct turn){ time, INT64_MAX, tasks[0] };
	}
	error = end_turn(explainer, state, time, &tasks[0]);
	state->last = (struct turn){ time, INT64_MAX, tasks[1] };
	state->nr_ended = explainer->nr_ended;
	return error;
}

static void rank_task(struct cpu_use *use, const struct task_time *task)
{
	unsigned int at = use->nr_tasks;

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

int evring_cpus_finish(struct explainer *explainer, const struct slow_activity *activity)
{
	/* A CPU's first and last turns cannot be checked, so any gap puts them in doubt. */
	bool known = !explainer->lacks_switches;

	for (unsigned int i = 0; i < activity->explanation->nr_cpus; i++) {
		struct cpu_use *use = &activity->explanation->cpus[i];
		uint64_t key = cpu_key(activity->key.host, use->cpu);
		struct cpu_state *state = evring_table_find(&explainer->cpus, &key, sizeof(key));
		const struct task_time *task;

		if (state && (credit(activity, use, &state->first, known) ||
			      credit(activity, use, &state->last, known)))
			return -ENOMEM;
		use->in_doubt = !known;
		evring_table_for_each(task, &use->times)
			rank_task(use, task);
	}
	return 0;
}
