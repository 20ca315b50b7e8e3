// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Preparing a statement, and running it. */
#include "base/nearest.h"
#include "sql/query.h"

#define MAX_SQL		(1 << 20)
#define MAX_CONSTANTS	1000	/* in one statement, which is prepared again for each */
#define NO_COLUMN	"no such column: "
#define NO_TABLE	"no such table: "

static const char *hint(struct query *query, const char *message, struct evring_nearest *nearest)
{
	bool is_table = !strncmp(message, NO_TABLE, strlen(NO_TABLE));
	const struct sql_table *table;

	if (strstr(message, "near \".\""))
		return "; 'SELECT * FROM tables' lists the tables";
	if (strstr(message, "unrecognized token") || strstr(message, "near \":"))
		return "; a table of events is written in double quotes, like "
		       "\"sched:sched_switch\"";
	if (!is_table && strncmp(message, NO_COLUMN, strlen(NO_COLUMN)) != 0)
		return "";
	nearest->word = strchr(message, ':') + 2;
	evring_table_for_each(table, &query->tables) {
		if (is_table)
			evring_nearest_offer(nearest, table->name);
		for (unsigned int i = 0; !is_table && i < table->nr_columns; i++)
			evring_nearest_offer(nearest, table->schema.columns[i]->name);
	}
	return evring_nearest_hint(nearest);
}

static int fail(struct query *query)
{
	const char *message = sqlite3_errmsg(query->db);
	struct evring_nearest nearest = {};

	if (query->error)
		return query->error;
	return evring_fail(sqlite3_errcode(query->db) == SQLITE_ERROR ? EINVAL : EIO, "SQL: %s%s",
			   message, hint(query, message, &nearest));
}

/* If SQLite stumbled on the name of a value, such as NIC_UP, put its number there and return 1. */
static int replace_constant(struct query *query, char **sql)
{
	const char *message = sqlite3_errmsg(query->db), *name = message + strlen(NO_COLUMN);
	int offset = sqlite3_error_offset(query->db), found;
	int64_t value;

	if (strncmp(message, NO_COLUMN, strlen(NO_COLUMN)) != 0 || offset < 0 ||
	    strncmp(*sql + offset, name, strlen(name)) != 0)
		return 0;
	found = evring_sql_find_name(&query->constants, name, strlen(name), &value);
	if (found < 0)
		return evring_fail(EINVAL, "SQL: %s has different numbers in different fields; "
				   "write it in single quotes, or as a number", name);
	return found ? evring_sql_replace(sql, offset, strlen(name), value) : 0;
}

