/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A libbabeltrace2 graph whose streams are read one by one, so that each can fail alone.
 * Only loading is safe in the program itself. The rest is for a child, whose end frees all.
 */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_GRAPH_H
#define EVRING_LIB_FORMATS_BABELTRACE_GRAPH_H

#include <babeltrace2/babeltrace.h>
#include "formats/babeltrace/folders.h"

#define BABEL_MAX_CRASHES	8
#define BABEL_CRASHED		"libbabeltrace2" EVRING_CRASHED

/* One request for a stream's next few messages. */
struct babel_call {
	uint64_t stream;
	uint64_t batch;			/* from 1, or 0 for no call */
};

/* Shared with the parent, which learns from @current where a child died. */
struct babel_crashes {
	struct babel_call current;
	struct babel_call list[BABEL_MAX_CRASHES];	/* each is the end of its stream */
	unsigned int count;
};

struct babel_stream {
	bt_self_component_port_input *port;
	const char *port_name;		/* at the source's end */
	bt_message_iterator *iterator;
	bt_message_array_const messages;
	uint64_t count, next, nr_batches;

	/* What follows the messages */
	bt_message_iterator_next_status status;
	const bt_error *error;		/* or NULL */
	bool crashed;
};

/* Starts zeroed, and must not move. */
struct babel_graph {
	bt_graph *graph;
	bt_component_class_sink *sink_class;
	struct babel_stream *streams, *wanted;
	size_t nr_streams;
	struct babel_crashes *crashes;
	uint64_t call_seconds;
};

/* The class of the CTF source, or NULL. Put the reference to @plugin afterwards. */
const bt_component_class_source *evring_babel_load(const bt_plugin **plugin);
bool evring_babel_opens(const bt_component_class_source *ctf, const char *folder);

int evring_babel_open(struct babel_graph *graph, const bt_component_class_source *ctf,
		      const struct babel_folders *folders, struct babel_crashes *crashes);
/* Return 1 and a reference to @message, 0 at the end, or an error that is only the cause. */
int evring_babel_next(struct babel_graph *graph, struct babel_stream *stream,
		      const bt_message **message);
/* The message that evring_babel_next() will give, or NULL. */
const bt_message *evring_babel_peek(struct babel_graph *graph, struct babel_stream *stream);

#endif
