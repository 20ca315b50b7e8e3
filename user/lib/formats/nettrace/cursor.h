/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Taking values from a block. Past the end they are zero, and @failed is set. */
#ifndef EVRING_LIB_FORMATS_NETTRACE_CURSOR_H
#define EVRING_LIB_FORMATS_NETTRACE_CURSOR_H

#include "formats/nettrace/layout.h"

struct nettrace_cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline size_t nettrace_left(const struct nettrace_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* The next @size bytes, as a cursor of their own. */
static inline struct nettrace_cursor nettrace_take(struct nettrace_cursor *cursor, size_t size)
{
	const uint8_t *at = cursor->at;

	cursor->failed |= size > nettrace_left(cursor);
	if (cursor->failed)
		return (struct nettrace_cursor){ at, at, true };
	cursor->at += size;
	return (struct nettrace_cursor){ at, cursor->at, false };
}

static inline void nettrace_copy(struct nettrace_cursor *cursor, void *to, size_t size)
{
	struct nettrace_cursor part = nettrace_take(cursor, size);

	if (part.failed)
		memset(to, 0, size);
	else
		memcpy(to, part.at, size);
}

static inline uint64_t nettrace_number(struct nettrace_cursor *cursor, size_t size)
{
	uint64_t value = 0;

	nettrace_copy(cursor, &value, size);
	return value;
}

static inline uint64_t nettrace_varint(struct nettrace_cursor *cursor)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (*cursor->at++ < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

#endif
