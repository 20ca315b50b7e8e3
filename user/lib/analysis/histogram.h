/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How durations are distributed, in memory that does not grow with their number. */
#ifndef EVRING_LIB_ANALYSIS_HISTOGRAM_H
#define EVRING_LIB_ANALYSIS_HISTOGRAM_H

#include <stdint.h>

/* The histogram's bars start at 0, 1, 2, 5, 10, 20 and so on. */
#define HISTOGRAM_BARS	58
/* For percentiles, each power of two has 2^HISTOGRAM_BITS cells. */
#define HISTOGRAM_BITS	7

/* Starts zeroed. */
struct histogram {
	uint64_t count, min, max;
	__uint128_t sum;
	uint64_t bars[HISTOGRAM_BARS];
	struct histogram_cell *octaves[64 - HISTOGRAM_BITS];
};

/* @ns is at most INT64_MAX. */
int evring_histogram_add(struct histogram *histogram, uint64_t ns);
/* A duration that was added: the one of that rank, or one less than 1% above it. */
uint64_t evring_histogram_at(const struct histogram *histogram, uint64_t rank);

/* The rank, from 1, of the duration that so many millionths of @count do not exceed. */
static inline uint64_t evring_rank(uint64_t count, uint32_t millionths)
{
	return (uint64_t)(((__uint128_t)count * millionths + 999999) / 1000000) ?: 1;
}

static inline uint64_t evring_histogram_rank(const struct histogram *histogram,
					     unsigned int per_mille)
{
	return evring_histogram_at(histogram, evring_rank(histogram->count, 1000 * per_mille));
}

static inline uint64_t evring_histogram_mean(const struct histogram *histogram)
{
	return histogram->count ? (histogram->sum + histogram->count / 2) / histogram->count : 0;
}

/* Where @bar starts, up to HISTOGRAM_BARS. */
uint64_t evring_histogram_edge(unsigned int bar);
unsigned int evring_histogram_bar(uint64_t ns);
void evring_histogram_clear(struct histogram *histogram);

#endif
