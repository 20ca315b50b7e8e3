/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The spans of time in which a start or a stop may have been lost. */
#ifndef EVRING_LIB_ANALYSIS_GAPS_H
#define EVRING_LIB_ANALYSIS_GAPS_H

#include "model/source.h"

/* Starts zeroed; free() the spans. */
struct gaps {
	struct gap {
		int64_t begin, end;
	} *spans;			/* in order, and apart */
	size_t count;
	const struct evring_source *last_source;
	bool last_vouches;
};

/* Take note of a report of loss. They come in order of time. */
int evring_gaps_add(struct gaps *gaps, const struct evring_event *loss);
bool evring_gaps_touch(const struct gaps *gaps, int64_t begin, int64_t end);

#endif
