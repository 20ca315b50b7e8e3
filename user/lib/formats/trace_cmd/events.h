/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From ftrace's records to events. This is for a child process, whose end frees all. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_EVENTS_H
#define EVRING_LIB_FORMATS_TRACE_CMD_EVENTS_H

#include <event-parse.h>
#include "formats/trace_cmd/calls.h"
#include "formats/trace_cmd/header.h"
#include "model/decoder.h"

#define TRACE_CMD_MAX_FRAMES	1024

/* Starts zeroed, but for the first two. */
struct trace_cmd_events {
	const struct trace_cmd_header *header;
	struct tep_handle *tep;

	struct evring_source source;	/* for its symbols, once an event needs them */
	char *symbols_text;		/* or NULL */
	size_t symbols_size;
	bool has_read_symbols, has_unknown;

	/* The last task that was looked up */
	int named_tid;
	const char *comm;
	bool is_named;

	struct trace_cmd_id *kinds[UINT16_MAX + 1];	/* by id */
	struct evring_table classes;	/* that no format declares */
	struct evring_decoder decoder;	/* it numbers all classes */
	struct trace_cmd_calls calls;
	struct trace_seq line;
	struct evring_buffer payload;
	uint64_t stack[TRACE_CMD_MAX_FRAMES];
};

/*
 * Fill in @event, which has only its time, CPU and channel. It may become a report of loss.
 * A record that does not fit its format is -EBADMSG.
 */
int evring_trace_cmd_convert(struct trace_cmd_events *events, struct tep_record *record,
			     struct evring_event *event);
/* If @next holds the stack of @record, give that to its @event and return true. */
bool evring_trace_cmd_add_stack(struct trace_cmd_events *events, struct tep_record *record,
				struct tep_record *next, struct evring_event *event);
/* Make the text of the symbols, unless it is there. */
int evring_trace_cmd_list_symbols(struct trace_cmd_events *events);

#endif
