// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "base/error.h"
#include "base/table.h"

struct node {
	const uint8_t *key;	/* follows the value */
	size_t key_size;
	uint8_t value[];
};

static int compare(const void *left, const void *right)
{
	const struct node *a = left, *b = right;
	uint64_t x, y;

	if (a->key_size != b->key_size)
		return a->key_size < b->key_size ? -1 : 1;
	if (a->key_size != sizeof(x))
		return memcmp(a->key, b->key, a->key_size);
	/* Thread ids are looked up for every event. */
	memcpy(&x, a->key, sizeof(x));
	memcpy(&y, b->key, sizeof(y));
	return (x > y) - (x < y);
}

void *evring_table_find(const struct evring_table *table, const void *key, size_t key_size)
{
	struct node **found = tfind(&(struct node){ key, key_size }, &table->tree, compare);

	return found ? (*found)->value : NULL;
}

void *evring_table_get(struct evring_table *table, const void *key, size_t key_size, size_t size,
		       const char *what)
{
	size_t memory = sizeof(struct node) + size + key_size;
	void *value = evring_table_find(table, key, key_size);
	struct node *node;

	if (value)
		return value;
	if (table->memory + memory > EVRING_TABLE_LIMIT) {
		evring_fail(E2BIG, "the trace has too many %s (over %d MiB); split it", what,
			    EVRING_TABLE_LIMIT >> 20);
		return NULL;
	}
	node = calloc(1, memory);
	if (node) {
		node->key = memcpy(node->value + size, key, key_size);
		node->key_size = key_size;
	}
	if (!node || !tsearch(node, &table->tree, compare)) {
		free(node);
		evring_no_memory();
		return NULL;
	}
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
	struct node *node = (struct node *)value - 1;

	table->count--;
	table->memory -= node->key + node->key_size - (uint8_t *)node;
	tdelete(node, &table->tree, compare);
	free(node);
}

struct walk {
	void (*visit)(void *value, void *context);
	void *context;
};

static void visit_node(const void *place, VISIT order, void *context)
{
	const struct walk *walk = context;

	if (order == postorder || order == leaf)
		walk->visit((*(struct node *const *)place)->value, walk->context);
}

void evring_table_each(const struct evring_table *table, void (*visit)(void *value, void *context),
		       void *context)
{
	twalk_r(table->tree, visit_node, &(struct walk){ visit, context });
}

static void release_value(void *value, void *context)
{
	void (**release)(void *value) = context;

	(*release)(value);
}

void evring_table_clear(struct evring_table *table, void (*release)(void *value))
{
	if (release)
		evring_table_each(table, release_value, &release);
	tdestroy(table->tree, free);
	*table = (struct evring_table){};
}
