/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The stacks that a NetTrace file has defined since its last sequence point. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_STACKS_H
#define EVRING_LIB_FORMATS_NETTRACE_STACKS_H

#include "base/table.h"
#include "formats/nettrace/cursor.h"

/* An event names one in a few bytes, so those that wait to be sorted share it. */
struct nettrace_stack {
	uint32_t users, depth;
	uint64_t frames[];
};

/* Starts zeroed. */
struct nettrace_stacks {
	struct evring_table by_id;
	size_t memory;
};

int evring_nettrace_define_stack(struct nettrace_stacks *stacks, uint64_t id,
				 struct nettrace_cursor frames, size_t pointer_size);
/* NULL if it is empty or undefined. To keep it past the next definition, join its @users. */
struct nettrace_stack *evring_nettrace_find_stack(const struct nettrace_stacks *stacks,
						  uint64_t id);
/* Leave the users of @stack, which may be NULL. */
void evring_nettrace_put_stack(struct nettrace_stack *stack);
void evring_nettrace_clear_stacks(struct nettrace_stacks *stacks);

#endif
