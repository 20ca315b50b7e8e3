/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One part of a report: it is given the events as often as it asks, and then makes a result. */
#ifndef EVRING_LIB_ANALYSIS_ANALYSIS_H
#define EVRING_LIB_ANALYSIS_ANALYSIS_H

#include "model/source.h"
#include "text/result.h"

struct evring_report_options {
	unsigned int flags;		/* EVRING_PRINT_* */
	unsigned int nr_slowest;
};

/* Only add() and describe() are required. */
struct evring_analysis {
	size_t size;			/* of its state, which starts zeroed */
	void (*init)(void *state, const struct evring_report_options *options);
	/* Take an event or a report of loss. Return 0, 1 to skip the pass's rest, or an error. */
	int (*add)(void *state, const struct evring_event *event);
	/* Return 1 for another pass, 0, or an error. This pass's classes are then freed. */
	int (*end_pass)(void *state);
	/* Add to the outermost row of @result, which all analyses share. */
	void (*describe)(const void *state, struct evring_result *result);
	void (*clear)(void *state);
};

/* Each has a row in report.c. */
extern const struct evring_analysis evring_activities_analysis;

#endif
