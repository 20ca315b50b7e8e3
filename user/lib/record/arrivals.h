/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A thread that offers a session the tracepoints of each module that loads, before its init. */
#ifndef EVRING_LIB_RECORD_ARRIVALS_H
#define EVRING_LIB_RECORD_ARRIVALS_H

struct evring_arrivals;

/* Once session @fd has all its rules. */
struct evring_arrivals *evring_arrivals_start(int fd);
/* NULL is fine. */
void evring_arrivals_stop(struct evring_arrivals *arrivals);

#endif
