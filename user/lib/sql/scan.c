// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The virtual tables. Each scan reads the trace anew, and keeps only its present row. */
#include <sys/param.h>
#include "sql/query.h"

#define PROGRESS_EVENTS	65536
#define MAX_CONDITIONS	16

struct virtual_table {
	sqlite3_vtab base;
	struct sql_table *table;
};

/* Where a class has each column. */
struct scan_class {
	bool is_wanted;
	struct evring_column columns[];
};

struct scan {
	sqlite3_vtab_cursor base;
	struct sql_table *table;
	struct evring_reader *reader;
	uint64_t used;			/* a bit for each column, as SQLite gives it */
	sqlite3_value *provider, *name;	/* that rows must have; or NULL */
	int64_t row_id;
	bool is_at_end;
	struct evring_buffer text;

	struct evring_class_map classes;
	const struct scan_class *class;
	struct evring_row row;

	/* One event can end several spans, so their cells wait here. */
	struct span_rows *spans;
	struct waiting_row {
		struct waiting_cell {
			enum { IS_NULL, IS_NUMBER, IS_TEXT } type;
			int64_t number;		/* or the text's offset */
			size_t size;
		} cells[NR_SPAN_COLUMNS];
	} *waiting;
	size_t nr_waiting, nr_given, capacity;
};

struct evring_reader *evring_sql_open_reader(struct query *query)
{
	struct evring_reader *reader = query->options->open(query->options->context);

	if (!reader)
		query->error = errno > 0 ? -errno : -EIO;
	return reader;
}

int evring_sql_read(struct query *query, struct evring_reader *reader,
		    const struct evring_event **event)
{
	if (++query->nr_read % PROGRESS_EVENTS == 0 && query->options->progress)
		query->options->progress(query->nr_read, query->options->context);
	return evring_reader_next(reader, event);
}

static int to_status(struct query *query, int error)
{
	if (error < 0)
		query->error = error;
	return error < 0 ? SQLITE_ERROR : SQLITE_OK;
}

static int connect_table(sqlite3 *db, void *data, int argc, const char *const *argv,
			 sqlite3_vtab **result, char **message)
{
	struct sql_table *table = data;
	struct virtual_table *virtual;
	int status = to_status(table->query, evring_sql_declare(table));
	sqlite3_str *text = sqlite3_str_new(db);
	char *sql;

	(void)argc;
	(void)argv;
	(void)message;
	for (unsigned int i = 0; !status && i < table->nr_columns; i++)
		sqlite3_str_appendf(text, "%s%s", i ? ", " : "CREATE TABLE x(", table->columns[i]);
	sqlite3_str_appendall(text, ")");
	sql = sqlite3_str_finish(text);
	if (!status)
		status = sql ? sqlite3_declare_vtab(db, sql) : SQLITE_NOMEM;
	sqlite3_free(sql);
	virtual = status ? NULL : calloc(1, sizeof(*virtual));
	if (!virtual)
		return status ?: SQLITE_NOMEM;
	virtual->table = table;
	*result = &virtual->base;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *virtual)
{
	free(virtual);
	return SQLITE_OK;
}

/* A letter for what the scan can make of a condition, or 0. SQLite still checks them all. */
static char classify(const struct sql_table *table, sqlite3_index_info *info, int index)
{
	const struct sqlite3_index_constraint *condition = &info->aConstraint[index];
	bool is_equality = condition->op == SQLITE_INDEX_CONSTRAINT_EQ;
	bool is_name = is_equality &&
		       !sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY");
	enum evring_column_source source;

	if (!condition->usable || condition->iColumn < 0 || table->type == TABLE_LOSS)
		return 0;
	if (table->type == TABLE_SPANS)
		return is_name && condition->iColumn == SPAN_KIND ? 'n' : 0;
	source = table->schema.columns[condition->iColumn]->source;
	if (is_name && (source == EVRING_COLUMN_PROVIDER || source == EVRING_COLUMN_NAME))
		return source == EVRING_COLUMN_NAME ? 'n' : 'p';
	if (source != EVRING_COLUMN_TIME)
		return 0;
	if (condition->op == SQLITE_INDEX_CONSTRAINT_GE ||
	    condition->op == SQLITE_INDEX_CONSTRAINT_GT)
		return '>';
	if (condition->op == SQLITE_INDEX_CONSTRAINT_LE ||
	    condition->op == SQLITE_INDEX_CONSTRAINT_LT)
		return '<';
	return is_equality ? '=' : 0;
}

