/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which events are selected, where rules select whole activities. */
#ifndef EVRING_LIB_ANALYSIS_WHOLE_H
#define EVRING_LIB_ANALYSIS_WHOLE_H

#include <evring/evring.h>
#include "base/buffer.h"

/* Read all of @reader, and put a bit in @kept for each of its events, the lowest first. */
int evring_select_whole(struct evring_buffer *kept, struct evring_reader *reader,
			const struct evring_rules *rules, const struct evring_span_spec *spans);

#endif
