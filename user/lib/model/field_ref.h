/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A field that is found by name once for its class, and then read from each event. */
#ifndef EVRING_LIB_MODEL_FIELD_REF_H
#define EVRING_LIB_MODEL_FIELD_REF_H

#include "model/source.h"
#include "model/value.h"

struct evring_field_ref {
	const struct evring_field *field;	/* or NULL */
	uint32_t end;		/* of a value that has one place in every payload; or 0 */
};

/* The top-level field that a filter would find by @name, unless it is an array or a struct. */
struct evring_field_ref evring_field_ref(const struct evring_class *class, const char *name);
/*
 * Make @walk, which is over @event, find the value of @ref, or enter its array or struct. Return
 * false if there is none. It is fastest with references in the order of their fields.
 */
bool evring_field_ref_seek(const struct evring_field_ref *ref, const struct evring_event *event,
			   struct evring_walk *walk);
/*
 * Give each of @count @values from its reference, which is for @event's class. A missing field
 * gives EVRING_ITEM_NULL.
 */
void evring_field_refs_read(const struct evring_field_ref *refs, unsigned int count,
			    const struct evring_event *event, struct evring_value *values);

#endif
