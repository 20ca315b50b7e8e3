/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Thrift's compact protocol, as far as Parquet's headers and footer need it. */
#ifndef EVRING_LIB_FORMATS_PARQUET_THRIFT_H
#define EVRING_LIB_FORMATS_PARQUET_THRIFT_H

#include "base/buffer.h"

enum thrift_type {
	THRIFT_I32 = 5, THRIFT_I64 = 6, THRIFT_BINARY = 8, THRIFT_LIST = 9, THRIFT_STRUCT = 12
};

/* A struct being written. Its fields come in order, each at most 15 past the last. */
struct thrift {
	struct evring_buffer *out;
	unsigned int last_id;
};

static inline void thrift_varint(struct evring_buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		evring_buffer_put_le(out, value | 0x80, 1);
	evring_buffer_put_le(out, value, 1);
}

static inline void thrift_zigzag(struct evring_buffer *out, int64_t value)
{
	thrift_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void thrift_bytes(struct evring_buffer *out, const void *data, size_t size)
{
	thrift_varint(out, size);
	evring_buffer_put(out, data, size);
}

static inline void thrift_field(struct thrift *in, unsigned int id, enum thrift_type type)
{
	evring_buffer_put_le(in->out, (id - in->last_id) << 4 | type, 1);
	in->last_id = id;
}

static inline void thrift_i32(struct thrift *in, unsigned int id, int32_t value)
{
	thrift_field(in, id, THRIFT_I32);
	thrift_zigzag(in->out, value);
}

static inline void thrift_i64(struct thrift *in, unsigned int id, int64_t value)
{
	thrift_field(in, id, THRIFT_I64);
	thrift_zigzag(in->out, value);
}

static inline void thrift_binary(struct thrift *in, unsigned int id, const void *data, size_t size)
{
	thrift_field(in, id, THRIFT_BINARY);
	thrift_bytes(in->out, data, size);
}

/* Its elements follow, with no ids. */
static inline void thrift_list(struct thrift *in, unsigned int id, enum thrift_type type,
			       size_t count)
{
	thrift_field(in, id, THRIFT_LIST);
	evring_buffer_put_le(in->out, (count < 15 ? count : 15) << 4 | type, 1);
	if (count >= 15)
		thrift_varint(in->out, count);
}

static inline struct thrift thrift_struct(struct thrift *in, unsigned int id)
{
	thrift_field(in, id, THRIFT_STRUCT);
	return (struct thrift){ .out = in->out };
}

static inline void thrift_end(struct thrift *in)
{
	evring_buffer_put_le(in->out, 0, 1);
}

#endif
