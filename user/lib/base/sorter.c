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
	struct evring_sorter_entry *heap = sorter->heap;
	size_t at = sorter->count;

	if (at == sorter->capacity) {
		heap = reallocarray(heap, 2 * at + 64, sizeof(entry));
		if (!heap) {
			free(item);
			return evring_no_memory();
		}
		sorter->heap = heap;
		sorter->capacity = 2 * at + 64;
	}
	for (; at && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
	sorter->count++;
	sorter->memory += size + sizeof(entry);
	return 0;
}

void *evring_sorter_pop(struct evring_sorter *sorter, uint64_t due)
{
	struct evring_sorter_entry *heap = sorter->heap, first, *last;
	size_t at = 0;

	if (!sorter->count || (heap[0].time > due && sorter->memory <= EVRING_SORTER_LIMIT))
		return NULL;
	first = heap[0];
	last = &heap[--sorter->count];
	for (size_t child = 1; child < sorter->count; at = child, child = 2 * child + 1) {
		child += child + 1 < sorter->count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = *last;
	sorter->memory -= first.size + sizeof(first);
	return first.item;
}

void evring_sorter_clear(struct evring_sorter *sorter)
{
	for (size_t i = 0; i < sorter->count; i++)
		free(sorter->heap[i].item);
	free(sorter->heap);
	*sorter = (struct evring_sorter){};
}
