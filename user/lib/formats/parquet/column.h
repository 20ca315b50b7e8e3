/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One column of one file, as compressed pages. A fleet has thousands of files under way at once, so
 * their pages wait in one temporary file, and only the page that is being filled is in memory.
 */
#ifndef EVRING_LIB_FORMATS_PARQUET_COLUMN_H
#define EVRING_LIB_FORMATS_PARQUET_COLUMN_H

#include <zstd.h>
#include "base/buffer.h"

#define PARQUET_PAGE_SIZE	(128 << 10)
#define PARQUET_WIDE_SIZE	9	/* bytes of a DECIMAL(20, 0) */
#define PARQUET_MAX_BOUND	64	/* bytes of a text that statistics can have */

/* Not all engines have unsigned integers, so a WIDE is a decimal that holds any 64 bits. */
enum parquet_type { PARQUET_INTEGER, PARQUET_WIDE, PARQUET_REAL, PARQUET_TEXT, PARQUET_NR_TYPES };

enum { PARQUET_PLAIN = 0, PARQUET_RLE = 3, PARQUET_DELTA_BINARY_PACKED = 5 };

/* Starts zeroed, but for @fd. */
struct parquet_spool {
	int fd;
	uint64_t size;
	size_t in_memory;		/* bytes of all pages that are being filled */
	int error;			/* an errno, which stays set */
	ZSTD_CCtx *zstd;
	struct evring_buffer plain, packed, header;
};

/* A value as statistics have it. */
struct parquet_bound {
	size_t size;
	uint8_t data[PARQUET_MAX_BOUND];
};

/* Starts zeroed, but for the first three. Its rows come in order, and those left out are null. */
struct parquet_column {
	struct parquet_spool *spool;
	const char *name;
	enum parquet_type type;

	struct evring_buffer values, levels;	/* of the page */
	uint32_t first_row;			/* likewise */
	uint32_t run_row, next_row;		/* the rows between are not in @levels yet */

	struct parquet_page { uint64_t offset, size; } *pages;
	size_t nr_pages;
	uint64_t plain_size, packed_size, nr_nulls;
	enum { PARQUET_NO_VALUE, PARQUET_BOUNDED, PARQUET_UNBOUNDED } range;
	struct parquet_bound min, max;
};

static inline int parquet_encoding(enum parquet_type type)
{
	return type == PARQUET_INTEGER ? PARQUET_DELTA_BINARY_PACKED : PARQUET_PLAIN;
}

/* Make nulls of the rows before @row that have no value. */
void evring_parquet_skip_to(struct parquet_column *column, uint32_t row);
/* A failure shows in the spool. */
void evring_parquet_end_page(struct parquet_column *column);
void evring_parquet_column_clear(struct parquet_column *column);
void evring_parquet_spool_clear(struct parquet_spool *spool);

/* @data is the value in the plain encoding of the column's type, but for the length of a text. */
static __always_inline void parquet_put(struct parquet_column *column, uint32_t row,
					const void *data, size_t size)
{
	if (row != column->next_row) {
		if (row < column->next_row)
			return;
		evring_parquet_skip_to(column, row);
	}
	column->next_row++;
	if (column->type == PARQUET_TEXT)
		evring_buffer_put_le(&column->values, size, sizeof(uint32_t));
	evring_buffer_put(&column->values, data, size);
	column->spool->in_memory += size + (column->type == PARQUET_TEXT ? sizeof(uint32_t) : 0);
	if (column->values.size >= PARQUET_PAGE_SIZE)
		evring_parquet_end_page(column);
}

#endif
