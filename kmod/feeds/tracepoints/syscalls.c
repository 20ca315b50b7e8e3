// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The events of single system calls, such as syscalls:sys_enter_openat. As in ftrace, they all
 * come from the two tracepoints that every system call passes.
 */
#include <linux/ftrace.h>
#include <linux/nospec.h>
#include <linux/rculist.h>
#include <asm/syscall.h>
#include <trace/syscall.h>
#include "feeds/tracepoints/probe.h"

#ifdef CONFIG_FTRACE_SYSCALLS
/* The kernel's layout, on entry with the arguments and on exit with the result. */
struct record {
	struct trace_entry entry;
	int number;
	unsigned long words[6];
};

/* The entry to a system call, or the exit from it. */
struct edge {
	void *function;
	struct tracepoint *tracepoint;
	unsigned int nr_probes;
	struct hlist_head probes[NR_syscalls];
};

/* These events leave out 32-bit calls, whose numbers mean something else. */
static __always_inline struct hlist_head *find_probes(struct edge *edge, struct pt_regs *regs,
						      struct record *record)
{
#ifdef ARCH_TRACE_IGNORE_COMPAT_SYSCALLS
	if (unlikely(arch_trace_is_compat_syscall(regs)))
		return NULL;
#endif
	record->number = syscall_get_nr(current, regs);
	if ((unsigned int)record->number >= NR_syscalls)
		return NULL;
	return &edge->probes[array_index_nospec(record->number, NR_syscalls)];
}

static void write_record(struct hlist_head *probes, const struct record *record)
{
	const struct evring_probe *probe;

	preempt_disable_notrace();
	hlist_for_each_entry_rcu_notrace(probe, probes, way_link)
		evring_probe_write(probe, record, sizeof(*record), &probe->origin);
	preempt_enable_notrace();
}

static void on_enter(void *edge, struct pt_regs *regs, long id)
{
	struct record record = {};
	struct hlist_head *probes = find_probes(edge, regs, &record);

	if (!probes || hlist_empty(probes))
		return;
	syscall_get_arguments(current, regs, record.words);
	write_record(probes, &record);
}

static void on_exit(void *edge, struct pt_regs *regs, long result)
{
	struct record record = {};
	struct hlist_head *probes = find_probes(edge, regs, &record);

	if (!probes || hlist_empty(probes))
		return;
	record.words[0] = syscall_get_return_value(current, regs);
	write_record(probes, &record);
}

static struct edge entries, exits;

/* Newer kernels add what some arguments point to, which only ftrace's own code can fetch. */
static bool fits_record(const struct evring_probe *probe)
{
	unsigned int i;

	for (i = 0; i < probe->nr_fields; i++)
		if (probe->fields[i].place != EVRING_PLACE_FIXED ||
		    probe->fields[i].offset + probe->fields[i].size > sizeof(struct record))
			return false;
	return true;
}

static int attach_syscall(struct evring_probe *probe)
{
	const struct syscall_metadata *metadata;
	struct edge *edge;
	int error;

	if (!probe->call || probe->call->module || strcmp(probe->system, "syscalls"))
		return -EOPNOTSUPP;
	metadata = probe->call->data;
	if ((unsigned int)metadata->syscall_nr >= NR_syscalls || !fits_record(probe))
		return -EOPNOTSUPP;
	edge = metadata->enter_event == probe->call ? &entries : &exits;
	if (!edge->nr_probes) {
		edge->tracepoint = evring_find_tracepoint(edge == &entries ? "sys_enter" :
									     "sys_exit");
		edge->function = edge == &entries ? on_enter : on_exit;
		if (!edge->tracepoint)
			return -EOPNOTSUPP;
		error = tracepoint_probe_register(edge->tracepoint, edge->function, edge);
		if (error)
			return error;
	}
	edge->nr_probes++;
	probe->way_data = edge;
	probe->origin.extra_preempt = evring_tracepoint_preempt(edge->tracepoint);
	evring_probe_hide_callers(probe, edge->tracepoint->iterator, 0);
	hlist_add_head_rcu(&probe->way_link, &edge->probes[metadata->syscall_nr]);
	return 0;
}

static void detach_syscall(struct evring_probe *probe)
{
	struct edge *edge = probe->way_data;

	hlist_del_rcu(&probe->way_link);
	if (!--edge->nr_probes)
		tracepoint_probe_unregister(edge->tracepoint, edge->function, edge);
}
#else
static int attach_syscall(struct evring_probe *probe)
{
	return -EOPNOTSUPP;
}

#define detach_syscall NULL
#endif

const struct evring_way evring_syscall_way = {
	.attach = attach_syscall,
	.detach = detach_syscall,
};
