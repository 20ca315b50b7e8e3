// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/value.h"

/* For each format, the sizes of a fixed-size value that it suits, as a sum. */
static const uint8_t fixed_sizes[EVENTHEADER_FORMAT_MASK + 1] = {
	[EVENTHEADER_FORMAT_UNSIGNED]	= 1 | 2 | 4 | 8,
	[EVENTHEADER_FORMAT_SIGNED]	= 1 | 2 | 4 | 8,
	[EVENTHEADER_FORMAT_HEX]	= 1 | 2 | 4 | 8,
	[EVENTHEADER_FORMAT_ERRNO]	= 4,
	[EVENTHEADER_FORMAT_PID]	= 4,
	[EVENTHEADER_FORMAT_TIME]	= 4 | 8,
	[EVENTHEADER_FORMAT_BOOL]	= 1 | 2 | 4,
	[EVENTHEADER_FORMAT_FLOAT]	= 4 | 8,
	[EVENTHEADER_FORMAT_BYTES]	= 1 | 2 | 4 | 8 | 16,
	[EVENTHEADER_FORMAT_LATIN1]	= 1,
	[EVENTHEADER_FORMAT_UTF]	= 2 | 4,
	[EVENTHEADER_FORMAT_UUID]	= 16,
	[EVENTHEADER_FORMAT_PORT]	= 2,
	[EVENTHEADER_FORMAT_IP]		= 4 | 16,
};

bool evring_format_suits(enum eventheader_format format, size_t size)
{
	return format < sizeof(fixed_sizes) && !(size & (size - 1)) && size & fixed_sizes[format];
}

enum eventheader_format evring_value_format(const struct evring_field *field, size_t size)
{
	uint8_t encoding = field->encoding, format = field->format;
	bool suits;

	if (format == EVENTHEADER_FORMAT_IP_OBSOLETE)
		format = EVENTHEADER_FORMAT_IP;
	suits = evring_format_suits(format, size);
	if (evring_is_fixed(encoding)) {
		if (suits)
			return format;
		return size == 16 ? EVENTHEADER_FORMAT_BYTES : EVENTHEADER_FORMAT_UNSIGNED;
	}
	if (format == EVENTHEADER_FORMAT_LATIN1)
		return evring_unit_size(encoding) == 1 ? format : EVENTHEADER_FORMAT_UTF;
	if (format >= EVENTHEADER_FORMAT_BYTES && format <= EVENTHEADER_FORMAT_JSON)
		return format;
	/* Counted bytes may hold a fixed-size value, or nothing for null. */
	if ((encoding == EVENTHEADER_ENCODING_STRING8 || encoding == EVENTHEADER_ENCODING_BINARY) &&
	    fixed_sizes[format] && (suits || !size))
		return format;
	return encoding == EVENTHEADER_ENCODING_BINARY ? EVENTHEADER_FORMAT_BYTES :
							 EVENTHEADER_FORMAT_UTF;
}

static void take_byte_order_mark(struct evring_value *value)
{
	static const struct {
		char bytes[5];
		uint8_t size, charset;
	} marks[] = {
		{ "\xff\xfe\0\0", 4, EVRING_UTF32LE }, { "\0\0\xfe\xff", 4, EVRING_UTF32BE },
		{ "\xff\xfe", 2, EVRING_UTF16LE }, { "\xfe\xff", 2, EVRING_UTF16BE },
		{ "\xef\xbb\xbf", 3, EVRING_UTF8 },
	};

	for (size_t i = 0; i < sizeof(marks) / sizeof(marks[0]); i++) {
		if (value->size >= marks[i].size &&
		    !memcmp(value->data, marks[i].bytes, marks[i].size)) {
			value->charset = marks[i].charset;
			value->data += marks[i].size;
			value->size -= marks[i].size;
			return;
		}
	}
}

static void decode_text(struct evring_value *value, unsigned int unit, bool big_endian)
{
	value->type = EVRING_ITEM_TEXT;
	if (unit == 1)
		value->charset = value->format == EVENTHEADER_FORMAT_LATIN1 ? EVRING_LATIN1 :
									      EVRING_UTF8;
	else
		value->charset = (unit == 2 ? EVRING_UTF16LE : EVRING_UTF32LE) + big_endian;
	if (value->format >= EVENTHEADER_FORMAT_UTF_BOM)
		take_byte_order_mark(value);
}

static void decode_number(struct evring_value *value, bool big_endian)
{
	enum eventheader_format format = value->format;
	float single;

	value->type = EVRING_ITEM_UNSIGNED;
	value->u = evring_load(value->data, value->size,
			       big_endian || format == EVENTHEADER_FORMAT_PORT);
	if (format == EVENTHEADER_FORMAT_FLOAT) {
		value->type = EVRING_ITEM_FLOAT;
		if (value->size == sizeof(single)) {
			memcpy(&single, &value->u, sizeof(single));
			value->f = single;
		}
	} else if (format == EVENTHEADER_FORMAT_SIGNED ||
		   (format >= EVENTHEADER_FORMAT_ERRNO && format <= EVENTHEADER_FORMAT_TIME)) {
		value->type = EVRING_ITEM_SIGNED;
		value->s = evring_sign_extend(value->u, value->size);
	}
}

void evring_value_decode(struct evring_value *value, const struct evring_walk *walk)
{
	enum eventheader_format format = evring_value_format(walk->field, walk->size);
	bool big_endian = walk->flags & EVRING_WALK_BIG_ENDIAN;

	*value = (struct evring_value){ .format = format, .data = walk->value, .size = walk->size };
	if (format >= EVENTHEADER_FORMAT_LATIN1 && format <= EVENTHEADER_FORMAT_JSON)
		decode_text(value, evring_unit_size(walk->field->encoding), big_endian);
	else if (!walk->size && format != EVENTHEADER_FORMAT_BYTES)
		value->type = EVRING_ITEM_NULL;
	else if (format <= EVENTHEADER_FORMAT_FLOAT || format == EVENTHEADER_FORMAT_PORT)
		decode_number(value, big_endian);
	else
		value->type = EVRING_ITEM_BYTES;
}
