/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Splitting events or activities by the values of some fields, as --by does. */
#ifndef EVRING_LIB_ANALYSIS_GROUPS_H
#define EVRING_LIB_ANALYSIS_GROUPS_H

#include "model/columns.h"
#include "text/result.h"

/* The first member of what the user keeps for it. */
struct group {
	const void *owner;
	const char *json;	/* {"queue":3,"op":"READ"}; NULL for the groups past the limit */
	const char *text;	/* queue=3 op=READ */
};

/* Starts zeroed, but for the first three. */
struct groups {
	size_t size;			/* of a group with the user's part */
	size_t limit;			/* of their number, or 0 */
	bool needs_values;		/* what has none of the fields belongs to no group */

	struct evring_column_list fields;
	uint32_t found;			/* a bit for each field that something had */
	struct evring_table all;
	struct evring_table known;	/* pointers to those, by classes and bytes */
	struct evring_buffer key, json, text;
};

struct group_columns {
	struct evring_column of[EVRING_MAX_COLUMN_LIST];
};

/* An event, or one end of an activity. */
struct group_source {
	const struct group_columns *columns;
	const struct evring_event *event;
};

int evring_group_columns(struct group_columns *columns, const struct groups *groups,
			 const struct evring_class *class);
/*
 * Set *@group to that of @owner for these values, or to NULL. A field of @first counts before one
 * of @second, and that before the context of @first.
 */
int evring_groups_find(struct groups *groups, const void *owner, struct group_source first,
		       struct group_source second, struct group **group);
/* While the @classes of the pass live. Fail with ENOMSG for a field that nothing had. */
int evring_groups_end_pass(struct groups *groups, const char *problem,
			   const struct evring_class *const *classes, size_t count);
void evring_groups_clear(struct groups *groups, void (*release)(void *group));

/* Add "by", and for notes "_by". */
void evring_result_group(struct evring_result *result, const struct group *group);

#endif
