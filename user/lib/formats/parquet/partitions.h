/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that are being filled: one for each table, day and host. */
#ifndef EVRING_LIB_FORMATS_PARQUET_PARTITIONS_H
#define EVRING_LIB_FORMATS_PARQUET_PARTITIONS_H

#include "analysis/schema.h"
#include "formats/parquet/batch.h"

#define PARQUET_NO_DAY INT64_MIN

struct parquet_partition {
	struct parquet_table *table;
	struct parquet_column **columns;	/* by their field's index; NULL where unused */
	size_t nr_columns;
	unsigned int nr_always;			/* the first fields, which each file has */
	uint32_t nr_rows;			/* that are ended */
	bool needs_file;			/* even if it gets no row */
	char place[];
};

struct parquet_partitions {
	struct parquet_batch *batch;
	struct parquet_spool spool;
	struct evring_table open;		/* by place */
	unsigned int generation;		/* it grows when partitions are freed */
	struct evring_buffer text;
};

/* Where the rows of one table and one host went last. Starts zeroed, but for the first three. */
struct parquet_target {
	struct parquet_table *table;
	const char *host;
	unsigned int nr_always;

	struct parquet_partition *partition;
	unsigned int generation;
	int64_t day;
};

/* Even after a failure, call the next. */
int evring_parquet_partitions_init(struct parquet_partitions *all, struct parquet_batch *batch);
void evring_parquet_partitions_clear(struct parquet_partitions *all);
/* Give the batch a file for each. */
int evring_parquet_partitions_finish(struct parquet_partitions *all);

/* Where the next row of @target goes, for @day since 1970; or NULL. */
struct parquet_partition *evring_parquet_partition(struct parquet_partitions *all,
						   struct parquet_target *target, int64_t day);
/* NULL if memory ran out, which shows at the end of the row. */
struct parquet_column *evring_parquet_add_column(struct parquet_partitions *all,
						 struct parquet_partition *partition,
						 const struct parquet_field *field);
/* A value that the type of @field cannot hold goes to another column, as text. It is in @text. */
int evring_parquet_put_cell(struct parquet_partitions *all, struct parquet_partition *partition,
			    const struct parquet_field *field, const struct cell *cell);
int evring_parquet_end_row(struct parquet_partitions *all, struct parquet_partition *partition);

static inline struct parquet_column *parquet_column(struct parquet_partitions *all,
						    struct parquet_partition *partition,
						    const struct parquet_field *field)
{
	if (field->index < partition->nr_columns && partition->columns[field->index])
		return partition->columns[field->index];
	return evring_parquet_add_column(all, partition, field);
}

/* For a field of PARQUET_INTEGER */
static inline void parquet_put_integer(struct parquet_partitions *all,
				       struct parquet_partition *partition,
				       const struct parquet_field *field, int64_t value)
{
	struct parquet_column *column = parquet_column(all, partition, field);

	if (column)
		parquet_put(column, partition->nr_rows, &value, sizeof(value));
}

#endif
