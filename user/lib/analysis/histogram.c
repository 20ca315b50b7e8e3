// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/histogram.h"
#include "base/error.h"

#define CELLS		(1U << HISTOGRAM_BITS)
#define OCTAVES		(64 - HISTOGRAM_BITS)

struct histogram_cell {
	uint64_t count, max;
	unsigned int bar;	/* of @max */
};

#define DECADE(x)	x, 2 * (x), 5 * (x)
#define THOUSAND(x)	DECADE(x), DECADE(10 * (x)), DECADE(100 * (x))
#define BILLION(x)	THOUSAND(x), THOUSAND(1000 * (x)), THOUSAND(1000000 * (x))

static const uint64_t edges[HISTOGRAM_BARS + 1] = {
	0, BILLION(1ULL), BILLION(1000000000ULL), DECADE(1000000000000000000ULL),
	10000000000000000000ULL,
};

uint64_t evring_histogram_edge(unsigned int bar)
{
	return edges[bar];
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
	if (ns > cell->max) {
		cell->max = ns;
		cell->bar = evring_histogram_bar(ns);
	}
	cell->count++;
	histogram->min = histogram->count ? MIN(histogram->min, ns) : ns;
	histogram->max = MAX(histogram->max, ns);
	histogram->count++;
	histogram->sum += ns;
	histogram->bars[ns < edges[cell->bar] ? evring_histogram_bar(ns) : cell->bar]++;
	return 0;
}

uint64_t evring_histogram_at(const struct histogram *histogram, uint64_t rank)
{
	uint64_t seen = 0;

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
