/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where loss may have broken an activity, for the sinks that pair starts with stops.
 *
 * Loss is reported at the end of its packet, often after the stops that it casts doubt on.
 * A report takes another pass for that. A sink sees each event once, so it opens its inputs a
 * second time and reads their loss first. Of a pipe it knows only what has been reported so far.
 */
#ifndef EVRING_LIB_FORMATS_LOOKAHEAD_H
#define EVRING_LIB_FORMATS_LOOKAHEAD_H

#include "analysis/gaps.h"

/* Starts zeroed. */
struct evring_lookahead {
	struct gaps reported;
	struct input_gaps *inputs;	/* a list of those that were read ahead */
	bool has_read;
};

/* Take note of each @event before it is written. The first start makes this read ahead. */
int evring_lookahead_note(struct evring_lookahead *ahead, const struct evring_sink *sink,
			  const struct evring_event *event);
/* Whether an activity from @begin to @end, which are steady times, can be trusted to be one. */
bool evring_lookahead_is_sure(const struct evring_lookahead *ahead, uint64_t begin, uint64_t end);
void evring_lookahead_clear(struct evring_lookahead *ahead);

#endif
