// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A payload is laid out as EventHeader's is, but for GUIDs and dates. */
#include <sys/param.h>
#include "base/error.h"
#include "base/spell.h"
#include "formats/foreign.h"
#include "formats/nettrace/types.h"
#include "model/value.h"

/* How a payload is given: as its fields, or as bytes. */
enum form { FIELDS, TRAILER, PIECES, NR_FORMS };

struct type {
	struct evring_buffer provider, metadata;
	struct eventheader header;
	uint64_t keyword;
	bool has_level, has_duration, has_pid, needs_rewrite;
	bool annotated;		/* a ';' in its names starts their attributes */
	/* The fields as the file has them */
	struct evring_field *fields;
	unsigned int nr_fields;

	/* By form, and by the number of activity ids */
	struct variant {
		struct evring_class *class;
		uint32_t index;
	} variants[NR_FORMS][3];
};

/* A field without its name. An object without members takes no bytes, and has no @encoding. */
struct definition {
	uint8_t encoding, format;
	bool is_date;
	struct evring_buffer members;
};

/* How a list of fields is to be read. */
struct list {
	bool tagged, annotated;
};

#define SCALAR(encoding, format) { EVENTHEADER_ENCODING_##encoding, EVENTHEADER_FORMAT_##format }

static const uint8_t scalars[NETTRACE_ARRAY][2] = {
	[NETTRACE_BOOL] = SCALAR(VALUE32, BOOL),
	[NETTRACE_CHAR] = SCALAR(VALUE16, UTF),
	[NETTRACE_S8] = SCALAR(VALUE8, SIGNED),
	[NETTRACE_U8] = SCALAR(VALUE8, UNSIGNED),
	[NETTRACE_S16] = SCALAR(VALUE16, SIGNED),
	[NETTRACE_U16] = SCALAR(VALUE16, UNSIGNED),
	[NETTRACE_S32] = SCALAR(VALUE32, SIGNED),
	[NETTRACE_U32] = SCALAR(VALUE32, UNSIGNED),
	[NETTRACE_S64] = SCALAR(VALUE64, SIGNED),
	[NETTRACE_U64] = SCALAR(VALUE64, UNSIGNED),
	[NETTRACE_FLOAT] = SCALAR(VALUE32, FLOAT),
	[NETTRACE_DOUBLE] = SCALAR(VALUE64, FLOAT),
	[NETTRACE_DECIMAL] = SCALAR(VALUE128, BYTES),
	[NETTRACE_DATE] = SCALAR(ZSTRING8, UTF),
	[NETTRACE_GUID] = SCALAR(VALUE128, UUID),
	[NETTRACE_STRING] = SCALAR(ZSTRING16, UTF),
};

static struct nettrace_cursor take_string(struct nettrace_cursor *cursor)
{
	struct nettrace_cursor string =
		nettrace_take(cursor, evring_terminated_size(cursor->at, nettrace_left(cursor), 2));

	nettrace_take(cursor, 2);
	return string;
}

static void put_string(struct evring_buffer *out, struct nettrace_cursor string)
{
	/* Room is made for the worst case, and this much already overfills a class's metadata. */
	size_t size = MIN(nettrace_left(&string), 2UL * (UINT16_MAX + 1));

	evring_buffer_put_text(out, string.at, size, EVRING_UTF16LE);
}

static void put_name(struct evring_buffer *out, struct nettrace_cursor name, bool annotated)
{
	size_t start = out->size;

	put_string(out, name);
	if (!annotated)
		evring_name_escape(out, start);
}

/* Finish a field whose name is in @out already. This uses @definition up. */
static void put_definition(struct evring_buffer *out, struct definition *definition)
{
	const uint8_t bytes[] = {
		'\0', definition->encoding | EVENTHEADER_HAS_FORMAT, definition->format,
	};

	if (definition->is_date)
		evring_buffer_put(out, NETTRACE_DATE_MARK, strlen(NETTRACE_DATE_MARK));
	evring_buffer_put(out, bytes, sizeof(bytes));
	evring_buffer_put(out, definition->members.data, definition->members.size);
	out->failed |= definition->members.failed;
	free(definition->members.data);
}

static unsigned int read_list(struct nettrace_cursor *cursor, struct list list, int depth,
			      struct evring_buffer *out);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than EVRING_MAX_DEPTH */
static struct definition read_type(struct nettrace_cursor *cursor, struct list list, int depth)
{
	uint32_t code = nettrace_number(cursor, 4);
	struct definition type = {}, inner;

