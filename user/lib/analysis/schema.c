// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <sys/param.h>
#include <shared/filter.h>
#include "analysis/schema.h"
#include "base/array.h"

#define MAX_NAME 400	/* bytes of a field's name that its column has */

static const char *const context_names[] = {
	[EVRING_COLUMN_TIME] = "time_ns", [EVRING_COLUMN_HOST] = "host",
	[EVRING_COLUMN_CPU] = "cpu", [EVRING_COLUMN_TID] = "tid", [EVRING_COLUMN_COMM] = "comm",
	[EVRING_COLUMN_PROVIDER] = "provider", [EVRING_COLUMN_NAME] = "event",
	[EVRING_COLUMN_LEVEL] = "level", [EVRING_COLUMN_OPCODE] = "opcode",
	[EVRING_COLUMN_ACTIVITY] = "activity", [EVRING_COLUMN_RELATED] = "related_activity",
	[EVRING_COLUMN_PID] = "tgid", [EVRING_COLUMN_DURATION] = "duration_ns",
	[EVRING_COLUMN_STACK] = "stack",
};

const char *evring_context_name(enum evring_column_source source)
{
	return context_names[source];
}

/* Return 1 if @name was free, 0 if not, or an error. */
static int claim(struct schema *schema, const char *name)
{
	size_t count = schema->names.count;

	for (; *name; name++)
		evring_buffer_put_le(&schema->key, tolower((unsigned char)*name), 1);
	if (!evring_table_get_built(&schema->names, &schema->key, 0, "columns"))
		return -errno;
	return schema->names.count > count;
}

/* A name that is taken becomes "field_NAME", and then "field_NAME_2". */
static struct schema_column *add_column(struct schema *schema, const char *key, size_t key_size,
					const char *wanted, enum cell_type type)
{
	struct schema_column *column;
	char name[MAX_NAME + 32];
	int is_free;

	if (schema->count == schema->limit) {
		evring_fail(E2BIG,
			    "a table would have more than %u columns; select fewer events with -e",
			    schema->limit);
		return NULL;
	}
	snprintf(name, sizeof(name), "%.*s", MAX_NAME + 8, *wanted ? wanted : "field");
	for (unsigned int tries = 1; !(is_free = claim(schema, name)); tries++) {
		int size = sprintf(name, "field_%.*s", MAX_NAME + 8, wanted);

		if (tries > 1)
			sprintf(name + size, "_%u", tries == 2 ? tries : schema->count + tries);
	}
	if (is_free < 0 || evring_array_grow(&schema->columns, schema->count, sizeof(column)))
		return NULL;
	column = evring_table_get(&schema->by_field, key, key_size,
				  sizeof(*column) + strlen(name) + 1, "columns");
	if (!column)
		return NULL;
	column->index = schema->count;
	column->type = type;
	memcpy(column->name, name, strlen(name) + 1);
	schema->columns[schema->count++] = column;
	return column;
}

/* Its key has no NUL, and so is no field's. */
struct schema_column *evring_schema_add(struct schema *schema, const char *name,
					enum cell_type type)
{
	return add_column(schema, name, strlen(name), name, type);
}

int evring_schema_add_context(struct schema *schema, enum evring_column_source source)
{
	bool is_integer = evring_column_is_integer(&(struct evring_column){ .source = source });
	const char *name = context_names[source];
	struct schema_column *column;

	if (evring_table_find(&schema->names, name, strlen(name)))
		return 0;
	column = evring_schema_add(schema, name, is_integer ? CELL_SIGNED : CELL_TEXT);
	if (column)
		column->source = source;
	return column ? 0 : -errno;
}

/* Flags and results are of use as numbers, so their names get a column of their own. */
static bool has_label_column(const struct evring_class *class, const struct evring_field *field)
{
	enum evring_meaning_kind kind = evring_meaning_of(class, field)->kind;

	return kind == EVRING_MEANS_FLAGS || kind == EVRING_MEANS_RESULT;
}

static enum cell_type type_of(const struct evring_class *class, const struct evring_column *column)
{
	const struct evring_field *field = column->ref.field;
	enum evring_meaning_kind kind = evring_meaning_of(class, field)->kind;

	if (!evring_column_is_integer(column))
		return evring_column_is_float(column) ? CELL_REAL : CELL_TEXT;
	if (kind == EVRING_MEANS_ENUM || field->format == EVENTHEADER_FORMAT_ERRNO)
		return CELL_NAME;
	if (kind && !has_label_column(class, field))
		return CELL_TEXT;
	if (field->format == EVENTHEADER_FORMAT_HEX)
		return CELL_HEX;
	return evring_field_is_signed(field) ? CELL_SIGNED : CELL_UNSIGNED;
}

static int place(struct schema *schema, struct schema_map *map,
		 const struct evring_named_column *field, enum cell_type type, const char *suffix)
{
	size_t size = strlen(field->name), kept = MIN(size, MAX_NAME);
	char *key = malloc(size + 2), name[MAX_NAME + 8];
	struct schema_column *column;

	if (!key)
		return evring_no_memory();
	*(stpcpy(key, field->name) + 1) = suffix[!!*suffix];
	while (kept < size && (field->name[kept] & 0xc0) == 0x80)
		kept--;
	sprintf(name, "%.*s%s", (int)kept, field->name, suffix);
	column = evring_table_find(&schema->by_field, key, size + 2) ?:
		 add_column(schema, key, size + 2, name, type);
	free(key);
	if (!column)
		return -errno;
	column->source = EVRING_COLUMN_FIELD;
	column->type = MAX(column->type, type);
	map->places[map->count++] = (struct schema_place){ column->index, type, field->column };
	return 0;
}

static int by_index(const void *left, const void *right)
{
	const struct schema_place *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

struct schema_map *evring_schema_map(struct schema *schema, const struct evring_class *class)
{
	struct evring_named_column *fields = evring_class_columns(class);
	struct schema_map *map =
		calloc(1, sizeof(*map) + 2UL * class->nr_fields * sizeof(*map->places));
	int error = fields && map ? 0 : evring_no_memory();

	for (const struct evring_named_column *field = fields; !error && field->name; field++) {
		enum cell_type type = type_of(class, &field->column);

		error = place(schema, map, field, type, "");
		if (!error && has_label_column(class, field->column.ref.field))
			error = place(schema, map, field, CELL_LABEL, "_label");
		if (!error && type == CELL_NAME && schema->with_numbers)
			error = place(schema, map, field, CELL_SIGNED, "_number");
	}
	evring_columns_free(fields);
	if (error) {
		free(map);
		errno = -error;
		return NULL;
	}
	qsort(map->places, map->count, sizeof(*map->places), by_index);
	return map;
}

void evring_schema_clear(struct schema *schema)
{
	evring_table_clear(&schema->by_field, NULL);
	evring_table_clear(&schema->names, NULL);
	free(schema->columns);
	free(schema->key.data);
}

bool evring_cell_read(struct cell *cell, enum cell_type type, struct evring_row *row,
		      const struct evring_column *column, struct evring_buffer *text)
{
	cell->is_text = type > CELL_REAL;
	if (type == CELL_LABEL)
		return evring_row_put_label(row, column, text);
	return cell->is_text ? evring_row_put_text(row, column, text) :
			       evring_row_number(row, column, &cell->number);
}
