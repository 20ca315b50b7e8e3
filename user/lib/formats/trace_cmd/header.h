/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The texts of a trace.dat that libtracecmd parses for itself, but does not give out. */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_HEADER_H
#define EVRING_LIB_FORMATS_TRACE_CMD_HEADER_H

#include "base/table.h"
#include "formats/trace_cmd/layout.h"

struct trace_cmd_format {
	const char *system;
	struct evring_bytes text;
};

/* Starts zeroed. It is for a child process, whose end frees it. */
struct trace_cmd_header {
	struct evring_bytes file;
	struct ftrace_start start;
	const char *compression;
	struct evring_table formats;		/* by their uint32_t id */
	struct evring_bytes extras, kallsyms, printk_formats, uname;
	struct evring_buffer stats;		/* of each CPU, as tracefs gives them */
	char clock[16];				/* or empty */
	bool has_date, has_tsc_rate;
	struct evring_bytes cpu_table;		/* in version 6: each CPU's offset and size */
};

/* The error does not name the file. */
int evring_trace_cmd_read_header(struct trace_cmd_header *header, const void *file, size_t size);
/*
 * libtracecmd refuses a file that ends among its CPUs' pages. Of such a one, make *@copy a
 * temporary file with the pages that are whole. Otherwise it is NULL.
 */
int evring_trace_cmd_salvage(const struct trace_cmd_header *header, FILE **copy);

#endif
