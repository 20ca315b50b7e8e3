/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * From events to activities: those that are marked as such, and those of span rules. Each is
 * given to the user when it starts and when it stops, with its parent and a copy of its start.
 *
 * Loss is reported only after the span that it struck in, and by then a false pair may have been
 * given. So a pass that met loss can be repeated, and the second one gives no such pair.
 */
#ifndef EVRING_LIB_ANALYSIS_PAIRING_H
#define EVRING_LIB_ANALYSIS_PAIRING_H

#include "analysis/span_rules.h"
#include "model/class_map.h"

/* Why a start or a stop is not part of a pair. */
enum unpaired {
	UNPAIRED_LOSS,
	UNPAIRED_CUT,		/* by an end of the trace */
	UNPAIRED_ABANDONED,	/* its id started anew, or too many were open */
	UNPAIRED_REPEATED,	/* a later start of a span that keeps its first */
	NR_UNPAIRED
};

/* The activities that events of one name start. It lasts through all passes. */
struct evring_kind {
	struct evring_span_name *name;
	const struct span_rule *rule;		/* or NULL */
	const struct gaps *gaps;
	uint64_t unpaired[NR_UNPAIRED];
	bool is_call;
	bool never_stops;			/* as exit() does not */
	bool is_selected;			/* a rule names it, whatever its filter says */
	void *owner;				/* for the user, as are these bits */
	uint32_t marks;

	/* Until a pass ends, the stops that had no start are counted under their own name. */
	bool starts, has_partners;
	struct evring_kind *partner;
	char label[];				/* "Provider:Event" */
};

struct evring_pairing_class {
	const struct evring_pairing_ops *ops;
	const struct evring_class *class;
	struct evring_span_name *name;
	uint32_t host;				/* a number for its name */
	bool is_paired;				/* false if only a duration can make it matter */
	struct evring_kind *kind;		/* as marked, once that is needed */
	struct selector *selectors;
	bool is_in_selected;
	void *owner;				/* for the user */
	unsigned int nr_roles;
	struct span_role *roles;
};

struct evring_activity {
	struct evring_span span;
	struct evring_span_key key;
	struct evring_kind *kind;
	struct evring_pairing_class *class;	/* of @start */
	int64_t begin, end;			/* steady times */
	int64_t date;				/* of @begin, with any steps of the wall clock */
	bool is_selected;			/* known once it ends */
	bool is_open, has_started_again;

	struct evring_activity *parent;		/* the one that it is related to, or NULL */
	unsigned int nr_children;		/* that are open */
	int64_t children_since;
	uint64_t children_ns;			/* for which any child was open */

	size_t size;
	struct evring_event start;
	/* The user's, zeroed; then what @start points to */
	uint8_t data[] __attribute__((aligned(8)));
};

/* Each is optional, and returns 0 or an error. */
struct evring_pairing_ops {
	size_t data_size;
	int (*start)(void *user, struct evring_activity *activity);
	int (*stop)(void *user, struct evring_activity *activity,
		    const struct evring_pairing_class *class, const struct evring_event *stop);
	/* In place of stop(). @activity->end is when it was given up. */
	void (*give_up)(void *user, struct evring_activity *activity, enum unpaired why);
	void (*start_again)(void *user, struct evring_activity *activity);
	/* For a selected stop that had no start, with the kind that its name would start */
	int (*stop_alone)(void *user, struct evring_kind *kind,
			  const struct evring_pairing_class *class,
			  const struct evring_event *stop);
	void (*release_class)(void *owner);
};

struct evring_pairing {
	const struct evring_pairing_ops *ops;
	void *user;
	const struct evring_rules *selection;
	uint32_t keys_seen;

	struct span_rules rules;
	struct evring_spans spans;
	size_t memory;				/* of the open activities */
	struct evring_activity *spare;		/* a list, through @parent */
	unsigned int nr_spare;
	struct evring_table kinds, hosts;
	struct gaps gaps, call_gaps;
	bool knows_gaps;
	uint64_t untimed;			/* starts and stops that have no time */
	int64_t now;
	struct evring_buffer scratch;

	/* Of this pass */
	struct evring_class_map classes;
	const struct evring_class **seen, **selected;
	size_t nr_seen, nr_selected;
};

/* @selection and @specs may be NULL. After a failure too, call evring_pairing_clear(). */
int evring_pairing_init(struct evring_pairing *pairing, const struct evring_pairing_ops *ops,
			void *user, const struct evring_rules *selection,
			const struct evring_span_spec *specs);
void evring_pairing_clear(struct evring_pairing *pairing);

struct evring_pairing_class *evring_pairing_add_class(struct evring_pairing *pairing,
						      const struct evring_event *event);
int evring_pairing_pair(struct evring_pairing *pairing, struct evring_pairing_class *class,
			const struct evring_event *event);
int evring_pairing_note_loss(struct evring_pairing *pairing, const struct evring_event *loss);

/* NULL on an error. */
static inline struct evring_pairing_class *evring_pairing_class(struct evring_pairing *pairing,
								const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&pairing->classes, event);

	if (slot && !*slot)
		*slot = evring_pairing_add_class(pairing, event);
	return slot ? *slot : NULL;
}

/* Take an event or a report of loss. */
static inline int evring_pairing_add(struct evring_pairing *pairing,
				     const struct evring_event *event)
{
	struct evring_pairing_class *class;

	if (!event->class)
		return evring_pairing_note_loss(pairing, event);
	class = evring_pairing_class(pairing, event);
	return class ? evring_pairing_pair(pairing, class, event) : -errno;
}

/* The innermost open activity with @id, on the host of @class; or NULL. */
struct evring_activity *evring_pairing_find(const struct evring_pairing *pairing,
					    const struct evring_pairing_class *class,
					    const uint8_t *id);

/* Of those that are open, or NULL. */
static inline const struct evring_activity *evring_pairing_oldest(const struct evring_pairing *all)
{
	return all->spans.count ? (const void *)TAILQ_FIRST(&all->spans.by_age) : NULL;
}

/* After the last event, at @time: give up what is open. Fail if a span or a filter is mistaken. */
int evring_pairing_finish(struct evring_pairing *pairing, int64_t time);
/* Whether the pass met loss that may have misled it. */
bool evring_pairing_was_misled(const struct evring_pairing *pairing);
/* Before the classes of a pass are freed. */
void evring_pairing_end_pass(struct evring_pairing *pairing);
/* After that: forget all but the loss and the kinds, to pair the same events again. */
void evring_pairing_rewind(struct evring_pairing *pairing);

static inline uint64_t evring_activity_duration(const struct evring_activity *activity)
{
	return (uint64_t)activity->end - (uint64_t)activity->begin;
}

/* A wake-up and a switch are shown as the events that they are, unless their span was asked for. */
static inline bool evring_activity_is_loose(const struct evring_activity *activity)
{
	const struct span_rule *rule = activity->kind->rule;

	return rule && !rule->is_asked && rule->flags & SPAN_IS_WAKE_UP;
}

/* Whether it holds its thread until it stops, so that all which the thread does is inside it. */
static inline bool evring_activity_nests(const struct evring_activity *activity)
{
	const struct evring_kind *kind = activity->kind;

	if (kind->rule)
		return kind->rule->flags & SPAN_NESTS;
	return kind->is_call || activity->key.space == EVRING_SPAN_BY_THREAD;
}

/* Its own id, or if it has none, one that is made of when and where it started. */
void evring_activity_id(const struct evring_activity *activity,
			uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE]);

#endif
