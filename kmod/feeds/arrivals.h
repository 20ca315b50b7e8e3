/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Holding a module back before its init, while recorders offer its tracepoints and functions. */
#ifndef _EVRING_ARRIVALS_H
#define _EVRING_ARRIVALS_H

#include "control/session.h"

/* With the session's lock held. After this, its channels and rules must not change. */
int evring_arrivals_next(struct evring_session *session, struct evring_ioc_new_events *request);
/* With evring_lock held. A recorder is at work, so a module that waits should go on waiting. */
void evring_arrivals_progress(void);

#endif
