/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How often the selected events of each name came, over time. */
#ifndef EVRING_LIB_ANALYSIS_RATES_H
#define EVRING_LIB_ANALYSIS_RATES_H

#include "analysis/analysis.h"
#include "analysis/timeline.h"
#include "model/class_map.h"

struct event_rate {
	uint64_t count;
	struct timeline timeline;
	char name[];			/* "Provider:Event" */
};

struct rates {
	const struct evring_report_context *context;
	struct evring_table names;	/* of struct event_rate, by its name with the NUL */
	struct evring_class_map classes;
};

#endif
