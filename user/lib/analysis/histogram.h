/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How durations are spread, in memory that does not grow with their number. */
#ifndef EVRING_LIB_ANALYSIS_HISTOGRAM_H
#define EVRING_LIB_ANALYSIS_HISTOGRAM_H

#include <stdint.h>

/* The histogram's bars start at 0, 1, 2, 5, 10, 20 and so on. */
#define SPREAD_BARS	58
/* For percentiles, each power of two has 2^SPREAD_BITS cells. */
#define SPREAD_BITS	7

/* Starts zeroed. */
struct spread {
	uint64_t count, min, max;
	__uint128_t sum;
	uint64_t bars[SPREAD_BARS];
	struct spread_cell *octaves[64 - SPREAD_BITS];
};

/* @ns is at most INT64_MAX. */
int evring_spread_add(struct spread *spread, uint64_t ns);
/* A duration that was added: the one of that rank, or one less than 1% above it. */
uint64_t evring_spread_rank(const struct spread *spread, unsigned int per_mille);
/* Where @bar starts, up to SPREAD_BARS. */
uint64_t evring_spread_edge(unsigned int bar);
unsigned int evring_spread_bar(uint64_t ns);
void evring_spread_clear(struct spread *spread);

#endif
