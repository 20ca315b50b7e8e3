// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/trace_cmd/calls.h"

/* Far more than the kernel's own stack of returns holds */
#define MAX_DEPTH	1024

struct frame {
	uint64_t function, number;
};

/* The open calls of a thread, by depth. One whose entry is not in the trace has zeros. */
static struct evring_buffer *stack_of(struct trace_cmd_calls *calls,
				      const struct evring_event *event)
{
	/* Each CPU has a thread 0. */
	int64_t key[] = { event->channel, event->tid ?: -2 - (int64_t)event->cpu };

	return evring_table_get(&calls->stacks, key, sizeof(key), sizeof(struct evring_buffer),
				"threads");
}

static struct frame frame_at(const struct evring_buffer *stack, uint32_t depth)
{
	return depth < stack->size / sizeof(struct frame) ? ((struct frame *)stack->data)[depth] :
							    (struct frame){};
}

static void set_depth(struct evring_buffer *stack, uint32_t depth)
{
	while (stack->size < depth * sizeof(struct frame) && !stack->failed)
		evring_buffer_put(stack, &(struct frame){}, sizeof(struct frame));
	if (!stack->failed)
		stack->size = depth * sizeof(struct frame);
}

int evring_trace_cmd_identify(struct trace_cmd_calls *calls, struct evring_event *event,
			      uint64_t function, uint32_t depth, bool is_exit)
{
	struct evring_buffer *stack = stack_of(calls, event);
	struct frame own, caller;

	if (!stack)
		return -errno;
	own = frame_at(stack, depth);
	caller = frame_at(stack, depth - 1);
	if (!is_exit || !own.number || own.function != function)
		own = (struct frame){ function, ++calls->count };
	if (depth < MAX_DEPTH) {
		set_depth(stack, depth);
		evring_buffer_put(stack, &own, is_exit ? 0 : sizeof(own));
	}
	if (stack->failed)
		return evring_no_memory();

	/* So that the calls of two files do not pair in a merge. */
	calls->trace = calls->trace ?: event->time | 1;
	calls->ids[0] = calls->trace;
	calls->ids[1] = __builtin_bswap64(own.number);
	calls->ids[2] = calls->trace;
	calls->ids[3] = __builtin_bswap64(caller.number);
	event->activity_ids = (const uint8_t *)calls->ids;
	return !is_exit && caller.number ? 2 : 1;
}
