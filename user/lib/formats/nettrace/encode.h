/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Classes as NetTrace's metadata, and events as its payloads. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_ENCODE_H
#define EVRING_LIB_FORMATS_NETTRACE_ENCODE_H

#include "base/buffer.h"
#include "formats/nettrace/layout.h"
#include "model/source.h"

/* Starts zeroed. Each function appends to @out. */
struct nettrace_encoder {
	struct evring_buffer out, scratch;
	bool annotated;		/* names are written as they are in metadata */
	uint32_t dropped;
};

void evring_nettrace_put_string(struct nettrace_encoder *encoder, const char *utf8, size_t size);
/* Whether the event's name, or, if @with_fields, that of a field, has attributes to keep. */
bool evring_nettrace_has_attributes(const struct evring_class *class, bool with_fields);
/*
 * What follows the level in a metadata record: the fields of @class, if that is
 * not NULL, and then those for @extras: EVRING_HAS_DURATION and EVRING_CONTEXT_PID.
 */
void evring_nettrace_put_fields(struct nettrace_encoder *encoder, const struct evring_class *class,
				uint8_t opcode, uint32_t extras);
void evring_nettrace_put_payload(struct nettrace_encoder *encoder, const struct evring_event *event,
				 uint32_t extras);

/* Whether a payload of @class is written as it is, under metadata that lists no fields. */
static inline bool nettrace_is_opaque(const struct evring_class *class, uint32_t extras)
{
	const struct evring_field *field = class->fields;

	if (extras || class->nr_fields > 1)
		return false;
	if (!class->nr_fields)
		return class->flags & EVRING_CLASS_TRAILER;
	return (field->encoding | field->array) == NETTRACE_PIECES &&
	       !strcmp(class->field_names->raw, NETTRACE_PIECES_FIELD);
}

#endif
