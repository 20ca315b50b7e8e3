/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Showing libbabeltrace2 only those parts of a trace that it can open. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_VIEWS_H
#define EVRING_LIB_FORMATS_BABELTRACE_VIEWS_H

#include <babeltrace2/babeltrace.h>
#include "formats/babeltrace/folders.h"

/* Give each of @folders a location that opens, or mark it as unreadable. */
int evring_babel_locate(struct babel_folders *folders,
			const struct bt_component_class_source *ctf);

#endif
