/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Holding a module back before its init, while recorders offer its tracepoints to their rules. */
#ifndef _EVRING_TRACEPOINTS_ARRIVALS_H
#define _EVRING_TRACEPOINTS_ARRIVALS_H

#include "control/session.h"

int evring_arrivals_init(void);
void evring_arrivals_exit(void);

/* Both with the session's lock held. After the first, its channels and rules must not change. */
int evring_arrivals_next(struct evring_session *session, struct evring_ioc_new_events *request);
void evring_arrivals_forget(struct evring_session *session);

#endif
