// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <time.h>
#include "base/spell.h"
#include "formats/foreign.h"
#include "formats/nettrace/encode.h"
#include "model/value.h"

#define REPLACEMENT	0xfffd
/* The end of the year 9999, after which .NET has no dates. */
#define LAST_SECOND	253402300799LL
/* For a value that is written as an array of bytes. */
#define BYTES		NETTRACE_ARRAY

/* The reader adds the mark as the last attribute. */
static bool is_marked_date(const struct evring_name *name)
{
	const struct evring_attribute *end = name->attributes + name->nr_attributes;

	return name->nr_attributes && !strcmp(end[-1].key, NETTRACE_DATE_KEY) &&
	       !strcmp(end[-1].value, NETTRACE_DATE_VALUE);
}

static enum nettrace_code fixed_code(enum eventheader_format format, unsigned int size)
{
	switch (format) {
	case EVENTHEADER_FORMAT_UNSIGNED:
	case EVENTHEADER_FORMAT_HEX:
	case EVENTHEADER_FORMAT_PORT:
		return NETTRACE_U8 + 2 * __builtin_ctz(size);
	case EVENTHEADER_FORMAT_SIGNED:
	case EVENTHEADER_FORMAT_ERRNO:
	case EVENTHEADER_FORMAT_PID:
		return NETTRACE_S8 + 2 * __builtin_ctz(size);
	case EVENTHEADER_FORMAT_TIME:
		return NETTRACE_DATE;
	case EVENTHEADER_FORMAT_BOOL:
		return NETTRACE_BOOL;
	case EVENTHEADER_FORMAT_FLOAT:
		return size == sizeof(float) ? NETTRACE_FLOAT : NETTRACE_DOUBLE;
	case EVENTHEADER_FORMAT_LATIN1:
	case EVENTHEADER_FORMAT_UTF:
		return size <= 2 ? NETTRACE_CHAR : NETTRACE_STRING;
	case EVENTHEADER_FORMAT_UUID:
		return NETTRACE_GUID;
	case EVENTHEADER_FORMAT_BYTES:
		return BYTES;
	default:
		return NETTRACE_STRING;
	}
}

/* The type of one value of @field. What has no better one, such as a nullable, is spelled. */
static enum nettrace_code code_of(const struct evring_class *class,
				  const struct evring_field *field)
{
	unsigned int size = evring_unit_size(field->encoding);
	enum nettrace_code code = NETTRACE_STRING;

	if (field->encoding == EVENTHEADER_ENCODING_STRUCT)
		return NETTRACE_OBJECT;
	if (evring_is_fixed(field->encoding))
		code = fixed_code(evring_value_format(field, size), size);
	else if (evring_value_format(field, 0) == EVENTHEADER_FORMAT_BYTES)
		code = BYTES;
	else if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8 &&
		 is_marked_date(evring_name_of(class, field)))
		code = NETTRACE_DATE;
	return code == BYTES && field->array ? NETTRACE_STRING : code;
}

/* Whether a reader shows the values of @field as `print` does. */
static bool keeps_type(const struct evring_field *field)
{
	bool fixed = evring_is_fixed(field->encoding);

	switch (evring_value_format(field, fixed ? evring_unit_size(field->encoding) : 0)) {
	case EVENTHEADER_FORMAT_UNSIGNED:
	case EVENTHEADER_FORMAT_SIGNED:
	case EVENTHEADER_FORMAT_BOOL:
	case EVENTHEADER_FORMAT_FLOAT:
	case EVENTHEADER_FORMAT_UUID:
		return fixed;
	case EVENTHEADER_FORMAT_LATIN1:
	case EVENTHEADER_FORMAT_UTF:
	case EVENTHEADER_FORMAT_UTF_BOM:
		return true;
	default:
		return false;
	}
}

/* Write the valid UTF-8 in @scratch as a string. A NUL would end that early. */
static void put_scratch(struct nettrace_encoder *encoder)
{
	const uint8_t *at = encoder->scratch.data, *end = at + encoder->scratch.size;

	while (at < end) {
		int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
		uint32_t c = *at++ & (more ? 0x3f >> more : 0x7f);

		while (more--)
			c = c << 6 | (*at++ & 0x3f);
		if (!c)
			encoder->dropped |= EVRING_DROPPED_VALUES;
		if (c > 0xffff) {
			evring_buffer_put_le(&encoder->out, 0xd800 | (c - 0x10000) >> 10, 2);
			c = 0xdc00 | (c & 0x3ff);
		}
		evring_buffer_put_le(&encoder->out, c ?: REPLACEMENT, 2);
	}
	evring_buffer_put_le(&encoder->out, 0, 2);
	encoder->out.failed |= encoder->scratch.failed;
	encoder->scratch.size = 0;
}

