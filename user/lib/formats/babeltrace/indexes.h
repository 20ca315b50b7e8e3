/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What LTTng's indexes prove of a trace's streams. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_INDEXES_H
#define EVRING_LIB_FORMATS_BABELTRACE_INDEXES_H

/* Fail if a stream in @folder is missing, or is shorter than its index says. */
int evring_babel_check_indexes(const char *folder);

#endif
