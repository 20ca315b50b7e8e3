// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <evring/evring.h>
#include "base/nearest.h"
#include "model/columns.h"
#include "model/keys.h"
#include "model/label.h"
#include "model/symbols.h"

/* A struct with a longer path is one column, so that its members do not each repeat the path. */
#define MAX_PREFIX 255

static const char *const context_names[] = {
	[EVRING_COLUMN_HOST] = "host", [EVRING_COLUMN_CPU] = "cpu", [EVRING_COLUMN_TID] = "tid",
	[EVRING_COLUMN_COMM] = "comm", [EVRING_COLUMN_PROVIDER] = "provider",
	[EVRING_COLUMN_LEVEL] = "level", [EVRING_COLUMN_PID] = "pid",
	[EVRING_COLUMN_STACK] = "stack", [EVRING_COLUMN_EVENT] = "event",
	[EVRING_COLUMN_TASK] = "task", [EVRING_COLUMN_ACTIVITY] = "activity",
};

#define NR_CONTEXT_NAMES (sizeof(context_names) / sizeof(context_names[0]))

struct listing {
	const struct evring_class *class;
	char **keys;
	struct evring_named_column *next;
	long offset;			/* of the next field, or -1 once that varies */
};

static struct evring_field_ref take_field(struct listing *listing, const struct evring_field *field)
{
	if (!evring_is_fixed(field->encoding) || field->array == EVENTHEADER_VAR_ARRAY)
		listing->offset = -1;
	if (listing->offset < 0 || listing->offset > UINT16_MAX)
		return (struct evring_field_ref){ .field = field };
	listing->offset += (long)evring_unit_size(field->encoding) * (field->count ?: 1);
	return (struct evring_field_ref){ field, field->array ? 0 : listing->offset };
}

static struct evring_column make_column(struct listing *listing, const struct evring_field *field)
{
	struct evring_column column = { EVRING_COLUMN_FIELD, .ref = take_field(listing, field) };
	unsigned int size = column.ref.end ? evring_unit_size(field->encoding) : 0;

	column.plain_format = size ? evring_value_format(field, size) : 0;
	if (size && evring_column_is_integer(&column) &&
	    !evring_is_big_endian(&listing->class->header) &&
	    !evring_field_types[column.plain_format].network_order &&
	    !evring_means_address(evring_meaning_of(listing->class, field)))
		column.plain_size = size;
	return column;
}

static bool list_fields(struct listing *listing, unsigned int first, unsigned int end,
			const char *prefix)
{
	const struct evring_field *fields = listing->class->fields;

	for (unsigned int i = first; i < end; i = fields[i].end) {
		char *name;
		bool ok;

		if (asprintf(&name, "%s%s%s", prefix ?: "", prefix ? "." : "",
			     listing->keys[i]) < 0)
			return false;
		if (fields[i].encoding != EVENTHEADER_ENCODING_STRUCT || fields[i].array ||
		    strlen(name) > MAX_PREFIX) {
			listing->next->name = name;
			listing->next++->column = make_column(listing, &fields[i]);
			continue;
		}
		ok = list_fields(listing, i + 1, fields[i].end, name);
		free(name);
		if (!ok)
			return false;
	}
	return true;
}

struct evring_named_column *evring_class_columns(const struct evring_class *class)
{
	struct evring_named_column *columns = calloc(class->nr_fields + 1, sizeof(*columns));
	struct listing listing = { class, evring_class_keys(class), columns, 0 };
	bool ok = columns && listing.keys && list_fields(&listing, 0, class->nr_fields, NULL);

	free(listing.keys);
	if (ok)
		return columns;
	evring_columns_free(columns);
	evring_no_memory();
	return NULL;
}

void evring_columns_free(struct evring_named_column *columns)
{
	for (struct evring_named_column *at = columns; at && at->name; at++)
		free(at->name);
	free(columns);
}

int evring_column_find(struct evring_column *column, const struct evring_class *class,
		       const char *name)
{
	struct evring_named_column *fields = evring_class_columns(class);

	if (!fields)
		return -ENOMEM;
	*column = (struct evring_column){};
	for (size_t source = 0; source < NR_CONTEXT_NAMES; source++)
		if (context_names[source] && !strcmp(context_names[source], name + (*name == '$')))
			column->source = source;
	for (const struct evring_named_column *at = fields; at->name; at++)
		if (!strcmp(at->name, name))
			*column = at->column;
	evring_columns_free(fields);
	return 0;
}