void evring_nettrace_put_string(struct nettrace_encoder *encoder, const char *utf8, size_t size)
{
	evring_buffer_put_text(&encoder->scratch, utf8, size, EVRING_UTF8);
	put_scratch(encoder);
}

/* The mark of a date is not written with the name, since the field's type says as much. */
static bool drops_mark(const struct evring_name *name, enum nettrace_code code)
{
	return code == NETTRACE_DATE && is_marked_date(name);
}

bool evring_nettrace_has_attributes(const struct evring_class *class, bool with_fields)
{
	for (unsigned int i = 0; with_fields && i < class->nr_fields; i++) {
		const struct evring_name *name = &class->field_names[i];

		if (name->nr_attributes > drops_mark(name, code_of(class, &class->fields[i])))
			return true;
	}
	return class->name.nr_attributes;
}

static size_t reserve32(struct evring_buffer *out)
{
	evring_buffer_put_le(out, 0, 4);
	return out->size - 4;
}

static void fill32(struct evring_buffer *out, size_t at, uint32_t value)
{
	if (!out->failed)
		memcpy(out->data + at, &value, sizeof(value));
}

/* A field, which is being listed. In a tagged list its size and name precede the type. */
struct listed {
	const char *name;
	size_t name_size, start;
	bool needs_prefix;
};

static void put_name(struct nettrace_encoder *encoder, struct listed field)
{
	if (field.needs_prefix)
		evring_buffer_put(&encoder->scratch, EVRING_FIELD_PREFIX,
				  strlen(EVRING_FIELD_PREFIX));
	evring_nettrace_put_string(encoder, field.name, field.name_size);
}

static struct listed open_field(struct nettrace_encoder *encoder, bool tagged, struct listed field,
				bool is_array, enum nettrace_code code)
{
	field.start = encoder->out.size;
	if (tagged) {
		reserve32(&encoder->out);
		put_name(encoder, field);
	}
	if (is_array || code == BYTES)
		evring_buffer_put_le(&encoder->out, NETTRACE_ARRAY, 4);
	evring_buffer_put_le(&encoder->out, code == BYTES ? NETTRACE_U8 : code, 4);
	return field;
}

static void close_field(struct nettrace_encoder *encoder, bool tagged, struct listed field)
{
	if (tagged)
		fill32(&encoder->out, field.start, encoder->out.size - field.start);
	else
		put_name(encoder, field);
}

/* List a field that the writer adds to those of the class. */
static void put_extra(struct nettrace_encoder *encoder, bool tagged, const char *name,
		      enum nettrace_code code)
{
	struct listed field = { .name = name, .name_size = strlen(name) };

	close_field(encoder, tagged, open_field(encoder, tagged, field, false, code));
}

/* Describe the fields from @index up to @end, and return how many of them are siblings. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than EVRING_MAX_DEPTH */
static uint32_t put_list(struct nettrace_encoder *encoder, const struct evring_class *class,
			 bool tagged, unsigned int index, unsigned int end)
{
	uint32_t count = 0;

	for (; index < end; index = class->fields[index].end, count++) {
		const struct evring_field *field = &class->fields[index];
		enum nettrace_code code = code_of(class, field);
		const struct evring_name *name = evring_name_of(class, field);
		struct listed listed = { .name = encoder->annotated ? name->raw : name->text };

		listed.name_size = strlen(listed.name);
		if (encoder->annotated && drops_mark(name, code))
			listed.name_size -= strlen(NETTRACE_DATE_MARK);
		listed.needs_prefix =
			!strncmp(listed.name, EVRING_OWN_PREFIX, strlen(EVRING_OWN_PREFIX));
		listed = open_field(encoder, tagged, listed, field->array, code);
		if (code == NETTRACE_OBJECT) {
			size_t at = reserve32(&encoder->out);
			uint32_t members = put_list(encoder, class, tagged, index + 1, field->end);

			fill32(&encoder->out, at, members);
		} else if (!keeps_type(field)) {
			encoder->dropped |= EVRING_DROPPED_TYPES;
		}
		close_field(encoder, tagged, listed);
	}
	return count;
}

static void put_top_list(struct nettrace_encoder *encoder, const struct evring_class *class,
			 bool tagged, bool with_trailer, uint32_t extras)
{
	size_t at = reserve32(&encoder->out);
	uint32_t count = class ? put_list(encoder, class, tagged, 0, class->nr_fields) : 0;

	if (with_trailer)
		put_extra(encoder, tagged, "trailer", BYTES);
	if (extras & EVRING_HAS_DURATION)
		put_extra(encoder, tagged, NETTRACE_DURATION_FIELD, NETTRACE_U64);
	if (extras & EVRING_CONTEXT_PID)
		put_extra(encoder, tagged, NETTRACE_PID_FIELD, NETTRACE_S32);
	fill32(&encoder->out, at, count + with_trailer + __builtin_popcount(extras));
}

