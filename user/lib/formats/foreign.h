/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the formats that are not EventHeader inside have in common. */
#ifndef EVRING_LIB_FORMATS_FOREIGN_H
#define EVRING_LIB_FORMATS_FOREIGN_H

#include "base/buffer.h"
#include "base/table.h"
#include "model/source.h"
#include "model/value.h"

/* A tracepoint name has room for this much beside any level and keyword. */
#define EVRING_PROVIDER_MAX	(EVENTHEADER_NAME_MAX - sizeof("_LffKffffffffffffffff"))

/* Of a host's name, as much as DNS allows is stored. */
#define EVRING_HOST_MAX		255

/* Why a source is incomplete */
#define EVRING_UNCOUNTED	"its tracer lost events and does not say how many"

/* A gap in 32-bit numbers that is any wider reads as a step back. */
#define EVRING_MAX_GAP		0x7fffffffU

/*
 * What a format has no place for is written as fields whose names start with the first of
 * these. A real field with such a name gets the second in front, so that it is not misread.
 */
#define EVRING_OWN_PREFIX	"evring."
#define EVRING_FIELD_PREFIX	"evring.field."

/* Make a class, whatever bytes @provider has. For free(). */
struct evring_class *evring_foreign_class(const void *provider, size_t size, uint64_t keyword,
					  const struct evring_raw *raw);

/* Give @event the one of @classes that @shape stands for, which @make makes if it is new. */
int evring_foreign_set_class(struct evring_table *classes, const struct evring_buffer *shape,
			     struct evring_class *(*make)(const struct evring_buffer *shape,
							  const void *context),
			     const void *context, struct evring_event *event);
void evring_foreign_clear_classes(struct evring_table *classes);

/* Those of EVRING_DROPPED_TAGS, _KEYWORDS and _IDS that @class has. */
uint32_t evring_foreign_class_parts(const struct evring_class *class);

/* Set @time to that of @event on the wall clock, unless it has none. */
int evring_foreign_time(const struct evring_event *event, uint64_t *time);

/* The count that a report of loss becomes in a format whose only sign of loss is a gap. */
uint64_t evring_foreign_loss(struct evring_sink *sink, const struct evring_event *event);

#endif
