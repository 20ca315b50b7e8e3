/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Pairs of events that make activities without being marked so: the kernel's, and the user's. */
#ifndef EVRING_LIB_ANALYSIS_SPAN_RULES_H
#define EVRING_LIB_ANALYSIS_SPAN_RULES_H

#include "analysis/gaps.h"
#include "analysis/spans.h"
#include "model/columns.h"
#include "select/filter.h"

/* An event that is several of these ends one span before it starts the next. */
enum span_end { SPAN_STOP, SPAN_CANCEL, SPAN_START, NR_SPAN_ENDS };

#define SPAN_KEEPS_FIRST	0x1	/* of two starts; otherwise the first never stopped */
#define SPAN_NESTS		0x2	/* its thread does nothing else meanwhile */
#define SPAN_IS_INTERRUPT	0x4
#define SPAN_IS_WAKE_UP		0x8	/* its key is the task that it is about */

struct span_rule {
	struct span_rule_end {
		struct evring_rules *events;	/* or NULL */
		struct evring_column_list key;
		bool is_seen;
		const char *missing;		/* the part of the key that a class lacked */
		const struct evring_class *lacking;
	} ends[NR_SPAN_ENDS];
	unsigned int flags;
	uint32_t space;			/* of its keys */
	bool is_asked;
	struct span_rule *head;		/* itself, or the rule that it is a special case of */
	struct gaps gaps;
};

struct span_rules {
	struct span_rule *rule;
	unsigned int count;
	bool are_asked;			/* and then stand in place of all other activities */
};

/* What the events of one class are to one rule. */
struct span_role {
	struct span_rule *rule;
	enum span_end end;
	struct evring_filter_eval *condition;	/* for free() */
	struct evring_column key[EVRING_MAX_COLUMN_LIST];
	struct evring_kind *kind;		/* for the user of the rules */
};

/* The kernel's usual pairs, unless there are @specs. After a failure too, call the next. */
int evring_span_rules_init(struct span_rules *rules, const struct evring_span_spec *specs);
void evring_span_rules_clear(struct span_rules *rules);
/* Return 1 and fill in @role if @class is that @end of @rule; or 0, or an error. */
int evring_span_role(struct span_role *role, struct span_rule *rule, enum span_end end,
		     const struct evring_class *class);
/* Return false if @event does not play @role after all. */
bool evring_span_role_key(const struct span_role *role, const struct evring_event *event,
			  struct evring_buffer *scratch, struct evring_span_key *key);
/* For evring_gaps_add() */
bool evring_span_rule_uses(const struct evring_class *class, const void *rule);
/* After a pass, while its @classes live: fail with ENOMSG if a user's rule had no chance. */
int evring_span_rules_check(const struct span_rules *rules,
			    const struct evring_class *const *classes, size_t count);

/*
 * If the events of @class enter or leave an interrupt, return a bit that stands for its sort, and
 * set *@end. Otherwise return 0.
 */
uint32_t evring_interrupt_sort(const struct evring_class *class, enum span_end *end);

#endif
