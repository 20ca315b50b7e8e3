/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the perf tool adds to <linux/perf_event.h>, and what evring adds to that. */
#ifndef EVRING_LIB_FORMATS_PERF_LAYOUT_H
#define EVRING_LIB_FORMATS_PERF_LAYOUT_H

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC		"PERFILE2"
#define PERF_MAGIC_BIG_ENDIAN	"2ELIFREP"
#define PERF_MAGIC_SIZE		8
#define PERF_PIPE_HEADER_SIZE	16

struct perf_section {
	uint64_t offset, size;
};

/* One section for each feature bit that is set follows the data. */
struct perf_file_header {
	char magic[PERF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size;	/* an attribute, and the section with its ids */
	struct perf_section attrs, data, unused;
	uint64_t features[4];
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_CMDLINE = 11,	/* a u32 count of strings */
	PERF_FEATURE_CLOCKID = 23,
	PERF_FEATURE_DIR_FORMAT = 24,	/* the samples are in other files */
	PERF_FEATURE_CLOCK_DATA = 29,
};

enum perf_tool_record {
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,	/* a u32 size; the data follows the record */
	PERF_TOOL_FINISHED_ROUND = 68,	/* no later record precedes the round before this */
	PERF_TOOL_AUXTRACE = 71,	/* a u64 size; the data follows the record */
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED2 = 83,	/* starts with a u64 size */
};

/*
 * evring's samples all have the fields that other readers expect. So that it can
 * tell real ones from fillers, it uses two members that tracepoints leave free:
 * config2 is PERF_EVRING_MARK and config1 has the event's EVRING_HAS_* and
 * EVRING_CONTEXT_* bits. The last byte of such raw data counts its padding.
 */
#define PERF_EVRING_MARK	0x31676e69727665ULL	/* "evring1" */
/* Also in config1: X and two hexadecimal digits stand for a byte of the provider's name. */
#define PERF_EVRING_ESCAPED	(1ULL << 32)

/*
 * perf refuses a feature that it does not know in pipe mode, so these stand in for the command
 * line. The first has the reason as its argument. The second ends a whole file in pipe mode.
 */
#define PERF_EVRING_INCOMPLETE	"evring:incomplete"
#define PERF_EVRING_END		"evring:end"

#endif
