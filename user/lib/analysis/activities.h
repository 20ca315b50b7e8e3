/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The analysis of activities reads its input up to three times, and so keeps no events:
 *
 *  1. It pairs starts with stops, and notes when events were lost.
 *  2. If that loss may have misled it, or a page needs them split, it pairs them again.
 *  3. It collects what happened during the slowest.
 */
#ifndef EVRING_LIB_ANALYSIS_ACTIVITIES_H
#define EVRING_LIB_ANALYSIS_ACTIVITIES_H

#include "analysis/analysis.h"
#include "analysis/bounds.h"
#include "analysis/causes.h"
#include "analysis/close_up.h"
#include "analysis/failures.h"
#include "analysis/groups.h"

#define REPORT_MAX_LINES	24	/* events listed for one activity */
#define REPORT_MAX_TASKS	8	/* listed for one of its CPUs */
#define REPORT_MAX_GROUPS	4096
/* The first is by --by. A page has more, each by one field that has few values. */
#define REPORT_MAX_SPLITS	12
/* Each event is shown to every explained activity that it falls in, so this bounds the time. */
#define REPORT_MAX_EXPLAINED	256
#define REPORT_MAX_CLOSE_UPS	64

struct slow_activity {
	struct evring_span_key key;
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];
	int64_t begin, end;
	int64_t date;		/* of @begin, with any steps of the wall clock */
	int64_t cpus[2];	/* of the start and the stop, or -1 */
	const struct evring_span_name *names[2];	/* likewise */
	bool wall_clock;
	struct breakdown breakdown;
	struct context_key task;
	struct explanation *explanation;	/* or NULL */
};

struct distribution {
	struct histogram histogram;
	struct heat_map *heat_map;		/* only for a purpose that needs it */
};

struct kind_group {
	struct group group;
	struct distribution times;
};

/* What was found of one kind's selected activities. */
struct kind_report {
	const struct evring_kind *kind;
	struct distribution times;
	uint64_t total_ns;			/* with no call counted again in its caller's */
	uint64_t self_ns;
	uint64_t failed;
	uint64_t overdue;			/* did not stop, in more time than any other took */
	const struct evring_span_name *last_stop;
	__uint128_t state_ns[NR_STATES];
	struct samples samples;
	struct causes causes;
	struct bound_counts *bound_counts;	/* NULL if none ever started */
	unsigned int nr_slowest;
	struct slow_activity slowest[];		/* the slowest first */
};

/* All classes of one name. */
struct report_name {
	const struct evring_span_name *names;
	unsigned int index;
	uint64_t events;
};

struct report_class {
	struct report_name *name;
	const struct evring_pairing_class *paired;
	struct evring_filter_eval *eval;	/* of its events by themselves */
	struct state_class states;
	struct evring_field_ref result;
	struct group_columns *group_columns;	/* for each split */
	struct evring_named_column *fields;	/* once a sample needs them */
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
	unsigned int place;			/* among all, by how much it tells */
	struct close_up *close_up;		/* for a page */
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
	struct slow_activity *activities[REPORT_MAX_EXPLAINED];
	unsigned int count, nr_begun, nr_ended;
	unsigned int nr_skipped_to;
	struct evring_table cpus;
	bool lacks_switches;

	struct evring_sink *printer;
	struct evring_buffer scratch;
	bool several_hosts;
};

enum report_pass { PASS_PAIR, PASS_PAIR_AGAIN, PASS_EXPLAIN };

struct activities {
	struct evring_report_context *context;
	enum report_pass pass;
	int64_t needed_until;			/* the time of the last loss or switch */
	bool names_tasks;			/* some event does, so none can be skipped */

	struct evring_pairing pairing;
	struct task_states states;
	struct sampler sampler;
	struct split {
		struct groups groups;
		struct kind_group **sorted;	/* after pairing: the slowest first, then NULL */
	} splits[REPORT_MAX_SPLITS];
	unsigned int nr_splits;
	struct bounds bounds;
	struct evring_table names, failures;

	/* After pairing */
	struct kind_report **kinds;		/* the slowest first */
	unsigned int nr_kinds;
	struct kind_report *main_kind;	/* that a page opens on, or NULL */
	struct explainer *explainer;
};

static inline uint64_t activity_duration(const struct slow_activity *activity)
{
	return (uint64_t)activity->end - (uint64_t)activity->begin;
}

static inline int64_t report_time(const struct evring_event *event)
{
	return evring_event_steady_time(event, event->time);
}

static inline bool report_selects(struct activities *report, const struct report_class *class,
				  const struct evring_event *event)
{
	return evring_filter_eval_passes(class->eval, event, &report->pairing.keys_seen);
}

/* measure.c */
extern const struct evring_pairing_ops evring_measure_ops;
struct kind_report *evring_kind_report(struct activities *report, struct evring_kind *kind);
/* Forget all that was measured. */
void evring_measure_clear(struct activities *report);

/* explain.c. The first returns whether there is anything to explain. */
int evring_explain_begin(struct activities *report);
/* Return 1 once no later event matters. @class is NULL for a report of loss. */
int evring_explain_event(struct activities *report, const struct report_class *class,
			 const struct evring_event *event);
/* While the classes live. */
void evring_explain_end_pass(struct activities *report);
int evring_explain_finish(struct activities *report);
void evring_explanation_free(struct explanation *explanation);

/* cpus.c */
int evring_cpus_switch(struct explainer *explainer, const struct report_class *class,
		       const struct evring_event *event);
/* After the last switch: complete the account of @activity's CPUs, and rank their tasks. */
int evring_cpus_finish(struct explainer *explainer, const struct slow_activity *activity);

/* activities_result.c */
int evring_activities_describe(const void *state, struct evring_result *result);

/* splits.c. After a first pass, choose what a page splits each kind by. Return how many are new. */
int evring_splits_choose(struct activities *report);
/* "groups", and for a page "splits". */
void evring_splits_describe(const struct activities *report, const struct kind_report *kind,
			    struct evring_result *result);
void evring_percentiles_describe(const struct histogram *histogram, struct evring_result *result);

/* slowest_result.c */
void evring_slowest_describe(const struct activities *report, const struct kind_report *kind,
			     struct evring_result *result);

#endif
