/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One sequence of Perfetto's packets, and the names that it has interned. */
#ifndef EVRING_LIB_FORMATS_PERFETTO_WRITER_H
#define EVRING_LIB_FORMATS_PERFETTO_WRITER_H

#include <perfetto.pb-c.h>
#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"
#include "formats/output.h"
#include "model/class.h"

#define PERFETTO_PACKET		((Evring__Pb__Packet)EVRING__PB__PACKET__INIT)
#define PERFETTO_COMM_ROOM	(EVRING_COMM_SIZE * EVRING_TEXT_GROWTH + 1)

enum perfetto_name { PERFETTO_CATEGORY, PERFETTO_EVENT, PERFETTO_FIELD };

/* Starts zeroed. After a failure nothing more is written, so one look at @err will do. */
struct perfetto_writer {
	struct evring_output output;
	struct evring_buffer packed, key;
	struct evring_table names;
	uint64_t last_iid;
	bool begun;
	int err;
};

/* @bound is at least the size of @packet, or 0 to have it measured. */
void evring_perfetto_put(struct perfetto_writer *writer, Evring__Pb__Packet *packet, size_t bound);
void evring_perfetto_put_event(struct perfetto_writer *writer, Evring__Pb__Event *event,
			       uint64_t time, size_t bound);
/* Say that timestamps are on the wall clock, which now shows @time. */
void evring_perfetto_put_clock(struct perfetto_writer *writer, uint64_t time);
uint64_t evring_perfetto_intern(struct perfetto_writer *writer, enum perfetto_name kind,
				const char *name);
int evring_perfetto_commit(struct perfetto_writer *writer);
void evring_perfetto_close(struct perfetto_writer *writer);

/* Put a task's name, which has at most @size bytes, at @out as valid UTF-8. */
char *evring_perfetto_comm(char out[PERFETTO_COMM_ROOM], const void *comm, size_t size);

#endif
