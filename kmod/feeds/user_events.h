/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Other programs' EventHeader events, from user_events. They arrive with
 * preemption disabled, so the first of each kind waits here for a worker to make
 * its class. Those behind it wait too, to keep their order.
 */
#ifndef _EVRING_USER_EVENTS_H
#define _EVRING_USER_EVENTS_H

#include "control/session.h"
#include "model/class.h"
#include "write/payload.h"

struct evring_user_events;

/* With the lock of @session held. The result lasts until that stops. NULL means no memory. */
struct evring_user_events *evring_user_events_get(struct evring_session *session);
/* @any_event is the tracepoint's EVRING_CLASS_ANY_EVENT, which outlives @queue. */
void evring_user_events_write(struct evring_user_events *queue, struct evring_class *any_event,
			      const void *event, size_t size, const struct evring_origin *origin);

#endif
