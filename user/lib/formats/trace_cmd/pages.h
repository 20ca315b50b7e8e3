/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The pages of ftrace's ring. A file has those of each CPU together, and their size must suit its
 * largest record, so the records wait in a temporary file.
 */
#ifndef EVRING_LIB_FORMATS_TRACE_CMD_PAGES_H
#define EVRING_LIB_FORMATS_TRACE_CMD_PAGES_H

#include "base/buffer.h"
#include "formats/output.h"

/* As far as the location of a string reaches, less what a page needs beside. */
#define TRACE_CMD_MAX_RECORD	(UINT16_MAX - 63)

/* Starts zeroed. */
struct trace_cmd_pages {
	struct trace_cmd_cpu *cpus;
	uint32_t nr_cpus;
	FILE *spill;
	size_t largest;			/* record */
};

/* @missed marks loss before the record: a count, -1 for an unknown one, or 0 for none. */
int evring_trace_cmd_add_record(struct trace_cmd_pages *pages, uint32_t cpu, uint64_t time,
				int32_t missed, const void *record, size_t size);
uint32_t evring_trace_cmd_page_size(const struct trace_cmd_pages *pages);
/* Write the pages of @cpu, unless @output is NULL. Return their size, or an error. */
int64_t evring_trace_cmd_put_pages(struct trace_cmd_pages *pages, uint32_t cpu,
				   struct evring_output *output);
void evring_trace_cmd_pages_clear(struct trace_cmd_pages *pages);

#endif
