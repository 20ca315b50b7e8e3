/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The newest kernel's interfaces, on the older ones. */
#ifndef _EVRING_COMPAT_H
#define _EVRING_COMPAT_H

#include <linux/atomic.h>
#include <linux/context_tracking.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/ring_buffer.h>
#include <linux/trace.h>
#include <linux/tracepoint.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "evring needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_64BIT) || !defined(CONFIG_EVENT_TRACING) || !defined(CONFIG_PERF_EVENTS)
#error "evring needs a 64-bit kernel with CONFIG_EVENT_TRACING and CONFIG_PERF_EVENTS"
#endif

#ifndef __uninitialized
#define __uninitialized
#endif
#ifndef __no_stack_protector
#define __no_stack_protector	__attribute__((no_stack_protector))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_mod(vma, set, clear)	((vma)->vm_flags = ((vma)->vm_flags | (set)) & ~(clear))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0) && !defined(try_cmpxchg_local)
#ifdef CONFIG_X86
#define try_cmpxchg_local(word, old, new) __raw_try_cmpxchg(word, old, new, sizeof(*(word)), "")
#else
#define try_cmpxchg_local(word, old, new) ({		\
	typeof(*(word)) *__old = (old), __was = *__old;	\
							\
	*__old = cmpxchg_local(word, __was, new);	\
	*__old == __was;				\
})
#endif
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define evring_ring_buffer_commit(buffer, event)	ring_buffer_unlock_commit(buffer, event)
#else
#define evring_ring_buffer_commit(buffer, event)	ring_buffer_unlock_commit(buffer)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 8, 0)
#define trace_array_get_by_name(name, systems)		trace_array_get_by_name(name)
#define ring_buffer_subbuf_order_set(buffer, order)	(-EOPNOTSUPP)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define CT_RCU_WATCHING		RCU_DYNTICKS_IDX
#endif

/* rcu_is_watching(), without the call, for a caller that has disabled preemption. */
#ifdef CONFIG_CONTEXT_TRACKING_IDLE
#define evring_rcu_is_watching() \
	(raw_cpu_read(context_tracking.state.counter) & CT_RCU_WATCHING)
#else
#define evring_rcu_is_watching()	rcu_is_watching()
#endif

/* Whether a tracepoint disables preemption around its probes. */
#define EVRING_TRACEPOINTS_ARE_ATOMIC	(LINUX_VERSION_CODE < KERNEL_VERSION(7, 0, 0))

/* Such a kernel checks the type of each function that it calls through a pointer. */
#define EVRING_CALLS_ARE_TYPED	(IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))

/* How a function that has just been entered finds its arguments. */
#ifdef CONFIG_X86_64
#define EVRING_ARGUMENT_REGISTERS(regs) \
	(regs)->di, (regs)->si, (regs)->dx, (regs)->cx, (regs)->r8, (regs)->r9
#define EVRING_NR_ARGUMENT_REGISTERS	6
#define evring_stack_arguments(regs)	((unsigned long *)(regs)->sp + 1)
#else
#define EVRING_ARGUMENT_REGISTERS(pt) \
	(pt)->regs[0], (pt)->regs[1], (pt)->regs[2], (pt)->regs[3], \
	(pt)->regs[4], (pt)->regs[5], (pt)->regs[6], (pt)->regs[7]
#define EVRING_NR_ARGUMENT_REGISTERS	8
#define evring_stack_arguments(regs)	((unsigned long *)(regs)->sp)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define evring_clone_flags_t		unsigned long
#else
#define evring_clone_flags_t		u64
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 12)
#define evring_field_length(field)	0
#else
#define evring_field_length(field)	((field)->len)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define tracepoint_is_faultable(tracepoint)	false
#define hrtimer_setup(timer, callback, clock, mode) do {	\
	hrtimer_init(timer, clock, mode);			\
	(timer)->function = (callback);				\
} while (0)
#endif

/* The levels of disabled preemption that @tracepoint itself adds around its probes. */
static inline u8 evring_tracepoint_preempt(struct tracepoint *tracepoint)
{
	return IS_ENABLED(CONFIG_PREEMPT_COUNT) && EVRING_TRACEPOINTS_ARE_ATOMIC &&
	       !tracepoint_is_faultable(tracepoint);
}

#endif
