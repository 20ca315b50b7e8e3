/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The trees of a flame graph: of the events' stacks, and of activities within each other. */
#ifndef EVRING_LIB_ANALYSIS_FLAME_H
#define EVRING_LIB_ANALYSIS_FLAME_H

#include "analysis/pairing.h"

#define FLAME_MAX_DEPTH 256	/* what is deeper counts as the last frame's own */

struct flame_frame {
	struct flame_frame *caller;	/* or NULL */
	unsigned int depth;
	size_t index;			/* among its tree's frames, where callers come first */
	uint64_t self, total;
	char name[];
};

struct flame {
	struct evring_table stacks;	/* weighed by events */
	struct evring_table calls;	/* weighed by nanoseconds */
	struct evring_pairing pairing;
	struct evring_buffer key;
};

/* As for evring_pairing_init(). */
int evring_flame_init(struct flame *flame, const struct evring_rules *selection,
		      const struct evring_span_spec *specs);
int evring_flame_add(struct flame *flame, const struct evring_event *event);
/* After the last event. This sets the totals. */
int evring_flame_finish(struct flame *flame);
void evring_flame_clear(struct flame *flame);

#endif
