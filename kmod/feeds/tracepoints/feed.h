/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's own events: tracepoints, system calls, probes and synthetic events. */
#ifndef _EVRING_TRACEPOINTS_H
#define _EVRING_TRACEPOINTS_H

#include "control/session.h"

/* With the lock of @session held, which has a channel and has not stopped. */
int evring_tracepoint_add(struct evring_session *session,
			  const struct evring_ioc_tracepoint *request);

#endif
