/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The filters and triggers of all the rules behind one binding. */
#ifndef _EVRING_FILTER_H
#define _EVRING_FILTER_H

#include <shared/filter.h>
#include "model/class.h"
#include "write/payload.h"

/* Of several rules' verdicts, the last in this order holds. */
enum evring_verdict {
	EVRING_REJECT,
	EVRING_UNJUDGED,	/* a tested string is too long for any record */
	EVRING_RECORD,
	EVRING_TRIGGER,
};

struct evring_judgement {
	enum evring_verdict verdict;
	u64 slower_than;		/* the least of the rules that have one; or 0 */
};

struct evring_filter_program {
	const struct evring_filter_step *steps;
	struct evring_judgement judgement;	/* if the event passes */
};

/* The steps follow the programs. */
struct evring_filters {
	struct evring_judgement least;	/* from the rules that have no filter */
	u32 sources;			/* a bit for each that a step uses */
	size_t memory;
	struct evring_filter_gate gate;
	unsigned int nr_programs;
	struct evring_filter_program programs[];
};

/* Tell @input how the records of @class are laid out. */
static inline void evring_filter_input_init(struct evring_filter_input *input,
					    const struct evring_class *class)
{
	input->fields = class->fields;
	input->nr_fields = class->nr_fields;
	input->walk_flags = EVRING_WALK_STORED |
			    (evring_is_big_endian(&class->header) ? EVRING_WALK_BIG_ENDIAN : 0);
}

static inline void evring_judgement_add(struct evring_judgement *sum,
					const struct evring_judgement *more)
{
	sum->verdict = max(sum->verdict, more->verdict);
	sum->slower_than = min_not_zero(sum->slower_than, more->slower_than);
}

/* Whether a filter looks at the event's own fields. @filters may be NULL. */
static inline bool evring_filters_test_fields(const struct evring_filters *filters)
{
	return filters && filters->sources & (BIT(EVRING_FROM_OFFSET) | BIT(EVRING_FROM_FIELD));
}

struct evring_judgement evring_filters_run(const struct evring_filters *filters,
					   const struct evring_class *class,
					   const struct evring_payload *payload,
					   const struct evring_origin *origin);

#endif
