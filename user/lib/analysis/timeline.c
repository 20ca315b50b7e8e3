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

void evring_timeline_describe(const struct timeline *timeline, uint64_t length,
			      struct evring_result *result)
{
	evring_result_counts(result, "counts", timeline->counts, (length >> timeline->shift) + 1);
}

static void describe_bands(const struct heat_map *map, const uint64_t *length,
			   struct evring_result *result)
{
	evring_result_mark(result, RESULT_LIST, "bands");
	for (unsigned int band = 0; map && band < NR_BANDS; band++) {
		const struct timeline *timeline = map->bands[band];
		uint64_t sum = 0;

		if (!timeline)
			continue;
		for (unsigned int i = 0; i < TIMELINE_COLUMNS; i++)
			sum += timeline->counts[i];
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_COUNT, "band", band);
		if (length)
			evring_timeline_describe(timeline, *length, result);
		else
			evring_result_counts(result, "counts", &sum, 1);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

void evring_heat_map_describe(const struct heat_map *map, uint64_t length,
			      struct evring_result *result)
{
	describe_bands(map, &length, result);
}

void evring_bands_describe(const struct heat_map *map, struct evring_result *result)
{
	describe_bands(map, NULL, result);
}
