/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The newest kernel's interfaces, on the older ones. */
#ifndef _EVRING_COMPAT_H
#define _EVRING_COMPAT_H

#include <linux/atomic.h>
#include <linux/context_tracking.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "evring needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_64BIT) || !defined(CONFIG_EVENT_TRACING) || !defined(CONFIG_PERF_EVENTS)
#error "evring needs a 64-bit kernel with CONFIG_EVENT_TRACING and CONFIG_PERF_EVENTS"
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

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup(timer, callback, clock, mode) do {	\
	hrtimer_init(timer, clock, mode);			\
	(timer)->function = (callback);				\
} while (0)
#endif

#endif
