// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One pass writes both a field's definition and its value. An array's element is
 * defined once, from its class alone; what the elements add to the shape is discarded.
 */
#include <sys/param.h>
#include "formats/babeltrace/fields.h"
#include "formats/ctf2/ctf2.h"
#include "model/value.h"

#define MAX_MEMBERS	EVENTHEADER_FORMAT_MASK
#define IS(type, name)	bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_##name)

struct item {
	const char *name;
	const bt_field_class *class;
	const bt_field *field;		/* NULL to only define it */
	unsigned int depth;		/* structs around it */
	bool element;			/* it is itself the element of an array */
	bool uniform;			/* within an array, whose elements have one shape */
	enum ctf2_kind kind;		/* unless 0, what its name was found to say */
};

/* All of these return whether they defined a field. One that would be empty is left out. */
static bool put_item(struct babel_builder *builder, const struct item *item);

static enum ctf2_kind kind_of(const struct item *item)
{
	return item->kind ?: evring_ctf2_parse_name(item->name).kind;
}

static void define(struct babel_builder *builder, const char *name, bool array, uint8_t encoding,
		   uint8_t format)
{
	size_t start = builder->shape.size;

	encoding |= EVENTHEADER_HAS_FORMAT | (array ? EVENTHEADER_VAR_ARRAY : 0);
	evring_ctf2_put_name(&builder->shape, name);
	evring_buffer_put(&builder->shape, "", 1);
	evring_name_escape(&builder->shape, start);
	evring_buffer_put_le(&builder->shape, encoding | format << 8, 2);
}

static bool put_number(struct babel_builder *builder, const struct item *item, uint64_t bits,
		       uint8_t format, uint64_t value)
{
	unsigned int order = (bits > 8) + (bits > 16) + (bits > 32);

	define(builder, item->name, item->element, EVENTHEADER_ENCODING_VALUE8 + order, format);
	if (item->field)
		evring_buffer_put_le(&builder->payload, value, 1 << order);
	return true;
}

bool evring_babel_integer(const bt_field *field, int64_t *value)
{
	bt_field_class_type type = bt_field_get_class_type(field);

	if (IS(type, INTEGER))
		*value = IS(type, SIGNED_INTEGER) ? bt_field_integer_signed_get_value(field) :
			 (int64_t)bt_field_integer_unsigned_get_value(field);
	return IS(type, INTEGER);
}

static bool put_integer(struct babel_builder *builder, const struct item *item)
{
	unsigned int base = bt_field_class_integer_get_preferred_display_base(item->class);
	uint64_t bits = bt_field_class_integer_get_field_value_range(item->class);
	uint8_t format = EVENTHEADER_FORMAT_UNSIGNED;
	int64_t value = 0;

	if (item->field)
		evring_babel_integer(item->field, &value);
	if (base == BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL ||
	    base == BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_BINARY)
		format = EVENTHEADER_FORMAT_HEX;
	else if (IS(bt_field_class_get_type(item->class), SIGNED_INTEGER))
		format = EVENTHEADER_FORMAT_SIGNED;
	return put_number(builder, item, bits, format, value);
}

static bool put_real(struct babel_builder *builder, const struct item *item, bool is_single)
{
	union { float single; double full; uint64_t bits; } value = { .bits = 0 };

	if (item->field && is_single)
		value.single = bt_field_real_single_precision_get_value(item->field);
	else if (item->field)
		value.full = bt_field_real_double_precision_get_value(item->field);
	return put_number(builder, item, is_single ? 32 : 64, EVENTHEADER_FORMAT_FLOAT, value.bits);
}

const char *evring_babel_string(const bt_field *field)
{
	/* In libbabeltrace2 2.0, an empty string has the text of an earlier event. */
	return bt_field_string_get_length(field) ? bt_field_string_get_value(field) : "";
}

static bool put_string(struct babel_builder *builder, const struct item *item)
{
	const char *text = item->field ? evring_babel_string(item->field) : NULL;

	define(builder, item->name, item->element, EVENTHEADER_ENCODING_ZSTRING8,
	       EVENTHEADER_FORMAT_UTF);
	if (text)
		evring_buffer_put(&builder->payload, text, strlen(text) + 1);
	return true;
}

static struct babel_struct open_struct(struct babel_builder *builder, const struct item *item)
{
	size_t start = builder->shape.size;

	define(builder, item->name, item->element, EVENTHEADER_ENCODING_STRUCT, 0);
	return (struct babel_struct){ start, builder->shape.size - 1, 0, item->depth + 1 };
}

