/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts over time, in columns that double in width whenever the trace outgrows them. */
#ifndef EVRING_LIB_ANALYSIS_TIMELINE_H
#define EVRING_LIB_ANALYSIS_TIMELINE_H

#include "text/result.h"

#define TIMELINE_COLUMNS	128
/* Durations fall into bands, four for each power of two. */
#define NR_BANDS		248

/* Both start zeroed. */
struct timeline {
	unsigned int shift;		/* a column is 2^@shift ns wide */
	uint64_t counts[TIMELINE_COLUMNS];
};

struct heat_map {
	struct timeline *bands[NR_BANDS];
};

/* Offsets are in ns from the trace's first event. */
void evring_timeline_add(struct timeline *timeline, uint64_t offset, uint64_t count);
/* Widen the columns to reach @offset. Return the column that it lies in. */
unsigned int evring_timeline_fit(struct timeline *timeline, uint64_t offset);

static inline unsigned int evring_band(uint64_t ns)
{
	unsigned int shift = ns < 4 ? 0 : 61 - __builtin_clzll(ns);

	return 4 * shift + (ns >> shift);
}

int evring_heat_map_add(struct heat_map *map, uint64_t offset, uint64_t ns);
void evring_heat_map_fit(struct heat_map *map, uint64_t offset);
void evring_heat_map_free(struct heat_map *map);

/* Both have been fitted to @length. The first adds the list "counts", and the second "bands". */
void evring_timeline_describe(const struct timeline *timeline, uint64_t length,
			      struct evring_result *result);
void evring_heat_map_describe(const struct heat_map *map, uint64_t length,
			      struct evring_result *result);
/* "bands" with one column, for the whole trace. */
void evring_bands_describe(const struct heat_map *map, struct evring_result *result);

#endif
