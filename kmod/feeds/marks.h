/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _EVRING_MARKS_H
#define _EVRING_MARKS_H

#include <linux/xarray.h>
#include "write/payload.h"

/* An event that is written after it happened, on the CPU where it did. */
struct evring_late {
	struct evring_origin origin;
	unsigned int cpu;
	struct xarray *known;		/* gets a reference to its class, by index */
};

int evring_emit_private(const char *tracepoint, const void *event, size_t size, u64 session,
			const struct evring_late *late);
bool evring_emit_known(const char *tracepoint, const void *event, size_t size, u64 session,
		       const struct evring_origin *origin);

#endif