struct babel_struct evring_babel_open_struct(struct babel_builder *builder, const char *name)
{
	return open_struct(builder, &(struct item){ .name = name });
}

static bool has_room(struct babel_builder *builder, const struct babel_struct *parent)
{
	if (parent->depth <= EVRING_MAX_DEPTH && parent->count < MAX_MEMBERS)
		return true;
	builder->cut = true;
	return false;
}

bool evring_babel_close_struct(struct babel_builder *builder, const struct babel_struct *parent)
{
	if (!parent->count)
		builder->shape.size = parent->start;
	else if (!builder->shape.failed)
		builder->shape.data[parent->count_at] = parent->count;
	return parent->count;
}

void evring_babel_put_member(struct babel_builder *builder, struct babel_struct *parent,
			     const char *name, const bt_field *field)
{
	if (has_room(builder, parent))
		parent->count += put_item(builder, &(struct item){
			.name = name, .class = bt_field_borrow_class_const(field), .field = field,
			.depth = parent->depth,
		});
}

const char *evring_babel_member_name(const bt_field_class *class, uint64_t index)
{
	return bt_field_class_structure_member_get_name(
		bt_field_class_structure_borrow_member_by_index_const(class, index));
}

static bool put_member(struct babel_builder *builder, const struct item *outer, uint64_t index,
		       unsigned int depth)
{
	const bt_field_class_structure_member *member =
		bt_field_class_structure_borrow_member_by_index_const(outer->class, index);
	struct item item = {
		.name = bt_field_class_structure_member_get_name(member),
		.class = bt_field_class_structure_member_borrow_field_class_const(member),
		.depth = depth,
		.uniform = outer->uniform,
	};

	if (outer->field)
		item.field = bt_field_structure_borrow_member_field_by_index_const(outer->field,
										   index);
	return put_item(builder, &item);
}

static bool put_struct(struct babel_builder *builder, const struct item *item)
{
	uint64_t count = bt_field_class_structure_get_member_count(item->class);
	struct babel_struct own = open_struct(builder, item);

	for (uint64_t i = 0; i < count && has_room(builder, &own); i++)
		own.count += put_member(builder, item, i, own.depth);
	return evring_babel_close_struct(builder, &own);
}

void evring_babel_put_payload(struct babel_builder *builder, const bt_field *field)
{
	struct item item = { .class = bt_field_borrow_class_const(field), .field = field };

	for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(item.class); i++)
		put_member(builder, &item, i, 0);
}

static void put_labels(struct babel_builder *builder, const bt_field *field)
{
	bt_field_class_enumeration_mapping_label_array labels;
	size_t start = builder->payload.size;
	uint64_t count;
	int64_t value = 0;

	evring_babel_integer(field, &value);
	if (IS(bt_field_get_class_type(field), SIGNED_INTEGER) ?
	    bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count) :
	    bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count)) {
		bt_current_thread_clear_error();
		builder->payload.failed = true;
		return;
	}
	for (uint64_t i = 0; i < count; i++) {
		struct ctf2_name label = evring_ctf2_parse_name(labels[i]);

		if (label.hex &&
		    (label.kind != CTF2_LABEL || (label.number && !(value & label.number))))
			continue;
		evring_buffer_put(&builder->payload, "|", builder->payload.size > start);
		evring_ctf2_put_name(&builder->payload, labels[i]);
	}
	evring_buffer_put(&builder->payload, "", 1);
}

static bool put_enumeration(struct babel_builder *builder, const struct item *item)
{
	struct babel_struct own;

	if (item->depth == EVRING_MAX_DEPTH) {
		builder->cut = true;
		return put_integer(builder, item);
	}
	own = open_struct(builder, item);
	put_integer(builder, &(struct item){
		.name = "value", .class = item->class, .field = item->field,
	});
	put_string(builder, &(struct item){ .name = "label" });
	if (item->field)
		put_labels(builder, item->field);
	own.count = 2;
	return evring_babel_close_struct(builder, &own);
}

/* Define an array of what @element has as its class. The elements must follow. */
static bool open_array(struct babel_builder *builder, struct item *element, bool with_values,
		       uint64_t count)
{
	element->field = NULL;
	element->element = true;
	element->uniform = true;
	if (!put_item(builder, element))
		return false;
	if (with_values)
		evring_buffer_put_le(&builder->payload, count, 2);
	return true;
}

static void put_element(struct babel_builder *builder, struct item *element, const bt_field *field)
{
	size_t defined = builder->shape.size;

	element->kind = kind_of(element);
	element->name = "";
	element->field = field;
	put_item(builder, element);
	builder->shape.size = defined;
}

