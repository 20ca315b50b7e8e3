// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tables that a trace has, and their columns. */
#include "base/array.h"
#include "sql/query.h"

#define MAX_COLUMNS 2000	/* SQLite's own limit */

/* SQL takes no notice of case, so a name that differs only in that is numbered. */
static struct sql_table *add_table(struct query *query, enum table_type type, const char *name)
{
	size_t size = strlen(name);
	char *key = malloc(size + 16);
	struct sql_table *table = NULL;

	for (unsigned int number = 1; key; number++) {
		sprintf(key, number > 1 ? "%s#%u" : "%s", name, number);
		for (char *at = key; *at; at++)
			*at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
		table = evring_table_get(&query->tables, key, strlen(key),
					 sizeof(*table) + size + 16, "kinds of events");
		if (!table || (table->query && !strncmp(table->name, name, size)))
			break;
		if (table->query)
			continue;
		table->query = query;
		table->type = type;
		sprintf(table->name, number > 1 ? "%s#%u" : "%s", name, number);
		if (sqlite3_create_module(query->db, table->name, &evring_sql_module, table) !=
		    SQLITE_OK)
			table = NULL;
		break;
	}
	if (!table && errno != E2BIG)
		evring_no_memory();
	free(key);
	return table;
}

static int add_class(struct query *query, const struct evring_class *class)
{
	struct sql_table *table;
	char *name;

	if (asprintf(&name, "%s:%s", class->names.provider, class->names.event) < 0)
		return evring_no_memory();
	table = add_table(query, TABLE_KIND, name);
	free(name);
	if (!table || evring_array_grow(&table->classes, table->nr_classes, sizeof(class)))
		return -errno;
	table->classes[table->nr_classes++] = class;
	query->names_tasks |= evring_scheduler_names_tasks(class);
	for (unsigned int i = 0; i < class->nr_fields; i++)
		if (evring_sql_add_names(&query->constants, class, &class->fields[i]))
			return -errno;
	return 0;
}

static bool lists_classes(const struct evring_reader *reader)
{
	const struct evring_source *source;

	for (unsigned int i = 0; (source = evring_reader_source(reader, i)); i++)
		if (!source->ops->class_at || !source->ops->is_lossless)
			return false;
	return true;
}

static int list_classes(struct query *query)
{
	const struct evring_source *source;
	const struct evring_class *class;
	uint64_t lost;

	for (unsigned int i = 0; (source = evring_reader_source(query->catalog, i)); i++) {
		query->has_loss |= !source->ops->is_lossless(source);
		for (unsigned int j = 0; (class = source->ops->class_at(source, j, &lost)); j++)
			if (add_class(query, class))
				return -errno;
	}
	return 0;
}

static int read_classes(struct query *query)
{
	const struct evring_class *class;
	const struct evring_event *event;
	int got;

	while ((got = evring_sql_read(query, query->catalog, &event)) > 0)
		query->has_loss |= !event->class;
	for (unsigned int i = 0; !got && (class = evring_reader_class(query->catalog, i)); i++)
		got = add_class(query, class);
	return got;
}

int evring_sql_load_catalog(struct query *query)
{
	query->catalog = evring_sql_open_reader(query);
	if (!query->catalog)
		return query->error;
	query->is_encrypted = evring_reader_is_encrypted(query->catalog);
	if (!add_table(query, TABLE_EVENTS, "events") || !add_table(query, TABLE_SPANS, "spans") ||
	    !add_table(query, TABLE_LOSS, "loss"))
		return -errno;
	return lists_classes(query->catalog) ? list_classes(query) : read_classes(query);
}

static int add_context(struct schema *schema, int first, int last)
{
	for (int source = first; source <= last; source++)
		if (evring_schema_add_context(schema, source))
			return -errno;
	return 0;
}

