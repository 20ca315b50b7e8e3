/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The entries and exits of function_graph, as the starts and stops of calls. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_CALLS_H
#define EVRING_LIB_FORMATS_TRACE_CMD_CALLS_H

#include "base/table.h"
#include "model/source.h"

/* Starts zeroed. */
struct trace_cmd_calls {
	struct evring_table stacks;	/* by thread */
	uint64_t trace, count;		/* the two halves of the last id */
	uint64_t ids[4];		/* the last call's own, and its caller's */
};

/*
 * Point @event, which has a time, a CPU and a thread, at the ids of the call of @function that it
 * starts or ends. Return how many there are, or an error.
 */
int evring_trace_cmd_identify(struct trace_cmd_calls *calls, struct evring_event *event,
			      uint64_t function, uint32_t depth, bool is_exit);

#endif
