/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The threads that move packets from the rings to a rotation: one for each CPU. */
#ifndef EVRING_LIB_RECORD_DRAIN_H
#define EVRING_LIB_RECORD_DRAIN_H

#include "record/rotation.h"

struct evring_drain;

/* A thread that fails signals the eventfd @alarm. */
struct evring_drain *evring_drain_start(struct evring_session *session,
					struct evring_rotation *rotation, int alarm);
/* The first error of any thread, with its text for evring_error(); or 0. */
int evring_drain_error(const struct evring_drain *drain);
/* After the session has stopped: wait for the last packet, and free @drain. */
int evring_drain_finish(struct evring_drain *drain);

#endif
