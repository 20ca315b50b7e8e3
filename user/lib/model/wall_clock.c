// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "model/wall_clock.h"

int evring_wall_clock_add(struct evring_wall_clock *clock, struct evring_clock_step step)
{
	struct evring_clock_step *steps;

	if (clock->count && step.time < clock->steps[clock->count - 1].time)
		return evring_fail(EBADMSG, "the steps of its wall clock are out of order");
	steps = reallocarray(clock->steps, clock->count + 1, sizeof(step));
	if (!steps)
		return evring_no_memory();
	clock->steps = steps;
	steps[clock->count++] = step;
	return 0;
}

uint32_t evring_wall_clock_find(const struct evring_wall_clock *clock, uint64_t time)
{
	uint32_t low = 0, high = clock->count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (clock->steps[middle].time <= time)
			low = middle;
		else
			high = middle;
	}
	return low;
}
