/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a worker sends to its proxy: chunks, each a uint64_t size and then whole messages.
 * A message is a struct isolated_message, a text with its NUL, and data, all unaligned.
 *
 *   type                  text                          data
 *   ISOLATED_KERNEL       its release
 *   ISOLATED_CHANNEL      the next one's name, if any
 *   ISOLATED_OPENED       the first host, if any
 *   ISOLATED_WARNING      one more
 *   ISOLATED_INCOMPLETE   why
 *   ISOLATED_SYMBOLS                                    as evring_symbols_parse() takes them
 *   ISOLATED_CLASS        the tracepoint's name         the metadata
 *   ISOLATED_EVENT        its host, if not the first    stack, ids, extensions, trailer, payload
 *   ISOLATED_LOSS         likewise
 *   ISOLATED_END          the error, if any
 */
#ifndef EVRING_LIB_FORMATS_ISOLATED_MESSAGE_H
#define EVRING_LIB_FORMATS_ISOLATED_MESSAGE_H

#include "model/source.h"

enum isolated_type {
	ISOLATED_KERNEL, ISOLATED_CHANNEL, ISOLATED_OPENED, ISOLATED_WARNING, ISOLATED_INCOMPLETE,
	ISOLATED_SYMBOLS, ISOLATED_CLASS, ISOLATED_EVENT, ISOLATED_LOSS, ISOLATED_END,
};

struct isolated_message {
	uint8_t type;
	uint32_t text_size;
	uint64_t data_size;
	/* Of an event or loss */
	uint64_t time;
	uint32_t cpu;
	uint16_t has, channel;
	union {
		struct {
			int64_t epoch_offset;
			uint8_t has_epoch;
		} opened;
		struct {
			struct eventheader header;
			uint32_t flags;
			uint8_t nr_activity_ids;
		} class;				/* they are numbered as they come */
		struct {
			int64_t tid, pid;
			char comm[EVRING_COMM_SIZE];
			uint32_t class_index;
			uint16_t stack_depth, extensions_size, trailer_size;
			uint8_t irq, preempt, walk_flags;
		} event;
		struct {
			uint64_t count, since;
			uint8_t cause;
		} loss;
		int error;				/* of ISOLATED_END: 0 or -errno */
	};
};

#endif
