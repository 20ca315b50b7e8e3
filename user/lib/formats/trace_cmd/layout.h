/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The constants of trace.dat, and what evring adds to the files that it writes. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_LAYOUT_H
#define EVRING_LIB_FORMATS_TRACE_CMD_LAYOUT_H

#include "formats/ftrace/tracing_data.h"

/* The most that any kernel has */
#define TRACE_CMD_MAX_CPUS	8192

/* In version 6, each of these says what comes next. */
#define TRACE_CMD_OPTIONS	"options  "
#define TRACE_CMD_FLYRECORD	"flyrecord"
#define TRACE_CMD_LATENCY	"latency  "

/* From TRACE_CMD_HEADERS on, an option of version 7 holds the offset of a section. */
enum trace_cmd_option {
	TRACE_CMD_DONE,
	TRACE_CMD_DATE,			/* microseconds to add for the wall clock, as text */
	TRACE_CMD_STATS,
	TRACE_CMD_BUFFER,
	TRACE_CMD_CLOCK,
	TRACE_CMD_UNAME,
	TRACE_CMD_TSC_RATE = 14,
	TRACE_CMD_HEADERS = 16,
	TRACE_CMD_OWN_FORMATS,
	TRACE_CMD_FORMATS,
	TRACE_CMD_KALLSYMS,
	TRACE_CMD_PRINTK,
	TRACE_CMD_TASKS,
	TRACE_CMD_TEXT,			/* a latency tracer's, in place of a buffer */
};

/*
 * evring's extras are the EVRING_CONTEXT_* that its events had, in hexadecimal, a space, and why
 * the trace is incomplete, if it is.
 *
 * Readers show a page's mark of loss only with a record after it. So each mark is followed by
 * this event, which also has the cause.
 */
#define TRACE_CMD_LOSS_SYSTEM	"evring"
#define TRACE_CMD_LOSS_EVENT	"lost"

struct trace_cmd_loss {
	struct ftrace_common common;
	uint64_t count;			/* 0 if it is not known */
	uint64_t within_ns;
	uint64_t cause;
};

#endif
