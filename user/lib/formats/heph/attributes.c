// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/spell.h"
#include "formats/foreign.h"
#include "formats/heph/attributes.h"
#include "model/value.h"

size_t evring_heph_open_string(struct heph_builder *builder)
{
	evring_buffer_put_be(&builder->packet, 0, 2);
	return builder->packet.size;
}

void evring_heph_close_string(struct heph_builder *builder, size_t start)
{
	struct evring_buffer *packet = &builder->packet;

	if (packet->failed)
		return;
	if (packet->size - start > UINT16_MAX) {
		builder->dropped |= EVRING_DROPPED_VALUES;
		packet->size = start + UINT16_MAX;
		while ((packet->data[packet->size] & 0xc0) == 0x80)
			packet->size--;
	}
	evring_put16(packet->data + start - 2, packet->size - start, true);
}

static void put_path(struct heph_builder *builder, const char *name)
{
	evring_buffer_put(&builder->packet, builder->path.data, builder->path.size);
	evring_buffer_put_text(&builder->packet, name, strlen(name), EVRING_UTF8);
}

/* Start the attribute of a field. A struct named "evring" also makes names like our own. */
static void put_field_name(struct heph_builder *builder, const char *name, uint8_t type)
{
	struct evring_buffer *packet = &builder->packet;
	size_t start = evring_heph_open_string(builder);

	put_path(builder, name);
	if (packet->size - start >= strlen(EVRING_OWN_PREFIX) &&
	    !memcmp(packet->data + start, EVRING_OWN_PREFIX, strlen(EVRING_OWN_PREFIX))) {
		packet->size = start;
		evring_buffer_put(packet, EVRING_FIELD_PREFIX, strlen(EVRING_FIELD_PREFIX));
		put_path(builder, name);
	}
	evring_heph_close_string(builder, start);
	evring_buffer_put_be(packet, type, 1);
}

static uint8_t type_of(const struct evring_value *value)
{
	switch (value->type) {
	case EVRING_ITEM_UNSIGNED:
		return HEPH_UNSIGNED;
	case EVRING_ITEM_SIGNED:
		return HEPH_SIGNED;
	case EVRING_ITEM_FLOAT:
		return HEPH_FLOAT;
	default:
		return HEPH_STRING;
	}
}

/* The one type that suits every value of @field. */
static uint8_t element_type(const struct evring_field *field)
{
	static const uint8_t zeros[16];
	struct evring_value value;
	struct evring_walk walk;

	if (!evring_is_fixed(field->encoding))
		return HEPH_STRING;
	walk.field = field;
	walk.value = zeros;
	walk.size = evring_unit_size(field->encoding);
	walk.flags = 0;
	evring_value_decode(&value, &walk);
	return type_of(&value);
}

static void put_value(struct heph_builder *builder, const struct evring_value *value, uint8_t type)
{
	size_t start;

	if (type != HEPH_STRING) {
		evring_buffer_put_be(&builder->packet, value->u, sizeof(value->u));
		return;
	}
	start = evring_heph_open_string(builder);
	evring_buffer_put_value(&builder->packet, value);
	evring_heph_close_string(builder, start);
}

static void put_trailer(struct heph_builder *builder, const struct evring_event *event)
{
	struct evring_value bytes = {
		.type = EVRING_ITEM_BYTES, .format = EVENTHEADER_FORMAT_BYTES,
		.data = event->trailer, .size = event->trailer_size,
	};

	put_field_name(builder, "trailer", HEPH_STRING);
	put_value(builder, &bytes, HEPH_STRING);
}

static void enter_struct(struct heph_builder *builder, const struct evring_name *name, bool element,
			 unsigned int index)
{
	struct evring_buffer *path = &builder->path;
	char text[sizeof("[4294967295].")] = ".";

	/* Attributes cannot stand in the middle of a path. */
	evring_buffer_put_text(path, heph_spelling(builder, name),
			       builder->annotated ? name->raw_size : strlen(name->text),
			       EVRING_UTF8);
	if (element)
		snprintf(text, sizeof(text), "[%u].", index);
	if (element || *name->raw)
		evring_buffer_put(path, text, strlen(text));
}

void evring_heph_put_fields(struct heph_builder *builder, const struct evring_event *event,
			    const char *prefix)
{
	struct { size_t path_size; unsigned int index; } open[EVRING_MAX_DEPTH + 1] = {};
	unsigned int depth = 0;
	struct evring_value value;
	struct evring_walk walk;
	enum evring_step step;
	uint8_t type = 0;

	evring_buffer_put(&builder->path, prefix, strlen(prefix));
	evring_event_walk_init(event, &walk);
	while (builder->packet.size <= HEPH_MAX_PACKET &&
	       (step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		const struct evring_name *name = evring_name_of(event->class, walk.field);

		if (step == EVRING_STEP_VALUE) {
			evring_value_decode(&value, &walk);
			if (!walk.element) {
				type = type_of(&value);
				put_field_name(builder, heph_spelling(builder, name), type);
			}
			put_value(builder, &value, type);
		} else if (step == EVRING_STEP_STRUCT) {
			open[depth].path_size = builder->path.size;
			enter_struct(builder, name, walk.element, open[depth++].index++);
		} else if (step == EVRING_STEP_STRUCT_END) {
			builder->path.size = open[--depth].path_size;
		} else if (walk.field->encoding == EVENTHEADER_ENCODING_STRUCT) {
			open[depth].index = 0;
		} else if (step == EVRING_STEP_ARRAY) {
			type = element_type(walk.field);
			put_field_name(builder, heph_spelling(builder, name), type | HEPH_ARRAY);
			evring_buffer_put_be(&builder->packet, walk.count, 2);
		}
	}
	if (evring_event_trailer_size(event))
		put_trailer(builder, event);
	builder->path.size = 0;
}

uint32_t evring_heph_dropped_types(const struct evring_class *class)
{
	bool exact = !(class->flags & EVRING_CLASS_TRAILER);

	for (unsigned int i = 0; exact && i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		unsigned int size = evring_unit_size(field->encoding);
		uint8_t format = size ? evring_value_format(field, size) : 0;

		exact = format == EVENTHEADER_FORMAT_UTF ||
			(size == 8 && (format == EVENTHEADER_FORMAT_UNSIGNED ||
				       format == EVENTHEADER_FORMAT_SIGNED ||
				       format == EVENTHEADER_FORMAT_FLOAT));
	}
	return exact ? 0 : EVRING_DROPPED_TYPES;
}