static bool put_array(struct babel_builder *builder, const struct item *item)
{
	uint64_t length = item->field ? bt_field_array_get_length(item->field) : 0;
	uint64_t count = MIN(length, UINT16_MAX);
	struct item element = *item;

	element.class = bt_field_class_array_borrow_element_field_class_const(item->class);
	if (!open_array(builder, &element, item->field, count))
		return false;
	builder->cut |= count < length;
	for (uint64_t i = 0; i < count; i++)
		put_element(builder, &element,
			    bt_field_array_borrow_element_field_by_index_const(item->field, i));
	return true;
}

/* An @item that is absent unless it has a field. In an array, it is an array of one or none. */
static bool put_optional(struct babel_builder *builder, struct item item, bool with_values)
{
	const bt_field *field = item.field;

	if (!item.uniform)
		return field && put_item(builder, &item);
	if (!open_array(builder, &item, with_values, !!field))
		return false;
	if (field)
		put_element(builder, &item, field);
	return true;
}

static bool put_option(struct babel_builder *builder, const struct item *item)
{
	struct item content = *item;

	content.class = bt_field_class_option_borrow_field_class_const(item->class);
	content.field = item->field ? bt_field_option_borrow_field_const(item->field) : NULL;
	return put_optional(builder, content, item->field);
}

static bool put_variant(struct babel_builder *builder, const struct item *item)
{
	uint64_t count = bt_field_class_variant_get_option_count(item->class);
	struct babel_struct own = open_struct(builder, item);
	const bt_field *field = item->field;

	for (uint64_t i = 0; i < count && has_room(builder, &own); i++) {
		const bt_field_class_variant_option *option =
			bt_field_class_variant_borrow_option_by_index_const(item->class, i);
		struct item arm = {
			.name = bt_field_class_variant_option_get_name(option),
			.class = bt_field_class_variant_option_borrow_field_class_const(option),
			.depth = own.depth,
			.uniform = item->uniform,
		};

		if (field && i == bt_field_variant_get_selected_option_index(field))
			arm.field = bt_field_variant_borrow_selected_option_field_const(field);
		own.count += put_optional(builder, arm, field);
	}
	return evring_babel_close_struct(builder, &own);
}

/* An element cannot be an array, but it can hold one. */
static bool put_wrapped(struct babel_builder *builder, const struct item *item)
{
	struct babel_struct own = open_struct(builder, item);

	if (has_room(builder, &own))
		own.count = put_item(builder, &(struct item){
			"items", item->class, item->field, own.depth, false, true, kind_of(item),
		});
	return evring_babel_close_struct(builder, &own);
}

/* CTF 2's optional field, which is a variant in TSDL. */
static bool put_first_option(struct babel_builder *builder, const struct item *item)
{
	const bt_field_class_variant_option *option =
		bt_field_class_variant_borrow_option_by_index_const(item->class, 0);
	struct item content = *item;

	content.class = bt_field_class_variant_option_borrow_field_class_const(option);
	content.kind = evring_ctf2_parse_name(bt_field_class_variant_option_get_name(option)).kind;
	content.field = item->field && !bt_field_variant_get_selected_option_index(item->field) ?
			bt_field_variant_borrow_selected_option_field_const(item->field) : NULL;
	return put_optional(builder, content, item->field);
}

static bool put_varint(struct babel_builder *builder, const struct item *item, enum ctf2_kind kind)
{
	int64_t bits = 0, has_more = !!item->field;
	const bt_field *byte = item->field;
	uint64_t value = 0;
	unsigned int shift;

	for (shift = 0; has_more && shift < 64; shift += 7) {
		evring_babel_integer(bt_field_structure_borrow_member_field_by_index_const(byte, 0),
				     &bits);
		evring_babel_integer(bt_field_structure_borrow_member_field_by_index_const(byte, 1),
				     &has_more);
		byte = bt_field_variant_borrow_selected_option_field_const(
			bt_field_structure_borrow_member_field_by_index_const(byte, 2));
		value |= (uint64_t)bits << shift;
	}
	if (kind == CTF2_SIGNED_VARINT && shift && shift < 64 && value >> (shift - 1))
		value |= UINT64_MAX << shift;
	return put_number(builder, item, 64,
			  kind == CTF2_VARINT ? EVENTHEADER_FORMAT_UNSIGNED :
			  kind == CTF2_HEX_VARINT ? EVENTHEADER_FORMAT_HEX :
			  EVENTHEADER_FORMAT_SIGNED, value);
}

