/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The library's one map: values that are found by a key of any bytes. Its hash has a random
 * seed, so that the keys of a foreign file cannot be chosen to collide.
 */
#ifndef EVRING_LIB_BASE_TABLE_H
#define EVRING_LIB_BASE_TABLE_H

#include "base/buffer.h"

/* A table refuses to grow past this much memory. */
#define EVRING_TABLE_LIMIT (256 << 20)

/* Starts zeroed. */
struct evring_table {
	struct evring_table_node **buckets, *oldest, *newest, *spare;
	size_t nr_buckets, nr_spare, count, memory;
};

/* It differs from one process to the next. */
uint64_t evring_hash(const void *key, size_t size);

void *evring_table_find(const struct evring_table *table, const void *key, size_t key_size);
/*
 * The value for @key, which starts as @size zeros and never moves; or NULL. If the
 * table is full, the error says that there are too many @what.
 */
void *evring_table_get(struct evring_table *table, const void *key, size_t key_size, size_t size,
		       const char *what);
/* The same for a key of several parts, which were put into @key. This empties it. */
void *evring_table_get_built(struct evring_table *table, struct evring_buffer *key, size_t size,
			     const char *what);
/* The one copy of @text in a table that holds nothing else; or NULL. */
const char *evring_table_keep_text(struct evring_table *table, const char *text);
void evring_table_remove(struct evring_table *table, void *value);
/* The value that was added after @value, or the first if that is NULL; or NULL. */
void *evring_table_next(const struct evring_table *table, const void *value);
#define evring_table_for_each(value, table) \
	for (value = evring_table_next(table, NULL); value; value = evring_table_next(table, value))
/* All values and then NULL, for free(); or NULL. @compare gets pointers to two such pointers. */
void **evring_table_sort(const struct evring_table *table,
			 int (*compare)(const void *left, const void *right));
/* @release, unless it is NULL, gets each value. */
void evring_table_clear(struct evring_table *table, void (*release)(void *value));

#endif
