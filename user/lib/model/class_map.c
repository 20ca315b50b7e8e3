// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "model/class_map.h"

/* The place of @source, or else an empty one. The table must have places. */
static struct evring_class_slots *find(const struct evring_class_map *map,
				       const struct evring_source *source)
{
	size_t at = (uintptr_t)source * 0x9e3779b97f4a7c15ULL >> 32;

	for (;; at++) {
		struct evring_class_slots *slots = &map->sources[at & (map->nr_places - 1)];

		if (slots->source == source || !slots->source)
			return slots;
	}
}

static bool add_places(struct evring_class_map *map)
{
	struct evring_class_map larger = *map;

	larger.nr_places = 2 * map->nr_places ?: 8;
	larger.sources = calloc(larger.nr_places, sizeof(*larger.sources));
	if (!larger.sources)
		return false;
	for (size_t i = 0; i < map->nr_places; i++)
		if (map->sources[i].source)
			*find(&larger, map->sources[i].source) = map->sources[i];
	free(map->sources);
	*map = larger;
	return true;
}

static struct evring_class_slots *slots_of(struct evring_class_map *map,
					   const struct evring_source *source)
{
	struct evring_class_slots *slots;

	if (2 * map->nr_sources >= map->nr_places && !add_places(map))
		return NULL;
	slots = find(map, source);
	map->nr_sources += !slots->source;
	slots->source = source;
	return slots;
}

static bool add_slots(struct evring_class_slots *slots, size_t count)
{
	void **slot = reallocarray(slots->slot, count, sizeof(*slot));

	if (!slot)
		return false;
	memset(slot + slots->count, 0, (count - slots->count) * sizeof(*slot));
	slots->slot = slot;
	slots->count = count;
	return true;
}

void **evring_class_map_search(struct evring_class_map *map, const struct evring_event *event)
{
	struct evring_class_slots *slots = slots_of(map, event->source);

	if (!slots || (event->class_index >= slots->count &&
		       !add_slots(slots, 2 * (size_t)event->class_index + 16))) {
		evring_no_memory();
		return NULL;
	}
	map->last = *slots;
	return &slots->slot[event->class_index];
}

void evring_class_map_clear(struct evring_class_map *map, void (*release)(void *value))
{
	for (size_t i = 0; i < map->nr_places; i++) {
		struct evring_class_slots *slots = &map->sources[i];

		for (size_t j = 0; release && j < slots->count; j++)
			if (slots->slot[j])
				release(slots->slot[j]);
		free(slots->slot);
	}
	free(map->sources);
	*map = (struct evring_class_map){};
}
