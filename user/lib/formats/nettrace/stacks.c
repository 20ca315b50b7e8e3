// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "formats/nettrace/stacks.h"

#define WHAT "stacks between two sequence points"

int evring_nettrace_define_stack(struct nettrace_stacks *stacks, uint64_t id,
				 struct nettrace_cursor frames, size_t pointer_size)
{
	size_t depth = nettrace_left(&frames) / pointer_size;
	size_t size = sizeof(struct nettrace_stack) + depth * sizeof(uint64_t);
	struct nettrace_stack **slot, *stack;

	if (depth > UINT16_MAX)
		return evring_fail(EBADMSG, "a stack cannot have %zu frames (at most %d)", depth,
				   UINT16_MAX);
	stacks->memory += size;
	if (stacks->memory > EVRING_TABLE_LIMIT)
		return evring_fail(E2BIG, "the trace has too many " WHAT " (over %d MiB); split it",
				   EVRING_TABLE_LIMIT >> 20);
	slot = evring_table_get(&stacks->by_id, &id, sizeof(id), sizeof(void *), WHAT);
	if (!slot)
		return -errno;
	evring_nettrace_put_stack(*slot);
	*slot = NULL;
	if (!depth)
		return 0;

	stack = malloc(size);
	if (!stack)
		return evring_no_memory();
	*stack = (struct nettrace_stack){ .users = 1, .depth = depth };
	for (size_t i = 0; i < depth; i++)
		stack->frames[i] = nettrace_number(&frames, pointer_size);
	*slot = stack;
	return 0;
}

struct nettrace_stack *evring_nettrace_find_stack(const struct nettrace_stacks *stacks,
						  uint64_t id)
{
	struct nettrace_stack **slot = id ? evring_table_find(&stacks->by_id, &id, sizeof(id)) :
					    NULL;

	return slot ? *slot : NULL;
}

void evring_nettrace_put_stack(struct nettrace_stack *stack)
{
	if (stack && !--stack->users)
		free(stack);
}

static void release_slot(void *slot)
{
	evring_nettrace_put_stack(*(struct nettrace_stack **)slot);
}

void evring_nettrace_clear_stacks(struct nettrace_stacks *stacks)
{
	evring_table_clear(&stacks->by_id, release_slot);
	stacks->memory = 0;
}
