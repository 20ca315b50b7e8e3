/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Merging the streams of CTF traces by time. A damaged one ends alone, and is reported last. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_MERGE_H
#define EVRING_LIB_FORMATS_BABELTRACE_MERGE_H

#include "base/heap.h"
#include "formats/babeltrace/events.h"
#include "formats/babeltrace/graph.h"

/* Starts zeroed but for the first two. Like its graph, it lasts until the child ends. */
struct babel_merge {
	const char *path;
	struct babel_folders *folders;

	/* Known once it is open */
	const char *host;		/* the first that a stream names, or NULL */
	int64_t epoch_offset;
	bool has_clock, has_epoch;

	bool has_uncounted_loss;
	struct babel_graph graph;
	struct babel_events events;
	struct babel_cursor *cursors;
	EVRING_DECLARE_HEAP(ready, struct babel_cursor *);
	uint64_t nr_turns;
	bool started;
	struct evring_event event;
};

int evring_babel_merge_open(struct babel_merge *merge, const bt_component_class_source *ctf,
			    struct babel_crashes *crashes);
/* As a source's next(), but the event has no source. @host is NULL for that of @merge. */
int evring_babel_merge_next(struct babel_merge *merge, const struct evring_event **event,
			    const char **host);

#endif
