// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/uio.h>
#include "base/array.h"
#include "formats/parquet/column.h"
#include "formats/parquet/thrift.h"

#define ZSTD_LEVEL	1
#define DATA_PAGE	0

/* Of the delta encoding */
#define BLOCK		128
#define MINIBLOCKS	4
#define MINIBLOCK	(BLOCK / MINIBLOCKS)

static void put_run(struct parquet_column *column, uint32_t length, bool has_values)
{
	if (!length)
		return;
	thrift_varint(&column->levels, (uint64_t)length << 1);
	evring_buffer_put_le(&column->levels, has_values, 1);
}

void evring_parquet_skip_to(struct parquet_column *column, uint32_t row)
{
	put_run(column, column->next_row - column->run_row, true);
	put_run(column, row - column->next_row, false);
	column->nr_nulls += row - column->next_row;
	column->run_row = row;
	column->next_row = row;
}

/* Return the end. 32 values end on a byte. */
static uint8_t *pack_bits(uint8_t *out, const uint64_t *values, unsigned int width)
{
	unsigned int used = 0;
	uint64_t word = 0;

	for (unsigned int i = 0; i < MINIBLOCK; i++) {
		word |= values[i] << used;
		used += width;
		if (used < 64)
			continue;
		out = mempcpy(out, &word, sizeof(word));
		used -= 64;
		word = used ? values[i] >> (width - used) : 0;
	}
	return mempcpy(out, &word, used / 8);
}

/* The @count values that follow the one at @values. */
static void put_block(struct evring_buffer *out, const uint64_t *values, size_t count)
{
	uint64_t deltas[BLOCK] = {};
	int64_t least = INT64_MAX;
	uint8_t *widths, *at;

	for (size_t i = 0; i < count; i++) {
		deltas[i] = values[i + 1] - values[i];
		least = MIN(least, (int64_t)deltas[i]);
	}
	thrift_zigzag(out, least);
	widths = evring_buffer_room(out, MINIBLOCKS + sizeof(deltas));
	if (!widths)
		return;
	at = widths + MINIBLOCKS;
	for (size_t first = 0; first < BLOCK; first += MINIBLOCK) {
		uint64_t bits = 0;

		for (size_t i = first; i < MIN(count, first + MINIBLOCK); i++) {
			deltas[i] -= least;
			bits |= deltas[i];
		}
		*widths = bits ? 64 - __builtin_clzll(bits) : 0;
		if (bits)
			at = pack_bits(at, deltas + first, *widths);
		widths++;
	}
	out->size = at - out->data;
}

static void put_deltas(struct evring_buffer *out, const uint64_t *values, size_t count)
{
	thrift_varint(out, BLOCK);
	thrift_varint(out, MINIBLOCKS);
	thrift_varint(out, count);
	thrift_zigzag(out, count ? (int64_t)*values : 0);
	for (size_t done = 1; done < count; done += BLOCK)
		put_block(out, values + done - 1, MIN(BLOCK, count - done));
}

static int compare(enum parquet_type type, const uint8_t *value, size_t size,
		   const struct parquet_bound *bound)
{
	union { int64_t integer; double real; } a, b;
	int order;

	if (type == PARQUET_WIDE && *value != *bound->data)
		return (int8_t)*value - (int8_t)*bound->data;
	if (type == PARQUET_WIDE || type == PARQUET_TEXT) {
		order = memcmp(value, bound->data, MIN(size, bound->size));
		return order ?: (size > bound->size) - (size < bound->size);
	}
	memcpy(&a, value, sizeof(a));
	memcpy(&b, bound->data, sizeof(b));
	if (type == PARQUET_INTEGER)
		return (a.integer > b.integer) - (a.integer < b.integer);
	return (a.real > b.real) - (a.real < b.real);
}

static void bound(struct parquet_column *column, const void *value, size_t size)
{
	bool is_first = column->range == PARQUET_NO_VALUE;

	if (size > PARQUET_MAX_BOUND || column->range == PARQUET_UNBOUNDED) {
		column->range = PARQUET_UNBOUNDED;
		return;
	}
	column->range = PARQUET_BOUNDED;
	if (is_first || compare(column->type, value, size, &column->min) < 0) {
		memcpy(column->min.data, value, size);
		column->min.size = size;
	}
	if (is_first || compare(column->type, value, size, &column->max) > 0) {
		memcpy(column->max.data, value, size);
		column->max.size = size;
	}
}

static void bound_integers(struct parquet_column *column, const int64_t *values, size_t count)
{
	int64_t least = INT64_MAX, most = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, values[i]);
		most = MAX(most, values[i]);
	}
	bound(column, &least, sizeof(least));
	bound(column, &most, sizeof(most));
}

