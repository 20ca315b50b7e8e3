/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One sequence of Perfetto's packets, and the names that it has interned. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_WRITER_H
#define EVRING_LIB_FORMATS_PERFETTO_WRITER_H

#include "base/error.h"
#include "base/table.h"
#include "formats/output.h"
#include "formats/perfetto/wire.h"
#include "model/class.h"

/* Each is the number of its field in the interned data. */
enum perfetto_name { PERFETTO_CATEGORY = 1, PERFETTO_EVENT, PERFETTO_FIELD };

/* Starts zeroed. After a failure nothing more is written, so one look at @err will do. */
struct perfetto_writer {
	struct evring_output output;
	struct evring_buffer packets, key;
	size_t packet;			/* where the open one starts */
	struct evring_table names;
	uint64_t last_iid;
	int err;
};

/* @writer is zeroed but for its open output. */
void evring_perfetto_writer_init(struct perfetto_writer *writer);
/* A packet's fields go into the buffer that the first gives. No other may begin meanwhile. */
static inline struct evring_buffer *perfetto_begin(struct perfetto_writer *writer)
{
	writer->packet = wire_open(&writer->packets, TRACE_PACKET);
	return &writer->packets;
}

void evring_perfetto_end(struct perfetto_writer *writer);
/* Say that timestamps are on the wall clock, which now shows @time. */
void evring_perfetto_put_clock(struct perfetto_writer *writer, uint64_t time);
uint64_t evring_perfetto_intern(struct perfetto_writer *writer, enum perfetto_name kind,
				const char *name);
int evring_perfetto_commit(struct perfetto_writer *writer);
void evring_perfetto_close(struct perfetto_writer *writer);

#endif
