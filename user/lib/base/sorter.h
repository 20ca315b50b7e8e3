/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Putting what a format holds out of order into the order of time. */
#ifndef EVRING_LIB_BASE_SORTER_H
#define EVRING_LIB_BASE_SORTER_H

#include <stdint.h>
#include "base/heap.h"

/* Past this much memory, the earliest item is let out even if it is not yet due. */
#define EVRING_SORTER_LIMIT (512 << 20)

/* Starts zeroed. Items of the same time keep their order. */
struct evring_sorter {
	EVRING_DECLARE_HEAP(heap, struct evring_sorter_entry);
	size_t capacity, memory;
	uint64_t next_sequence;
};

/* Take over @item, which has @size bytes and is for free(), even on failure. */
int evring_sorter_push(struct evring_sorter *sorter, uint64_t time, void *item, size_t size);
/* The earliest item, unless its time is after @due; otherwise NULL. */
void *evring_sorter_pop(struct evring_sorter *sorter, uint64_t due);
void evring_sorter_clear(struct evring_sorter *sorter);

#endif
