// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#define XXH_INLINE_ALL
#include <xxhash.h>
#include "base/error.h"
#include "base/table.h"

/* Where values come and go all the time, so many nodes are kept for the next. */
#define MAX_SPARE 64

struct evring_table_node {
	struct evring_table_node *next;			/* in its bucket */
	struct evring_table_node *older, *newer;
	uint64_t hash;
	const uint8_t *key;				/* follows the value */
	size_t key_size;
	uint8_t value[];
};

static uint64_t seed;

/* The random bytes that the kernel gives each process also guard its stack, so they are hashed. */
__attribute__((constructor)) static void choose_seed(void)
{
	seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

__attribute__((flatten)) uint64_t evring_hash(const void *key, size_t size)
{
	/* That of a span's key. With a constant size, the library's code is far shorter. */
	if (size == 24)
		return XXH3_64bits_withSeed(key, 24, seed);
	return XXH3_64bits_withSeed(key, size, seed);
}

static struct evring_table_node **bucket_of(const struct evring_table *table, uint64_t hash)
{
	return &table->buckets[hash & (table->nr_buckets - 1)];
}

static inline void *find(const struct evring_table *table, const void *key, size_t key_size,
			 uint64_t hash)
{
	struct evring_table_node *node = table->count ? *bucket_of(table, hash) : NULL;

	for (; node; node = node->next)
		if (node->hash == hash && node->key_size == key_size &&
		    (!key_size || !memcmp(node->key, key, key_size)))
			return node->value;
	return NULL;
}

void *evring_table_find(const struct evring_table *table, const void *key, size_t key_size)
{
	return table->count ? find(table, key, key_size, evring_hash(key, key_size)) : NULL;
}

static void put_in_bucket(struct evring_table *table, struct evring_table_node *node)
{
	struct evring_table_node **bucket = bucket_of(table, node->hash);

	node->next = *bucket;
	*bucket = node;
}

static bool make_room(struct evring_table *table)
{
	size_t count = 2 * table->nr_buckets ?: 8;
	struct evring_table_node **buckets;

	if (2 * table->count < table->nr_buckets)
		return true;
	buckets = calloc(count, sizeof(*buckets));
	if (!buckets)
		return false;
	free(table->buckets);
	table->buckets = buckets;
	table->nr_buckets = count;
	for (struct evring_table_node *node = table->oldest; node; node = node->newer)
		put_in_bucket(table, node);
	return true;
}

static size_t memory_of(const struct evring_table_node *node)
{
	return node->key + node->key_size - (const uint8_t *)node;
}

static struct evring_table_node *new_node(struct evring_table *table, size_t memory)
{
	struct evring_table_node *node = table->spare;

	if (!node || memory_of(node) != memory)
		return calloc(1, memory);
	table->spare = node->next;
	table->nr_spare--;
	return memset(node, 0, memory);
}

void *evring_table_get(struct evring_table *table, const void *key, size_t key_size, size_t size,
		       const char *what)
{
	size_t memory = sizeof(struct evring_table_node) + size + key_size;
	uint64_t hash = evring_hash(key, key_size);
	void *value = find(table, key, key_size, hash);
	struct evring_table_node *node;

	if (value)
		return value;
	if (table->memory + memory > EVRING_TABLE_LIMIT) {
		evring_fail(E2BIG, "the trace has too many %s (over %d MiB); split it", what,
			    EVRING_TABLE_LIMIT >> 20);
		return NULL;
	}
	node = make_room(table) ? new_node(table, memory) : NULL;
	if (!node) {
		evring_no_memory();
		return NULL;
	}
	node->hash = hash;
	node->key = key_size ? memcpy(node->value + size, key, key_size) : node->value + size;
	node->key_size = key_size;
	node->older = table->newest;
	*(node->older ? &node->older->newer : &table->oldest) = node;
	table->newest = node;
	put_in_bucket(table, node);
	table->count++;
	table->memory += memory;
	return node->value;
}

void *evring_table_get_built(struct evring_table *table, struct evring_buffer *key, size_t size,
			     const char *what)
{
	size_t key_size = key->size;

	key->size = 0;
	if (!key->failed)
		return evring_table_get(table, key->data, key_size, size, what);
	evring_no_memory();
	return NULL;
}

const char *evring_table_keep_text(struct evring_table *table, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = evring_table_get(table, text, size, size, "names");

	return copy ? memmove(copy, text, size) : NULL;
}

void evring_table_remove(struct evring_table *table, void *value)
{
	struct evring_table_node *node = (struct evring_table_node *)value - 1;
	struct evring_table_node **link = bucket_of(table, node->hash);

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	*(node->older ? &node->older->newer : &table->oldest) = node->newer;
	*(node->newer ? &node->newer->older : &table->newest) = node->older;
	table->count--;
	table->memory -= memory_of(node);
	if (table->nr_spare == MAX_SPARE) {
		free(node);
		return;
	}
	node->next = table->spare;
	table->spare = node;
	table->nr_spare++;
}

void *evring_table_next(const struct evring_table *table, const void *value)
{
	struct evring_table_node *node = table->oldest;

	if (value)
		node = ((const struct evring_table_node *)value - 1)->newer;
	return node ? node->value : NULL;
}

void **evring_table_sort(const struct evring_table *table,
			 int (*compare)(const void *left, const void *right))
{
	void **values = calloc(table->count + 1, sizeof(*values)), **at = values, *value;

	if (!values) {
		evring_no_memory();
		return NULL;
	}
	for (value = evring_table_next(table, NULL); value; value = evring_table_next(table, value))
		*at++ = value;
	qsort(values, table->count, sizeof(*values), compare);
	return values;
}

void evring_table_clear(struct evring_table *table, void (*release)(void *value))
{
	void *value;

	if (release)
		evring_table_for_each(value, table)
			release(value);
	for (struct evring_table_node *node = table->oldest, *next; node; node = next) {
		next = node->newer;
		free(node);
	}
	for (struct evring_table_node *node = table->spare, *next; node; node = next) {
		next = node->next;
		free(node);
	}
	free(table->buckets);
	*table = (struct evring_table){};
}
