/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading NetTrace's framing: objects, blocks, and the records in them. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_BLOCKS_H
#define EVRING_LIB_FORMATS_NETTRACE_BLOCKS_H

#include "base/input.h"
#include "formats/nettrace/cursor.h"

enum nettrace_kind {
	NETTRACE_NO_BLOCK,
	NETTRACE_EVENTS,
	NETTRACE_METADATA,
	NETTRACE_STACKS,
	NETTRACE_SEQUENCE_POINT,
	NETTRACE_FILE_END,
};

/* Starts zeroed, but for @input. */
struct nettrace_blocks {
	struct evring_input *input;
	enum nettrace_kind kind;
	struct nettrace_cursor rest;	/* of the block, as far as the file has it */
	size_t size;
	bool cut, compressed;

	/* The last record */
	uint64_t offset;
	struct nettrace_header header;
	bool sorted;
	struct nettrace_cursor payload;
};

/* Read up to the first block. */
int evring_nettrace_read_trace(struct evring_input *input, struct nettrace_trace *trace);
int evring_nettrace_next_block(struct nettrace_blocks *blocks);
/* In a block of events or metadata: return 1 for a record, 0 at its end, or an error. */
int evring_nettrace_next_record(struct nettrace_blocks *blocks);
/* The error for @what, at @offset, if it does not fit in its block. */
int evring_nettrace_fail_short(const struct nettrace_blocks *blocks, const char *what);

#endif
