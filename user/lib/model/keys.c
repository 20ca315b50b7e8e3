// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <search.h>
#include <stdlib.h>
#include "base/charset.h"
#include "base/error.h"
#include "model/keys.h"

#define NUMBER_SIZE sizeof("#4294967295")

struct taken {
	const char *key;
	int parent;
	unsigned int last_number;
};

static int compare(const void *left, const void *right)
{
	const struct taken *a = left, *b = right;

	return a->parent != b->parent ? a->parent - b->parent : strcmp(a->key, b->key);
}

static void keep(void *node)
{
	(void)node;
}

/* Number the key that ends at @end until it is new to @tree. */
static bool make_unique(void **tree, struct taken *taken, char *end)
{
	struct taken **found = tsearch(taken, tree, compare), *first = found ? *found : NULL;

	while (found && *found != taken) {
		snprintf(end, NUMBER_SIZE, "#%u", ++first->last_number);
		found = tsearch(taken, tree, compare);
	}
	return found;
}

char **evring_class_keys(const struct evring_class *class)
{
	size_t count = class->nr_fields;
	size_t text_size = count * NUMBER_SIZE + 2UL * class->metadata_size + 1;
	char **keys = malloc(count * sizeof(*keys) + text_size);
	struct taken *taken = calloc(count + 1, sizeof(*taken));
	bool ok = keys && taken;
	char *space = ok ? (char *)(keys + count) : NULL;
	void *tree = NULL;
	int parent = -1;

	for (unsigned int i = 0; ok && i < count; i++) {
		const char *name = evring_field_name(class, &class->fields[i]);
		const char *end;

		while (parent >= 0 && class->fields[parent].end <= i)
			parent = taken[parent].parent;
		keys[i] = space;
		taken[i] = (struct taken){ space, parent, 1 };
		end = evring_text(space, name, evring_name_size(name), EVRING_UTF8,
				  EVRING_ESCAPE_NONE);
		space += evring_name_unescape(space, end - space);
		*space = '\0';
		ok = make_unique(&tree, &taken[i], space);
		space += strlen(space) + 1;
		parent = i;
	}
	tdestroy(tree, keep);
	free(taken);
	if (ok)
		return keys;
	free(keys);
	evring_no_memory();
	return NULL;
}