static bool is_of_bytes(const struct item *item)
{
	const bt_field_class *element;

	if (!IS(bt_field_class_get_type(item->class), ARRAY))
		return false;
	element = bt_field_class_array_borrow_element_field_class_const(item->class);
	return IS(bt_field_class_get_type(element), INTEGER);
}

/* A blob, or else text in 16- or 32-bit units, which ends at the first that is zero. */
static bool put_bytes(struct babel_builder *builder, const struct item *item, enum ctf2_kind kind)
{
	uint64_t length = item->field ? bt_field_array_get_length(item->field) : 0;
	enum evring_charset charset = kind - CTF2_TEXT;
	uint16_t size = MIN(length, UINT16_MAX);
	uint8_t *bytes = malloc(size + 1);

	builder->cut |= size < length;
	builder->payload.failed |= !bytes;
	for (size_t i = 0; bytes && i < size; i++)
		bytes[i] = bt_field_integer_unsigned_get_value(
			bt_field_array_borrow_element_field_by_index_const(item->field, i));
	if (kind == CTF2_BLOB)
		define(builder, item->name, item->element, EVENTHEADER_ENCODING_BINARY,
		       EVENTHEADER_FORMAT_BYTES);
	else
		put_string(builder, &(struct item){ .name = item->name, .element = item->element });
	if (bytes && item->field && kind == CTF2_BLOB) {
		evring_buffer_put_le(&builder->payload, size, 2);
		evring_buffer_put(&builder->payload, bytes, size);
	} else if (bytes && item->field) {
		size = evring_terminated_size(bytes, size, charset < EVRING_UTF32LE ? 2 : 4);
		evring_buffer_put_text(&builder->payload, bytes, size, charset);
		evring_buffer_put(&builder->payload, "", 1);
	}
	free(bytes);
	return true;
}

static bool put_plain(struct babel_builder *builder, const struct item *item)
{
	bt_field_class_type type = bt_field_class_get_type(item->class);
	const bt_field *field = item->field;

	if (IS(type, ENUMERATION))
		return put_enumeration(builder, item);
	if (IS(type, INTEGER))
		return put_integer(builder, item);
	if (IS(type, STRING))
		return put_string(builder, item);
	if (IS(type, REAL))
		return put_real(builder, item, IS(type, SINGLE_PRECISION_REAL));
	if (IS(type, STRUCTURE))
		return put_struct(builder, item);
	if (IS(type, VARIANT))
		return put_variant(builder, item);
	if (item->element && (IS(type, ARRAY) || IS(type, OPTION)))
		return put_wrapped(builder, item);
	if (IS(type, ARRAY))
		return put_array(builder, item);
	if (IS(type, OPTION))
		return put_option(builder, item);
	if (IS(type, BOOL))
		return put_number(builder, item, 8, EVENTHEADER_FORMAT_BOOL,
				  field && bt_field_bool_get_value(field));
	if (IS(type, BIT_ARRAY))
		return put_number(builder, item, bt_field_class_bit_array_get_length(item->class),
				  EVENTHEADER_FORMAT_HEX,
				  field ? bt_field_bit_array_get_value_as_integer(field) : 0);
	builder->cut = true;
	return false;
}

static bool put_item(struct babel_builder *builder, const struct item *item)
{
	bt_field_class_type type = bt_field_class_get_type(item->class);
	enum ctf2_kind kind = kind_of(item);
	int64_t value = 0;

	if (kind == CTF2_SELECTOR && IS(type, INTEGER))
		return put_integer(builder, item);
	if (kind == CTF2_BOOL && IS(type, INTEGER)) {
		if (item->field)
			evring_babel_integer(item->field, &value);
		return put_number(builder, item, 8, EVENTHEADER_FORMAT_BOOL, value != 0);
	}
	if (kind == CTF2_OPTIONAL && IS(type, VARIANT))
		return (item->element ? put_wrapped : put_first_option)(builder, item);
	if ((kind == CTF2_VARINT || kind == CTF2_SIGNED_VARINT || kind == CTF2_HEX_VARINT) &&
	    IS(type, STRUCTURE))
		return put_varint(builder, item, kind);
	if ((kind == CTF2_BLOB || (kind >= CTF2_TEXT + EVRING_UTF16LE &&
				   kind <= CTF2_TEXT + EVRING_UTF32BE)) && is_of_bytes(item))
		return put_bytes(builder, item, kind);
	return put_plain(builder, item);
}
