/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What sets the slowest activities of a kind apart from the rest. */
#ifndef EVRING_LIB_ANALYSIS_CAUSES_H
#define EVRING_LIB_ANALYSIS_CAUSES_H

#include "analysis/histogram.h"
#include "analysis/samples.h"
#include "text/result.h"

#define MAX_CAUSES 3

struct cause {
	struct trait trait;
	const char *text;	/* of its value; or NULL */
	bool is_minimum;	/* it holds for that value and all above */
	double slow_share, rest_share;
};

struct causes {
	enum { CAUSES_TOO_FEW, CAUSES_ALIKE, CAUSES_SOUGHT } outcome;
	double share;		/* of all activities, that count as slow */
	uint64_t from_ns;
	unsigned int count;
	struct cause causes[MAX_CAUSES];	/* the most telling first */
};

/* The texts are those of @samples. Time on a CPU counts only if the trace @has_switches. */
int evring_causes_find(struct causes *causes, const struct samples *samples,
		       const struct histogram *histogram, bool has_switches);
void evring_causes_describe(const struct causes *causes, struct evring_result *result);

#endif
