// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/buffer.h"

uint8_t *evring_buffer_grow(struct evring_buffer *buffer, size_t size)
{
	size_t capacity = 2 * (buffer->size + size) + 256;
	uint8_t *data = realloc(buffer->data, capacity);

	if (!data) {
		buffer->failed = true;
		return NULL;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return data + buffer->size;
}

void evring_buffer_put_text(struct evring_buffer *buffer, const void *text, size_t size,
			    enum evring_charset charset)
{
	char *at = (char *)evring_buffer_room(buffer, size * EVRING_TEXT_GROWTH);
	const char *from = text;
	size_t ascii = 0;

	if (!at)
		return;
	for (; charset <= EVRING_UTF8 && ascii < size && !(from[ascii] & 0x80); ascii++)
		at[ascii] = from[ascii];
	buffer->size += ascii == size ? size :
			(size_t)(evring_text(at + ascii, from + ascii, size - ascii, charset,
					     EVRING_ESCAPE_NONE) - at);
}