void evring_nettrace_put_fields(struct nettrace_encoder *encoder, const struct evring_class *class,
				uint8_t opcode, uint32_t extras)
{
	bool with_trailer = class && class->flags & EVRING_CLASS_TRAILER;
	struct evring_buffer *out = &encoder->out;
	bool tagged = with_trailer;
	size_t at;

	for (unsigned int i = 0; class && i < class->nr_fields; i++)
		tagged |= class->fields[i].array || code_of(class, &class->fields[i]) == BYTES;
	put_top_list(encoder, tagged ? NULL : class, false, false, tagged ? 0 : extras);
	if (opcode) {
		evring_buffer_put_le(out, 1, 4);
		evring_buffer_put_le(out, NETTRACE_TAG_OPCODE | opcode << 8, 2);
	}
	if (encoder->annotated) {
		evring_buffer_put_le(out, 0, 4);
		evring_buffer_put_le(out, NETTRACE_TAG_ANNOTATED, 1);
	}
	if (!tagged)
		return;
	at = reserve32(out);
	evring_buffer_put_le(out, NETTRACE_TAG_FIELDS, 1);
	put_top_list(encoder, class, true, with_trailer, extras);
	fill32(out, at, out->size - at - 5);
}

static void put_date(struct nettrace_encoder *encoder, const struct evring_value *value)
{
	int64_t seconds = value->s;
	uint64_t fraction = 0;

	if (value->type == EVRING_ITEM_TEXT) {
		struct tm tm = {};
		const char *rest = strptime((const char *)value->data, "%Y-%m-%dT%H:%M:%S.", &tm);

		seconds = rest ? timegm(&tm) : INT64_MIN;
		fraction = rest ? strtoul(rest, NULL, 10) % NETTRACE_DATE_RATE : 0;
	}
	if (seconds < -NETTRACE_DATE_OF_1970 || seconds > LAST_SECOND) {
		encoder->dropped |= EVRING_DROPPED_VALUES;
		seconds = -NETTRACE_DATE_OF_1970;
	}
	evring_buffer_put_le(&encoder->out,
			     (seconds + NETTRACE_DATE_OF_1970) * NETTRACE_DATE_RATE + fraction, 8);
}

static void put_bytes(struct evring_buffer *out, const uint8_t *data, size_t size)
{
	evring_buffer_put_le(out, size, 2);
	evring_buffer_put(out, data, size);
}

static void put_value(struct nettrace_encoder *encoder, const struct evring_walk *walk,
		      enum nettrace_code code)
{
	bool big_endian = walk->flags & EVRING_WALK_BIG_ENDIAN ||
			  (code == NETTRACE_U16 && walk->field->format == EVENTHEADER_FORMAT_PORT);
	size_t size = code == NETTRACE_BOOL ? 4 : code == NETTRACE_CHAR ? 2 : walk->size;
	struct evring_buffer *out = &encoder->out;
	struct evring_value value;
	uint8_t guid[16];

	switch (code) {
	case NETTRACE_STRING:
		evring_value_decode(&value, walk);
		evring_buffer_put_value(&encoder->scratch, &value);
		put_scratch(encoder);
		break;
	case NETTRACE_DATE:
		evring_value_decode(&value, walk);
		put_date(encoder, &value);
		break;
	case NETTRACE_GUID:
		nettrace_swap_guid(guid, walk->value);
		evring_buffer_put(out, guid, sizeof(guid));
		break;
	case BYTES:
		put_bytes(out, walk->value, walk->size);
		break;
	default:
		evring_buffer_put_le(out, evring_load(walk->value, walk->size, big_endian), size);
	}
}

void evring_nettrace_put_payload(struct nettrace_encoder *encoder, const struct evring_event *event,
				 uint32_t extras)
{
	const struct evring_class *class = event->class;
	bool opaque = nettrace_is_opaque(class, extras);
	size_t trailer_size = evring_event_trailer_size(event);
	struct evring_walk walk;
	enum evring_step step;

	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		if (step == EVRING_STEP_VALUE && opaque)
			evring_buffer_put(&encoder->out, walk.value, walk.size);
		else if (step == EVRING_STEP_VALUE)
			put_value(encoder, &walk, code_of(class, walk.field));
		else if (step == EVRING_STEP_ARRAY && !opaque)
			evring_buffer_put_le(&encoder->out, walk.count, 2);
	}
	if (opaque)
		evring_buffer_put(&encoder->out, event->trailer, trailer_size);
	else if (class->flags & EVRING_CLASS_TRAILER)
		put_bytes(&encoder->out, event->trailer, trailer_size);
	if (extras & EVRING_HAS_DURATION)
		evring_buffer_put_le(&encoder->out, event->duration, 8);
	if (extras & EVRING_CONTEXT_PID)
		evring_buffer_put_le(&encoder->out, event->pid, 4);
}
