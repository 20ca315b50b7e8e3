// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>
#include <sys/param.h>
#include <shared/filter.h>
#include "analysis/span_rows.h"
#include "formats/parquet/partitions.h"
#include "formats/parquet/tables.h"

#define NS_A_DAY	((int64_t)NS_PER_SECOND * 86400)

enum { TIME, CPU, TID, COMM, LEVEL };

/* What only some events have. */
static const struct {
	enum evring_column_source source;
	uint32_t needs;			/* or 0, for activity ids */
} extras[] = {
	{ EVRING_COLUMN_OPCODE, 0 }, { EVRING_COLUMN_ACTIVITY, 0 }, { EVRING_COLUMN_RELATED, 0 },
	{ EVRING_COLUMN_PID, EVRING_CONTEXT_PID }, { EVRING_COLUMN_DURATION, EVRING_HAS_DURATION },
	{ EVRING_COLUMN_STACK, EVRING_CONTEXT_STACK },
};

#define NR_EXTRAS (sizeof(extras) / sizeof(extras[0]))

/* "spans" or "loss" */
struct fixed_table {
	struct schema schema;
	struct parquet_target target;	/* with no host */
	const struct parquet_field *fields[NR_SPAN_COLUMNS + EVRING_LOSS_SLOTS];
};

/* Each is paired by itself, so that loss on one casts no doubt on the spans of another. */
struct host {
	struct parquet_tables *tables;
	struct span_rows rows;
	struct parquet_target spans, loss;
	char name[];
};

struct place {
	const struct parquet_field *field;
	enum cell_type type;		/* to read it as */
	struct evring_column column;
};

struct class_places {
	struct parquet_target target;
	const struct parquet_field *common[PARQUET_NR_COMMON], *extras[NR_EXTRAS];
	uint32_t taken_extras;		/* whose name a field has */
	unsigned int count;
	struct place places[];
};

struct parquet_tables {
	struct parquet_dataset *dataset;
	struct parquet_partitions partitions;
	struct fixed_table spans, loss;
	const struct parquet_field *reason;
	struct evring_table hosts;
	const struct evring_source *last_source;
	struct host *last_host;
	struct evring_class_map classes;
	bool is_scouting, is_stop_new;
	bool (*is_start_new)(const struct evring_event *start, const void *context);
	const void *context;
};

static int64_t day_of(const struct evring_event *event, int64_t date)
{
	if (!(event->has & EVRING_HAS_TIME) || !event->source->has_epoch)
		return PARQUET_NO_DAY;
	return date / NS_A_DAY - (date % NS_A_DAY < 0);
}

static int take_span(void *user, const struct span_row *row)
{
	struct host *host = user;
	struct parquet_tables *tables = host->tables;
	struct parquet_partitions *all = &tables->partitions;
	struct parquet_partition *partition;
	struct cell cell;

	if (tables->is_scouting ||
	    !(tables->is_stop_new ||
	      (tables->is_start_new &&
	       tables->is_start_new(&row->activity->start, tables->context))))
		return 0;
	partition = evring_parquet_partition(all, &host->spans,
					     day_of(row->stop, row->activity->date));
	if (!partition)
		return -errno;
	for (enum span_column i = 0; i < NR_SPAN_COLUMNS; i++)
		if (tables->spans.fields[i] && evring_span_cell(&cell, row, i, &all->text) &&
		    evring_parquet_put_cell(all, partition, tables->spans.fields[i], &cell))
			return -errno;
	return evring_parquet_end_row(all, partition);
}

static struct host *find_host(struct parquet_tables *tables, const struct evring_source *source)
{
	const char *name = source->host ?: "";
	struct host *host;

	if (source == tables->last_source)
		return tables->last_host;
	host = evring_table_get(&tables->hosts, name, strlen(name) + 1,
				sizeof(*host) + strlen(name) + 1, "hosts");
	if (host && !host->tables) {
		host->tables = tables;
		memcpy(host->name, name, strlen(name));
		host->spans = tables->spans.target;
		host->loss = tables->loss.target;
		host->spans.host = host->name;
		host->loss.host = host->name;
		if (evring_span_rows_init(&host->rows, NULL, NULL))
			return NULL;
		host->rows.take = take_span;
		host->rows.user = host;
	}
	tables->last_source = host ? source : NULL;
	tables->last_host = host;
	return host;
}

