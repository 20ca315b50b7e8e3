/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the parts of a query share. */
#ifndef EVRING_LIB_SQL_QUERY_H
#define EVRING_LIB_SQL_QUERY_H

#include <sqlite3.h>
#include "analysis/span_rows.h"

enum table_type { TABLE_EVENTS, TABLE_SPANS, TABLE_LOSS, TABLE_KIND };

struct sql_table {
	struct query *query;
	enum table_type type;
	const struct evring_class **classes;	/* of a kind */
	size_t nr_classes;

	/* Once a statement uses it */
	struct schema schema;
	unsigned int nr_columns, nr_visible;
	char **columns;				/* as in CREATE TABLE; each for sqlite3_free() */
	char name[];
};

struct query {
	const struct evring_query_options *options;
	sqlite3 *db;
	struct evring_reader *catalog;		/* which keeps the tables' classes alive */
	struct evring_table tables;
	struct evring_table constants;		/* the names of values, in all classes */
	unsigned int nr_collations;
	bool has_loss, names_tasks, is_encrypted;
	uint64_t nr_read;
	int error;				/* of reading, with its text in evring_error() */
};

/* The types that a result's column may be declared with, beside SQLite's own. */
#define SQL_UNSIGNED	"UNSIGNED INTEGER"
#define SQL_HEX		"HEX INTEGER"

/* catalog.c */
int evring_sql_load_catalog(struct query *query);
/* Work out its columns. */
int evring_sql_declare(struct sql_table *table);
void evring_sql_clear_catalog(struct query *query);

/* names.c */
int evring_sql_add_names(struct evring_table *names, const struct evring_class *class,
			 const struct evring_field *field);
/* Return 1 with the value that the @size bytes of @name stand for, 0 if none, or -1 if several. */
int evring_sql_find_name(const struct evring_table *names, const char *name, size_t size,
			 int64_t *value);
/* Make a collation that compares names as their numbers, and return its table of them; or NULL. */
struct evring_table *evring_sql_add_collation(struct query *query, bool of_errors, char name[32]);

/* mixups.c. After preparing *@sql: return 1 if it was rewritten, 0 if it is sound, or an error. */
int evring_sql_mend(struct query *query, char **sql);
/* Put @value in place of @size bytes of *@sql. Return 1, or an error. */
int evring_sql_replace(char **sql, size_t offset, size_t size, int64_t value);

/* scan.c */
extern const sqlite3_module evring_sql_module;
struct evring_reader *evring_sql_open_reader(struct query *query);
/* evring_reader_next(), with progress. */
int evring_sql_read(struct query *query, struct evring_reader *reader,
		    const struct evring_event **event);

/* percentile.c */
int evring_sql_add_percentile(struct query *query);

/* output.c. Return SQLite's last status, or an error. */
int evring_sql_write_rows(struct query *query, sqlite3_stmt *statement, FILE *file);

#endif