	if (code == NETTRACE_OBJECT && depth <= EVRING_MAX_DEPTH) {
		unsigned int count = read_list(cursor, list, depth + 1, &type.members);

		cursor->failed |= count > EVENTHEADER_FORMAT_MASK;
		type.encoding = count ? EVENTHEADER_ENCODING_STRUCT : 0;
		type.format = count;
	} else if (code == NETTRACE_ARRAY && list.tagged && depth <= 2 * EVRING_MAX_DEPTH) {
		inner = read_type(cursor, list, depth + 1);
		cursor->failed |= !inner.encoding;
		if (inner.encoding & EVENTHEADER_VAR_ARRAY) {
			/* An array of arrays has the bytes of an array of structs that hold one. */
			type = (struct definition){ .encoding = EVENTHEADER_ENCODING_STRUCT,
						    .format = 1 };
			evring_buffer_put(&type.members, "items", strlen("items"));
			put_definition(&type.members, &inner);
		} else {
			type = inner;
		}
		type.encoding |= EVENTHEADER_VAR_ARRAY;
	} else if (code < NETTRACE_ARRAY && scalars[code][0]) {
		type.encoding = scalars[code][0];
		type.format = scalars[code][1];
		type.is_date = code == NETTRACE_DATE;
	} else {
		cursor->failed = true;
	}
	return type;
}

/* Append the definitions of a list's fields to @out, and return how many there are. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static unsigned int read_list(struct nettrace_cursor *cursor, struct list list, int depth,
			      struct evring_buffer *out)
{
	unsigned int count = 0;

	for (uint32_t left = nettrace_number(cursor, 4); left && !cursor->failed; left--) {
		struct nettrace_cursor field, name;
		struct definition definition;

		if (list.tagged) {
			field = nettrace_take(cursor, nettrace_number(cursor, 4) - 4);
			name = take_string(&field);
			definition = read_type(&field, list, depth);
			cursor->failed |= field.failed;
		} else {
			definition = read_type(cursor, list, depth);
			name = take_string(cursor);
		}
		if (definition.encoding) {
			put_name(out, name, list.annotated);
			put_definition(out, &definition);
			count++;
		}
		cursor->failed |= out->size > UINT16_MAX;
	}
	return count;
}

/* The tag that says how to take names comes after them. @cursor is at the plain list. */
static bool is_annotated(struct nettrace_cursor cursor)
{
	struct evring_buffer unused = {};

	read_list(&cursor, (struct list){ .annotated = true }, 1, &unused);
	free(unused.data);
	while (!cursor.failed && nettrace_left(&cursor)) {
		size_t size = nettrace_number(&cursor, 4);

		if (nettrace_number(&cursor, 1) == NETTRACE_TAG_ANNOTATED)
			return true;
		nettrace_take(&cursor, size);
	}
	return false;
}

/* A list that cannot be followed counts as empty, so its payloads are kept as bytes. */
static void read_fields(struct type *type, struct nettrace_cursor *cursor)
{
	size_t name_size = type->metadata.size;

	read_list(cursor, (struct list){ false, type->annotated }, 1, &type->metadata);
	if (cursor->failed)
		type->metadata.size = name_size;
	while (!cursor->failed && nettrace_left(cursor)) {
		size_t size = nettrace_number(cursor, 4);
		uint8_t kind = nettrace_number(cursor, 1);
		struct nettrace_cursor tag = nettrace_take(cursor, size);

		if (kind == NETTRACE_TAG_OPCODE)
			type->header.opcode = nettrace_number(&tag, 1);
		if (kind != NETTRACE_TAG_FIELDS)
			continue;
		type->metadata.size = name_size;
		read_list(&tag, (struct list){ true, type->annotated }, 1, &type->metadata);
		if (tag.failed)
			type->metadata.size = name_size;
	}
}

/* Remove the last field if it is the one that evring's writer adds as @name. */
static bool take_extra(struct type *type, const char *name, uint8_t encoding)
{
	const struct evring_field *last = NULL;

	for (unsigned int i = 0; i < type->nr_fields; i = last->end)
		last = &type->fields[i];
	if (!last || last->encoding != encoding || last->array ||
	    strcmp((const char *)type->metadata.data + last->name, name) != 0)
		return false;
	type->metadata.size = last->name;
	type->nr_fields--;
	return true;
}

/* Going backwards keeps the offsets of the names that are still to come. */
static void remove_prefixes(struct type *type)
{
	const size_t size = strlen(EVRING_FIELD_PREFIX);

	for (unsigned int i = type->nr_fields; i--;) {
		char *name = (char *)type->metadata.data + type->fields[i].name;

		if (strncmp(name, EVRING_FIELD_PREFIX, size) != 0)
			continue;
		type->metadata.size -= size;
		memmove(name, name + size, type->metadata.size - type->fields[i].name);
	}
}

