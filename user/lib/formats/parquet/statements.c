// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The SQL that shows a folder's tables to Trino and to DuckDB. */
#include <ctype.h>
#include <limits.h>
#include <unistd.h>
#include "base/files.h"
#include "formats/parquet/dataset.h"

#define NEW_FILE	PARQUET_PRIVATE "/new.sql"
#define TITLE_SIZE	(2 * PARQUET_NAME_SIZE + 32)

struct script {
	FILE *out;
	const struct parquet_dataset *dataset;
	const char *location;
	struct evring_table titles;	/* that are taken, in lower case */
};

/* One table, or with @is_all the common columns of all tables of events. */
struct view {
	const struct parquet_table *table;
	bool is_all;
	const char *path;
	char title[TITLE_SIZE];
};

struct dialect {
	const char *file, *preface;
	char separator;			/* between provider and event */
	bool has_plain_names;		/* of tables, which are then only of a to z, digits and _ */
	void (*put_view)(struct script *script, const struct view *view);
};

/* A character of @wildcards is put in brackets. */
static void put_inside(FILE *out, const char *text, char quote, const char *wildcards)
{
	for (; *text; text++) {
		if (strchr(wildcards, *text))
			fprintf(out, "[%c]", *text);
		else
			fprintf(out, "%.*s%c", *text == quote, &quote, *text);
	}
}

static void put_name(FILE *out, const char *before, const char *name, const char *after)
{
	fprintf(out, "%s\"", before);
	put_inside(out, name, '"', "");
	fprintf(out, "\"%s", after);
}

static void put_trino(struct script *script, const struct view *view)
{
	static const char *const types[PARQUET_NR_TYPES] = {
		" bigint,", " decimal(20, 0),", " double,", " varchar,"
	};
	const struct parquet_field *field;
	FILE *out = script->out;

	put_name(out, "\nDROP TABLE IF EXISTS evring.", view->title, ";\n");
	put_name(out, "CREATE TABLE evring.", view->title, " (");
	evring_table_for_each(field, &view->table->fields)
		if (!view->is_all || field->index < PARQUET_NR_COMMON)
			put_name(out, "\n  ", field->name, types[field->type]);
	fprintf(out, "\n  %sdate date, host varchar\n) WITH (\n  format = 'PARQUET',\n"
		"  partitioned_by = ARRAY[%s'date', 'host'],\n  external_location = 'file://",
		view->is_all ? "provider varchar, event varchar, " : "",
		view->is_all ? "'provider', 'event', " : "");
	put_inside(out, script->location, '\'', "");
	fprintf(out, "/%s'\n);\nCALL system.sync_partition_metadata('evring', '%s', 'FULL');\n",
		view->path, view->title);
}

static void put_duckdb(struct script *script, const struct view *view)
{
	bool is_events = !strncmp(view->path, PARQUET_EVENTS, strlen(PARQUET_EVENTS));
	FILE *out = script->out;

	put_name(out, "CREATE OR REPLACE VIEW ", view->title, " AS SELECT ");
	fprintf(out, "%s FROM read_parquet(\n  '",
		view->is_all ? "time_ns, host, cpu, tid, comm, provider, event, level, date" : "*");
	put_inside(out, script->location, '\'', "*?[");
	fprintf(out, "/%s/**/*" PARQUET_SUFFIX "',\n  union_by_name = %s, "
		"hive_partitioning = true,\n"
		"  hive_types = {%s'date': DATE, 'host': VARCHAR});\n", view->path,
		view->is_all ? "false" : "true",
		is_events ? "'provider': VARCHAR, 'event': VARCHAR, " : "");
}

static const struct dialect dialects[] = {
	{ "trino.sql", "-- Run this in a Hive catalog, and again for new days, hosts or fields.\n"
	  "-- The tables are external, so dropping one keeps its files.\n"
	  "CREATE SCHEMA IF NOT EXISTS evring;\n", '_', true, put_trino },
	{ "duckdb.sql", "-- duckdb -init duckdb.sql\n", ':', false, put_duckdb },
};

/* Names that an engine cannot tell apart are numbered, in the order in which they came. */
static int choose_title(struct script *script, const struct dialect *dialect, struct view *view)
{
	const char *provider = strchr(view->path, '='), *event = strrchr(view->path, '=');
	char *title = view->title, key[TITLE_SIZE];
	size_t size, count = script->titles.count;

	if (provider)
		snprintf(title, TITLE_SIZE - 16, "%.*s%c%s", (int)strcspn(provider + 1, "/"),
			 provider + 1, dialect->separator, event + 1);
	else
		snprintf(title, TITLE_SIZE - 16, "%s", view->path);
	/* A metastore's own limit */
	size = strnlen(title, dialect->has_plain_names ? 112 : TITLE_SIZE);
	title[size] = '\0';
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = title[i];

		key[i] = (char)(isascii(byte) ? tolower(byte) : byte);
		if (dialect->has_plain_names) {
			key[i] = (char)(isascii(byte) && isalnum(byte) ? key[i] : '_');
			title[i] = key[i];
		}
	}
	key[size] = '\0';
	for (unsigned int number = 2; script->titles.count == count; number++) {
		if (!evring_table_get(&script->titles, key, strlen(key), 0, "kinds of events"))
			return -errno;
		if (script->titles.count == count)
			memcpy(key + size, title + size, sprintf(title + size, "_%u", number) + 1);
	}
	return 0;
}

static int put_view(struct script *script, const struct dialect *dialect, struct view view)
{
	if (choose_title(script, dialect, &view))
		return -errno;
	if (!faccessat(script->dataset->folder.fd, view.path, F_OK, 0))
		dialect->put_view(script, &view);
	return 0;
}

static int put_script(struct script *script, const struct dialect *dialect)
{
	const struct parquet_table *table;
	bool has_events = false;
	int err = 0;

	fputs(dialect->preface, script->out);
	evring_table_for_each(table, &script->dataset->tables) {
		if (!err && !has_events && strchr(table->path, '/') &&
		    table->fields.count >= PARQUET_NR_COMMON) {
			has_events = true;
			err = put_view(script, dialect, (struct view){
				.table = table, .is_all = true, .path = PARQUET_EVENTS });
		}
		if (!err)
			err = put_view(script, dialect,
				       (struct view){ .table = table, .path = table->path });
	}
	evring_table_clear(&script->titles, NULL);
	return err;
}

static int write_script(struct script *script, const struct dialect *dialect)
{
	int fd = script->dataset->folder.fd, err;

	script->out = evring_parquet_create(script->dataset, fd, NEW_FILE);
	if (!script->out)
		return evring_parquet_fail(script->dataset);
	err = put_script(script, dialect);
	errno = evring_parquet_close(script->out);
	if (!err && (errno || renameat(fd, NEW_FILE, fd, dialect->file) || evring_sync(fd)))
		return evring_parquet_fail(script->dataset);
	return err;
}

int evring_parquet_write_statements(struct parquet_dataset *dataset)
{
	char location[PATH_MAX];
	struct script script = { .dataset = dataset, .location = location };
	int err = realpath(dataset->folder.path, location) ? evring_parquet_lock(dataset) :
							     evring_parquet_fail(dataset);

	if (err)
		return err;
	for (size_t i = 0; i < sizeof(dialects) / sizeof(dialects[0]) && !err; i++)
		err = write_script(&script, &dialects[i]);
	evring_parquet_unlock(dataset);
	return err;
}
