/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The child process that runs libbabeltrace2. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_WORKER_H
#define EVRING_LIB_FORMATS_BABELTRACE_WORKER_H

#include "formats/babeltrace/graph.h"

struct babel_work {
	const char *path;
	const bt_component_class_source *ctf;
	struct babel_folders *folders;
	struct babel_crashes *crashes;
	uint64_t nr_received;		/* messages that the parent has from earlier children */
};

/* The child's job, for a struct babel_work. */
void evring_babel_work(int socket, void *argument);

#endif
