/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The activities that are triggers if they take too long. */
#ifndef _EVRING_DEADLINES_H
#define _EVRING_DEADLINES_H

#include "write/binding.h"
#include "write/filter.h"

struct evring_deadlines *evring_deadlines_create(struct evring_flight *flight);
/* Once no writer is left. @deadlines may be NULL. */
void evring_deadlines_free(struct evring_deadlines *deadlines);

/* For each start and each stop of a binding that has deadlines. It may change @judgement. */
void evring_deadlines_note(const struct evring_binding *binding, const void *ids,
			   struct evring_judgement *judgement);

#endif
