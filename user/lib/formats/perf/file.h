/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The records of a perf.data file in file order, and what describes them. */
#ifndef EVRING_LIB_FORMATS_PERF_FILE_H
#define EVRING_LIB_FORMATS_PERF_FILE_H

#include <zstd.h>
#include "base/bytes.h"
#include "base/input.h"
#include "base/table.h"
#include "formats/perf/layout.h"
#include "linux/tracefs.h"
#include "model/value.h"

struct perf_tracepoint {
	struct evring_tracefs_event *event;
	uint32_t class_index;
	bool has_index;
};

struct perf_attr {
	struct perf_attr *next;
	uint32_t type;
	uint64_t config, sample_type, read_format;
	uint64_t period;		/* 0 if the kernel varies it to keep a frequency */
	bool sample_id_all;
	bool from_evring;
	uint64_t evring_flags;
	struct perf_tracepoint *tracepoint;	/* once it has been looked up */
};

/* Starts zeroed. */
struct perf_description {
	struct perf_attr *attrs;	/* the last one first */
	struct evring_table attr_by_id, tracepoint_by_id;
	char *host, *incomplete;
	struct evring_symbols *symbols;
	bool has_epoch, has_end;
	int64_t epoch_offset;
};

/* These give -EBADMSG without a message if @bytes is malformed. */
int evring_perf_add_attr(struct perf_description *description, struct evring_bytes attr,
			 struct evring_bytes ids);
int evring_perf_add_feature(struct perf_description *description, uint64_t feature,
			    struct evring_bytes bytes);
struct perf_attr *evring_perf_find_attr(const struct perf_description *description, uint64_t id);
struct perf_tracepoint *evring_perf_find_tracepoint(const struct perf_description *description,
						    uint64_t id);
void evring_perf_description_clear(struct perf_description *description);

struct perf_record {
	uint32_t type;
	uint16_t misc;
	uint64_t offset;		/* in the file, of it or of what it was compressed into */
	struct evring_bytes body;		/* valid until the next record is read */
};

struct perf_file {
	struct evring_input *input;
	struct perf_description description;
	bool big_endian;
	uint64_t data_end;		/* UINT64_MAX in pipe mode */
	char *late_error;		/* about what follows the data */

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	ZSTD_outBuffer unpacked;
	size_t unpacked_used;
	uint64_t packed_offset;
};

/* @file starts zeroed, and needs closing even after a failure. */
int evring_perf_file_open(struct perf_file *file, struct evring_input *input);
/* Return 1 and the next record that is not part of the description, 0, or an error. */
int evring_perf_file_next(struct perf_file *file, struct perf_record *record);
void evring_perf_file_close(struct perf_file *file);

/* What a sample, or the trailer of another record, says. Its attribute tells which it has. */
struct perf_sample {
	struct perf_attr *attr;
	uint64_t fields;		/* PERF_SAMPLE_* */
	uint64_t ip, time, period;
	int32_t pid, tid;
	uint32_t cpu;
	struct evring_bytes callchain, raw;
	size_t unread;			/* bytes at the record's end, such as a copy of the stack */
};

/* Return false if @record is malformed, or belongs to no attribute. */
bool evring_perf_parse_sample(const struct perf_description *description,
			      const struct perf_record *record, struct perf_sample *sample);

#endif
