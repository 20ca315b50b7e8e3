/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event's fields as Heph attributes, which are flat and have four types. */
#ifndef EVRING_LIB_FORMATS_HEPH_ATTRIBUTES_H
#define EVRING_LIB_FORMATS_HEPH_ATTRIBUTES_H

#include "base/buffer.h"
#include "formats/heph/layout.h"
#include "model/source.h"

/* Starts zeroed. */
struct heph_builder {
	struct evring_buffer packet;
	struct evring_buffer path;	/* what the names start with: "outer.list[2]." */
	bool annotated;			/* names are written as they are in metadata */
	uint32_t dropped;
};

/* A string is what was put into the packet between these two. */
size_t evring_heph_open_string(struct heph_builder *builder);
void evring_heph_close_string(struct heph_builder *builder, size_t start);

static inline const char *heph_spelling(const struct heph_builder *builder,
					const struct evring_name *name)
{
	return builder->annotated ? name->raw : name->text;
}

/* This may stop once the packet has more than HEPH_MAX_PACKET bytes. */
void evring_heph_put_fields(struct heph_builder *builder, const struct evring_event *event,
			    const char *prefix);
/* What that leaves out of any event of @class. */
uint32_t evring_heph_dropped_types(const struct evring_class *class);

#endif
