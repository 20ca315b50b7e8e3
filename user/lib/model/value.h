/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the bytes of one value mean. */
#ifndef EVRING_LIB_MODEL_VALUE_H
#define EVRING_LIB_MODEL_VALUE_H

#include "base/buffer.h"
#include "base/spell.h"
#include "model/field_type.h"

struct evring_value {
	enum evring_item_type type;
	enum eventheader_format format;	/* the one that applies, which is never the default */
	union {
		uint64_t u;
		int64_t s;
		double f;
	};
	const uint8_t *data;		/* of text, without its byte order mark */
	size_t size;
	enum evring_charset charset;
};

/* The format that applies to a value of @field with @size bytes. */
enum eventheader_format evring_value_format(const struct evring_field *field, size_t size);

/* Decode the value that @walk has just found. */
void evring_value_decode(struct evring_value *value, const struct evring_walk *walk);
/* As `print` does. Return the end, with no NUL. */
char *evring_spell_value(char *out, const struct evring_value *value, bool json);
/* Append text as it is, and any other value as `print` spells it. */
void evring_buffer_put_value(struct evring_buffer *buffer, const struct evring_value *value);

/* For a flat class: make @walk find the value of field @index, which is at @at. Return its end. */
static inline const uint8_t *evring_flat_find(struct evring_walk *walk, unsigned int index,
					      const uint8_t *at)
{
	walk->field = &walk->fields[index];
	walk->element = false;
	walk->at = at;
	walk->value = at;
	walk->size = 0;
	evring_walk_value(walk);
	return walk->at;
}

static inline int64_t evring_sign_extend(uint64_t value, size_t size)
{
	int64_t at_top = value << (64 - 8 * size);

	return at_top >> (64 - 8 * size);
}

/* The errno that a result of @size bytes stands for, or 0. */
static inline int evring_result_errno(uint64_t bits, size_t size)
{
	int64_t result = evring_sign_extend(bits, size);

	return result < 0 && result >= -EVRING_MAX_ERRNO ? (int)-result : 0;
}

#endif