static int add_fields(struct sql_table *table)
{
	for (size_t i = 0; i < table->nr_classes; i++) {
		struct schema_map *map = evring_schema_map(&table->schema, table->classes[i]);

		if (!map)
			return -errno;
		free(map);
	}
	return 0;
}

/* What is seldom of use is there to be asked for, but is not in "*". */
static int add_event_columns(struct sql_table *table)
{
	int last = table->type == TABLE_KIND ? EVRING_COLUMN_COMM : EVRING_COLUMN_LEVEL;
	struct schema *schema = &table->schema;
	int error = add_context(schema, EVRING_COLUMN_TIME, last) ?: add_fields(table);
	bool has_ids = false;

	for (size_t i = 0; i < table->nr_classes; i++)
		has_ids |= table->classes[i]->nr_activity_ids || table->classes[i]->header.opcode;
	if (!error && has_ids)
		error = add_context(schema, EVRING_COLUMN_OPCODE, EVRING_COLUMN_RELATED);
	table->nr_visible = schema->count;
	schema->with_numbers = true;
	return error ?: add_fields(table) ?:
	       add_context(schema, EVRING_COLUMN_LEVEL, EVRING_COLUMN_STACK);
}

static int add_collation(struct sql_table *table, unsigned int index, char name[32])
{
	struct evring_table *names = evring_sql_add_collation(table->query,
							      table->type == TABLE_SPANS, name);
	int error = names ? 0 : -ENOMEM;

	for (size_t i = 0; i < table->nr_classes && !error; i++) {
		struct schema_map *map = evring_schema_map(&table->schema, table->classes[i]);

		error = map ? 0 : -errno;
		for (unsigned int j = 0; map && j < map->count && !error; j++)
			if (map->places[j].index == index)
				error = evring_sql_add_names(names, table->classes[i],
							     map->places[j].column.ref.field);
		free(map);
	}
	return error;
}

int evring_sql_declare(struct sql_table *table)
{
	static const char *const types[] = {
		[CELL_SIGNED] = "INTEGER", [CELL_UNSIGNED] = SQL_UNSIGNED, [CELL_HEX] = SQL_HEX,
		[CELL_REAL] = "REAL",	   [CELL_NAME] = "TEXT",	   [CELL_TEXT] = "TEXT",
		[CELL_LABEL] = "TEXT",
	};
	struct schema *schema = &table->schema;
	int error;

	if (table->columns)
		return 0;
	schema->limit = MAX_COLUMNS;
	table->nr_visible = MAX_COLUMNS;
	if (table->type == TABLE_SPANS || table->type == TABLE_LOSS)
		error = table->type == TABLE_SPANS ? evring_schema_of_spans(schema) :
						     evring_schema_of_loss(schema);
	else
		error = add_event_columns(table);
	if (error)
		return error;
	table->columns = calloc(schema->count, sizeof(*table->columns));
	if (!table->columns)
		return evring_no_memory();
	table->nr_columns = schema->count;
	for (unsigned int i = 0; i < table->nr_columns; i++) {
		const struct schema_column *column = schema->columns[i];
		char collation[32] = "BINARY";

		if (column->type == CELL_NAME && add_collation(table, i, collation))
			return -errno;
		table->columns[i] =
			sqlite3_mprintf("\"%w\" %s%s COLLATE %s", column->name, types[column->type],
					i < table->nr_visible ? "" : " HIDDEN", collation);
		if (!table->columns[i])
			return evring_no_memory();
	}
	return 0;
}

static void clear_table(void *value)
{
	struct sql_table *table = value;

	evring_schema_clear(&table->schema);
	for (unsigned int i = 0; i < table->nr_columns; i++)
		sqlite3_free(table->columns[i]);
	free(table->columns);
	free(table->classes);
}

void evring_sql_clear_catalog(struct query *query)
{
	evring_table_clear(&query->tables, clear_table);
	evring_table_clear(&query->constants, NULL);
	evring_reader_free(query->catalog);
}
