/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* CTF's fields as EventHeader's definitions and values. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_FIELDS_H
#define EVRING_LIB_FORMATS_BABELTRACE_FIELDS_H

#include <babeltrace2/babeltrace.h>
#include "base/buffer.h"
#include "model/class.h"

/* A variant or an option gives the events of one CTF class several shapes. */
struct babel_builder {
	struct evring_buffer shape, payload;
	bool cut;		/* something did not fit */
};

/* A struct that is being defined. */
struct babel_struct {
	size_t start, count_at;
	unsigned int count, depth;
};

/* Add the members of the struct @field, at the top level. */
void evring_babel_put_payload(struct babel_builder *builder, const bt_field *field);

/* For a struct at the top level that CTF does not have. It is left out if it gets no member. */
struct babel_struct evring_babel_open_struct(struct babel_builder *builder, const char *name);
void evring_babel_put_member(struct babel_builder *builder, struct babel_struct *parent,
			     const char *name, const bt_field *field);
bool evring_babel_close_struct(struct babel_builder *builder, const struct babel_struct *parent);

/* The name of a member of the struct @class. */
const char *evring_babel_member_name(const bt_field_class *class, uint64_t index);
const char *evring_babel_string(const bt_field *field);
/* Return false unless @field is an integer. */
bool evring_babel_integer(const bt_field *field, int64_t *value);

#endif
