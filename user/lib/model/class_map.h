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
	struct evring_class_slots last;		/* a copy of the one that was last asked for */
};

void **evring_class_map_search(struct evring_class_map *map, const struct evring_event *event);

/* The slot for the class of @event, which holds NULL at first. NULL if memory ran out. */
static inline void **evring_class_map_slot(struct evring_class_map *map,
					   const struct evring_event *event)
{
	if (event->source == map->last.source && event->class_index < map->last.count)
		return &map->last.slot[event->class_index];
	return evring_class_map_search(map, event);
}

/* @release, unless it is NULL, gets what each used slot holds. */
void evring_class_map_clear(struct evring_class_map *map, void (*release)(void *value));

#endif
