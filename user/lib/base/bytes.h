/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Parsing bytes without a check each time: one look at @overrun, at the end, will do. */
#ifndef EVRING_LIB_BASE_BYTES_H
#define EVRING_LIB_BASE_BYTES_H

#include <stdint.h>
#include <shared/env.h>

/* Reading past their end gives zeros or NULL, and sets @overrun. */
struct evring_bytes {
	const uint8_t *at;
	size_t left;
	bool big_endian, overrun;
};

static inline const uint8_t *evring_take(struct evring_bytes *bytes, uint64_t size)
{
	bytes->overrun |= size > bytes->left;
	if (bytes->overrun)
		return NULL;
	bytes->at += size;
	bytes->left -= size;
	return bytes->at - size;
}

static inline uint64_t evring_take_number(struct evring_bytes *bytes, size_t size)
{
	const uint8_t *data = evring_take(bytes, size);

	return data ? evring_load(data, size, bytes->big_endian) : 0;
}

/* Up to a NUL, which is taken too. */
static inline const char *evring_take_string(struct evring_bytes *bytes)
{
	size_t size = bytes->left ? strnlen((const char *)bytes->at, bytes->left) : 0;

	return (const char *)evring_take(bytes, size + 1);
}

/* As many bytes as a number of @width bytes before them says. */
static inline struct evring_bytes evring_take_counted(struct evring_bytes *bytes, size_t width)
{
	uint64_t size = evring_take_number(bytes, width);
	const uint8_t *at = evring_take(bytes, size);

	return (struct evring_bytes){ at, at ? size : 0, bytes->big_endian, bytes->overrun };
}

/* Write @value as a LEB128, and return its end. */
static inline uint8_t *evring_put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at = value;
	return at + 1;
}

#endif