static int add_loss(struct parquet_tables *tables, const struct evring_event *loss,
		    const char *reason)
{
	struct parquet_partitions *all = &tables->partitions;
	int64_t day = day_of(loss, evring_event_date(loss, loss->time));
	struct host *host = find_host(tables, loss->source);
	const struct fixed_table *table = &tables->loss;
	struct parquet_partition *partition;
	struct cell cell;

	partition = host ? evring_parquet_partition(all, &host->loss, day) : NULL;
	if (!partition)
		return -errno;
	for (unsigned int i = 0; i < table->schema.count; i++)
		if (table->fields[i] &&
		    evring_loss_cell(&cell, loss, table->schema.columns[i], &all->text) &&
		    evring_parquet_put_cell(all, partition, table->fields[i], &cell))
			return -errno;
	if (reason) {
		cell.is_text = true;
		evring_buffer_put_text(&all->text, reason, strlen(reason), EVRING_UTF8);
		if (evring_parquet_put_cell(all, partition, tables->reason, &cell))
			return -errno;
	}
	return evring_parquet_end_row(all, partition);
}

int evring_parquet_add_incomplete(struct parquet_tables *tables, const struct evring_event *last,
				  const char *reason)
{
	return add_loss(tables, &(struct evring_event){
		.source = last->source, .has = last->has & EVRING_HAS_TIME,
		.time = last->time, .lost_since = last->time, .wall_clock = last->wall_clock,
	}, reason);
}

static enum parquet_type type_of(enum cell_type type, const struct evring_field *field)
{
	if (type >= CELL_REAL)
		return type == CELL_REAL ? PARQUET_REAL : PARQUET_TEXT;
	if (!field || evring_field_is_signed(field))
		return PARQUET_INTEGER;
	return evring_is_fixed(field->encoding) && evring_unit_size(field->encoding) < 8 ?
		       PARQUET_INTEGER : PARQUET_WIDE;
}

static const struct parquet_field *context_field(struct parquet_tables *tables,
						 struct parquet_table *table,
						 enum evring_column_source source, bool is_taken)
{
	bool is_integer = evring_column_is_integer(&(struct evring_column){ .source = source });
	char name[32];

	snprintf(name, sizeof(name), "%s%s", is_taken ? "$" : "", evring_context_name(source));
	return evring_parquet_field(tables->dataset, table, name,
				    is_integer ? PARQUET_INTEGER : PARQUET_TEXT);
}

static int set_places(struct parquet_tables *tables, struct class_places *class,
		      const struct schema *schema, const struct schema_map *map)
{
	static const enum evring_column_source common[PARQUET_NR_COMMON] = {
		EVRING_COLUMN_TIME, EVRING_COLUMN_CPU, EVRING_COLUMN_TID, EVRING_COLUMN_COMM,
		EVRING_COLUMN_LEVEL,
	};
	struct parquet_table *table = class->target.table;

	for (unsigned int i = 0; i < PARQUET_NR_COMMON; i++) {
		class->common[i] = context_field(tables, table, common[i], false);
		if (!class->common[i])
			return -errno;
	}
	for (; class->count < map->count; class->count++) {
		const struct schema_place *from = &map->places[class->count];
		struct place *to = &class->places[class->count];

		to->field = evring_parquet_field(tables->dataset, table,
						 schema->columns[from->index]->name,
						 type_of(from->type, from->column.ref.field));
		if (!to->field)
			return -errno;
		to->column = from->column;
		to->type = from->type;
		/* Another host gave the column its type, and has no names for these numbers. */
		if (to->field->type != PARQUET_TEXT && to->type != CELL_LABEL &&
		    evring_column_is_integer(&to->column))
			to->type = CELL_SIGNED;
	}
	for (unsigned int i = 0; i < NR_EXTRAS; i++) {
		const char *name = evring_context_name(extras[i].source);

		if (evring_table_find(&schema->names, name, strlen(name)))
			class->taken_extras |= 1U << i;
	}
	return 0;
}

/* DuckDB cannot read a table that has no file, as when its days have all been removed. */
static int add_empty_file(struct parquet_tables *tables, struct parquet_table *table)
{
	struct parquet_target target = { .table = table, .nr_always = PARQUET_MAX_COLUMNS };

	if (!faccessat(tables->dataset->folder.fd, table->path, F_OK, 0))
		return 0;
	return evring_parquet_partition(&tables->partitions, &target, PARQUET_NO_DAY) ? 0 : -errno;
}

/* With the names that no field may have. */
static struct schema_map *map_class(struct schema *schema, const struct evring_class *class)
{
	for (int source = EVRING_COLUMN_TIME; source <= EVRING_COLUMN_LEVEL; source++)
		if (evring_schema_add_context(schema, source))
			return NULL;
	return evring_schema_add(schema, "date", CELL_TEXT) ? evring_schema_map(schema, class) :
							      NULL;
}

