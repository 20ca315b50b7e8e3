/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace.dat of version 6, which every reader opens: the events' formats, and their pages. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_CONTAINER_H
#define EVRING_LIB_FORMATS_TRACE_CMD_CONTAINER_H

#include "formats/trace_cmd/pages.h"
#include "model/used_symbols.h"

enum { TRACE_CMD_STACK_ID = 1, TRACE_CMD_LOSS_ID, TRACE_CMD_FIRST_ID };

/* Classes that are declared alike are one kind. */
struct trace_cmd_kind {
	uint16_t id;
	char text[];		/* its system, name and format, each with a NUL */
};

struct trace_cmd_task {
	int32_t tid;
	char comm[EVRING_COMM_SIZE + 1];
};

/* Starts zeroed. */
struct trace_cmd_container {
	struct evring_output output;
	struct trace_cmd_pages pages;
	struct evring_table kinds, tasks;
	struct evring_used_symbols symbols;
	const char *host, *kernel, *incomplete;	/* or NULL */
	uint32_t has;				/* what any event had */
	bool has_date;
	int64_t date_us;			/* to add to a time for the wall clock */
};

int evring_trace_cmd_container_finish(struct trace_cmd_container *container);
void evring_trace_cmd_container_close(struct trace_cmd_container *container);

#endif
