/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A folder of tables. All who write to it share one list of the columns, so that each has the same
 * type in every file.
 */
#ifndef EVRING_LIB_FORMATS_PARQUET_DATASET_H
#define EVRING_LIB_FORMATS_PARQUET_DATASET_H

#include "base/table.h"
#include "ctf/folder.h"
#include "formats/parquet/column.h"

#define PARQUET_PRIVATE		".evring"
#define PARQUET_COLUMNS		PARQUET_PRIVATE "/columns"
#define PARQUET_BATCHES		PARQUET_PRIVATE "/batches"
#define PARQUET_EVENTS		"events"
#define PARQUET_SUFFIX		".parquet"
#define PARQUET_NO_VALUE_NAME	"__HIVE_DEFAULT_PARTITION__"
/* With its NUL. A longer name is cut, and ends in a hash. */
#define PARQUET_NAME_SIZE	200
#define PARQUET_PATH_SIZE	(4 * PARQUET_NAME_SIZE)
#define PARQUET_MAX_COLUMNS	2000
/* Every table of events begins with these: time_ns, cpu, tid, comm and level. */
#define PARQUET_NR_COMMON	5

struct parquet_field {
	unsigned int index;
	enum parquet_type type;
	char name[];			/* escaped */
};

struct parquet_table {
	struct evring_table fields;	/* by name in lower case, in the order of their index */
	char path[];			/* "spans", "loss" or "events/provider=P/event=E" */
};

struct parquet_dataset {
	struct ctf_folder folder;
	int private_fd, columns_fd;
	off_t columns_read;
	bool has_new_columns;		/* that may not be on the disk yet */
	struct evring_table tables;	/* by path */
};

/*
 * Make the folder if need be. Only writers that are not @alone can share it. Even after a failure,
 * call evring_parquet_dataset_close().
 */
int evring_parquet_dataset_open(struct parquet_dataset *dataset, const struct ctf_folder *parent,
				const char *path, bool alone);
/* Then this, before anything is written. */
int evring_parquet_open_columns(struct parquet_dataset *dataset);
void evring_parquet_dataset_close(struct parquet_dataset *dataset);

/* As Hive spells the value of a partition, which is safe in SQL and in a pattern too. */
const char *evring_parquet_escape(char out[PARQUET_NAME_SIZE], const char *name);
struct parquet_table *evring_parquet_table(struct parquet_dataset *dataset, const char *path);
/* The column for @name, which gets @type if no writer has made it yet; or NULL. */
const struct parquet_field *evring_parquet_field(struct parquet_dataset *dataset,
						 struct parquet_table *table, const char *name,
						 enum parquet_type type);
/* Keep other writers waiting, and learn of their columns. After a failure, no lock is held. */
int evring_parquet_lock(struct parquet_dataset *dataset);
void evring_parquet_unlock(struct parquet_dataset *dataset);

/* Open a new file for writing, or give NULL and errno. */
FILE *evring_parquet_create(const struct parquet_dataset *dataset, int dir_fd, const char *name);
/* Sync and close it. Return 0 or an errno. */
int evring_parquet_close(FILE *file);
/* Fail with errno, in a message that names the folder. */
int evring_parquet_fail(const struct parquet_dataset *dataset);

/* statements.c: write trino.sql and duckdb.sql, for the tables that have files. */
int evring_parquet_write_statements(struct parquet_dataset *dataset);

#endif
