// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <stdlib.h>
#include "base/charset.h"
#include "base/error.h"
#include "base/table.h"
#include "model/keys.h"

#define NUMBER_SIZE sizeof("#4294967295")

/* Number the @key of a field in the struct @parent until it is new there. */
static bool make_unique(struct evring_table *taken, int parent, char *key)
{
	struct evring_buffer built = {};
	unsigned int *uses, *first = NULL;
	char *end = strchr(key, '\0');

	for (;;) {
		evring_buffer_put(&built, &parent, sizeof(parent));
		evring_buffer_put_string(&built, key);
		uses = evring_table_get_built(taken, &built, sizeof(*uses), "fields");
		if (!uses || !*uses)
			break;
		first = first ?: uses;
		snprintf(end, NUMBER_SIZE, "#%u", ++*first);
	}
	if (uses)
		*uses = 1;
	free(built.data);
	return uses;
}

char **evring_class_keys(const struct evring_class *class)
{
	size_t count = class->nr_fields;
	size_t text_size = count * NUMBER_SIZE + 2UL * class->metadata_size + 1;
	char **keys = malloc(count * sizeof(*keys) + text_size);
	int *parents = calloc(count + 1, sizeof(*parents));
	bool ok = keys && parents;
	char *space = ok ? (char *)(keys + count) : NULL;
	struct evring_table taken = {};
	int parent = -1;

	for (unsigned int i = 0; ok && i < count; i++) {
		const char *name = evring_field_name(class, &class->fields[i]);

		while (parent >= 0 && class->fields[parent].end <= i)
			parent = parents[parent];
		keys[i] = space;
		parents[i] = parent;
		*evring_text(space, name, strlen(name), EVRING_UTF8, EVRING_ESCAPE_NONE) = '\0';
		ok = make_unique(&taken, parent, keys[i]);
		space += strlen(space) + 1;
		parent = i;
	}
	evring_table_clear(&taken, NULL);
	free(parents);
	if (ok)
		return keys;
	free(keys);
	evring_no_memory();
	return NULL;
}

#define MAX_LABEL_KEY 256

/* Return false if it is too long. */
static bool make_path(char *path, const struct evring_class *class, char *const *keys,
		      unsigned int index)
{
	size_t used = 0;

	for (unsigned int i = 0; i <= index && used < MAX_LABEL_KEY;) {
		if (class->fields[i].end <= index) {
			i = class->fields[i].end;
			continue;
		}
		used += snprintf(path + used, MAX_LABEL_KEY - used, "%s%s", keys[i],
				 i < index ? "." : "");
		i++;
	}
	return used < MAX_LABEL_KEY;
}

char **evring_label_keys(const struct evring_class *class, char *const *keys)
{
	struct evring_table taken = {};
	size_t count = 0;
	char **paths, *path;

	for (unsigned int i = 0; i < class->nr_fields; i++)
		count += !!class->meanings[i].kind;
	paths = calloc(1, class->nr_fields * sizeof(*paths) + count * MAX_LABEL_KEY + 1);
	path = paths ? (char *)(paths + class->nr_fields) : NULL;
	for (unsigned int i = 0; paths && i < class->nr_fields; i++) {
		if (!class->meanings[i].kind || !make_path(path, class, keys, i) ||
		    evring_table_find(&taken, path, strlen(path)))
			continue;
		if (!evring_table_get(&taken, path, strlen(path), 1, "fields")) {
			free(paths);
			paths = NULL;
			break;
		}
		paths[i] = path;
		path += strlen(path) + 1;
	}
	evring_table_clear(&taken, NULL);
	return paths;
}
