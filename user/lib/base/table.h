/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Values that are found by a key of any bytes. */
#ifndef EVRING_LIB_BASE_TABLE_H
#define EVRING_LIB_BASE_TABLE_H

#include <stddef.h>

/* A table refuses to grow past this much memory. */
#define EVRING_TABLE_LIMIT (256 << 20)

/* Starts zeroed. */
struct evring_table {
	void *tree;
	size_t count, memory;
};

void *evring_table_find(const struct evring_table *table, const void *key, size_t key_size);
/*
 * The value for @key, which starts as @size zeros and never moves; or NULL. If the
 * table is full, the error says that there are too many @what.
 */
void *evring_table_get(struct evring_table *table, const void *key, size_t key_size, size_t size,
		       const char *what);
void evring_table_remove(struct evring_table *table, void *value);
/* @release, unless it is NULL, gets each value. */
void evring_table_clear(struct evring_table *table, void (*release)(void *value));

#endif
