// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* System calls, from the two tracepoints that all of them pass. */
#include <linux/ftrace.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/trace_events.h>
#include <asm/syscall.h>
#include <trace/syscall.h>
#include "feeds/calls/callee.h"
#include "feeds/calls/feed.h"
#include "feeds/table.h"
#include "write/slots.h"

#ifdef CONFIG_FTRACE_SYSCALLS
/* Stands for the calls of 32-bit programs, and for numbers past the kernel's table. */
#define OTHER NR_syscalls

/* Of one session. */
struct syscalls {
	u64 session;
	struct tracepoint *entry, *exit;
	u8 extra_preempt;
	struct hlist_node link;
	struct evring_callee *callees[OTHER + 1];

	struct evring_slots tasks;
	struct syscall {
		const struct evring_callee *callee;
		struct evring_call call;
	} under_way[EVRING_NR_SLOTS];
};

static HLIST_HEAD(sessions);		/* RCU, and evring_lock */

static struct syscalls *find_syscalls(u64 session)
{
	struct syscalls *syscalls;

	hlist_for_each_entry_rcu_notrace(syscalls, &sessions, link)
		if (syscalls->session == session)
			return syscalls;
	return NULL;
}

u64 evring_syscall_under_way(u64 session)
{
	struct syscalls *syscalls = find_syscalls(session);
	int slot = syscalls ? evring_slots_find(&syscalls->tasks, (unsigned long)current) : -1;

	if (slot < 0 || !syscalls->under_way[slot].call.channels)
		return 0;
	return syscalls->under_way[slot].call.serial;
}

static unsigned int index_of(struct pt_regs *regs, unsigned long number)
{
#ifdef ARCH_TRACE_IGNORE_COMPAT_SYSCALLS
	if (unlikely(arch_trace_is_compat_syscall(regs)))
		return OTHER;
#endif
	return number < NR_syscalls ? array_index_nospec(number, NR_syscalls) : OTHER;
}

/* Where a probe may sleep, a fault brings in what no cache has. Return whether all are there. */
static bool touch_strings(const struct evring_callee *callee, const unsigned long *words)
{
	const struct evring_call_value *value = callee->values;
	bool are_there = true;
	unsigned int left;

	for (left = callee->classes[EVRING_CALL_START]->nr_fields; left; left--, value++)
		if (value->nr_offsets && words[value->word])
			are_there &= !!strnlen_user((char __user *)words[value->word], PATH_MAX);
	return are_there;
}

static void start_call(struct syscalls *syscalls, const struct evring_callee *callee,
		       const unsigned long *words, bool returns)
{
	struct evring_origin origin = {
		.extra_preempt = syscalls->extra_preempt,
		.never_returns = !returns,
	};
	struct syscall syscall = { callee };
	int slot;

	if (!evring_call_start(callee, &syscall.call, 0, words, &origin) || !returns)
		return;
	slot = evring_slots_claim(&syscalls->tasks, (unsigned long)current);
	if (slot >= 0)
		syscalls->under_way[slot] = syscall;
	else
		evring_lose_class(callee->classes[EVRING_CALL_STOP]);
}

static void on_entry(void *data, struct pt_regs *regs, long id)
{
	unsigned long words[EVRING_SYSCALL_NUMBER_WORD + 1] __uninitialized;
	struct syscalls *syscalls = data;
	unsigned int index = index_of(regs, id);
	/* Pairs with the release in add_callee(). */
	const struct evring_callee *callee = smp_load_acquire(&syscalls->callees[index]);

	if (!callee)
		return;
	syscall_get_arguments(current, regs, words);
	words[EVRING_SYSCALL_NUMBER_WORD] = id;
	if (tracepoint_is_faultable(syscalls->entry))
		touch_strings(callee, words);
	preempt_disable_notrace();
	start_call(syscalls, callee, words, index != __NR_exit && index != __NR_exit_group);
	preempt_enable_notrace();
}

/* A call's number may change on its way, as execve()'s does, so the task tells which it was. */
static void on_exit(void *data, struct pt_regs *regs, long result)
{
	struct syscalls *syscalls = data;
	int slot = evring_slots_find(&syscalls->tasks, (unsigned long)current);
	struct evring_origin origin = { .extra_preempt = syscalls->extra_preempt };
	struct syscall syscall;

	if (slot < 0)
		return;
	syscall = syscalls->under_way[slot];
	evring_slots_release(&syscalls->tasks, slot);
	preempt_disable_notrace();
	evring_call_stop(syscall.callee, &syscall.call,
			 syscall_get_error(current, regs) ?: result, &origin);
	preempt_enable_notrace();
}

