/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How far a figure could be off by chance. Events come in bursts and slow spells, so they are not
 * independent; but parts of a run nearly are, and how much those differ measures the noise.
 */
#ifndef EVRING_LIB_ANALYSIS_NOISE_H
#define EVRING_LIB_ANALYSIS_NOISE_H

#include "analysis/activities.h"

/* @high is INFINITY if there are too few to tell. */
struct estimate {
	double low, value, high;
};

/* Each reaches @z standard errors to both sides. @length is that of the trace, in ns. */
struct estimate evring_estimate_percentile(const struct distribution *times, unsigned int per_mille,
					   double z);
/* A second. @timeline is NULL if there were none. */
struct estimate evring_estimate_rate(const struct timeline *timeline, uint64_t length, double z);
/* A @count that could be off by @margin, or by chance, divided by @unit. */
struct estimate evring_estimate_count(double count, double margin, double unit, double z);

#endif
