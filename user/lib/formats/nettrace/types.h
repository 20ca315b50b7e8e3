/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* NetTrace's metadata as classes, and its payloads as theirs. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_TYPES_H
#define EVRING_LIB_FORMATS_NETTRACE_TYPES_H

#include "base/buffer.h"
#include "base/table.h"
#include "formats/nettrace/cursor.h"
#include "model/source.h"

/* Starts zeroed. */
struct nettrace_types {
	struct evring_table by_id;
	uint32_t nr_classes;
	struct evring_buffer payload;

	/* What evring's writer has said of the whole file */
	const char *incomplete, *host;
	bool no_wall_clock;
};

/* Add the type that the payload of a metadata record describes. */
int evring_nettrace_define(struct nettrace_types *types, struct nettrace_cursor metadata);
/* Set the class and payload of @event, and any level and process that they give. */
int evring_nettrace_decode(struct nettrace_types *types, uint32_t id, unsigned int nr_ids,
			   const uint8_t *payload, size_t size, struct evring_event *event);
void evring_nettrace_types_clear(struct nettrace_types *types);

#endif