/* The format wants -0 for the least of zeros, +0 for the greatest, and no bounds beside a NaN. */
static void bound_reals(struct parquet_column *column, const double *values, size_t count)
{
	double least = INFINITY, most = -INFINITY;

	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			column->range = PARQUET_UNBOUNDED;
		least = fmin(least, values[i]);
		most = fmax(most, values[i]);
	}
	bound(column, &least, sizeof(least));
	bound(column, &most, sizeof(most));
	memcpy(&least, column->min.data, sizeof(least));
	memcpy(&most, column->max.data, sizeof(most));
	memcpy(column->min.data, &(double){ least == 0 ? -0.0 : least }, sizeof(least));
	memcpy(column->max.data, &(double){ most == 0 ? 0.0 : most }, sizeof(most));
}

static void bound_page(struct parquet_column *column)
{
	const uint8_t *at = column->values.data, *end = at + column->values.size;
	uint32_t size = PARQUET_WIDE_SIZE;

	if (column->type == PARQUET_INTEGER) {
		bound_integers(column, (const int64_t *)at, (end - at) / sizeof(int64_t));
		return;
	}
	if (column->type == PARQUET_REAL) {
		bound_reals(column, (const double *)at, (end - at) / sizeof(double));
		return;
	}
	for (; at < end; at += size) {
		if (column->type == PARQUET_TEXT) {
			memcpy(&size, at, sizeof(size));
			at += sizeof(size);
		}
		bound(column, at, size);
	}
}

static void encode(const struct parquet_column *column, struct evring_buffer *out)
{
	out->size = 0;
	evring_buffer_put_le(out, column->levels.size, sizeof(uint32_t));
	evring_buffer_put(out, column->levels.data, column->levels.size);
	if (column->type == PARQUET_INTEGER)
		put_deltas(out, (const uint64_t *)column->values.data,
			   column->values.size / sizeof(uint64_t));
	else
		evring_buffer_put(out, column->values.data, column->values.size);
}

static bool compress(struct parquet_spool *spool)
{
	size_t room = ZSTD_compressBound(spool->plain.size);

	spool->packed.size = 0;
	spool->zstd = spool->zstd ?: ZSTD_createCCtx();
	if (spool->plain.failed || !spool->zstd || !evring_buffer_room(&spool->packed, room))
		return false;
	room = ZSTD_compressCCtx(spool->zstd, spool->packed.data, room, spool->plain.data,
				 spool->plain.size, ZSTD_LEVEL);
	spool->packed.size = ZSTD_isError(room) ? 0 : room;
	return spool->packed.size;
}

static void put_header(const struct parquet_column *column, struct parquet_spool *spool)
{
	struct thrift page = { .out = &spool->header }, data;

	spool->header.size = 0;
	thrift_i32(&page, 1, DATA_PAGE);
	thrift_i32(&page, 2, spool->plain.size);
	thrift_i32(&page, 3, spool->packed.size);
	data = thrift_struct(&page, 5);
	thrift_i32(&data, 1, column->next_row - column->first_row);
	thrift_i32(&data, 2, parquet_encoding(column->type));
	thrift_i32(&data, 3, PARQUET_RLE);
	thrift_i32(&data, 4, PARQUET_RLE);
	thrift_end(&data);
	thrift_end(&page);
}

/* Return 0 or an errno. */
static int spool_page(struct parquet_column *column, struct parquet_spool *spool)
{
	struct iovec parts[2];
	ssize_t size, done;

	if (column->values.failed || column->levels.failed)
		return ENOMEM;
	if (column->values.size)
		bound_page(column);
	encode(column, &spool->plain);
	if (!compress(spool))
		return ENOMEM;
	put_header(column, spool);
	if (spool->header.failed ||
	    evring_array_grow(&column->pages, column->nr_pages, sizeof(*column->pages)))
		return ENOMEM;
	parts[0] = (struct iovec){ spool->header.data, spool->header.size };
	parts[1] = (struct iovec){ spool->packed.data, spool->packed.size };
	size = (ssize_t)(spool->header.size + spool->packed.size);
	done = TEMP_FAILURE_RETRY(pwritev(spool->fd, parts, 2, (off_t)spool->size));
	if (done != size)
		return done < 0 ? errno : ENOSPC;
	column->pages[column->nr_pages++] = (struct parquet_page){ spool->size, size };
	column->plain_size += spool->header.size + spool->plain.size;
	column->packed_size += size;
	spool->size += size;
	return 0;
}

static void drop_page(struct parquet_column *column)
{
	column->spool->in_memory -= MIN(column->spool->in_memory, column->values.size);
	free(column->values.data);
	free(column->levels.data);
	column->values = (struct evring_buffer){};
	column->levels = (struct evring_buffer){};
	column->first_row = column->next_row;
}

void evring_parquet_end_page(struct parquet_column *column)
{
	struct parquet_spool *spool = column->spool;

	if (column->next_row == column->first_row)
		return;
	evring_parquet_skip_to(column, column->next_row);
	if (!spool->error)
		spool->error = spool_page(column, spool);
	drop_page(column);
}

void evring_parquet_column_clear(struct parquet_column *column)
{
	drop_page(column);
	free(column->pages);
}

void evring_parquet_spool_clear(struct parquet_spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	ZSTD_freeCCtx(spool->zstd);
	free(spool->plain.data);
	free(spool->packed.data);
	free(spool->header.data);
}
