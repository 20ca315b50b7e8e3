/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a channel adds to each event about where it happened. */
#ifndef _EVRING_CONTEXT_H
#define _EVRING_CONTEXT_H

#include <linux/sched.h>
#include <evring/abi.h>
#include "write/payload.h"

#define EVRING_CONTEXT_ALL	(2 * EVRING_CONTEXT_STACK - 1)

/* Frames of evring and ftrace that a stack may start with, and that are left out. */
#define EVRING_OWN_FRAMES	24U

struct evring_context {
	u32 size;
	u8 bytes[2 * sizeof(s32) + EVRING_COMM_SIZE + 2 * sizeof(u8) + sizeof(u16) +
		 (EVRING_MAX_STACK + EVRING_OWN_FRAMES + 1) * sizeof(u64)];
};

/* A plain context is the default one or none, which need no collecting. */
static inline bool evring_context_is_plain(u32 fields)
{
	return !(fields & ~EVRING_CONTEXT_TID);
}

static __always_inline u8 *evring_put_plain_context(u8 *to, u32 fields)
{
	if (likely(fields)) {
		__builtin_memcpy(to, &current->pid, sizeof(s32));
		to += sizeof(s32);
	}
	return to;
}

static inline struct task_struct *evring_origin_task(const struct evring_origin *origin)
{
	return origin->task ?: current;
}

u8 evring_origin_irq(const struct evring_origin *origin);
u8 evring_origin_preempt(const struct evring_origin *origin);
void evring_context_collect(struct evring_context *context, u32 fields,
			    const struct evring_origin *origin);

#endif
