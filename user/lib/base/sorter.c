// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdbool.h>
#include <stdlib.h>
#include "base/error.h"
#include "base/sorter.h"

struct evring_sorter_entry {
	uint64_t time, sequence;
	void *item;
	size_t size;
};

static bool precedes(const struct evring_sorter_entry *a, const struct evring_sorter_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

int evring_sorter_push(struct evring_sorter *sorter, uint64_t time, void *item, size_t size)
{
	struct evring_sorter_entry entry = { time, sorter->next_sequence++, item, size };

	if (sorter->heap.count == sorter->capacity) {
		size_t capacity = 2 * sorter->capacity + 64;
		void *items = reallocarray(sorter->heap.items, capacity, sizeof(entry));

		if (!items) {
			free(item);
			return evring_no_memory();
		}
		sorter->heap.items = items;
		sorter->capacity = capacity;
	}
	evring_heap_push(&sorter->heap, entry, precedes);
	sorter->memory += size + sizeof(entry);
	return 0;
}

void *evring_sorter_pop(struct evring_sorter *sorter, uint64_t due)
{
	const struct evring_sorter_entry *first = sorter->heap.items;
	void *item;

	if (!sorter->heap.count || (first->time > due && sorter->memory <= EVRING_SORTER_LIMIT))
		return NULL;
	item = first->item;
	sorter->memory -= first->size + sizeof(*first);
	evring_heap_pop(&sorter->heap, precedes);
	return item;
}

void evring_sorter_clear(struct evring_sorter *sorter)
{
	for (size_t i = 0; i < sorter->heap.count; i++)
		free(sorter->heap.items[i].item);
	free(sorter->heap.items);
	*sorter = (struct evring_sorter){};
}
