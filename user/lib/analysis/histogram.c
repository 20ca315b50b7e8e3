// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/histogram.h"
#include "base/error.h"

#define CELLS		(1U << SPREAD_BITS)
#define OCTAVES		(64 - SPREAD_BITS)

struct spread_cell {
	uint64_t count, max;
};

uint64_t evring_spread_edge(unsigned int bar)
{
	static const uint8_t leads[] = { 5, 1, 2 };
	uint64_t edge = leads[bar % 3];

	for (; bar > 3; bar -= 3)
		edge *= 10;
	return bar ? edge : 0;
}

unsigned int evring_spread_bar(uint64_t ns)
{
	unsigned int bar = 0;

	for (; ns >= 10; ns /= 10)
		bar += 3;
	return bar + (ns >= 1) + (ns >= 2) + (ns >= 5);
}

int evring_spread_add(struct spread *spread, uint64_t ns)
{
	unsigned int octave = ns < CELLS ? 0 : 64 - SPREAD_BITS - __builtin_clzll(ns);
	struct spread_cell **cells = &spread->octaves[octave], *cell;

	*cells = *cells ?: calloc(CELLS, sizeof(**cells));
	if (!*cells)
		return evring_no_memory();
	cell = &(*cells)[(octave ? ns >> (octave - 1) : ns) % CELLS];
	cell->count++;
	cell->max = MAX(cell->max, ns);
	spread->min = spread->count ? MIN(spread->min, ns) : ns;
	spread->max = MAX(spread->max, ns);
	spread->count++;
	spread->sum += ns;
	spread->bars[evring_spread_bar(ns)]++;
	return 0;
}

uint64_t evring_spread_rank(const struct spread *spread, unsigned int per_mille)
{
	uint64_t rank = ((__uint128_t)spread->count * per_mille + 999) / 1000, seen = 0;

	for (unsigned int octave = 0; octave < OCTAVES; octave++) {
		for (unsigned int i = 0; spread->octaves[octave] && i < CELLS; i++) {
			seen += spread->octaves[octave][i].count;
			if (seen >= rank)
				return spread->octaves[octave][i].max;
		}
	}
	return 0;
}

void evring_spread_clear(struct spread *spread)
{
	for (unsigned int octave = 0; octave < OCTAVES; octave++)
		free(spread->octaves[octave]);
	*spread = (struct spread){};
}
