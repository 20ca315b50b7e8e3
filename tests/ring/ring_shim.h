/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What kmod/ring/ring.c needs of the kernel, so that it compiles unchanged in user space. */
#ifndef _EVRING_RING_SHIM_H
#define _EVRING_RING_SHIM_H

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <linux/types.h>
#include <urcu/arch.h>
#include <urcu/compiler.h>
#include <urcu/uatomic.h>

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define s64	__s64

#define BIT_ULL(bit)		(1ULL << (bit))
#define likely			caa_likely
#define unlikely		caa_unlikely
#define ____cacheline_aligned	__attribute__((aligned(CAA_CACHE_LINE_SIZE)))

#undef min
#undef max
#define max(a, b)		({ __auto_type _a = (a); __auto_type _b = (b); MAX(_a, _b); })
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define min_t(type, a, b)	({ type _a = (a), _b = (b); MIN(_a, _b); })

/* Nothing checks for races here. */
#define data_race(x)		(x)
#define READ_ONCE(x)		CMM_LOAD_SHARED(x)
#define WRITE_ONCE(x, value)	((void)CMM_STORE_SHARED(x, value))
#define cmpxchg			uatomic_cmpxchg

/* These only stand in. Their users name their partners. */
#define barrier			cmm_barrier
#define smp_rmb			cmm_smp_rmb
/* liburcu has no acquire before 0.15, */
#define smp_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
/* and no release. */
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

#define local_t			unsigned long
#define local_read(p)		READ_ONCE(*(p))

#ifdef __x86_64__
/* As in the kernel: one instruction, which no signal can split, and no lock prefix. */
#define try_cmpxchg_local(p, old, new) ({						\
	bool _same;									\
	asm volatile("cmpxchgq %3, %2" : "=@ccz" (_same), "+a" (*(old)), "+m" (*(p))	\
		     : "r" ((u64)(new)) : "memory");					\
	_same;										\
})
#define local_inc(p)		({ asm volatile("incq %0" : "+m" (*(p))); })
#else
#define try_cmpxchg_local(p, old, new) \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#define local_inc		uatomic_inc
#endif

#endif