static int list_fields(struct type *type)
{
	struct evring_buffer *metadata = &type->metadata;
	int count = evring_schema_parse(metadata->data, metadata->size, false, NULL);

	if (count <= 0) {
		metadata->size = strlen((const char *)metadata->data) + 1;
		return 0;
	}
	type->fields = calloc(count, sizeof(*type->fields));
	if (!type->fields)
		return evring_no_memory();
	type->nr_fields = evring_schema_parse(metadata->data, metadata->size, false, type->fields);
	for (int i = 0; i < count; i++) {
		struct evring_field *field = &type->fields[i];

		if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8) {
			field->encoding = EVENTHEADER_ENCODING_VALUE64;
			field->format = EVENTHEADER_FORMAT_TIME;
		}
		type->needs_rewrite |= field->format == EVENTHEADER_FORMAT_TIME ||
				       field->format == EVENTHEADER_FORMAT_UUID;
	}
	type->has_pid = take_extra(type, NETTRACE_PID_FIELD, EVENTHEADER_ENCODING_VALUE32);
	type->has_duration = take_extra(type, NETTRACE_DURATION_FIELD,
					EVENTHEADER_ENCODING_VALUE64);
	remove_prefixes(type);
	return 0;
}

static int read_metadata(struct type *type, struct nettrace_cursor metadata)
{
	char nameless[sizeof(NETTRACE_NAMELESS "4294967295")];
	struct nettrace_cursor name;
	uint8_t level;
	uint32_t id;

	type->header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN |
			     EVENTHEADER_FLAG_EXTENSION;
	put_string(&type->provider, take_string(&metadata));
	id = nettrace_number(&metadata, 4);
	type->header.id = id > UINT16_MAX ? 0 : id;
	name = take_string(&metadata);
	type->keyword = nettrace_number(&metadata, 8);
	type->header.version = nettrace_number(&metadata, 4);
	level = nettrace_number(&metadata, 4);
	type->has_level = level;
	type->header.level = level ?: EVRING_INFO;
	type->annotated = is_annotated(metadata);
	put_name(&type->metadata, name, type->annotated);
	if (metadata.failed || type->metadata.size > INT16_MAX)
		return evring_fail(EBADMSG, "a metadata record is malformed");
	if (!type->metadata.size)
		evring_buffer_put(&type->metadata, nameless,
				  snprintf(nameless, sizeof(nameless), NETTRACE_NAMELESS, id));
	evring_buffer_put(&type->metadata, "", 1);
	read_fields(type, &metadata);
	if (type->provider.failed || type->metadata.failed)
		return evring_no_memory();
	return list_fields(type);
}

static void free_type(void *value)
{
	struct type *type = value;

	for (int form = 0; form < NR_FORMS; form++)
		for (int nr_ids = 0; nr_ids < 3; nr_ids++)
			free(type->variants[form][nr_ids].class);
	free(type->provider.data);
	free(type->metadata.data);
	free(type->fields);
}

static bool has_provider(const struct type *type, const char *name)
{
	return type->provider.size == strlen(name) &&
	       !memcmp(type->provider.data, name, strlen(name));
}

static void take_note(struct nettrace_types *types, const struct type *type)
{
	const char *text = (const char *)type->metadata.data;

	if (has_provider(type, NETTRACE_NO_WALL_CLOCK))
		types->no_wall_clock = true;
	else if (has_provider(type, NETTRACE_INCOMPLETE))
		types->incomplete = evring_graver_reason(types->incomplete, text);
	else if (has_provider(type, NETTRACE_HOST) && !types->host)
		types->host = text;
}

int evring_nettrace_define(struct nettrace_types *types, struct nettrace_cursor metadata)
{
	uint64_t id = nettrace_number(&metadata, 4);
	struct type *type = evring_table_get(&types->by_id, &id, sizeof(id), sizeof(*type),
					     "kinds of event");
	int err;

	if (!type)
		return -errno;
	if (type->header.flags)
		return evring_fail(EBADMSG, "the metadata id %u is defined twice", (uint32_t)id);
	err = read_metadata(type, metadata);
	/* Events that wait to be sorted may yet ask for it. */
	if (err) {
		free_type(type);
		evring_table_remove(&types->by_id, type);
		return err;
	}
	take_note(types, type);
	return 0;
}

static void put_date(struct evring_buffer *out, uint64_t date)
{
	char text[EVRING_SPELL_ROOM];
	char *end = evring_spell_date(text, (int64_t)(date / NETTRACE_DATE_RATE) -
					    NETTRACE_DATE_OF_1970);

	end += sprintf(end, ".%07uZ", (unsigned int)(date % NETTRACE_DATE_RATE));
	evring_buffer_put(out, text, end + 1 - text);
}

static void rewrite(const struct type *type, const uint8_t *payload, size_t size,
		    struct evring_buffer *out)
{
	const uint8_t *copied = payload;
	struct evring_walk walk;
	enum evring_step step;
	uint8_t uuid[16];