int evring_fail_no_column(const char *problem, const char *name,
			  const struct evring_class *const *classes, size_t count)
{
	struct evring_nearest nearest = { .word = name + (*name == '$') };

	for (size_t source = 0; source < NR_CONTEXT_NAMES; source++)
		if (context_names[source] && !strcmp(context_names[source], nearest.word))
			return evring_fail(ENOMSG, "%s '%s'; record it with --context%s", problem,
					   name, source == EVRING_COLUMN_COMM ?
					   ", or record sched:sched_switch" : "");
	for (size_t i = 0; i < count; i++) {
		const struct evring_field *fields = classes[i]->fields;

		for (unsigned int j = 0; j < classes[i]->nr_fields; j = fields[j].end)
			evring_nearest_offer(&nearest, evring_field_name(classes[i], &fields[j]));
	}
	for (size_t source = 0; source < NR_CONTEXT_NAMES; source++)
		if (context_names[source])
			evring_nearest_offer(&nearest, context_names[source]);
	return evring_fail(ENOMSG, "%s '%s'%s", problem, name, evring_nearest_hint(&nearest));
}

int evring_column_list_parse(struct evring_column_list *list, const char *text, const char *what)
{
	char *rest = list->text, *name;

	list->count = 0;
	if (!text)
		return 0;
	if (strlen(text) >= sizeof(list->text))
		return evring_fail(EINVAL, "%s is longer than %zu bytes", what,
				   sizeof(list->text) - 1);
	memcpy(list->text, text, strlen(text) + 1);
	while ((name = strsep(&rest, ","))) {
		name = evring_trim(name);
		if (*name && list->count == EVRING_MAX_COLUMN_LIST)
			return evring_fail(EINVAL, "%s has more than %d fields", what,
					   EVRING_MAX_COLUMN_LIST);
		for (unsigned int i = 0; i < list->count; i++)
			if (!strcmp(list->names[i], name))
				*name = '\0';
		if (*name)
			list->names[list->count++] = name;
	}
	return list->count ? 0 : evring_fail(EINVAL, "%s is empty; name a field", what);
}

static bool is_composite(const struct evring_field *field)
{
	return field->array || field->encoding == EVENTHEADER_ENCODING_STRUCT;
}

static enum evring_item_type field_item(const struct evring_field *field)
{
	size_t size = evring_is_fixed(field->encoding) ? evring_unit_size(field->encoding) : 0;

	if (is_composite(field))
		return EVRING_ITEM_TEXT;
	return evring_field_types[evring_value_format(field, size)].item;
}

bool evring_column_is_integer(const struct evring_column *column)
{
	static const uint32_t integers = 1 << EVRING_COLUMN_TIME | 1 << EVRING_COLUMN_CPU |
		1 << EVRING_COLUMN_TID | 1 << EVRING_COLUMN_LEVEL | 1 << EVRING_COLUMN_OPCODE |
		1 << EVRING_COLUMN_PID | 1 << EVRING_COLUMN_DURATION;

	if (column->source != EVRING_COLUMN_FIELD)
		return integers >> column->source & 1;
	return field_item(column->ref.field) == EVRING_ITEM_SIGNED ||
	       field_item(column->ref.field) == EVRING_ITEM_UNSIGNED;
}

bool evring_column_is_float(const struct evring_column *column)
{
	return column->source == EVRING_COLUMN_FIELD &&
	       field_item(column->ref.field) == EVRING_ITEM_FLOAT;
}

static bool context_number(const struct evring_event *event, enum evring_column_source source,
			   int64_t *number)
{
	switch (source) {
	case EVRING_COLUMN_TIME:
		return evring_event_get(event, EVRING_PROPERTY_TIME, number);
	case EVRING_COLUMN_CPU:
		*number = event->cpu;
		return event->has & EVRING_HAS_CPU;
	case EVRING_COLUMN_TID:
		*number = event->tid;
		return event->has & EVRING_CONTEXT_TID;
	case EVRING_COLUMN_PID:
		return evring_event_get(event, EVRING_PROPERTY_PID, number);
	case EVRING_COLUMN_LEVEL:
		return evring_event_get(event, EVRING_PROPERTY_LEVEL, number);
	case EVRING_COLUMN_DURATION:
		return evring_event_get(event, EVRING_PROPERTY_DURATION, number);
	case EVRING_COLUMN_OPCODE:
		*number = event->class ? event->class->header.opcode : 0;
		return event->class;
	default:
		return false;
	}
}

bool evring_row_any_number(struct evring_row *row, const struct evring_column *column,
			   struct evring_value *value)
{
	if (column->source != EVRING_COLUMN_FIELD) {
		*value = (struct evring_value){
			.type = EVRING_ITEM_SIGNED, .format = EVENTHEADER_FORMAT_SIGNED, .size = 8,
		};
		return context_number(row->event, column->source, &value->s);
	}
	if (is_composite(column->ref.field) ||
	    !evring_field_ref_seek(&column->ref, row->event, &row->walk))
		return false;
	evring_value_decode(value, &row->walk);
	return value->type >= EVRING_ITEM_UNSIGNED && value->type <= EVRING_ITEM_FLOAT;
}

