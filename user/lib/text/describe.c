// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A class's fields and their types, on one line. */
#include <stdlib.h>
#include "base/error.h"
#include "base/spell.h"
#include "model/label.h"
#include "model/value.h"

/* Bounds a field's type and punctuation. */
#define FIELD_ROOM 48

static char *put_type(char *out, const struct evring_field *field)
{
	unsigned int unit = evring_unit_size(field->encoding);
	bool fixed = evring_is_fixed(field->encoding);
	enum eventheader_format format = evring_value_format(field, fixed ? unit : 0);
	const struct evring_field_type *type = &evring_field_types[format];

	if (type->item == EVRING_ITEM_TEXT) {
		out = stpcpy(out, fixed ? "char" : type->name);
		return unit > 1 ? evring_spell_unsigned(out, 8UL * unit) : out;
	}
	if (fixed)
		return stpcpy(out, type->name ?: type->sized_names[__builtin_ctz(unit)]);
	/* A counted value may be null, and has any size, so a sized name loses its bits. */
	if (type->name)
		out = stpcpy(out, type->name);
	else
		*out++ = *type->sized_names[3];
	return stpcpy(out, format == EVENTHEADER_FORMAT_BYTES ? "" : "?");
}

static char *put_dimension(char *out, const struct evring_field *field)
{
	if (!field->array)
		return out;
	*out++ = '[';
	return stpcpy(field->count ? evring_spell_unsigned(out, field->count) : out, "]");
}

/* "enum(A,B)", "flags(A|B)" or "mac". */
static char *put_meaning(char *out, const struct evring_meaning *meaning)
{
	out = stpcpy(out, evring_meaning_name(meaning->kind));
	for (unsigned int i = 0; i < meaning->nr_labels; i++) {
		*out++ = !i ? '(' : meaning->kind == EVRING_MEANS_ENUM ? ',' : '|';
		out = evring_spell_label_name(out, &meaning->labels[i]);
	}
	return stpcpy(out, meaning->nr_labels ? ")" : "");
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
		const struct evring_name *name = evring_name_of(class, field);

		if (i && field[-1].encoding != EVENTHEADER_ENCODING_STRUCT)
			*out++ = ' ';
		out = evring_spell_word(out, name->raw, name->raw_size);
		*out++ = ':';
		if (field->encoding == EVENTHEADER_ENCODING_STRUCT) {
			*out++ = '{';
			open[depth++] = field;
		} else if (class->meanings[i].kind &&
			   class->meanings[i].kind != EVRING_MEANS_RESULT) {
			out = put_meaning(out, &class->meanings[i]);
		} else {
			out = put_dimension(put_type(out, field), field);
		}
		while (depth && open[depth - 1]->end == i + 1)
			out = put_dimension(stpcpy(out, "}"), open[--depth]);
	}
	*out = '\0';
	return text;
}
