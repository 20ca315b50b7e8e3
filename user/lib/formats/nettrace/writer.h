/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing NetTrace's framing. Ticks are ns since 1970, and records come in their order. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_WRITER_H
#define EVRING_LIB_FORMATS_NETTRACE_WRITER_H

#include "base/buffer.h"
#include "base/table.h"
#include "formats/nettrace/layout.h"
#include "formats/output.h"

/* A block of records that is being filled. */
struct nettrace_records {
	struct evring_buffer data;
	struct nettrace_block head;
	struct nettrace_header last;
};

/* Starts zeroed, but for @output. */
struct nettrace_writer {
	struct evring_output output;
	int err;			/* the first from @output */
	uint64_t offset;		/* 0 until the trace is begun */
	uint64_t time;			/* the latest so far */
	uint32_t nr_cpus;
	struct nettrace_records metadata, events;
	struct evring_buffer stacks;
	uint32_t nr_stacks, nr_stacks_written;
	size_t since_point;		/* bytes */
	struct evring_table stack_ids, sequences, losses;
};

int evring_nettrace_begin(struct nettrace_writer *writer, uint64_t time, uint32_t pid);
void evring_nettrace_add_metadata(struct nettrace_writer *writer, const uint8_t *data, size_t size);
/* This sets the sequence number, the capturing thread and the stack's id in @header. */
int evring_nettrace_add_event(struct nettrace_writer *writer, struct nettrace_header *header,
			      const uint8_t *payload, const uint8_t *stack, unsigned int depth);
int evring_nettrace_add_loss(struct nettrace_writer *writer, uint64_t time, uint32_t cpu,
			     uint64_t count);
int evring_nettrace_end(struct nettrace_writer *writer);
void evring_nettrace_writer_close(struct nettrace_writer *writer);

#endif