	out->size = 0;
	evring_walk_init(&walk, type->fields, type->nr_fields, payload, size, 0);
	while ((step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		uint8_t format = step == EVRING_STEP_VALUE ? walk.field->format : 0;

		if (format != EVENTHEADER_FORMAT_TIME && format != EVENTHEADER_FORMAT_UUID)
			continue;
		evring_buffer_put(out, copied, walk.value - copied);
		copied = walk.at;
		if (format == EVENTHEADER_FORMAT_TIME) {
			put_date(out, evring_load(walk.value, walk.size, false));
		} else {
			nettrace_swap_guid(uuid, walk.value);
			evring_buffer_put(out, uuid, sizeof(uuid));
		}
	}
	evring_buffer_put(out, copied, walk.end - copied);
}

static void cut_into_pieces(const uint8_t *payload, size_t size, struct evring_buffer *out)
{
	out->size = 0;
	evring_buffer_put_le(out, (size + UINT16_MAX - 1) / UINT16_MAX, 2);
	for (size_t at = 0; at < size; at += UINT16_MAX) {
		size_t piece = size - at < UINT16_MAX ? size - at : UINT16_MAX;

		evring_buffer_put_le(out, piece, 2);
		evring_buffer_put(out, payload + at, piece);
	}
}

static struct evring_class *make_class(const struct type *type, enum form form, unsigned int nr_ids)
{
	struct evring_buffer metadata = {};
	struct evring_class *class = NULL;

	evring_buffer_put(&metadata, type->metadata.data, form == FIELDS ? type->metadata.size :
			  strlen((const char *)type->metadata.data) + 1);
	if (form == PIECES) {
		evring_buffer_put(&metadata, NETTRACE_PIECES_FIELD, sizeof(NETTRACE_PIECES_FIELD));
		evring_buffer_put_le(&metadata, NETTRACE_PIECES, 1);
	}
	if (metadata.failed)
		evring_no_memory();
	else
		class = evring_foreign_class(type->provider.data, type->provider.size,
					     type->keyword, &(struct evring_raw){
			.header = type->header,
			.metadata = metadata.data,
			.metadata_size = metadata.size,
			.nr_activity_ids = nr_ids,
			.class_flags = form == TRAILER ? EVRING_CLASS_TRAILER : 0,
		});
	free(metadata.data);
	return class;
}

int evring_nettrace_decode(struct nettrace_types *types, uint32_t id, unsigned int nr_ids,
			   const uint8_t *payload, size_t size, struct evring_event *event)
{
	struct type *type = evring_table_find(&types->by_id, &(uint64_t){ id }, sizeof(uint64_t));
	struct variant *variant;
	struct evring_walk walk;
	enum form form = FIELDS;

	if (!type)
		return evring_fail(EBADMSG, "an event has the undefined metadata id %u", id);
	evring_walk_init(&walk, type->fields, type->nr_fields, payload, size, 0);
	/* A longer payload could hold a string of more units than a class can count. */
	if (size > 2UL * UINT16_MAX || !evring_walk_finish(&walk) ||
	    walk.end - walk.at != (type->has_duration ? 8 : 0) + (type->has_pid ? 4 : 0))
		form = size <= UINT16_MAX ? TRAILER : PIECES;
	variant = &type->variants[form][nr_ids];
	if (!variant->class) {
		variant->class = make_class(type, form, nr_ids);
		if (!variant->class)
			return -errno;
		variant->index = types->nr_classes++;
	}
	event->class = variant->class;
	event->class_index = variant->index;
	event->has |= type->has_level ? EVRING_HAS_LEVEL : 0;
	event->payload = payload;
	event->payload_size = form == FIELDS ? walk.at - payload : 0;
	event->trailer = payload;
	event->trailer_size = form == TRAILER ? size : 0;
	if (form == FIELDS && type->has_duration) {
		event->has |= EVRING_HAS_DURATION;
		event->duration = evring_load(walk.at, 8, false);
	}
	if (form == FIELDS && type->has_pid) {
		event->has |= EVRING_CONTEXT_PID;
		event->pid = (int32_t)evring_load(walk.end - 4, 4, false);
	}
	if (form == PIECES)
		cut_into_pieces(payload, size, &types->payload);
	else if (form == FIELDS && type->needs_rewrite)
		rewrite(type, payload, event->payload_size, &types->payload);
	else
		return 0;
	event->payload = types->payload.data;
	event->payload_size = types->payload.size;
	return types->payload.failed ? evring_no_memory() : 0;
}

void evring_nettrace_types_clear(struct nettrace_types *types)
{
	evring_table_clear(&types->by_id, free_type);
	free(types->payload.data);
}
