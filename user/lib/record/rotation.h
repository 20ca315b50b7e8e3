/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The output of a continuous recording: one trace, or one after another. */
#ifndef EVRING_LIB_RECORD_ROTATION_H
#define EVRING_LIB_RECORD_ROTATION_H

#include "ctf/write/series.h"
#include "record/trace_writer.h"

/* Zeros stand for one trace. */
struct evring_rotation_limits {
	uint64_t size, ns, max_size;
};

/* Check what a caller of the library asked for, and fit @session's flushes to it. */
int evring_rotation_choose(struct evring_rotation_limits *limits, struct evring_session *session,
			   const char *path, const struct evring_storage_options *options);

struct evring_rotation;

/* The rest are as for a trace writer. */
struct evring_rotation *evring_rotation_open(struct evring_session *session, const char *path,
					     enum evring_if_present if_present,
					     const struct evring_rotation_limits *limits);
int evring_rotation_describe(struct evring_rotation *rotation);
int evring_rotation_write(struct evring_rotation *rotation, const struct evring_tap *tap);
void evring_rotation_totals(struct evring_rotation *rotation, struct evring_store_totals *totals);
int evring_rotation_close(struct evring_rotation *rotation, const char *incomplete,
			  struct evring_store_totals *totals);
void evring_rotation_discard(struct evring_rotation *rotation);

#endif