static int prepare(struct query *query, char **sql, sqlite3_stmt **statement)
{
	sqlite3_stmt *second = NULL;
	const char *rest;

	for (int tries = 0, changed = 1; changed; tries++) {
		sqlite3_finalize(*statement);
		if (tries > MAX_CONSTANTS) {
			*statement = NULL;
			return evring_fail(EINVAL, "SQL: more than %d names of values",
					   MAX_CONSTANTS);
		}
		if (sqlite3_prepare_v2(query->db, *sql, -1, statement, &rest) == SQLITE_OK)
			changed = evring_sql_mend(query, sql);
		else
			changed = (query->error ?: replace_constant(query, sql)) ?: fail(query);
		if (changed < 0)
			return changed;
	}
	if (!*statement)
		return evring_fail(EINVAL, "the SQL is empty; try 'SELECT * FROM events LIMIT 10'");
	if (sqlite3_prepare_v2(query->db, rest, -1, &second, NULL) != SQLITE_OK || second) {
		sqlite3_finalize(second);
		return evring_fail(EINVAL, "a query is one statement; join its parts with WITH");
	}
	if (!sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
		return evring_fail(EINVAL, "a query only reads; start it with SELECT or WITH");
	return 0;
}

/* Whether a table is scanned in an inner loop: after another, or for each row of something. */
static bool scans_repeatedly(struct query *query, const char *sql)
{
	char *explain = sqlite3_mprintf("EXPLAIN QUERY PLAN %s", sql);
	struct evring_table is_in_loop = {};	/* the steps whose further children are */
	sqlite3_stmt *plan = NULL;
	bool repeats = false;

	if (explain)
		sqlite3_prepare_v2(query->db, explain, -1, &plan, NULL);
	while (plan && !repeats && sqlite3_step(plan) == SQLITE_ROW) {
		int id = sqlite3_column_int(plan, 0), parent = sqlite3_column_int(plan, 1);
		const char *step = (const char *)sqlite3_column_text(plan, 3) ?: "";
		bool is_scan = !strncmp(step, "SCAN", 4) || !strncmp(step, "SEARCH", 6);
		bool is_inside = evring_table_find(&is_in_loop, &parent, sizeof(parent));
		bool runs_once = !strncmp(step, "SCALAR", 6) || !strncmp(step, "LIST", 4) ||
				 !strncmp(step, "MATERIALIZE", 11);

		repeats = is_scan && is_inside && strstr(step, "VIRTUAL TABLE") &&
			  !strstr(step, " json_");
		if ((is_inside && !runs_once) || strstr(step, "CORRELATED") ||
		    strstr(step, "RECURSIVE STEP"))
			repeats |= !evring_table_get(&is_in_loop, &id, sizeof(id), 1, "steps");
		if (is_scan)
			repeats |= !evring_table_get(&is_in_loop, &parent, sizeof(parent), 1,
						     "steps");
	}
	evring_table_clear(&is_in_loop, NULL);
	sqlite3_finalize(plan);
	sqlite3_free(explain);
	return repeats;
}

/* A copy has no hidden columns, so one is made only if the statement may use it. */
static bool is_copied(const struct sql_table *table, unsigned int index, const char *sql)
{
	return index < table->nr_visible || strcasestr(sql, table->schema.columns[index]->name);
}

/*
 * A join would read the trace again for each row of its other table. SQLite indexes a temporary
 * table by itself, and finds it in place of the virtual one of the same name.
 */
static int copy_table(struct query *query, const struct sql_table *table, const char *sql)
{
	sqlite3_str *text = sqlite3_str_new(query->db);
	char *statements;
	int status;

	sqlite3_str_appendf(text, "CREATE TEMP TABLE \"%w\"(", table->name);
	for (unsigned int i = 0; i < table->nr_columns; i++)
		if (is_copied(table, i, sql))
			sqlite3_str_appendf(text, "%s%s", i ? ", " : "", table->columns[i]);
	sqlite3_str_appendf(text, "); INSERT INTO temp.\"%w\" SELECT", table->name);
	for (unsigned int i = 0; i < table->nr_columns; i++)
		if (is_copied(table, i, sql))
			sqlite3_str_appendf(text, "%s \"%w\"", i ? "," : "",
					    table->schema.columns[i]->name);
	sqlite3_str_appendf(text, " FROM main.\"%w\"", table->name);
	statements = sqlite3_str_finish(text);
	if (!statements)
		return evring_no_memory();
	status = sqlite3_exec(query->db, statements, NULL, NULL, NULL);
	sqlite3_free(statements);
	return status == SQLITE_OK ? 0 : fail(query);
}

static int run(struct query *query, char **sql, FILE *file)
{
	sqlite3_stmt *statement = NULL;
	const struct sql_table *table;
	int result = prepare(query, sql, &statement);

	if (!result && scans_repeatedly(query, *sql)) {
		sqlite3_finalize(statement);
		statement = NULL;
		evring_table_for_each(table, &query->tables)
			if (table->columns && !result)
				result = copy_table(query, table, *sql);
		result = result ?: prepare(query, sql, &statement);
	}
	result = result ?: evring_sql_write_rows(query, statement, file);
	if (result > 0)
		result = result == SQLITE_DONE ? 0 : fail(query);
	sqlite3_finalize(statement);
	return result;
}

static int open_database(struct query *query)
{
	if (sqlite3_open_v2(":memory:", &query->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return evring_no_memory();
	/* Or a mistyped "name" would pass for a string. */
	sqlite3_db_config(query->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	sqlite3_limit(query->db, SQLITE_LIMIT_ATTACHED, 0);
	return evring_sql_add_percentile(query);
}

static int list_tables(struct query *query)
{
	const struct sql_table *table;
	int status = sqlite3_exec(query->db, "CREATE TABLE tables(name TEXT)", NULL, NULL, NULL);

	evring_table_for_each(table, &query->tables) {
		char *insert = sqlite3_mprintf("INSERT INTO tables VALUES (%Q)", table->name);

		if (status == SQLITE_OK)
			status = insert ? sqlite3_exec(query->db, insert, NULL, NULL, NULL) :
					  SQLITE_NOMEM;
		sqlite3_free(insert);
	}
	return status == SQLITE_OK ? 0 : fail(query);
}

static bool matches_any(const struct query *query, unsigned int rule)
{
	const struct sql_table *table;

	evring_table_for_each(table, &query->tables)
		for (size_t i = 0; i < table->nr_classes; i++)
			if (evring_rules_match(query->options->rules, rule, table->classes[i]))
				return true;
	return false;
}

static void warn(const struct query *query)
{
	const struct evring_query_options *options = query->options;
	const struct sql_table *table;
	bool reads_events = false;
	const char *warning;

	for (unsigned int i = 0; (warning = evring_reader_warning(query->catalog, i)); i++)
		options->warn(warning, options->context);
	for (unsigned int i = 0; options->rules && i < options->rules->count; i++) {
		char text[EVRING_MAX_PATTERN + 32];

		snprintf(text, sizeof(text), "'%s' matched no event",
			 options->rules->rule[i].pattern);
		if (!matches_any(query, i))
			options->warn(text, options->context);
	}
	evring_table_for_each(table, &query->tables)
		reads_events |= table->columns && table->type != TABLE_LOSS;
	if (query->has_loss && reads_events)
		options->warn("events are missing from the trace, which may have changed this "
			      "answer; the table 'loss' tells where", options->context);
}

/* Editors put a byte order mark before what they save. */
static char *copy_sql(const char *sql)
{
	return strdup(sql + (strncmp(sql, "\xef\xbb\xbf", 3) ? 0 : 3));
}

int evring_query(const struct evring_query_options *options, FILE *file)
{
	struct query query = { .options = options };
	struct span_rules unused;
	char *sql = NULL;
	int error;

	if (options->flags && options->flags != EVRING_PRINT_JSON &&
	    options->flags != EVRING_PRINT_CSV)
		return evring_fail(EINVAL, "a query takes EVRING_PRINT_JSON or EVRING_PRINT_CSV");
	if (strlen(options->sql) > MAX_SQL)
		return evring_fail(EINVAL, "the SQL is longer than %d MiB", MAX_SQL >> 20);
	error = evring_span_rules_init(&unused, options->spans);
	evring_span_rules_clear(&unused);
	error = error ?: open_database(&query) ?: evring_sql_load_catalog(&query);
	if (!error && strcasestr(options->sql, "tables"))
		error = list_tables(&query);
	/* What is sorted or copied must not reach the disk as plain text. */
	if (!error && query.is_encrypted &&
	    sqlite3_exec(query.db, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL) != SQLITE_OK)
		error = fail(&query);
	if (!error) {
		sql = copy_sql(options->sql);
		error = sql ? run(&query, &sql, file) : evring_no_memory();
	}
	if (!error && options->warn)
		warn(&query);
	free(sql);
	sqlite3_close(query.db);
	evring_sql_clear_catalog(&query);
	return error;
}
