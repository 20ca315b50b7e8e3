// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each task is judged once, when it is made or when following begins, so a writer only tests a
 * bit. A tid that is used again is judged again, and nothing needs doing when a task exits.
 */
#include <linux/binfmts.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>
#include "compat/compat.h"
#include "control/follow.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare_name(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

struct tracepoint *evring_find_tracepoint(const char *name)
{
	struct search search = { name };

	for_each_kernel_tracepoint(compare_name, &search);
	return search.found;
}

static bool is_listed(const struct evring_follow *follow, u32 number)
{
	unsigned int i;

	for (i = 0; i < follow->nr_ranges; i++)
		if (number >= follow->ranges[i].first && number <= follow->ranges[i].last)
			return true;
	return false;
}

static bool is_named(const struct evring_follow *follow, struct task_struct *task)
{
	struct pid_namespace *namespace = ns_of_pid(follow->caller);
	pid_t tid = task_pid_nr_ns(task, namespace);

	/* A task outside the namespace has no number there. */
	return tid && (is_listed(follow, tid) ||
		       is_listed(follow, task_tgid_nr_ns(task, namespace)));
}

static bool inherits(const struct evring_follow *follow, struct task_struct *task)
{
	if (!thread_group_leader(task) && test_bit(task->tgid, follow->tasks))
		return true;
	if (task_tgid(current) == follow->caller && follow->flags & EVRING_FOLLOW_SPAWNED)
		return thread_group_leader(task);
	return follow->flags & EVRING_FOLLOW_CHILDREN && test_bit(current->pid, follow->tasks);
}

/* The parent runs this before @task can. */
static void judge_new_task(void *data, struct task_struct *task, evring_clone_flags_t flags)
{
	struct evring_follow *follow = data;

	assign_bit(task->pid, follow->tasks, inherits(follow, task));
}

/* A thread that calls exec takes the number of its process. */
static void follow_exec(void *data, struct task_struct *task, pid_t old_tid,
			struct linux_binprm *program)
{
	struct evring_follow *follow = data;

	if (test_bit(old_tid, follow->tasks))
		set_bit(task->pid, follow->tasks);
}

static void judge_present_tasks(struct evring_follow *follow)
{
	struct task_struct *process, *thread;

	/* The idle tasks are on no list. */
	if (ns_of_pid(follow->caller) == &init_pid_ns && is_listed(follow, 0))
		set_bit(0, follow->tasks);
	rcu_read_lock();
	/* A process comes before its threads, so one that is born meanwhile inherits or is met. */
	for_each_process_thread(process, thread)
		if (is_named(follow, thread))
			set_bit(thread->pid, follow->tasks);
	rcu_read_unlock();
}

int evring_follow_init(struct evring_follow *follow, const struct evring_ioc_follow *request)
{
	struct tracepoint *new_task = evring_find_tracepoint("task_newtask");
	struct tracepoint *exec = evring_find_tracepoint("sched_process_exec");
	struct evring_pid_range *ranges;
	int error = -ENOMEM;

	if (follow->tasks)
		return -EEXIST;
	if (request->nr_ranges > EVRING_MAX_PID_RANGES || request->reserved)
		return -EINVAL;
	if (!new_task || !exec)
		return -EOPNOTSUPP;
	ranges = vmemdup_user(u64_to_user_ptr(request->ranges),
			      request->nr_ranges * sizeof(*ranges));
	if (IS_ERR(ranges))
		return PTR_ERR(ranges);
	*follow = (struct evring_follow){
		.tasks = kvzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long), GFP_KERNEL),
		.ranges = ranges,
		.nr_ranges = request->nr_ranges,
		.flags = request->flags,
		.caller = get_task_pid(current, PIDTYPE_TGID),
	};
	/* First of a tracepoint's probes, so that the others find the task judged. */
	if (follow->tasks)
		error = tracepoint_probe_register_prio(new_task, judge_new_task, follow, INT_MAX);
	if (!error) {
		follow->new_task = new_task;
		error = tracepoint_probe_register_prio(exec, follow_exec, follow, INT_MAX);
	}
	if (error) {
		evring_follow_exit(follow);
		return error;
	}
	follow->exec = exec;
	judge_present_tasks(follow);
	return 0;
}

void evring_follow_exit(struct evring_follow *follow)
{
	if (follow->exec)
		tracepoint_probe_unregister(follow->exec, follow_exec, follow);
	if (follow->new_task) {
		tracepoint_probe_unregister(follow->new_task, judge_new_task, follow);
		tracepoint_synchronize_unregister();
	}
	put_pid(follow->caller);
	kvfree(follow->ranges);
	kvfree(follow->tasks);
	*follow = (struct evring_follow){};
}
