/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The child process that runs libbabeltrace2, and what it sends to its parent: chunks,
 * each a uint64_t size and then whole messages. A message is a struct babel_message,
 * a text with its NUL, and data, all unaligned.
 *
 *   type           text                             data
 *   BABEL_OPENED   the first host, or nothing
 *   BABEL_CLASS    the tracepoint's name            the metadata
 *   BABEL_EVENT    its host, if not the first       the payload
 *   BABEL_END      the error, or nothing
 */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_WORKER_H
#define EVRING_LIB_FORMATS_BABELTRACE_WORKER_H

#include "formats/babeltrace/graph.h"
#include "model/source.h"

enum babel_message_type { BABEL_OPENED, BABEL_CLASS, BABEL_EVENT, BABEL_END };

/* The class of a report of loss. */
#define BABEL_NO_CLASS	UINT32_MAX

struct babel_message {
	uint8_t type;
	bool has_cut_fields, has_uncounted_loss;	/* so far */
	uint32_t text_size;
	uint64_t data_size;
	union {
		struct {
			int64_t epoch_offset;
			bool has_epoch;
		} opened;
		struct eventheader class;		/* they are numbered as they come */
		struct {
			uint64_t time;
			uint32_t class_index, has, cpu;
			union {
				struct {
					int64_t tid, pid;
					char comm[EVRING_COMM_SIZE];
				};
				struct {
					uint64_t lost, lost_since;
				};
			};
		} event;
		int error;				/* of BABEL_END: 0 or -errno */
	};
};

struct babel_work {
	const char *path;
	const bt_component_class_source *ctf;
	struct babel_folders *folders;
	struct babel_crashes *crashes;
	uint64_t nr_received;		/* messages that the parent has from earlier children */
};

/* The child's job, for a struct babel_work. */
void evring_babel_work(int socket, void *argument);

#endif
