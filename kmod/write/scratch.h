/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Per-CPU memory for building payloads that are too large for an arbitrary caller's stack. */
#ifndef _EVRING_SCRATCH_H
#define _EVRING_SCRATCH_H

#include <linux/percpu.h>
#include "ring/ring.h"

/* More than the largest record that a tracepoint builds for perf. */
#define EVRING_SCRATCH_SIZE	(9 << 10)
/* One for each level of writer, and two to spare for events that a writer itself causes. */
#define EVRING_NR_SCRATCH	(EVRING_MAX_NEST + 2)

struct evring_scratch {
	unsigned int used;
	u8 (*buffers)[EVRING_SCRATCH_SIZE];
};

DECLARE_PER_CPU(struct evring_scratch, evring_scratch);

int evring_scratch_init(void);
void evring_scratch_exit(void);

/* With preemption disabled. Even after NULL, evring_scratch_put() must follow. */
static __always_inline void *evring_scratch_get(void)
{
	unsigned int index = this_cpu_inc_return(evring_scratch.used) - 1;

	/* Own the buffer before using it, against those who interrupt. */
	barrier();
	return likely(index < EVRING_NR_SCRATCH) ? this_cpu_read(evring_scratch.buffers)[index] :
						   NULL;
}

static __always_inline void evring_scratch_put(void)
{
	/* Likewise, finish with it before giving it up. */
	barrier();
	this_cpu_dec(evring_scratch.used);
}

#endif
