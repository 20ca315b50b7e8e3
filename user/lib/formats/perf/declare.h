/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Declaring classes as tracepoints, and building the records that match. */
#ifndef EVRING_LIB_FORMATS_PERF_DECLARE_H
#define EVRING_LIB_FORMATS_PERF_DECLARE_H

#include "model/source.h"

/* Whether @name can stand in a format as it is. */
bool evring_perf_is_identifier(const char *name);
/* Whether @class came from a kernel tracepoint, and can be declared as one again. */
bool evring_perf_is_native(const struct evring_class *class);

/* The format of @class after the lines with its name and id: as EventHeader, or natively. */
void evring_perf_declare(FILE *out, const struct evring_class *class, bool native);

/* Fill in @record after its common fields. Return its size, or 0 if it does not fit. */
size_t evring_perf_native_record(const struct evring_event *event, uint8_t *record,
				 size_t capacity);

#endif
