/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For a page: one slow activity's timeline, with its children, events and task's states. */
#ifndef EVRING_LIB_ANALYSIS_CLOSE_UP_H
#define EVRING_LIB_ANALYSIS_CLOSE_UP_H

#include "analysis/task_states.h"
#include "text/result.h"

struct close_up;

/* @printer is as for evring_print_excerpt(), and prints JSON. NULL on an error. */
struct close_up *evring_close_up_new(const uint8_t *id, int64_t begin, int64_t end,
				     const struct evring_span_spec *spans,
				     struct evring_sink *printer);
/* Each event from its beginning to its end. */
int evring_close_up_add(struct close_up *close_up, const struct evring_event *event);
/* Each stretch of its task. */
void evring_close_up_add_state(struct close_up *close_up, enum task_state state, int64_t begin,
			       int64_t end, struct culprit culprit);
/* After its last event, while the classes live. */
void evring_close_up_end(struct close_up *close_up);
void evring_close_up_describe(const struct close_up *close_up, struct evring_result *result);
void evring_close_up_free(struct close_up *close_up);

#endif
