/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A log of the wall clock's steps, by which readers date the monotonic times of events. */
#ifndef _EVRING_WALL_CLOCK_H
#define _EVRING_WALL_CLOCK_H

#include <shared/dump.h>

int evring_wall_clock_init(void);
void evring_wall_clock_exit(void);

/* For crash dumps. It lies within one page. */
const struct evring_dump_clock *evring_wall_clock_log(void);
void evring_wall_clock_read(struct evring_ioc_clock *request);

#endif
