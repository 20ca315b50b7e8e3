/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From libbabeltrace2's events to the iterator's. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_EVENTS_H
#define EVRING_LIB_FORMATS_BABELTRACE_EVENTS_H

#include "base/table.h"
#include "formats/babeltrace/fields.h"
#include "model/source.h"

/* Starts zeroed. It holds the classes of one source. */
struct babel_events {
	struct babel_builder builder;
	struct evring_table classes;
	struct evring_buffer name;
	char comm[EVRING_COMM_SIZE + 1];
};

/* Set the class, payload and context of @event, and add to its @has. */
int evring_babel_convert(struct babel_events *events, const bt_event *from,
			 struct evring_event *event);
/* Give @event the CPU that @packet names, if any. */
void evring_babel_take_cpu(struct babel_events *events, const bt_packet *packet,
			   struct evring_event *event);
/* A string of the environment of the trace that has @stream, or NULL. */
const char *evring_babel_environment(const bt_stream *stream, const char *name);

#endif
