/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Any event as one that a tracepoint could have written: numbers and strings, with plain names. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_FLAT_H
#define EVRING_LIB_FORMATS_TRACE_CMD_FLAT_H

#include "model/columns.h"

struct trace_cmd_flat {
	struct evring_class *class;
	bool is_cut;				/* its last fields did not fit */
	unsigned int count;
	struct evring_column columns[];		/* by its field */
};

/* For events like @event. One allocation, but for its class. */
struct trace_cmd_flat *evring_trace_cmd_flat_new(const struct evring_event *event);
void evring_trace_cmd_flat_free(struct trace_cmd_flat *flat);
/* Put the payload of @event, in the class of @flat, into @out. Return whether it is exact. */
bool evring_trace_cmd_flatten(const struct trace_cmd_flat *flat, const struct evring_event *event,
			      struct evring_buffer *out);

#endif
