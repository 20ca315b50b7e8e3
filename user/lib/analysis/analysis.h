/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One part of a report: it is given the events as often as it asks, and then makes a result. */
#ifndef EVRING_LIB_ANALYSIS_ANALYSIS_H
#define EVRING_LIB_ANALYSIS_ANALYSIS_H

#include "model/source.h"
#include "text/result.h"

/* What a report was asked, and what it knows for all of its analyses. */
struct evring_report_context {
	unsigned int flags;		/* EVRING_PRINT_* */
	unsigned int nr_listed;
	struct evring_question question;
	struct evring_reader *reader;	/* of this pass, or NULL */

	/* From the first pass; so far, while that lasts */
	uint64_t recorded, lost;
	uint64_t unselected;		/* of those; counted by whatever applies the rules */
	bool has_loss;			/* even if of unknown size */
	bool is_incomplete, is_encrypted;
	bool has_times;
	int64_t first, last;		/* the steady times of events */
};

static inline uint64_t evring_report_offset(const struct evring_report_context *context,
					    int64_t time)
{
	return time > context->first ? (uint64_t)time - context->first : 0;
}

/* Only init() and add() are required. */
struct evring_analysis {
	unsigned int purposes;		/* a bit for each enum evring_purpose that needs it */
	unsigned int page_purposes;	/* and for each that needs it for a page */
	size_t size;			/* of its state, which starts zeroed */
	/* @context lasts as long as @state. After a failure too, clear() is called. */
	int (*init)(void *state, struct evring_report_context *context);
	/* Take an event or a report of loss. Return 0, 1 to skip the pass's rest, or an error. */
	int (*add)(void *state, const struct evring_event *event);
	/* Return 1 for another pass, 0, or an error. This pass's classes are then freed. */
	int (*end_pass)(void *state);
	/* Add to the outermost row of @result. Return how many bounds do not hold, or an error. */
	int (*describe)(const void *state, struct evring_result *result);
	void (*clear)(void *state);
};

/* Row NAME stands for evring_NAME_analysis. A report shows them in this order. */
#define EVRING_ANALYSES(row)	\
	row(activities)		\
	row(top)		\
	row(rates)		\
	row(flame)		\
	row(inputs)

#define EVRING_DECLARE_ANALYSIS(name) extern const struct evring_analysis evring_##name##_analysis;
EVRING_ANALYSES(EVRING_DECLARE_ANALYSIS)

/* Of a report that is complete. The state is NULL unless its purpose needs @analysis. */
const void *evring_report_state(const struct evring_report *report,
				const struct evring_analysis *analysis);
const struct evring_report_context *evring_report_context(const struct evring_report *report);
/* "recorded", "lost" and so on, and a line that tells of them. */
void evring_report_describe_input(const struct evring_report_context *context,
				  struct evring_result *result);
/* Both return as evring_report_write() does. */
int evring_report_describe(const struct evring_report *report, struct evring_result *result);
int evring_diff_describe(const struct evring_report *before, const struct evring_report *after,
			 struct evring_result *result);
/* Render @result as the report's flags ask, unless @described is an error. Then clear it. */
int evring_report_render(const struct evring_report_context *context, struct evring_result *result,
			 int described, FILE *file);

#endif
