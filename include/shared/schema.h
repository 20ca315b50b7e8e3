/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An EventHeader metadata block, parsed into a table of fields. */
#ifndef _EVRING_SHARED_SCHEMA_H
#define _EVRING_SHARED_SCHEMA_H

#include <evring/eventheader.h>
#include <shared/env.h>

/* Of structs within structs. */
#define EVRING_MAX_DEPTH	8

/* A struct is followed by its members. */
struct evring_field {
	__u16 name;	/* offset in the metadata */
	__u16 end;	/* index of the next field that is not inside this one */
	__u16 tag;
	__u16 count;	/* of a constant array */
	__u8 encoding;	/* without its flags */
	__u8 format;	/* likewise */
	__u8 array;	/* 0, EVENTHEADER_CONST_ARRAY or EVENTHEADER_VAR_ARRAY */
};

/* The size of a fixed-size value, or of one unit of a string. */
static inline unsigned int evring_unit_size(__u8 encoding)
{
	static const __u8 sizes[] = { 0, 0, 1, 2, 4, 8, 16, 1, 2, 4, 1, 2, 4, 1 };

	return sizes[encoding];
}

static inline bool evring_is_fixed(__u8 encoding)
{
	return encoding >= EVENTHEADER_ENCODING_VALUE8 && encoding <= EVENTHEADER_ENCODING_VALUE128;
}

/* An integer in counted bytes, which has none if its value is not known. */
static inline bool evring_is_optional_integer(const struct evring_field *field)
{
	return field->encoding == EVENTHEADER_ENCODING_BINARY && !field->array &&
	       field->format >= EVENTHEADER_FORMAT_UNSIGNED &&
	       field->format <= EVENTHEADER_FORMAT_BOOL;
}

static inline bool evring_is_terminated(__u8 encoding)
{
	return encoding >= EVENTHEADER_ENCODING_ZSTRING8 &&
	       encoding <= EVENTHEADER_ENCODING_ZSTRING32;
}

/* Parse the definition at offset @at. Return the offset after it, or -EINVAL. */
static inline int evring_field_parse(const __u8 *metadata, __u32 size, __u32 at, bool big_endian,
				     struct evring_field *field)
{
	const __u8 *nul = memchr(metadata + at, 0, size - at);
	__u8 encoding, format = 0;

	*field = (struct evring_field){ .name = at };
	if (!nul || nul + 1 == metadata + size)
		return -EINVAL;
	at = nul + 1 - metadata;
	encoding = metadata[at++];
	if (encoding & EVENTHEADER_HAS_FORMAT) {
		if (at == size)
			return -EINVAL;
		format = metadata[at++];
	}
	if (format & EVENTHEADER_HAS_TAG) {
		if (size - at < 2)
			return -EINVAL;
		field->tag = evring_get16(metadata + at, big_endian);
		at += 2;
	}
	field->encoding = encoding & EVENTHEADER_ENCODING_MASK;
	field->format = format & EVENTHEADER_FORMAT_MASK;
	field->array = encoding & (EVENTHEADER_CONST_ARRAY | EVENTHEADER_VAR_ARRAY);
	if (field->array & EVENTHEADER_CONST_ARRAY) {
		if (field->array & EVENTHEADER_VAR_ARRAY || size - at < 2)
			return -EINVAL;
		field->count = evring_get16(metadata + at, big_endian);
		at += 2;
		if (!field->count)
			return -EINVAL;
	}
	if (!field->encoding || field->encoding > EVENTHEADER_ENCODING_BINARY ||
	    (field->encoding == EVENTHEADER_ENCODING_STRUCT && !field->format))
		return -EINVAL;
	return (int)at;
}

/**
 * evring_schema_parse() - check a metadata block and list its fields
 * @metadata: the event's name, then its field definitions
 * @size: of @metadata; 0 for an event that has none
 * @big_endian: the event's byte order
 * @fields: the table to fill, or NULL to count
 *
 * Return: the number of fields, -ELOOP past EVRING_MAX_DEPTH, or -EINVAL.
 */
static inline int evring_schema_parse(const __u8 *metadata, __u16 size, bool big_endian,
				      struct evring_field *fields)
{
	struct { __u16 index, members_left; } open[EVRING_MAX_DEPTH];
	const __u8 *nul = size ? memchr(metadata, 0, size) : NULL;
	bool empty_elements = false;
	int depth = 0, nr = 0, at;

	if (!nul)
		return size ? -EINVAL : 0;
	for (at = (int)(nul + 1 - metadata); at < size; nr++) {
		struct evring_field field;

		at = evring_field_parse(metadata, size, at, big_endian, &field);
		if (at < 0)
			return at;
		field.end = nr + 1;
		if (fields)
			fields[nr] = field;
		if (depth)
			open[depth - 1].members_left--;
		if (field.encoding == EVENTHEADER_ENCODING_STRUCT) {
			if (depth == EVRING_MAX_DEPTH)
				return -ELOOP;
			open[depth].index = nr;
			open[depth++].members_left = field.format;
			empty_elements |= field.array != 0;
			continue;
		}
		empty_elements = false;
		while (depth && !open[depth - 1].members_left) {
			depth--;
			if (fields)
				fields[open[depth].index].end = nr + 1;
		}
	}
	/* Metadata may end inside structs, which closes them. */
	while (depth-- && fields)
		fields[open[depth].index].end = nr;
	/* Elements of no size would let a few bytes ask for endless work. */
	return empty_elements ? -EINVAL : nr;
}

#endif
