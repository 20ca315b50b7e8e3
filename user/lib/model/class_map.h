/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a reader or a sink keeps for each class of each source. */
#ifndef EVRING_LIB_MODEL_CLASS_MAP_H
#define EVRING_LIB_MODEL_CLASS_MAP_H

#include "model/source.h"

/* Starts zeroed. */
struct evring_class_map {
	/* A hash table by source, with a power of two of places, at most half of them used */
	struct evring_class_slots {
		const struct evring_source *source;
		void **slot;
		size_t count;
	} *sources;
	size_t nr_places, nr_sources;
};

void **evring_class_map_grow(struct evring_class_map *map, const struct evring_event *event);

/* The place of @source, or else an empty one. The table must have places. */
static inline struct evring_class_slots *evring_class_map_find(const struct evring_class_map *map,
							       const struct evring_source *source)
{
	size_t at = (uintptr_t)source * 0x9e3779b97f4a7c15ULL >> 32;

	for (;; at++) {
		struct evring_class_slots *slots = &map->sources[at & (map->nr_places - 1)];

		if (slots->source == source || !slots->source)
			return slots;
	}
}

/* The slot for the class of @event, which holds NULL at first. NULL if memory ran out. */
static inline void **evring_class_map_slot(struct evring_class_map *map,
					   const struct evring_event *event)
{
	if (map->nr_places) {
		struct evring_class_slots *slots = evring_class_map_find(map, event->source);

		if (event->class_index < slots->count)
			return &slots->slot[event->class_index];
	}
	return evring_class_map_grow(map, event);
}

/* @release, unless it is NULL, gets what each used slot holds. */
void evring_class_map_clear(struct evring_class_map *map, void (*release)(void *value));

#endif
