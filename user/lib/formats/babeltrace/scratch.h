/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A temporary folder that is removed however the program ends, even by SIGKILL. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_SCRATCH_H
#define EVRING_LIB_FORMATS_BABELTRACE_SCRATCH_H

#include "base/child.h"

/* Starts zeroed. */
struct babel_scratch {
	struct evring_child cleaner;
	char *path;		/* absolute, or NULL until it is made */
};

/* This does nothing if the folder is there already. */
int evring_babel_make_scratch(struct babel_scratch *scratch);
void evring_babel_remove_scratch(struct babel_scratch *scratch);

#endif
