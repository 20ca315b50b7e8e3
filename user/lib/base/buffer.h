/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Bytes that are appended without a check each time: one look at @failed, at the end, will do. */
#ifndef EVRING_LIB_BASE_BUFFER_H
#define EVRING_LIB_BASE_BUFFER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include "base/charset.h"

/* Starts zeroed; @data is for free(). */
struct evring_buffer {
	uint8_t *data;
	size_t size, capacity;
	bool failed;		/* memory ran out, and stays set */
};

uint8_t *evring_buffer_grow(struct evring_buffer *buffer, size_t size);

/* The end of @buffer, with room for @size more bytes; or NULL. */
static inline uint8_t *evring_buffer_room(struct evring_buffer *buffer, size_t size)
{
	if (size < buffer->capacity - buffer->size)
		return buffer->data + buffer->size;
	return evring_buffer_grow(buffer, size);
}

static inline void evring_buffer_put(struct evring_buffer *buffer, const void *data, size_t size)
{
	uint8_t *at = size ? evring_buffer_room(buffer, size) : NULL;

	if (at) {
		memcpy(at, data, size);
		buffer->size += size;
	}
}

/* With its NUL. */
static inline void evring_buffer_put_string(struct evring_buffer *buffer, const char *text)
{
	evring_buffer_put(buffer, text, strlen(text) + 1);
}

/* The low @size bytes of @value, little-endian. */
static inline void evring_buffer_put_le(struct evring_buffer *buffer, uint64_t value, size_t size)
{
	uint8_t *at = evring_buffer_room(buffer, sizeof(value));

	if (at) {
		memcpy(at, &value, sizeof(value));
		buffer->size += size;
	}
}

static inline void evring_buffer_put_be(struct evring_buffer *buffer, uint64_t value, size_t size)
{
	evring_buffer_put_le(buffer, __builtin_bswap64(value << (64 - 8 * size)), size);
}

/* Append valid UTF-8, with no NUL after it. */
void evring_buffer_put_text(struct evring_buffer *buffer, const void *text, size_t size,
			    enum evring_charset charset);

#endif