/* The plan is the mask of used columns, a space, and a letter for each value that is passed on. */
static int plan_scan(sqlite3_vtab *virtual, sqlite3_index_info *info)
{
	char letters[MAX_CONDITIONS + 1] = "";
	int count = 0;

	for (int i = 0; i < info->nConstraint && count < MAX_CONDITIONS; i++) {
		letters[count] = classify(((struct virtual_table *)virtual)->table, info, i);
		/* A list after IN would take a scan for each of its values. */
		if (sqlite3_vtab_in(info, i, -1))
			letters[count] = '\0';
		if (letters[count])
			info->aConstraintUsage[i].argvIndex = ++count;
	}
	info->idxStr = sqlite3_mprintf("%llx %s", (unsigned long long)info->colUsed, letters);
	info->needToFreeIdxStr = true;
	info->estimatedCost = 1e12 - count;
	info->estimatedRows = 1000000;
	return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_scan(sqlite3_vtab *virtual, sqlite3_vtab_cursor **cursor)
{
	struct scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return SQLITE_NOMEM;
	scan->table = ((struct virtual_table *)virtual)->table;
	*cursor = &scan->base;
	return SQLITE_OK;
}

static void reset(struct scan *scan)
{
	if (scan->spans)
		evring_span_rows_clear(scan->spans);
	free(scan->spans);
	free(scan->waiting);
	free(scan->text.data);
	sqlite3_value_free(scan->provider);
	sqlite3_value_free(scan->name);
	evring_class_map_clear(&scan->classes, free);
	evring_reader_free(scan->reader);
	*scan = (struct scan){ .base = scan->base, .table = scan->table };
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
	reset((struct scan *)cursor);
	free(cursor);
	return SQLITE_OK;
}

/* A name that is not plain ASCII may be spelled otherwise in its column, so SQLite checks it. */
static bool may_equal(sqlite3_value *wanted, const char *name)
{
	const char *text = wanted ? (const char *)sqlite3_value_text(wanted) : NULL;

	for (const char *at = name; text && *at; at++)
		if (*at & 0x80)
			return true;
	return !text || !strcmp(text, name);
}

static bool is_of_table(const struct sql_table *table, const struct evring_class *class)
{
	const struct evring_names *names = table->type == TABLE_KIND ? &table->classes[0]->names :
								       NULL;

	return !names || (!strcmp(names->provider, class->names.provider) &&
			  !strcmp(names->event, class->names.event));
}

static struct scan_class *new_class(struct scan *scan, const struct evring_class *of)
{
	struct sql_table *table = scan->table;
	bool is_wanted = is_of_table(table, of) && may_equal(scan->provider, of->names.provider) &&
			 may_equal(scan->name, of->names.event);
	unsigned int count = is_wanted ? table->nr_columns : 0;
	struct scan_class *class = calloc(1, sizeof(*class) + count * sizeof(*class->columns));
	struct schema_map *map;

	if (!class || !is_wanted)
		return class;
	class->is_wanted = true;
	for (unsigned int i = 0; i < count; i++)
		if (table->schema.columns[i]->source != EVRING_COLUMN_FIELD)
			class->columns[i].source = table->schema.columns[i]->source;
	if (table->type != TABLE_KIND)
		return class;
	map = evring_schema_map(&table->schema, of);
	if (!map) {
		free(class);
		return NULL;
	}
	/* A trace that is still being recorded may have gained columns. */
	for (unsigned int i = 0; i < map->count && map->places[i].index < count; i++)
		class->columns[map->places[i].index] = map->places[i].column;
	free(map);
	return class;
}

static int next_event(struct scan *scan)
{
	bool wants_loss = scan->table->type == TABLE_LOSS;
	const struct evring_event *event;
	int got;

	while ((got = evring_sql_read(scan->table->query, scan->reader, &event)) > 0) {
		void **slot = event->class && !wants_loss ?
			      evring_class_map_slot(&scan->classes, event) : NULL;

		if (!event->class != wants_loss)
			continue;
		if (slot && !*slot)
			*slot = new_class(scan, event->class);
		scan->class = slot ? *slot : NULL;
		if (!scan->class && !wants_loss)
			return evring_no_memory();
		if (wants_loss || scan->class->is_wanted) {
			evring_row_init(&scan->row, event);
			break;
		}
	}
	return got;
}

static int take_span(void *user, const struct span_row *row)
{
	struct scan *scan = user;
	struct waiting_row *waiting;

	if (!may_equal(scan->name, row->activity->kind->label))
		return 0;
	if (scan->nr_waiting == scan->capacity) {
		waiting = reallocarray(scan->waiting, scan->capacity + 4, sizeof(*waiting));
		if (!waiting)
			return evring_no_memory();
		scan->waiting = waiting;
		scan->capacity += 4;
	}
	waiting = &scan->waiting[scan->nr_waiting++];
	for (enum span_column i = 0; i < NR_SPAN_COLUMNS; i++) {
		size_t start = scan->text.size;
		struct cell cell;

		if (!(scan->used >> i & 1) || !evring_span_cell(&cell, row, i, &scan->text))
			waiting->cells[i].type = IS_NULL;
		else if (cell.is_text)
			waiting->cells[i] = (struct waiting_cell){ IS_TEXT, start,
								   scan->text.size - start };
		else
			waiting->cells[i] = (struct waiting_cell){ IS_NUMBER, cell.number.s, 0 };
	}
	return scan->text.failed ? evring_no_memory() : 0;
}

static int next_span(struct scan *scan)
{
	const struct evring_event *event;
	int got = 1;

	if (++scan->nr_given < scan->nr_waiting)
		return 1;
	scan->nr_waiting = 0;
	scan->nr_given = 0;
	scan->text.size = 0;
	while (!scan->nr_waiting &&
	       (got = evring_sql_read(scan->table->query, scan->reader, &event)) > 0)
		if (evring_span_rows_add(scan->spans, event))
			return -errno;
	return got ?: evring_span_rows_end_pass(scan->spans);
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
	struct scan *scan = (struct scan *)cursor;
	int got = scan->spans ? next_span(scan) : next_event(scan);

	scan->row_id++;
	scan->is_at_end = got <= 0;
	return to_status(scan->table->query, got);
}

static int open_reader(struct scan *scan, bool wants_names)
{
	evring_reader_free(scan->reader);
	scan->reader = evring_sql_open_reader(scan->table->query);
	if (scan->reader && wants_names)
		evring_reader_name_tasks(scan->reader);
	return scan->reader ? 0 : scan->table->query->error;
}

/* A first pass learns of what would mislead the second. */
static int start_spans(struct scan *scan)
{
	const struct query *query = scan->table->query;
	int error;

	scan->spans = malloc(sizeof(*scan->spans));
	if (!scan->spans)
		return evring_no_memory();
	error = evring_span_rows_init(scan->spans, query->options->rules, query->options->spans);
	if (!error && (query->has_loss || scan->used >> SPAN_RUNNING_NS))
		error = open_reader(scan, true) ?: next_span(scan);
	scan->spans->take = take_span;
	scan->spans->user = scan;
	return error ?: open_reader(scan, true);
}

static int start_events(struct scan *scan, int64_t begin, int64_t end)
{
	const struct query *query = scan->table->query;
	const struct evring_rules *rules = query->options->rules;
	bool wants_names = scan->used >> (EVRING_COLUMN_COMM - EVRING_COLUMN_TIME) & 1 ||
			   (rules && rules->filters);
	int error = open_reader(scan, wants_names);

	if (error)
		return error;
	/* The names of tasks come from earlier events. */
	if (wants_names && query->names_tasks)
		begin = INT64_MIN;
	if (begin > INT64_MIN || end < INT64_MAX)
		evring_reader_narrow(scan->reader, begin, end);
	return evring_reader_set_rules(scan->reader, rules);
}

static int start_scan(sqlite3_vtab_cursor *cursor, int unused, const char *plan, int count,
		      sqlite3_value **values)
{
	struct scan *scan = (struct scan *)cursor;
	int64_t begin = INT64_MIN, end = INT64_MAX;
	char *letters;
	int error;

	(void)unused;
	reset(scan);
	scan->used = strtoull(plan, &letters, 16);
	for (int i = 0; i < count; i++) {
		char letter = letters[1 + i];
		sqlite3_value **name = letter == 'p' ? &scan->provider : &scan->name;
		int type = sqlite3_value_type(values[i]);

		if ((letter == 'p' || letter == 'n') && type == SQLITE_TEXT && !*name)
			*name = sqlite3_value_dup(values[i]);
		if ((letter == '>' || letter == '=') && type == SQLITE_INTEGER)
			begin = MAX(begin, sqlite3_value_int64(values[i]));
		if ((letter == '<' || letter == '=') && type == SQLITE_INTEGER)
			end = MIN(end, sqlite3_value_int64(values[i]));
	}
	error = scan->table->type == TABLE_SPANS ? start_spans(scan) :
						   start_events(scan, begin, end);
	return error ? to_status(scan->table->query, error) : next_row(cursor);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
	return ((struct scan *)cursor)->is_at_end;
}

static void give_text(sqlite3_context *result, const struct evring_buffer *text, size_t start,
		      size_t size)
{
	if (text->failed)
		sqlite3_result_error_nomem(result);
	else
		sqlite3_result_text64(result, size ? (const char *)text->data + start : "", size,
				      SQLITE_TRANSIENT, SQLITE_UTF8);
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int index)
{
	struct scan *scan = (struct scan *)cursor;
	const struct schema_column *column = scan->table->schema.columns[index];
	struct cell cell;

	if (scan->spans) {
		const struct waiting_cell *waiting = &scan->waiting[scan->nr_given].cells[index];

		if (waiting->type == IS_TEXT)
			give_text(result, &scan->text, waiting->number, waiting->size);
		else if (waiting->type == IS_NUMBER)
			sqlite3_result_int64(result, waiting->number);
		return SQLITE_OK;
	}
	scan->text.size = 0;
	if (scan->table->type == TABLE_LOSS ?
		    !evring_loss_cell(&cell, scan->row.event, column, &scan->text) :
		    !evring_cell_read(&cell, column->type, &scan->row, &scan->class->columns[index],
				      &scan->text))
		return SQLITE_OK;
	if (cell.is_text)
		give_text(result, &scan->text, 0, scan->text.size);
	else if (cell.number.type == EVRING_ITEM_FLOAT)
		sqlite3_result_double(result, cell.number.f);
	else
		sqlite3_result_int64(result, cell.number.s);
	return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
	*id = ((struct scan *)cursor)->row_id;
	return SQLITE_OK;
}

/* With no xCreate, a module is a table of its own name. */
const sqlite3_module evring_sql_module = {
	.xConnect = connect_table,
	.xBestIndex = plan_scan,
	.xDisconnect = disconnect_table,
	.xOpen = open_scan,
	.xClose = close_scan,
	.xFilter = start_scan,
	.xNext = next_row,
	.xEof = is_at_end,
	.xColumn = give_column,
	.xRowid = give_row_id,
};
