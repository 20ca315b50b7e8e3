// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/babeltrace/blank.h"

#define IS(type, name)	bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_##name)

static bool same_field(const bt_field *a, const bt_field *b);

static bool same_members(const bt_field *a, const bt_field *b)
{
	uint64_t count = bt_field_class_structure_get_member_count(bt_field_borrow_class_const(a));

	for (uint64_t i = 0; i < count; i++)
		if (!same_field(bt_field_structure_borrow_member_field_by_index_const(a, i),
				bt_field_structure_borrow_member_field_by_index_const(b, i)))
			return false;
	return true;
}

static bool same_elements(const bt_field *a, const bt_field *b)
{
	uint64_t count = bt_field_array_get_length(a);

	if (count != bt_field_array_get_length(b))
		return false;
	for (uint64_t i = 0; i < count; i++)
		if (!same_field(bt_field_array_borrow_element_field_by_index_const(a, i),
				bt_field_array_borrow_element_field_by_index_const(b, i)))
			return false;
	return true;
}

static bool same_option(const bt_field *a, const bt_field *b)
{
	return bt_field_variant_get_selected_option_index(a) ==
	       bt_field_variant_get_selected_option_index(b) &&
	       same_field(bt_field_variant_borrow_selected_option_field_const(a),
			  bt_field_variant_borrow_selected_option_field_const(b));
}

/* The two have one class, and either may be NULL for a field that is absent. */
static bool same_field(const bt_field *a, const bt_field *b)
{
	bt_field_class_type type;

	if (!a || !b)
		return a == b;
	type = bt_field_get_class_type(a);
	if (IS(type, STRUCTURE))
		return same_members(a, b);
	if (IS(type, ARRAY))
		return same_elements(a, b);
	if (IS(type, VARIANT))
		return same_option(a, b);
	if (IS(type, OPTION))
		return same_field(bt_field_option_borrow_field_const(a),
				  bt_field_option_borrow_field_const(b));
	/* An array of no characters is given as a string. */
	return IS(type, STRING) && !bt_field_string_get_length(a) && !bt_field_string_get_length(b);
}

static uint64_t cycles_of(const bt_message *message)
{
	if (!bt_message_event_borrow_stream_class_default_clock_class_const(message))
		return 0;
	return bt_clock_snapshot_get_value(
		bt_message_event_borrow_default_clock_snapshot_const(message));
}

bool evring_babel_same_blank(const bt_message *first, const bt_message *other)
{
	const bt_event *a = bt_message_event_borrow_event_const(first), *b;

	if (bt_message_get_type(other) != BT_MESSAGE_TYPE_EVENT)
		return false;
	b = bt_message_event_borrow_event_const(other);
	return bt_event_borrow_class_const(a) == bt_event_borrow_class_const(b) &&
	       same_field(bt_event_borrow_payload_field_const(a),
			  bt_event_borrow_payload_field_const(b)) &&
	       same_field(bt_event_borrow_common_context_field_const(a),
			  bt_event_borrow_common_context_field_const(b)) &&
	       same_field(bt_event_borrow_specific_context_field_const(a),
			  bt_event_borrow_specific_context_field_const(b)) &&
	       cycles_of(first) == cycles_of(other);
}
