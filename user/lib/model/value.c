// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/value.h"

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
	if (format == EVENTHEADER_FORMAT_BYTES || evring_format_is_text(format))
		return format;
	/* Counted bytes may hold a fixed-size value, or nothing for null. */
	if ((encoding == EVENTHEADER_ENCODING_STRING8 || encoding == EVENTHEADER_ENCODING_BINARY) &&
	    evring_field_types[format].sizes && (suits || !size))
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
	float single;

	value->u = evring_load(value->data, value->size, big_endian);
	if (value->type == EVRING_ITEM_FLOAT && value->size == sizeof(single)) {
		memcpy(&single, &value->u, sizeof(single));
		value->f = single;
	} else if (value->type == EVRING_ITEM_SIGNED) {
		value->s = evring_sign_extend(value->u, value->size);
	}
}

void evring_value_decode(struct evring_value *value, const struct evring_walk *walk)
{
	enum eventheader_format format = evring_value_format(walk->field, walk->size);
	const struct evring_field_type *type = &evring_field_types[format];
	bool big_endian = walk->flags & EVRING_WALK_BIG_ENDIAN;

	*value = (struct evring_value){
		.type = type->item, .format = format, .data = walk->value, .size = walk->size
	};
	if (type->item == EVRING_ITEM_TEXT)
		decode_text(value, evring_unit_size(walk->field->encoding), big_endian);
	else if (!walk->size && format != EVENTHEADER_FORMAT_BYTES)
		value->type = EVRING_ITEM_NULL;
	else if (type->item != EVRING_ITEM_BYTES)
		decode_number(value, big_endian || type->network_order);
}

char *evring_spell_value(char *out, const struct evring_value *value, bool json)
{
	const struct evring_field_type *type = &evring_field_types[value->format];
	bool quoted = json && type->is_json_string;

	if (value->type == EVRING_ITEM_NULL)
		return evring_spell_literal(out, "null");
	out = type->spell(evring_spell_quote(out, quoted), value, json);
	return evring_spell_quote(out, quoted);
}

void evring_buffer_put_value(struct evring_buffer *buffer, const struct evring_value *value)
{
	size_t size;
	char *at;

	if (value->type == EVRING_ITEM_TEXT) {
		evring_buffer_put_text(buffer, value->data, value->size, value->charset);
		return;
	}
	at = (char *)evring_buffer_room(buffer,
					value->size * EVRING_TEXT_GROWTH + EVRING_SPELL_ROOM);
	if (!at)
		return;
	size = evring_spell_value(at, value, false) - at;
	if (*at == '"') {
		size -= 2;
		memmove(at, at + 1, size);
	}
	buffer->size += size;
}
