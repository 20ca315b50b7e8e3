// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/stacktrace.h>
#include "write/context.h"

/* A probed instruction shows in a stack as the address after the call or trap that replaced it. */
#define MAX_INSTRUCTION	16

u8 evring_origin_irq(const struct evring_origin *origin)
{
	if (origin->task)
		return 0;
	return (in_serving_softirq() ? EVRING_IRQ_SOFT : 0) | (in_hardirq() ? EVRING_IRQ_HARD : 0) |
	       (in_nmi() ? EVRING_IRQ_NMI : 0) |
	       (irqs_disabled() ? EVRING_IRQ_OFF : 0);
}

/* Less the level that a call site or a tracepoint itself adds, on a kernel that counts those. */
u8 evring_origin_preempt(const struct evring_origin *origin)
{
	const unsigned long own = IS_ENABLED(CONFIG_PREEMPT_COUNT) + origin->extra_preempt;

	if (origin->task)
		return 0;
	return max((preempt_count() & PREEMPT_MASK) >> PREEMPT_SHIFT, own) - own;
}

static unsigned int count_own_frames(const unsigned long *frames, unsigned int depth,
				     const struct evring_origin *origin)
{
	const struct evring_callers *callers = origin->callers;
	unsigned int i, own = 0;

	for (i = 0; origin->ip && i < min(depth, EVRING_OWN_FRAMES); i++)
		if (frames[i] - origin->ip < MAX_INSTRUCTION)
			return i;
	while (own < depth && within_module(frames[own], THIS_MODULE))
		own++;
	/* One function in between may or may not have been inlined. */
	for (i = own; callers && i < min(depth, own + 1 + !!callers->nr_beyond); i++)
		if (frames[i] - callers->start <= callers->size)
			return min(depth, i + 1 + callers->nr_beyond);
	return own;
}

static u8 *put_stack(u8 *to, const struct evring_origin *origin)
{
	unsigned long *frames = (unsigned long *)PTR_ALIGN(to + sizeof(u16), sizeof(long));
	unsigned int own;
	u16 depth = 0;

	if (!origin->task)
		depth = stack_trace_save(frames, EVRING_MAX_STACK + EVRING_OWN_FRAMES, 0);
	own = count_own_frames(frames, depth, origin);
	depth = min_t(unsigned int, depth - own, EVRING_MAX_STACK);
	memcpy(to, &depth, sizeof(depth));
	memmove(to + sizeof(depth), frames + own, depth * sizeof(*frames));
	return to + sizeof(depth) + depth * sizeof(*frames);
}

void evring_context_collect(struct evring_context *context, u32 fields,
			    const struct evring_origin *origin)
{
	struct task_struct *task = evring_origin_task(origin);
	u8 *to = context->bytes;

	if (fields & EVRING_CONTEXT_TID)
		to = evring_copy(to, (u8 *)&task->pid, sizeof(s32));
	if (fields & EVRING_CONTEXT_PID)
		to = evring_copy(to, (u8 *)&task->tgid, sizeof(s32));
	/* The kernel keeps it padded with NULs. */
	if (fields & EVRING_CONTEXT_COMM)
		to = evring_copy(to, task->comm, EVRING_COMM_SIZE);
	if (fields & EVRING_CONTEXT_IRQ)
		*to++ = evring_origin_irq(origin);
	if (fields & EVRING_CONTEXT_PREEMPT)
		*to++ = evring_origin_preempt(origin);
	if (fields & EVRING_CONTEXT_STACK)
		to = put_stack(to, origin);
	context->size = to - context->bytes;
}
