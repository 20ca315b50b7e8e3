/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A libbabeltrace2 graph whose streams are read one by one, so that each can fail alone. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_GRAPH_H
#define EVRING_LIB_FORMATS_BABELTRACE_GRAPH_H

#include <stdbool.h>
#include <babeltrace2/babeltrace.h>
#include "error.h"

struct babel_stream {
	bt_self_component_port_input *port;
	bt_message_iterator *iterator;
	bt_message_array_const messages;
	uint64_t count, next;
	const bt_error *error;		/* that follows them, or NULL */
};

/* Starts zeroed, and must not move. */
struct babel_graph {
	bt_graph *graph;
	bt_component_class_sink *sink_class;
	struct babel_stream *streams, *wanted;
	size_t nr_streams;
	bt_message_iterator_next_status status;
};

/* The class of the CTF source, or NULL. Put the reference to @plugin afterwards. */
const bt_component_class_source *evring_babel_load(const bt_plugin **plugin);
/* The key under which the trace in @folder is one with others, for free(); or NULL. */
char *evring_babel_group(const bt_component_class_source *ctf, const char *folder);
/*
 * Return 1 if libbabeltrace2 can open the trace in @folder, 0 if not, or an error.
 * A child process tries, since damaged metadata or packet headers can crash or hang it.
 */
int evring_babel_opens(const bt_component_class_source *ctf, const char *folder,
		       uint64_t cpu_seconds);

/* @traces has an array of folders for each trace. Close @graph even after a failure. */
int evring_babel_open(struct babel_graph *graph, const bt_component_class_source *ctf,
		      const bt_value *traces);
/* Return 1 and a reference to @message, 0 at the end, or an error that is only the cause. */
int evring_babel_next(struct babel_graph *graph, struct babel_stream *stream,
		      const bt_message **message);
void evring_babel_close(struct babel_graph *graph);

#endif
