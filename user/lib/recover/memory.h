/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A dump, as the physical memory that it holds. */
#ifndef EVRING_LIB_RECOVER_MEMORY_H
#define EVRING_LIB_RECOVER_MEMORY_H

#include <shared/dump.h>
#include "base/input.h"

struct dump_memory {
	/* Return whether the dump has all of these bytes, which are a block's worth at most. */
	bool (*read)(struct dump_memory *memory, uint64_t address, void *to, size_t size);
	/* Raise *@address to the next multiple of EVRING_DUMP_ALIGN with EVRING_DUMP_MAGIC. */
	bool (*find)(struct dump_memory *memory, uint64_t *address);
	void (*close)(struct dump_memory *memory);

	uint64_t capacity;	/* the most memory that a file of this size can hold */
	bool cut;		/* it lacks, or cannot give, some of what it says it has */

	/* A sound dump is read about once. One whose addresses go in circles runs out. */
	uint64_t allowance;
	/* Likewise, for finding the records behind an unfinished one. */
	uint64_t search_allowance;
};

/* @input must outlive the result. */
struct dump_memory *evring_dump_open(struct evring_input *input);
struct dump_memory *evring_dump_open_elf(struct evring_input *input);
struct dump_memory *evring_dump_open_kdump(struct evring_input *input, bool flattened);

/* Take @cost from *@allowance. Return whether that much was left. */
static inline bool dump_spend(uint64_t *allowance, uint64_t cost)
{
	bool enough = *allowance > cost;

	*allowance = enough ? *allowance - cost : 0;
	return enough;
}

bool evring_dump_read(struct dump_memory *memory, uint64_t address, void *to, size_t size);

struct dump_list_reader {
	struct dump_memory *memory;
	uint64_t left;		/* in the list */
	size_t at;		/* in @block */
	struct evring_dump_block block;
};

void evring_dump_list_start(struct dump_list_reader *reader, struct dump_memory *memory,
			    const struct evring_dump_list *list);
/* Return whether the next @size bytes were there. After a failure, none is. */
bool evring_dump_list_read(struct dump_list_reader *reader, void *to, size_t size);

#endif