static struct class_places *new_class(struct parquet_tables *tables,
				      const struct evring_event *event)
{
	char path[PARQUET_PATH_SIZE], provider[PARQUET_NAME_SIZE], name[PARQUET_NAME_SIZE];
	struct schema schema = { .limit = PARQUET_MAX_COLUMNS, .with_numbers = true };
	struct schema_map *map = map_class(&schema, event->class);
	struct host *host = find_host(tables, event->source);
	struct class_places *class = NULL;
	struct parquet_table *table;

	snprintf(path, sizeof(path), PARQUET_EVENTS "/provider=%s/event=%s",
		 evring_parquet_escape(provider, event->class->names.provider),
		 evring_parquet_escape(name, event->class->names.event));
	table = map && host ? evring_parquet_table(tables->dataset, path) : NULL;
	if (table) {
		class = calloc(1, sizeof(*class) + map->count * sizeof(*class->places));
		if (!class)
			evring_no_memory();
	}
	if (class) {
		class->target = (struct parquet_target){
			.table = table, .host = host->name, .nr_always = PARQUET_NR_COMMON,
		};
		if (set_places(tables, class, &schema, map) || add_empty_file(tables, table)) {
			free(class);
			class = NULL;
		}
	}
	free(map);
	evring_schema_clear(&schema);
	return class;
}

static int put_column(struct parquet_partitions *all, struct parquet_partition *partition,
		      struct evring_row *row, const struct place *place)
{
	struct cell cell;

	cell.is_text = false;
	if (place->type < CELL_REAL ? !evring_row_number(row, &place->column, &cell.number) :
	    !evring_cell_read(&cell, place->type, row, &place->column, &all->text)) {
		all->text.size = 0;
		return 0;
	}
	return evring_parquet_put_cell(all, partition, place->field, &cell);
}

static int put_context(struct parquet_partitions *all, struct parquet_partition *partition,
		       struct evring_row *row, const struct parquet_field *field,
		       enum evring_column_source source)
{
	struct place place = { .field = field, .column.source = source };

	place.type = evring_column_is_integer(&place.column) ? CELL_SIGNED : CELL_TEXT;
	return put_column(all, partition, row, &place);
}

static int put_extras(struct parquet_tables *tables, struct class_places *class,
		      struct parquet_partition *partition, struct evring_row *row)
{
	const struct evring_event *event = row->event;
	bool has_ids = event->class->nr_activity_ids || event->class->header.opcode;

	for (unsigned int i = 0; i < NR_EXTRAS; i++) {
		if (extras[i].needs ? !(event->has & extras[i].needs) : !has_ids)
			continue;
		if (!class->extras[i])
			class->extras[i] = context_field(tables, class->target.table,
							 extras[i].source,
							 class->taken_extras >> i & 1);
		if (!class->extras[i] ||
		    !parquet_column(&tables->partitions, partition, class->extras[i]) ||
		    put_context(&tables->partitions, partition, row, class->extras[i],
				extras[i].source))
			return errno > 0 ? -errno : -ENOMEM;
	}
	return 0;
}

static int put_common(struct parquet_partitions *all, struct parquet_partition *partition,
		      const struct class_places *class, struct evring_row *row, int64_t date)
{
	const struct evring_event *event = row->event;

	if (event->has & EVRING_HAS_TIME)
		parquet_put_integer(all, partition, class->common[TIME], date);
	if (event->has & EVRING_HAS_CPU)
		parquet_put_integer(all, partition, class->common[CPU], event->cpu);
	if (event->has & EVRING_CONTEXT_TID)
		parquet_put_integer(all, partition, class->common[TID], event->tid);
	if (event->has & EVRING_HAS_LEVEL)
		parquet_put_integer(all, partition, class->common[LEVEL],
				    event->class->names.level);
	if (!(event->has & EVRING_CONTEXT_COMM))
		return 0;
	return put_context(all, partition, row, class->common[COMM], EVRING_COLUMN_COMM);
}

int evring_parquet_add(struct parquet_tables *tables, const struct evring_event *event)
{
	struct parquet_partitions *all = &tables->partitions;
	int64_t date = evring_event_date(event, event->time);
	struct parquet_partition *partition;
	struct class_places *class;
	struct evring_row row;
	void **slot;

	if (!event->class)
		return add_loss(tables, event, NULL);
	slot = evring_class_map_slot(&tables->classes, event);
	if (!slot)
		return evring_no_memory();
	if (!*slot)
		*slot = new_class(tables, event);
	class = *slot;
	if (!class)
		return -errno;
	partition = evring_parquet_partition(all, &class->target, day_of(event, date));
	if (!partition)
		return -errno;
	evring_row_init(&row, event);
	if (put_common(all, partition, class, &row, date))
		return -errno;
	for (unsigned int i = 0; i < class->count; i++) {
		/* The column is there even if no event has a value for it. */
		parquet_column(all, partition, class->places[i].field);
		if (put_column(all, partition, &row, &class->places[i]))
			return -errno;
	}
	if (put_extras(tables, class, partition, &row))
		return -errno;
	return evring_parquet_end_row(all, partition);
}

