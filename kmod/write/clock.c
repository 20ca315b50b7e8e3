// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ties each CPU's cycle counter to the kernel's clock. */
#include <linux/cache.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include "write/clock.h"

#define SPAN_NS		100000
/* If the counter's readings around the clock's are further apart, something interrupted. */
#define MAX_PAIRING_NS	250
/* The two clocks may part by this much, and by one part in MAX_DRIFT of the time passed. */
#define MAX_JITTER_NS	50
#define MAX_DRIFT	1024

DEFINE_PER_CPU(struct evring_clock, evring_clock);
u64 evring_ns_per_cycle __read_mostly;
static u64 span_cycles __read_mostly;

static bool use_tsc = true;
module_param_named(tsc, use_tsc, bool, 0444);
MODULE_PARM_DESC(tsc, "Time bursts of events with the TSC; 0 asks the kernel's clock for each");

void __init evring_clock_init(void)
{
	if (!use_tsc || !tsc_khz || !boot_cpu_has(X86_FEATURE_TSC) || check_tsc_unstable())
		return;
	evring_ns_per_cycle = div_u64((u64)NSEC_PER_MSEC << EVRING_CLOCK_SHIFT, tsc_khz);
	span_cycles = div_u64((u64)SPAN_NS * tsc_khz, NSEC_PER_MSEC);
}

static u64 cycles_to_ns(u64 cycles)
{
	return mul_u64_u64_shr(cycles, evring_ns_per_cycle, EVRING_CLOCK_SHIFT);
}

static void move_anchor(u64 cycles, u64 ns)
{
	u64 passed = cycles_to_ns(cycles - this_cpu_read(evring_clock.cycles));
	s64 drift = ns - this_cpu_read(evring_clock.ns) - passed;

	/* Those who interrupt must not use half of each anchor. */
	this_cpu_write(evring_clock.span, 0);
	this_cpu_write(evring_clock.ns, ns);
	this_cpu_write(evring_clock.cycles, cycles);
	if (abs(drift) <= MAX_JITTER_NS + passed / MAX_DRIFT)
		this_cpu_write(evring_clock.span, span_cycles);
}

/* Return the kernel's clock, and let evring_now() go on from it if that is safe. */
u64 evring_clock_anchor(void)
{
	u64 before, after, now;

	if (!span_cycles || this_cpu_read(evring_clock.changing))
		return ktime_get_mono_fast_ns();
	this_cpu_write(evring_clock.changing, true);
	before = rdtsc_ordered();
	now = ktime_get_mono_fast_ns();
	after = rdtsc_ordered();
	if (cycles_to_ns(after - before) <= MAX_PAIRING_NS)
		move_anchor(before + (after - before) / 2, now);
	this_cpu_write(evring_clock.changing, false);
	return now;
}
