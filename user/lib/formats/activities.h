/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The activities that a writer has seen start, and which of them a stop ends. */
#ifndef EVRING_LIB_FORMATS_ACTIVITIES_H
#define EVRING_LIB_FORMATS_ACTIVITIES_H

#include <sys/queue.h>
#include "base/table.h"

/* The first member of what a writer keeps for an activity, which is for free(). */
struct evring_started {
	const char *name;
	struct evring_started **innermost;	/* of those with its key */
	struct evring_started *outer, *inner;

	TAILQ_ENTRY(evring_started) link;
};

struct evring_activities {
	struct evring_table keys;
	size_t count;

	TAILQ_HEAD(, evring_started) by_age;
};

void evring_activities_init(struct evring_activities *open);
/* Free those that are still open. */
void evring_activities_clear(struct evring_activities *open);

/* @name is not copied. */
int evring_activities_add(struct evring_activities *open, struct evring_started *started,
			  const void *key, size_t key_size, const char *name);
/* The one that a stop called @name ends, or NULL. */
void *evring_activities_find(const struct evring_activities *open, const void *key,
			     size_t key_size, const char *name);
/* Return @started, which is the caller's again. */
void *evring_activities_remove(struct evring_activities *open, struct evring_started *started);

#endif
