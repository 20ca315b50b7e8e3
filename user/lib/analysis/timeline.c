// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <string.h>
#include "analysis/timeline.h"
#include "base/error.h"

unsigned int evring_timeline_fit(struct timeline *timeline, uint64_t offset)
{
	uint64_t *counts = timeline->counts;

	for (; offset >> timeline->shift >= TIMELINE_COLUMNS; timeline->shift++) {
		for (size_t i = 0; i < TIMELINE_COLUMNS / 2; i++)
			counts[i] = counts[2 * i] + counts[2 * i + 1];
		memset(counts + TIMELINE_COLUMNS / 2, 0, sizeof(timeline->counts) / 2);
	}
	return offset >> timeline->shift;
}

void evring_timeline_add(struct timeline *timeline, uint64_t offset, uint64_t count)
{
	timeline->counts[evring_timeline_fit(timeline, offset)] += count;
}

int evring_heat_map_add(struct heat_map *map, uint64_t offset, uint64_t ns)
{
	struct timeline **band = &map->bands[evring_band(ns)];

	*band = *band ?: calloc(1, sizeof(**band));
	if (!*band)
		return evring_no_memory();
	evring_timeline_add(*band, offset, 1);
	return 0;
}

void evring_heat_map_fit(struct heat_map *map, uint64_t offset)
{
	for (unsigned int band = 0; map && band < NR_BANDS; band++)
		if (map->bands[band])
			evring_timeline_fit(map->bands[band], offset);
}

void evring_heat_map_free(struct heat_map *map)
{
	for (unsigned int band = 0; map && band < NR_BANDS; band++)
		free(map->bands[band]);
	free(map);
}
