/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The spans of time in which events of some classes may have been lost. */
#ifndef EVRING_LIB_ANALYSIS_GAPS_H
#define EVRING_LIB_ANALYSIS_GAPS_H

#include "model/source.h"

/* Starts zeroed; free() the spans. */
struct gaps {
	struct gap {
		int64_t begin, end;
	} *spans;			/* in order, and apart */
	size_t count, capacity;
	uint64_t lost;			/* at most so many such events, or UINT64_MAX if unknown */
	const struct evring_source *last_source;
	uint64_t last_lost;		/* the same in that source alone, less what was counted */
	bool last_has_any;
};

/* Take note of a report of loss, unless the source can tell that no class that @matters had any. */
int evring_gaps_add(struct gaps *gaps, const struct evring_event *loss,
		    bool (*matters)(const struct evring_class *class, const void *context),
		    const void *context);
bool evring_gaps_search(const struct gaps *gaps, int64_t begin, int64_t end);

static inline bool evring_gaps_touch(const struct gaps *gaps, int64_t begin, int64_t end)
{
	return gaps->count && evring_gaps_search(gaps, begin, end);
}

static inline uint64_t evring_add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

#endif
