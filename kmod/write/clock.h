/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * CLOCK_MONOTONIC for writers, in any context, with preemption disabled.
 *
 * The kernel's NMI-safe clock costs as much as the rest of a write. So on x86 a
 * CPU that reads it often carries a reading forward with its cycle counter, for
 * a short while, and only as long as the two are seen to agree. Both may step
 * back by a few nanoseconds, which the ring hides.
 */
#ifndef _EVRING_CLOCK_H
#define _EVRING_CLOCK_H

#include <linux/ktime.h>
#include <linux/percpu.h>

#ifdef CONFIG_X86
#include <asm/msr.h>
#include <asm/tsc.h>

struct evring_clock {
	u64 cycles;	/* the counter, when it was last tied to the kernel's clock */
	u64 ns;		/* what that clock said */
	u64 span;	/* for how many cycles to go on from there; or 0 */
	u64 last_read;	/* of the kernel's clock, with or without the counter */
	bool busy;	/* that read came soon after the one before */
	bool changing;
};

DECLARE_PER_CPU(struct evring_clock, evring_clock);

#define EVRING_CLOCK_SHIFT	32
/* Events that are further apart would not repay the cost of an anchor. */
#define EVRING_MAX_GAP_NS	25000

extern u64 evring_ns_per_cycle;		/* shifted left by that */

void evring_clock_init(void);
u64 evring_clock_anchor(void);

/* The kernel's clock, for when evring_try_now() has failed. */
static __always_inline u64 evring_clock_read(void)
{
	u64 now;

	this_cpu_write(evring_clock.span, 0);
	now = unlikely(this_cpu_read(evring_clock.busy)) ? evring_clock_anchor() :
							   ktime_get_mono_fast_ns();
	/* Only a hint, so an interrupt may spoil it. */
	this_cpu_write(evring_clock.busy,
		       now - this_cpu_read(evring_clock.last_read) < EVRING_MAX_GAP_NS);
	this_cpu_write(evring_clock.last_read, now);
	return now;
}

/* Fail rather than make a call, across which the caller would have to save registers. */
static __always_inline bool evring_try_now(u64 *now)
{
	u64 cycles = rdtsc_ordered();
	u64 ns, span;

	/* Have the counter's halves joined now, which frees a register. */
	OPTIMIZER_HIDE_VAR(cycles);
	ns = this_cpu_read(evring_clock.ns);
	span = this_cpu_read(evring_clock.span);
	/* Read last: an interrupt that changed the others has moved this past @cycles. */
	cycles -= this_cpu_read(evring_clock.cycles);
	if (unlikely(cycles >= span))
		return false;
	*now = ns + (cycles * evring_ns_per_cycle >> EVRING_CLOCK_SHIFT);
	return true;
}

static __always_inline u64 evring_now(void)
{
	u64 now;

	if (this_cpu_read(evring_clock.span) && evring_try_now(&now))
		return now;
	return evring_clock_read();
}
#else
static inline void evring_clock_init(void)
{
}

static __always_inline u64 evring_clock_read(void)
{
	return ktime_get_mono_fast_ns();
}

static __always_inline u64 evring_now(void)
{
	return evring_clock_read();
}

static __always_inline bool evring_try_now(u64 *now)
{
	*now = evring_now();
	return true;
}
#endif

#endif