/* With evring_lock held. */
static struct syscalls *get_syscalls(u64 session)
{
	struct syscalls *syscalls = find_syscalls(session);
	int error = -EOPNOTSUPP;

	if (syscalls)
		return syscalls;
	syscalls = kvzalloc(sizeof(*syscalls), GFP_KERNEL);
	if (!syscalls)
		return ERR_PTR(-ENOMEM);
	syscalls->session = session;
	syscalls->entry = evring_find_tracepoint("sys_enter");
	syscalls->exit = evring_find_tracepoint("sys_exit");
	if (!syscalls->entry || !syscalls->exit)
		goto free;
	syscalls->extra_preempt = evring_tracepoint_preempt(syscalls->entry);
	error = tracepoint_probe_register(syscalls->exit, on_exit, syscalls);
	if (error)
		goto free;
	error = tracepoint_probe_register(syscalls->entry, on_entry, syscalls);
	if (!error) {
		hlist_add_head_rcu(&syscalls->link, &sessions);
		return syscalls;
	}
	tracepoint_probe_unregister(syscalls->exit, on_exit, syscalls);
	tracepoint_synchronize_unregister();
free:
	kvfree(syscalls);
	return ERR_PTR(error);
}

/* Return the number of the system call whose event is @name, or an error. */
static int find_number(const char *name)
{
	struct trace_event_file *file;
	int number = -ENOENT;

	if (!*name)
		return OTHER;
	file = trace_get_event_file(NULL, "syscalls", name);
	if (IS_ERR(file))
		return -ENOENT;
	/* Users may put events of their own in that system. */
	if (!(file->event_call->flags & (TRACE_EVENT_FL_DYNAMIC | TRACE_EVENT_FL_TRACEPOINT)))
		number = ((struct syscall_metadata *)file->event_call->data)->syscall_nr;
	trace_put_event_file(file);
	return (unsigned int)number < NR_syscalls ? number : -ENOENT;
}

static int add_callee(struct evring_callee *callee, u64 session)
{
	int number = find_number(callee->target);
	struct syscalls *syscalls;

	if (number < 0)
		return number;
	syscalls = get_syscalls(session);
	if (IS_ERR(syscalls))
		return PTR_ERR(syscalls);
	if (syscalls->callees[number])
		return -EEXIST;
	evring_callee_add(callee, &evring_syscalls_feed);
	/* Pairs with the acquire in on_entry(). */
	smp_store_release(&syscalls->callees[number], callee);
	return 0;
}

int evring_syscall_add(struct evring_session *session, const struct evring_ioc_call *request)
{
	struct evring_callee *callee = kzalloc(sizeof(*callee), GFP_KERNEL);
	int error;

	if (!callee)
		return -ENOMEM;
	error = evring_callee_init(callee, session, request);
	mutex_lock(&evring_lock);
	if (!error)
		error = add_callee(callee, session->id);
	if (error) {
		evring_callee_exit(callee);
		kfree(callee);
	}
	mutex_unlock(&evring_lock);
	return error;
}

static void release_syscalls(struct evring_session *session)
{
	struct syscalls *syscalls;
	unsigned int i;

	mutex_lock(&evring_lock);
	syscalls = find_syscalls(session->id);
	if (syscalls)
		hlist_del_rcu(&syscalls->link);
	mutex_unlock(&evring_lock);
	if (!syscalls)
		return;
	tracepoint_probe_unregister(syscalls->entry, on_entry, syscalls);
	tracepoint_probe_unregister(syscalls->exit, on_exit, syscalls);
	tracepoint_synchronize_unregister();
	/* For the functions of other sessions, which walk the list. */
	synchronize_rcu();

	mutex_lock(&evring_lock);
	for (i = 0; i <= OTHER; i++) {
		if (!syscalls->callees[i])
			continue;
		evring_callee_remove(syscalls->callees[i]);
		evring_callee_exit(syscalls->callees[i]);
		kfree(syscalls->callees[i]);
	}
	mutex_unlock(&evring_lock);
	kvfree(syscalls);
}
#else
int evring_syscall_add(struct evring_session *session, const struct evring_ioc_call *request)
{
	return -ENODEV;
}

u64 evring_syscall_under_way(u64 session)
{
	return 0;
}

#define release_syscalls NULL
#endif

const struct evring_feed evring_syscalls_feed = {
	.release = release_syscalls,
};
