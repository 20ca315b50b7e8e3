// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A class's fields and their types, on one line. */
#include <stdlib.h>
#include "base/error.h"
#include "text/spell.h"

/* Bounds a field's type and punctuation. */
#define FIELD_ROOM 48

static char *put_type(char *out, const struct evring_field *field)
{
	static const char *const names[] = {
		"", "u", "s", "x", "errno", "pid", "time", "bool", "f", "bytes", "str", "str",
		"str", "xml", "json", "uuid", "port", "ip",
	};
	unsigned int unit = evring_unit_size(field->encoding);
	bool fixed = evring_is_fixed(field->encoding);
	enum eventheader_format format = evring_value_format(field, fixed ? unit : 0);
	bool text = format >= EVENTHEADER_FORMAT_LATIN1 && format <= EVENTHEADER_FORMAT_JSON;
	bool sized = format <= EVENTHEADER_FORMAT_HEX || format == EVENTHEADER_FORMAT_FLOAT;

	out = stpcpy(out, fixed && text ? "char" : names[format]);
	if ((fixed && sized) || (text && unit > 1))
		return evring_spell_unsigned(out, 8 * unit);
	return stpcpy(out, fixed || text || format == EVENTHEADER_FORMAT_BYTES ? "" : "?");
}

static char *put_dimension(char *out, const struct evring_field *field)
{
	if (!field->array)
		return out;
	*out++ = '[';
	return stpcpy(field->count ? evring_spell_unsigned(out, field->count) : out, "]");
}

char *evring_class_describe(const struct evring_class *class)
{
	char *text = malloc((size_t)class->metadata_size * EVRING_TEXT_GROWTH +
			    (class->nr_fields + 1UL) * FIELD_ROOM), *out = text;
	const struct evring_field *open[EVRING_MAX_DEPTH];
	unsigned int depth = 0;

	if (!text) {
		evring_no_memory();
		return NULL;
	}
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		const char *name = evring_field_name(class, field);

		if (i && field[-1].encoding != EVENTHEADER_ENCODING_STRUCT)
			*out++ = ' ';
		out = evring_spell_word(out, name, evring_name_size(name));
		*out++ = ':';
		if (field->encoding == EVENTHEADER_ENCODING_STRUCT) {
			*out++ = '{';
			open[depth++] = field;
		} else {
			out = put_dimension(put_type(out, field), field);
		}
		while (depth && open[depth - 1]->end == i + 1)
			out = put_dimension(stpcpy(out, "}"), open[--depth]);
	}
	*out = '\0';
	return text;
}