static bool put_errno(const struct evring_walk *walk, struct evring_buffer *out)
{
	struct evring_value value;
	const char *name;

	evring_value_decode(&value, walk);
	if (value.format != EVENTHEADER_FORMAT_ERRNO || value.s == INT32_MIN)
		return false;
	name = evring_errno_name(abs((int)value.s));
	if (name) {
		evring_buffer_put(out, "-", value.s < 0);
		evring_buffer_put(out, name, strlen(name));
	}
	return name;
}

bool evring_row_put_label(struct evring_row *row, const struct evring_column *column,
			  struct evring_buffer *out)
{
	const struct evring_field *field = column->ref.field;
	const struct evring_meaning *meaning;
	char *start, *end;

	if (!evring_field_ref_seek(&column->ref, row->event, &row->walk))
		return false;
	meaning = evring_meaning_of(row->event->class, field);
	if (!meaning->kind)
		return !is_composite(field) && put_errno(&row->walk, out);
	start = (char *)evring_buffer_room(out, evring_label_room(meaning));
	end = start ? evring_spell_label(start, row->event, &row->walk) : NULL;
	if (end)
		out->size += end - start;
	return end;
}

static void put_json_value(struct evring_buffer *out, const struct evring_value *value)
{
	char *at = (char *)evring_buffer_room(out, value->size * EVRING_TEXT_GROWTH +
					      EVRING_SPELL_ROOM);

	if (at)
		out->size += evring_spell_value(at, value, true) - at;
}

static void put_json_text(struct evring_buffer *out, const void *text, size_t size)
{
	put_json_value(out, &(struct evring_value){
		.type = EVRING_ITEM_TEXT, .format = EVENTHEADER_FORMAT_UTF, .charset = EVRING_UTF8,
		.data = size ? text : "", .size = size,
	});
}

/* @walk has just entered the array or the struct. */
static void put_composite(struct evring_row *row, struct evring_buffer *out)
{
	struct evring_walk *walk = &row->walk;
	enum evring_step step = walk->field->array ? EVRING_STEP_ARRAY : EVRING_STEP_STRUCT;
	bool is_first = true;

	for (int depth = 0; step > EVRING_STEP_SHORT; step = evring_walk_next(walk)) {
		const char *name = evring_field_name(row->event->class, walk->field);
		struct evring_value value;

		if (step == EVRING_STEP_ARRAY_END || step == EVRING_STEP_STRUCT_END) {
			evring_buffer_put(out, step == EVRING_STEP_ARRAY_END ? "]" : "}", 1);
			is_first = false;
			if (!--depth)
				return;
			continue;
		}
		evring_buffer_put(out, ",", !is_first);
		if (depth && !walk->element) {
			put_json_text(out, name, strlen(name));
			evring_buffer_put(out, ":", 1);
		}
		is_first = step != EVRING_STEP_VALUE;
		depth += is_first;
		if (is_first) {
			evring_buffer_put(out, step == EVRING_STEP_ARRAY ? "[" : "{", 1);
		} else {
			evring_value_decode(&value, walk);
			put_json_value(out, &value);
		}
	}
}

static bool put_name(struct evring_buffer *out, const char *name)
{
	if (name)
		evring_buffer_put_text(out, name, strlen(name), EVRING_UTF8);
	return name;
}

static bool put_id(struct evring_buffer *out, const uint8_t *id)
{
	char text[EVRING_SPELL_ROOM];

	if (id)
		evring_buffer_put(out, text, evring_spell_uuid(text, id) - text);
	return id;
}

static bool put_stack(struct evring_buffer *out, const struct evring_event *event)
{
	uint64_t address, offset;
	unsigned int i;

	for (i = 0; evring_event_frame(event, i, &address); i++) {
		const struct evring_symbol *symbol = evring_frame_symbol(event, i, &offset);
		char hex[EVRING_SPELL_ROOM];

		if (!symbol)
			*evring_spell_hex(hex, address) = '\0';
		put_name(out, i ? " < " : "");
		put_name(out, symbol ? symbol->name : hex);
	}
	return i;
}

static bool put_context(const struct evring_event *event, enum evring_column_source source,
			struct evring_buffer *out)
{
	const char *provider = event->class ? event->class->names.provider : "evring";
	const char *name = event->class ? event->class->names.event : "lost";
	char text[EVRING_SPELL_ROOM];
	int64_t number;
	bool has_comm;

