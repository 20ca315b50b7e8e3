/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The feeds with operations. Row NAME stands for evring_NAME_feed, somewhere under feeds/. */
#ifndef _EVRING_FEEDS_TABLE_H
#define _EVRING_FEEDS_TABLE_H

#include "control/feed.h"

#define EVRING_FEEDS(row)	\
	row(sites)		\
	row(arrivals)		\
	row(tracepoints)	\
	row(functions)		\
	row(syscalls)		\
	row(logs)		\
	row(user_events)

#define EVRING_DECLARE_FEED(name)	extern const struct evring_feed evring_##name##_feed;
EVRING_FEEDS(EVRING_DECLARE_FEED)

#endif
