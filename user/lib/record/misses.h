/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A kprobe skips hits that nest in another, and a kretprobe also calls beyond its maxactive. The
 * kernel tells only user space how many, so they are passed on to the session from here.
 */
#ifndef EVRING_LIB_RECORD_MISSES_H
#define EVRING_LIB_RECORD_MISSES_H

#include "record/device.h"

/* Starts zeroed. */
struct evring_misses {
	struct evring_probe_misses *probes;	/* one for each kprobe event */
	size_t count;
};

/* Just before the session starts: note the misses so far. */
int evring_misses_read(struct evring_misses *misses);
/* Count those since the last call as loss. */
int evring_misses_update(struct evring_misses *misses, int fd, unsigned int nr_channels);
void evring_misses_free(struct evring_misses *misses);

#endif
