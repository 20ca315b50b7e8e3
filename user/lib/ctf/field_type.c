// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctf/field_type.h"
#include "model/value.h"

static struct ctf_type fixed_type(const struct evring_field *field, bool big_endian)
{
	unsigned int size = evring_unit_size(field->encoding);
	enum eventheader_format format = evring_value_format(field, size);
	const struct evring_field_type *type = &evring_field_types[format];

	if (format == EVENTHEADER_FORMAT_IP && size == 4)
		return (struct ctf_type){ "u", 8, false, 4, false };
	if (format == EVENTHEADER_FORMAT_IP)
		return (struct ctf_type){ "x", 16, true, 8, false };
	if (!type->ctf_alias)
		return (struct ctf_type){ "x", 8, false, size, false };
	/* Readers show characters as text only in an array. */
	if (format == EVENTHEADER_FORMAT_LATIN1)
		return (struct ctf_type){ type->ctf_alias, 8, false, field->array ? 0 : 1, false };
	return (struct ctf_type){
		type->ctf_alias, 8 * size, big_endian || type->network_order, 0, false
	};
}

struct ctf_type evring_ctf_type_of(const struct evring_field *field, bool big_endian)
{
	bool text = evring_format_is_text(field->format);

	if (evring_is_fixed(field->encoding))
		return fixed_type(field, big_endian);
	if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8)
		return (struct ctf_type){ .kind = "string" };
	if (field->encoding == EVENTHEADER_ENCODING_STRING8)
		text |= !field->format || field->format > EVENTHEADER_FORMAT_IP_OBSOLETE;
	else if (field->encoding != EVENTHEADER_ENCODING_BINARY)
		text = false;
	/* Nullable values are bytes: as a variant, one of an odd length would be fatal. */
	return (struct ctf_type){ text ? "c" : "x", 8 * evring_unit_size(field->encoding),
				  big_endian, 0, true };
}
