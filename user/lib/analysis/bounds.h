/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether the activities keep to the bounds that a test sets, as far as loss lets one tell. */
#ifndef EVRING_LIB_ANALYSIS_BOUNDS_H
#define EVRING_LIB_ANALYSIS_BOUNDS_H

#include "analysis/histogram.h"
#include "analysis/pairing.h"
#include "text/result.h"

struct bound {
	const struct evring_bound *given;
	struct evring_rules *kinds;
	enum { BOUND_RANK, BOUND_MEAN, BOUND_COUNT } statistic;
	uint32_t millionths;		/* of a rank */
	bool is_upper, is_strict, is_equality;
};

struct bounds {
	struct bound *bound;
	unsigned int count;
};

/* What one kind has for each bound. The counts are exact, which percentiles are not. */
struct bound_counts {
	bool applies;
	uint64_t below;			/* or at the bound, if that falls on the same side */
	uint64_t overdue;		/* were past it, and never stopped */
};

/* After a failure too, call the next. */
int evring_bounds_init(struct bounds *bounds, const struct evring_bound *given);
void evring_bounds_clear(struct bounds *bounds);
/* Note which bounds name @class, which is an end of the kind that has these @counts. */
void evring_bounds_match(const struct bounds *bounds, struct bound_counts *counts,
			 const struct evring_class *class);
void evring_bounds_count(const struct bounds *bounds, struct bound_counts *counts, uint64_t ns,
			 bool has_stopped);

struct bound_subject {
	const struct evring_kind *kind;		/* NULL if the bound names none in the trace */
	const struct histogram *histogram;
	const struct bound_counts *counts;
	bool is_incomplete;
};

/* Add a row. Return whether the bound holds. */
bool evring_bound_describe(const struct bound *bound, const struct bound_subject *subject,
			   struct evring_result *result);

#endif
