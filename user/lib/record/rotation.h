/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The output of a continuous recording: one trace, or one after another. */
#ifndef EVRING_LIB_RECORD_ROTATION_H
#define EVRING_LIB_RECORD_ROTATION_H

#include "record/trace_writer.h"

/* Zeros stand for one trace. */
struct evring_rotation {
	uint64_t size, ns, max_size;
};

/* Check what a caller of the library asked for, and fit @session's flushes to it. */
int evring_rotation_choose(struct evring_rotation *rotation, struct evring_session *session,
			   const char *path, const struct evring_storage_options *options);

struct evring_spool;

/* The rest are as for an outlet. */
struct evring_spool *evring_spool_open(struct evring_session *session, const char *path,
				       bool force, const struct evring_rotation *rotation);
int evring_spool_describe(struct evring_spool *spool);
int evring_spool_write(struct evring_spool *spool, const struct evring_tap *tap);
void evring_spool_totals(struct evring_spool *spool, struct evring_store_totals *totals);
int evring_spool_close(struct evring_spool *spool, const char *incomplete,
		       struct evring_store_totals *totals);
void evring_spool_discard(struct evring_spool *spool);

#endif
