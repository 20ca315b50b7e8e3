// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>
#include "formats/parquet/file.h"
#include "formats/parquet/partitions.h"

#define MAX_ROWS	(1 << 20)	/* of a file */
#define MAX_OPEN	8192
#define MAX_IN_MEMORY	(24 << 20)
#define SECONDS_A_DAY	86400
#define SPOOL		"spool"
#define OTHER_SUFFIX	"_other"
#define MAX_EXACT_REAL	(1LL << 53)

int evring_parquet_partitions_init(struct parquet_partitions *all, struct parquet_batch *batch)
{
	int fd = batch->folder.fd;

	*all = (struct parquet_partitions){ .batch = batch, .generation = 1 };
	all->spool.fd = openat(fd, SPOOL, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (all->spool.fd < 0 || unlinkat(fd, SPOOL, 0))
		return evring_parquet_fail(batch->dataset);
	return 0;
}

static void free_columns(void *value)
{
	struct parquet_partition *partition = value;

	for (size_t i = 0; i < partition->nr_columns; i++) {
		if (partition->columns[i])
			evring_parquet_column_clear(partition->columns[i]);
		free(partition->columns[i]);
	}
	free(partition->columns);
	partition->columns = NULL;
	partition->nr_columns = 0;
	partition->nr_rows = 0;
}

void evring_parquet_partitions_clear(struct parquet_partitions *all)
{
	evring_table_clear(&all->open, free_columns);
	evring_parquet_spool_clear(&all->spool);
	free(all->text.data);
}

struct parquet_column *evring_parquet_add_column(struct parquet_partitions *all,
						 struct parquet_partition *partition,
						 const struct parquet_field *field)
{
	size_t count = partition->table->fields.count;
	struct parquet_column **columns = reallocarray(partition->columns, count, sizeof(*columns));
	struct parquet_column *column = columns ? malloc(sizeof(*column)) : NULL;

	if (columns) {
		while (partition->nr_columns < count)
			columns[partition->nr_columns++] = NULL;
		partition->columns = columns;
	}
	if (!column) {
		all->spool.error = ENOMEM;
		return NULL;
	}
	*column = (struct parquet_column){
		.spool = &all->spool, .name = field->name, .type = field->type,
	};
	columns[field->index] = column;
	return column;
}

static int write_file(struct parquet_partitions *all, struct parquet_partition *partition)
{
	FILE *file = evring_parquet_batch_add(all->batch, partition->place);
	const struct parquet_field *field;
	int error, later;

	if (!file)
		return evring_parquet_fail(all->batch->dataset);
	evring_table_for_each(field, &partition->table->fields)
		if (field->index < partition->nr_always)
			parquet_column(all, partition, field);
	error = all->spool.error ?: evring_parquet_write_file(file, partition->columns,
							      partition->nr_columns,
							      partition->nr_rows);
	later = evring_parquet_close(file);
	free_columns(partition);
	partition->needs_file = false;
	errno = error ?: later;
	return errno ? evring_parquet_fail(all->batch->dataset) : 0;
}

int evring_parquet_partitions_finish(struct parquet_partitions *all)
{
	struct parquet_partition *partition;

	evring_table_for_each(partition, &all->open)
		if ((partition->needs_file || partition->nr_rows) && write_file(all, partition))
			return -errno;
	evring_table_clear(&all->open, free_columns);
	all->generation++;
	return 0;
}

struct parquet_partition *evring_parquet_partition(struct parquet_partitions *all,
						   struct parquet_target *target, int64_t day)
{
	char place[PARQUET_PATH_SIZE], host[PARQUET_NAME_SIZE];
	char date[EVRING_SPELL_ROOM] = PARQUET_NO_VALUE_NAME;
	struct parquet_partition *partition;
	size_t size;

	if (target->generation == all->generation && target->day == day)
		return target->partition;
	if (all->open.count >= MAX_OPEN && evring_parquet_partitions_finish(all))
		return NULL;
	if (day != PARQUET_NO_DAY) {
		evring_spell_date(date, day * SECONDS_A_DAY);
		date[strlen("2026-01-31")] = '\0';
	}
	size = snprintf(place, sizeof(place), "%s/date=%s/host=%s", target->table->path, date,
			evring_parquet_escape(host, target->host));
	partition = evring_table_get(&all->open, place, size, sizeof(*partition) + size + 1,
				     "partitions");
	if (!partition)
		return NULL;
	if (!partition->table) {
		partition->table = target->table;
		partition->nr_always = target->nr_always;
		partition->needs_file = true;
		memcpy(partition->place, place, size);
	}
	target->partition = partition;
	target->generation = all->generation;
	target->day = day;
	return partition;
}

/* Return false if the column's type cannot hold @value exactly. */
static bool put_number(struct parquet_column *column, uint32_t row,
		       const struct evring_value *value)
{
	bool is_real = value->type == EVRING_ITEM_FLOAT;
	bool is_negative = value->type == EVRING_ITEM_SIGNED && value->s < 0;
	uint64_t swapped = __builtin_bswap64(value->u);
	uint8_t wide[PARQUET_WIDE_SIZE] = { is_negative ? 0xff : 0 };

	if (column->type == PARQUET_INTEGER && !is_real && (is_negative || value->s >= 0)) {
		parquet_put(column, row, &value->s, sizeof(value->s));
	} else if (column->type == PARQUET_WIDE && !is_real) {
		memcpy(wide + 1, &swapped, sizeof(swapped));
		parquet_put(column, row, wide, sizeof(wide));
	} else if (column->type == PARQUET_REAL &&
		   (is_real || (is_negative ? -value->u : value->u) <= MAX_EXACT_REAL)) {
		parquet_put(column, row, &(double){ is_real ? value->f : (double)value->s },
			    sizeof(double));
	} else {
		return false;
	}
	return true;
}

int evring_parquet_put_cell(struct parquet_partitions *all, struct parquet_partition *partition,
			    const struct parquet_field *field, const struct cell *cell)
{
	struct parquet_column *column = parquet_column(all, partition, field);
	char name[PARQUET_NAME_SIZE + sizeof(OTHER_SUFFIX)];

	if (column && !cell->is_text && put_number(column, partition->nr_rows, &cell->number))
		return 0;
	if (!cell->is_text)
		evring_buffer_put_value(&all->text, &cell->number);
	while (field->type != PARQUET_TEXT) {
		snprintf(name, sizeof(name), "%s" OTHER_SUFFIX, field->name);
		field = evring_parquet_field(all->batch->dataset, partition->table, name,
					     PARQUET_TEXT);
		if (!field)
			return -errno;
		column = parquet_column(all, partition, field);
	}
	if (!column || all->text.failed)
		return evring_no_memory();
	parquet_put(column, partition->nr_rows, all->text.size ? all->text.data : (uint8_t *)"",
		    all->text.size);
	all->text.size = 0;
	return 0;
}

static void end_all_pages(struct parquet_partitions *all)
{
	struct parquet_partition *partition;

	evring_table_for_each(partition, &all->open)
		for (size_t i = 0; i < partition->nr_columns; i++)
			if (partition->columns[i])
				evring_parquet_end_page(partition->columns[i]);
}

int evring_parquet_end_row(struct parquet_partitions *all, struct parquet_partition *partition)
{
	if (all->spool.in_memory > MAX_IN_MEMORY)
		end_all_pages(all);
	if (all->spool.error) {
		errno = all->spool.error;
		return evring_parquet_fail(all->batch->dataset);
	}
	return ++partition->nr_rows < MAX_ROWS ? 0 : write_file(all, partition);
}
