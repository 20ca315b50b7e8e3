// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/histogram.h"
#include "base/error.h"

#define CELLS		(1U << HISTOGRAM_BITS)
#define OCTAVES		(64 - HISTOGRAM_BITS)

struct histogram_cell {
	uint64_t count, max;
};

uint64_t evring_histogram_edge(unsigned int bar)
{
	static const uint8_t leads[] = { 5, 1, 2 };
	uint64_t edge = leads[bar % 3];

	for (; bar > 3; bar -= 3)
		edge *= 10;
	return bar ? edge : 0;
}

unsigned int evring_histogram_bar(uint64_t ns)
{
	unsigned int bar = 0;

	for (; ns >= 10; ns /= 10)
		bar += 3;
	return bar + (ns >= 1) + (ns >= 2) + (ns >= 5);
}

int evring_histogram_add(struct histogram *histogram, uint64_t ns)
{
	unsigned int octave = ns < CELLS ? 0 : 64 - HISTOGRAM_BITS - __builtin_clzll(ns);
	struct histogram_cell **cells = &histogram->octaves[octave], *cell;

	*cells = *cells ?: calloc(CELLS, sizeof(**cells));
	if (!*cells)
		return evring_no_memory();
	cell = &(*cells)[(octave ? ns >> (octave - 1) : ns) % CELLS];
	cell->count++;
	cell->max = MAX(cell->max, ns);
	histogram->min = histogram->count ? MIN(histogram->min, ns) : ns;
	histogram->max = MAX(histogram->max, ns);
	histogram->count++;
	histogram->sum += ns;
	histogram->bars[evring_histogram_bar(ns)]++;
	return 0;
}

uint64_t evring_histogram_rank(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = ((__uint128_t)histogram->count * per_mille + 999) / 1000, seen = 0;

	for (unsigned int octave = 0; octave < OCTAVES; octave++) {
		for (unsigned int i = 0; histogram->octaves[octave] && i < CELLS; i++) {
			seen += histogram->octaves[octave][i].count;
			if (seen >= rank)
				return histogram->octaves[octave][i].max;
		}
	}
	return 0;
}

void evring_histogram_clear(struct histogram *histogram)
{
	for (unsigned int octave = 0; octave < OCTAVES; octave++)
		free(histogram->octaves[octave]);
	*histogram = (struct histogram){};
}
