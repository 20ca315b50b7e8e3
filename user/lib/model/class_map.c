// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "model/class_map.h"

static bool add_places(struct evring_class_map *map)
{
	struct evring_class_map larger = *map;

	larger.nr_places = 2 * map->nr_places ?: 8;
	larger.sources = calloc(larger.nr_places, sizeof(*larger.sources));
	if (!larger.sources)
		return false;
	for (size_t i = 0; i < map->nr_places; i++)
		if (map->sources[i].source)
			*evring_class_map_find(&larger, map->sources[i].source) = map->sources[i];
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
	slots = evring_class_map_find(map, source);
	map->nr_sources += !slots->source;
	slots->source = source;
	return slots;
}

void **evring_class_map_grow(struct evring_class_map *map, const struct evring_event *event)
{
	struct evring_class_slots *slots = slots_of(map, event->source);
	size_t count = 2 * (size_t)event->class_index + 16;
	void **slot = slots ? reallocarray(slots->slot, count, sizeof(*slot)) : NULL;

	if (!slot) {
		evring_no_memory();
		return NULL;
	}
	memset(slot + slots->count, 0, (count - slots->count) * sizeof(*slot));
	slots->slot = slot;
	slots->count = count;
	return &slot[event->class_index];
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
