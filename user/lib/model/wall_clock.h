/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Events have times on a clock that never jumps, which gives them their order and
 * their durations. The steps of the wall clock give them their dates.
 */
#ifndef EVRING_LIB_MODEL_WALL_CLOCK_H
#define EVRING_LIB_MODEL_WALL_CLOCK_H

#include <evring/evring.h>

/* In all channels of one trace */
#define EVRING_MAX_TRACE_STEPS 8192
#define EVRING_LACKS_STEPS "the wall clock was stepped too often, so some dates are wrong"

/* Starts zeroed; free() the steps. The first also holds for all that came before it. */
struct evring_wall_clock {
	struct evring_clock_step *steps;	/* by time */
	uint32_t count;
};

/* Add a step, which must not be earlier than the last. */
int evring_wall_clock_add(struct evring_wall_clock *clock, struct evring_clock_step step);
/* The index of the step that holds at @time. There must be one. */
uint32_t evring_wall_clock_find(const struct evring_wall_clock *clock, uint64_t time);

static inline int64_t evring_wall_clock_offset(const struct evring_wall_clock *clock, uint64_t time)
{
	return clock->steps[evring_wall_clock_find(clock, time)].epoch_offset;
}

#endif
