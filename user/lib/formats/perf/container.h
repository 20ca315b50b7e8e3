/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing what surrounds the records of a perf.data file. */
#ifndef EVRING_LIB_FORMATS_PERF_CONTAINER_H
#define EVRING_LIB_FORMATS_PERF_CONTAINER_H

#include "formats/output.h"
#include "formats/perf/layout.h"
#include "model/used_symbols.h"

#define PERF_SAMPLE_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |	\
			    PERF_SAMPLE_CPU | PERF_SAMPLE_RAW)

/* An attribute, with a tracepoint of its own unless it is for reports of loss. */
struct perf_kind {
	char *system, *name, *format;	/* "" for loss; @format is without the name and id */
	char *metadata;			/* in hexadecimal, if @format does not tell all; or "" */
	uint64_t flags;			/* config1 */
	uint32_t id;			/* of its samples and its tracepoint; from 1 */
};

struct perf_container {
	struct evring_output output;
	FILE *records;			/* where the caller writes them */
	struct perf_kind **kinds;
	uint32_t nr_kinds;
	uint32_t nr_cpus;
	const char *host, *incomplete;
	struct evring_used_symbols symbols;
	bool has_epoch;
	int64_t epoch_offset;
};

/* @container is zeroed but for its open output, and needs closing even after a failure. */
int evring_perf_container_start(struct perf_container *container);
int evring_perf_container_finish(struct perf_container *container);
void evring_perf_container_close(struct perf_container *container);

#endif