	switch (source) {
	case EVRING_COLUMN_HOST:
		return put_name(out, event->source->host);
	case EVRING_COLUMN_COMM:
		return evring_event_comm(event, text) && put_name(out, text);
	case EVRING_COLUMN_PROVIDER:
		return put_name(out, provider);
	case EVRING_COLUMN_EVENT:
		put_name(out, provider);
		evring_buffer_put(out, ":", 1);
		return put_name(out, name);
	case EVRING_COLUMN_NAME:
		return put_name(out, name);
	case EVRING_COLUMN_ACTIVITY:
		return put_id(out, evring_event_activity(event));
	case EVRING_COLUMN_RELATED:
		return put_id(out, evring_event_related_activity(event));
	case EVRING_COLUMN_STACK:
		return put_stack(out, event);
	case EVRING_COLUMN_TASK:
		has_comm = put_context(event, EVRING_COLUMN_COMM, out);
		evring_buffer_put(out, "-", has_comm && event->has & EVRING_CONTEXT_TID);
		return put_context(event, EVRING_COLUMN_TID, out) || has_comm;
	default:
		if (!context_number(event, source, &number))
			return false;
		evring_buffer_put(out, text, evring_spell_signed(text, number) - text);
		return true;
	}
}

bool evring_row_put_text(struct evring_row *row, const struct evring_column *column,
			 struct evring_buffer *out)
{
	const struct evring_field *field = column->ref.field;
	struct evring_value value;

	if (column->source != EVRING_COLUMN_FIELD)
		return put_context(row->event, column->source, out);
	if ((evring_meaning_of(row->event->class, field)->kind ||
	     field->format == EVENTHEADER_FORMAT_ERRNO) && evring_row_put_label(row, column, out))
		return true;
	if (!evring_field_ref_seek(&column->ref, row->event, &row->walk))
		return false;
	if (is_composite(field)) {
		put_composite(row, out);
		return true;
	}
	evring_value_decode(&value, &row->walk);
	if (value.type == EVRING_ITEM_NULL)
		return false;
	if (value.format == EVENTHEADER_FORMAT_ERRNO)
		value.format = EVENTHEADER_FORMAT_SIGNED;
	evring_buffer_put_value(out, &value);
	return true;
}

static bool is_spelled_as_json(struct evring_row *row, const struct evring_column *column,
			       const struct evring_buffer *text)
{
	const struct evring_field *field = column->ref.field;
	size_t digits = text->size && *text->data == '-';

	if (field && is_composite(field))
		return !evring_meaning_of(row->event->class, field)->kind;
	if (!evring_column_is_integer(column) && !evring_column_is_float(column))
		return false;
	if (field && field->format == EVENTHEADER_FORMAT_BOOL)
		return true;
	while (digits < text->size && text->data[digits] &&
	       strchr(evring_column_is_float(column) ? "0123456789.e+-" : "0123456789",
		      text->data[digits]))
		digits++;
	return digits && digits == text->size && (digits == 1 || *text->data != '0' ||
						  evring_column_is_float(column));
}

void evring_row_put_member(struct evring_row *row, const char *name,
			   const struct evring_column *column, struct evring_buffer *out)
{
	struct evring_buffer text = {};

	put_json_text(out, name, strlen(name));
	evring_buffer_put(out, ":", 1);
	if (!evring_row_put_text(row, column, &text))
		evring_buffer_put(out, "null", strlen("null"));
	else if (is_spelled_as_json(row, column, &text))
		evring_buffer_put(out, text.data, text.size);
	else
		put_json_text(out, text.data, text.size);
	out->failed |= text.failed;
	free(text.data);
}

bool evring_row_put_key(struct evring_row *row, const struct evring_column *column,
			struct evring_buffer *out)
{
	const struct evring_field *field = column->ref.field;
	size_t start = out->size;
	int64_t number;
	bool found;

	if (column->source == EVRING_COLUMN_EVENT)
		return true;
	if (column->source != EVRING_COLUMN_FIELD &&
	    context_number(row->event, column->source, &number)) {
		evring_buffer_put_le(out, number, sizeof(number));
		found = true;
	} else if (column->source != EVRING_COLUMN_FIELD || is_composite(field) ||
		   evring_means_address(evring_meaning_of(row->event->class, field))) {
		found = evring_row_put_text(row, column, out);
	} else {
		found = evring_field_ref_seek(&column->ref, row->event, &row->walk);
		evring_buffer_put(out, row->walk.value, found ? row->walk.size : 0);
	}
	/* A size after each part keeps the parts apart. */
	evring_buffer_put_le(out, found ? out->size - start : UINT32_MAX, sizeof(uint32_t));
	return found;
}