int evring_parquet_pair(struct parquet_tables *tables, const struct evring_event *event,
			bool is_new)
{
	struct host *host = find_host(tables, event->source);

	tables->is_stop_new = is_new;
	return host ? evring_span_rows_add(&host->rows, event) : -errno;
}

int evring_parquet_scout(struct parquet_tables *tables, const struct evring_event *event)
{
	tables->is_scouting = true;
	return evring_parquet_pair(tables, event, false);
}

int evring_parquet_end_scouting(struct parquet_tables *tables)
{
	struct host *host;
	int err = 0;

	tables->last_source = NULL;
	evring_table_for_each(host, &tables->hosts)
		err = evring_span_rows_end_pass(&host->rows) ?: err;
	tables->is_scouting = false;
	return err;
}

void evring_parquet_allow_late_starts(struct parquet_tables *tables,
				      bool (*is_new)(const struct evring_event *start,
						     const void *context),
				      const void *context)
{
	tables->is_start_new = is_new;
	tables->context = context;
}

uint64_t evring_parquet_oldest_start(const struct parquet_tables *tables)
{
	uint64_t time = UINT64_MAX;
	const struct host *host;

	evring_table_for_each(host, &tables->hosts) {
		const struct evring_activity *oldest = evring_pairing_oldest(&host->rows.pairing);

		time = oldest ? MIN(time, oldest->start.time) : time;
	}
	return time;
}

bool evring_parquet_was_misled(const struct parquet_tables *tables)
{
	const struct host *host;

	evring_table_for_each(host, &tables->hosts)
		if (evring_pairing_was_misled(&host->rows.pairing))
			return true;
	return false;
}

int evring_parquet_tables_finish(struct parquet_tables *tables)
{
	return evring_parquet_partitions_finish(&tables->partitions);
}

static int declare(struct parquet_tables *tables, struct fixed_table *fixed, const char *path,
		   int (*add_columns)(struct schema *schema))
{
	struct parquet_target *target = &fixed->target;

	fixed->schema.limit = sizeof(fixed->fields) / sizeof(fixed->fields[0]);
	target->table = evring_parquet_table(tables->dataset, path);
	target->nr_always = PARQUET_MAX_COLUMNS;
	if (!target->table || add_columns(&fixed->schema))
		return -errno;
	for (unsigned int i = 0; i < fixed->schema.count; i++) {
		const struct schema_column *column = fixed->schema.columns[i];

		if (!strcmp(column->name, "host"))
			continue;
		fixed->fields[i] = evring_parquet_field(tables->dataset, target->table,
							column->name, type_of(column->type, NULL));
		if (!fixed->fields[i])
			return -errno;
	}
	return add_empty_file(tables, target->table);
}

struct parquet_tables *evring_parquet_tables_new(struct parquet_batch *batch)
{
	struct parquet_tables *tables = calloc(1, sizeof(*tables));
	int code;

	if (!tables) {
		evring_no_memory();
		return NULL;
	}
	tables->dataset = batch->dataset;
	if (!evring_parquet_partitions_init(&tables->partitions, batch) &&
	    !declare(tables, &tables->spans, "spans", evring_schema_of_spans) &&
	    !declare(tables, &tables->loss, "loss", evring_schema_of_loss))
		tables->reason = evring_parquet_field(tables->dataset, tables->loss.target.table,
						      "incomplete", PARQUET_TEXT);
	if (tables->reason)
		return tables;
	code = errno;
	evring_parquet_tables_free(tables);
	errno = code;
	return NULL;
}

static void clear_host(void *host)
{
	evring_span_rows_clear(&((struct host *)host)->rows);
}

void evring_parquet_tables_free(struct parquet_tables *tables)
{
	if (!tables)
		return;
	evring_class_map_clear(&tables->classes, free);
	evring_table_clear(&tables->hosts, clear_host);
	evring_parquet_partitions_clear(&tables->partitions);
	evring_schema_clear(&tables->spans.schema);
	evring_schema_clear(&tables->loss.schema);
	free(tables);
}
