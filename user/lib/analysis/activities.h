/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The analysis of activities reads its input up to three times, and so keeps no events:
 *
 *  1. It pairs starts with stops, and notes when events were lost.
 *  2. Loss is reported only after the span that it struck in, and by then a false
 *     pair may have been counted. So if there was loss, it pairs them again.
 *  3. It collects what happened during the slowest.
 */
#ifndef EVRING_LIB_ANALYSIS_ACTIVITIES_H
#define EVRING_LIB_ANALYSIS_ACTIVITIES_H

#include "analysis/analysis.h"
#include "analysis/gaps.h"
#include "analysis/histogram.h"
#include "analysis/spans.h"
#include "base/error.h"
#include "base/table.h"
#include "linux/scheduler.h"
#include "model/class_map.h"

#define REPORT_MAX_LINES	24	/* events listed for one activity */
#define REPORT_MAX_TASKS	8	/* listed for one of its CPUs */
/* Each event is shown to every explained activity that it falls in, so this bounds the time. */
#define REPORT_MAX_EXPLAINED	256

/* Why a start or a stop is not part of a pair. */
enum unpaired {
	UNPAIRED_LOSS,
	UNPAIRED_CUT,		/* by an end of the trace */
	UNPAIRED_ABANDONED,	/* its id started anew, or too many were open */
	NR_UNPAIRED
};

struct activity {
	struct evring_span_key key;
	int64_t begin, end;
	int64_t date;		/* of @begin, with any steps of the wall clock */
	int64_t cpus[2];	/* of the start and the stop, or -1 */
	bool wall_clock;
	struct report_name *kind;
	struct explanation *explanation;	/* or NULL */
};

/* The activities that events of one name start. */
struct kind {
	struct histogram histogram;
	uint64_t unpaired[NR_UNPAIRED];
	unsigned int nr_slowest;
	struct activity slowest[];		/* the slowest first */
};

/* All classes of one name. */
struct report_name {
	struct evring_span_name *names;
	unsigned int index;
	uint64_t events;
	struct kind *kind;			/* or NULL */
	bool starts;
};

struct report_class {
	struct report_name *name;
	uint32_t host;				/* hashed */
	bool is_switch;
	struct evring_task_fields tasks;	/* of a switch */
};

struct listed_event {
	int64_t time;
	const struct report_name *name;
	unsigned int rank;			/* the lower, the more telling */
	bool own;
	char *text;				/* from evring_print_excerpt() */
};

struct event_count {
	const struct report_name *name;
	uint64_t own, others;
	uint64_t unlisted;
};

struct task_time {
	struct evring_task task;
	uint64_t ns;
};

struct cpu_use {
	int64_t cpu;
	struct evring_table times;		/* of struct task_time, while collecting */
	struct task_time tasks[REPORT_MAX_TASKS];	/* the longest first */
	unsigned int nr_tasks;
	uint64_t other_ns;
	uint64_t unknown_ns;			/* where switches are missing */
	bool in_doubt;				/* some are missing somewhere in the trace */
};

/* What happened during one activity. */
struct explanation {
	struct listed_event lines[REPORT_MAX_LINES];
	unsigned int nr_lines;
	struct cpu_use cpus[2];
	unsigned int nr_cpus;
	uint64_t lost;				/* in spans that overlap it */
	unsigned int nr_counts;
	struct event_count counts[];		/* by name's index, until sorted by size */
};

struct explainer {
	/* By their beginnings. Those from @nr_ended to @nr_begun are under way. */
	struct activity *activities[REPORT_MAX_EXPLAINED];
	unsigned int count, nr_begun, nr_ended;
	struct evring_table cpus;
	bool lacks_switches;

	struct evring_sink *printer;
	bool several_hosts;
};

enum report_pass { PASS_PAIR, PASS_PAIR_AGAIN, PASS_EXPLAIN };

struct activities {
	unsigned int flags, max_slowest;
	enum report_pass pass;
	uint64_t events, lost, untimed;
	uint32_t last_host;
	bool several_hosts;
	int64_t needed_until;			/* the time of the last loss or switch */
	struct gaps gaps;

	struct evring_class_map classes;	/* of this pass */
	struct report_name **names;		/* after pairing, the kinds come first */
	unsigned int nr_names, nr_kinds;

	struct evring_spans spans;
	struct explainer *explainer;
};

static inline uint64_t activity_duration(const struct activity *activity)
{
	return (uint64_t)activity->end - (uint64_t)activity->begin;
}

static inline int64_t report_time(const struct evring_event *event)
{
	return evring_event_steady_time(event, event->time);
}

/* pair.c */
int evring_pair_event(struct activities *report, const struct report_class *class,
		      const struct evring_event *event);
/* Count what is still open, and forget it. */
void evring_pair_finish(struct activities *report);

/* explain.c. The first returns whether there is anything to explain. */
int evring_explain_begin(struct activities *report);
/* Return 1 once no later event matters. @class is NULL for a report of loss. */
int evring_explain_event(struct activities *report, const struct report_class *class,
			 const struct evring_event *event);
int evring_explain_finish(struct activities *report);
void evring_explanation_free(struct explanation *explanation);

/* cpus.c */
int evring_cpus_switch(struct explainer *explainer, const struct report_class *class,
		       const struct evring_event *event);
/* After the last switch: complete the account of @activity's CPUs, and rank their tasks. */
int evring_cpus_finish(struct explainer *explainer, const struct activity *activity);

/* activities_result.c */
void evring_activities_describe(const void *state, struct evring_result *result);

#endif
