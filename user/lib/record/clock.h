/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The clock of a session's events, as the module tells it. A process's own
 * CLOCK_MONOTONIC differs from it in a time namespace.
 */
#ifndef EVRING_LIB_RECORD_CLOCK_H
#define EVRING_LIB_RECORD_CLOCK_H

#include <pthread.h>
#include "ctf/write/store.h"

struct evring_clock {
	int fd;
	pthread_mutex_t lock;		/* for all that follows */
	struct evring_wall_clock wall;	/* from the step that held at the start */
	uint64_t next;			/* the module's number for the next step */
	uint64_t missed_until;		/* the module had forgotten steps before this time; or 0 */
};

/* @fd is the session's. */
int evring_clock_open(struct evring_clock *clock, int fd);
void evring_clock_close(struct evring_clock *clock);

/* Threads may call all of these at once. */
uint64_t evring_clock_now(int fd);
/* When the session's rings last froze, or 0. */
uint64_t evring_clock_frozen_at(int fd);
/* Fetch new steps of the wall clock. */
int evring_clock_update(struct evring_clock *clock);
/* Update, and give @store the steps from the time @from on. *@nr_given starts at 0. */
int evring_clock_store(struct evring_clock *clock, struct evring_store *store, uint64_t from,
		       uint32_t *nr_given);
/* Whether steps since the time @from may be missing. */
bool evring_clock_has_missed(struct evring_clock *clock, uint64_t from);

#endif
