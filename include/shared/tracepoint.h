/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the record that the kernel builds for a tracepoint to an EventHeader payload. */
#ifndef _EVRING_SHARED_TRACEPOINT_H
#define _EVRING_SHARED_TRACEPOINT_H

#include <evring/abi.h>
#include <shared/env.h>

#ifndef evring_copy_bytes
#define evring_copy_bytes	memcpy
#define evring_text_size	strnlen
#endif

/* Of a record: the bytes that a field holds. */
struct evring_extent {
	const __u8 *start;
	size_t size;
};

/* Whether @field is a plain copy of the same number of bytes for every payload. */
static __always_inline bool evring_has_fixed_extent(const struct evring_tracepoint_field *field)
{
	return field->place == EVRING_PLACE_FIXED && !field->text && !field->swap;
}

/* Return how many bytes @field adds to the payload, or -1 if @record is too short. */
static __always_inline long evring_find_extent(const struct evring_tracepoint_field *field,
					       bool big_endian, const __u8 *record, size_t size,
					       struct evring_extent *extent)
{
	size_t offset = field->offset, length = field->size;

	if (offset + length > size)
		return -1;
	if (field->place == EVRING_PLACE_REST) {
		length = size - offset;
		if (length > 0xffff)
			return -1;
	} else if (field->place != EVRING_PLACE_FIXED) {
		__u32 location = evring_load(record + offset, 4, big_endian);

		offset = (location & 0xffff) +
			 (field->place == EVRING_PLACE_REL_LOC ? offset + 4 : 0);
		length = location >> 16;
		if (offset + length > size)
			return -1;
	}
	extent->start = record + offset;
	if (field->text) {
		extent->size = length ? evring_text_size((const char *)extent->start, length) : 0;
		return extent->size + 1;
	}
	if (field->place == EVRING_PLACE_FIXED) {
		extent->size = length;
		return length;
	}
	/* Only whole elements, after their count. The unit is a power of two. */
	extent->size = length & -(size_t)field->unit;
	return extent->size + 2;
}

static inline void evring_swap_units(__u8 *to, const struct evring_extent *from, size_t unit)
{
	size_t i;

	for (i = 0; i < from->size; i++)
		to[i] = from->start[i ^ (unit - 1)];
}

/* Return the end of what was written. */
static __always_inline __u8 *evring_put_extent(__u8 *out,
					       const struct evring_tracepoint_field *field,
					       bool big_endian, const struct evring_extent *extent)
{
	if (field->text) {
		out[extent->size] = '\0';
	} else if (field->place != EVRING_PLACE_FIXED) {
		evring_put16(out, extent->size >> __builtin_ctz(field->unit), big_endian);
		out += 2;
	}
	if (__builtin_expect(field->swap, 0))
		evring_swap_units(out, extent, field->unit);
	else
		evring_copy_bytes(out, extent->start, extent->size);
	return out + extent->size + field->text;
}

/* Return the payload's size, or -1 if @record or @capacity is too short. */
static inline long evring_tracepoint_payload(const struct evring_tracepoint_field *field,
					     unsigned int nr_fields, bool big_endian,
					     const __u8 *record, size_t size, __u8 *payload,
					     size_t capacity)
{
	__u8 *out = payload;

	for (; nr_fields; nr_fields--, field++) {
		struct evring_extent extent;
		long length = evring_find_extent(field, big_endian, record, size, &extent);

		if (length < 0 || (size_t)length > capacity - (out - payload))
			return -1;
		out = evring_put_extent(out, field, big_endian, &extent);
	}
	return out - payload;
}

#endif
