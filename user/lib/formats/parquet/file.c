// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The numbers of fields and of kinds are those of the format's parquet.thrift. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "formats/parquet/file.h"
#include "formats/parquet/thrift.h"

#define MAGIC		"PAR1"
#define MAGIC_SIZE	4
#define CREATED_BY	"evring version 1.0.0"
#define WIDE_DIGITS	20

enum { OPTIONAL = 1, CODEC_ZSTD = 6, CONVERTED_UTF8 = 0, CONVERTED_DECIMAL = 5 };

static const int physical_types[PARQUET_NR_TYPES] = {
	[PARQUET_INTEGER] = 2, [PARQUET_WIDE] = 7, [PARQUET_REAL] = 5, [PARQUET_TEXT] = 6,
};

struct footer {
	struct parquet_column *const *columns;
	size_t count, nr_used;
	uint32_t nr_rows;
	struct evring_buffer text;
};

#define for_each_column(column, footer)							\
	for (struct parquet_column *const *at_ = (footer)->columns, *column;		\
	     at_ < (footer)->columns + (footer)->count; at_++)				\
		for (column = *at_; column; column = NULL)

static int copy_pages(FILE *file, const struct parquet_column *column)
{
	struct parquet_spool *spool = column->spool;

	for (size_t i = 0; i < column->nr_pages; i++) {
		const struct parquet_page *page = &column->pages[i];
		ssize_t size = (ssize_t)page->size;
		uint8_t *data;

		spool->packed.size = 0;
		data = evring_buffer_room(&spool->packed, page->size);
		if (!data)
			return ENOMEM;
		errno = EIO;
		if (pread(spool->fd, data, size, (off_t)page->offset) != size ||
		    !fwrite(data, page->size, 1, file))
			return errno;
		/* Where this fails, the disk is only given back later. */
		fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)page->offset, (off_t)page->size);
	}
	return 0;
}

static void put_schema(struct thrift *file, const struct footer *footer)
{
	struct thrift root = { .out = file->out };

	thrift_list(file, 2, THRIFT_STRUCT, footer->nr_used + 1);
	thrift_binary(&root, 4, "schema", strlen("schema"));
	thrift_i32(&root, 5, footer->nr_used);
	thrift_end(&root);
	for_each_column(column, footer) {
		struct thrift element = { .out = file->out };

		thrift_i32(&element, 1, physical_types[column->type]);
		if (column->type == PARQUET_WIDE)
			thrift_i32(&element, 2, PARQUET_WIDE_SIZE);
		thrift_i32(&element, 3, OPTIONAL);
		thrift_binary(&element, 4, column->name, strlen(column->name));
		if (column->type == PARQUET_TEXT)
			thrift_i32(&element, 6, CONVERTED_UTF8);
		if (column->type == PARQUET_WIDE) {
			thrift_i32(&element, 6, CONVERTED_DECIMAL);
			thrift_i32(&element, 7, 0);
			thrift_i32(&element, 8, WIDE_DIGITS);
		}
		thrift_end(&element);
	}
}

static void put_statistics(struct thrift *meta, const struct parquet_column *column)
{
	struct thrift statistics = thrift_struct(meta, 12);

	thrift_i64(&statistics, 3, (int64_t)column->nr_nulls);
	if (column->range == PARQUET_BOUNDED) {
		thrift_binary(&statistics, 5, column->max.data, column->max.size);
		thrift_binary(&statistics, 6, column->min.data, column->min.size);
	}
	thrift_end(&statistics);
}

static void put_chunk(struct evring_buffer *out, const struct parquet_column *column,
		      int64_t offset)
{
	struct thrift chunk = { .out = out }, meta;

	thrift_i64(&chunk, 2, 0);
	meta = thrift_struct(&chunk, 3);
	thrift_i32(&meta, 1, physical_types[column->type]);
	thrift_list(&meta, 2, THRIFT_I32, 2);
	thrift_zigzag(out, PARQUET_RLE);
	thrift_zigzag(out, parquet_encoding(column->type));
	thrift_list(&meta, 3, THRIFT_BINARY, 1);
	thrift_bytes(out, column->name, strlen(column->name));
	thrift_i32(&meta, 4, CODEC_ZSTD);
	thrift_i64(&meta, 5, column->next_row);
	thrift_i64(&meta, 6, (int64_t)column->plain_size);
	thrift_i64(&meta, 7, (int64_t)column->packed_size);
	thrift_i64(&meta, 9, offset);
	put_statistics(&meta, column);
	thrift_end(&meta);
	thrift_end(&chunk);
}

static void put_row_group(struct evring_buffer *out, const struct footer *footer)
{
	struct thrift group = { .out = out };
	int64_t offset = MAGIC_SIZE, plain_size = 0;

	thrift_list(&group, 1, THRIFT_STRUCT, footer->nr_used);
	for_each_column(column, footer) {
		put_chunk(out, column, offset);
		offset += (int64_t)column->packed_size;
		plain_size += (int64_t)column->plain_size;
	}
	thrift_i64(&group, 2, plain_size);
	thrift_i64(&group, 3, footer->nr_rows);
	thrift_end(&group);
}

static void put_footer(struct footer *footer)
{
	struct thrift file = { .out = &footer->text };

	thrift_i32(&file, 1, 1);
	put_schema(&file, footer);
	thrift_i64(&file, 3, footer->nr_rows);
	thrift_list(&file, 4, THRIFT_STRUCT, footer->nr_rows > 0);
	if (footer->nr_rows)
		put_row_group(file.out, footer);
	thrift_binary(&file, 6, CREATED_BY, strlen(CREATED_BY));
	/* Readers use statistics only if told that they are in their types' own order. */
	thrift_list(&file, 7, THRIFT_STRUCT, footer->nr_used);
	for (size_t i = 0; i < footer->nr_used; i++) {
		struct thrift order = { .out = file.out }, by_type = thrift_struct(&order, 1);

		thrift_end(&by_type);
		thrift_end(&order);
	}
	thrift_end(&file);
	evring_buffer_put_le(file.out, file.out->size, sizeof(uint32_t));
	evring_buffer_put(file.out, MAGIC, MAGIC_SIZE);
}

int evring_parquet_write_file(FILE *file, struct parquet_column *const *columns, size_t count,
			      uint32_t nr_rows)
{
	struct footer footer = { .columns = columns, .count = count, .nr_rows = nr_rows };
	int error;

	if (fputs(MAGIC, file) < 0)
		return errno;
	for_each_column(column, &footer) {
		evring_parquet_skip_to(column, nr_rows);
		evring_parquet_end_page(column);
		error = column->spool->error ?: copy_pages(file, column);
		if (error)
			return error;
		footer.nr_used++;
	}
	put_footer(&footer);
	error = footer.text.failed ? ENOMEM : 0;
	if (!error && !fwrite(footer.text.data, footer.text.size, 1, file))
		error = errno;
	free(footer.text.data);
	return error;
}
