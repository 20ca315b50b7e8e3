// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/groups.h"

/* Spelling the values of every event would be slow, so this many are known by their bytes. */
#define MAX_KNOWN 65536

int evring_group_columns(struct group_columns *columns, const struct groups *groups,
			 const struct evring_class *class)
{
	for (unsigned int i = 0; i < groups->fields.count; i++)
		if (evring_column_find(&columns->of[i], class, groups->fields.names[i]))
			return -ENOMEM;
	return 0;
}

static void spell_field(struct groups *groups, unsigned int index, struct evring_row *row,
			const struct evring_column *column)
{
	const char *name = groups->fields.names[index];
	struct evring_buffer *json = &groups->json, *text = &groups->text;
	/* These two say what they are. */
	bool is_named = column->source != EVRING_COLUMN_EVENT &&
			column->source != EVRING_COLUMN_STACK;
	size_t start;

	evring_buffer_put(json, index ? "," : "{", 1);
	evring_row_put_member(row, name, column, json);
	evring_buffer_put(text, " ", index > 0);
	evring_buffer_put(text, name, is_named ? strlen(name) : 0);
	evring_buffer_put(text, "=", is_named);
	start = text->size;
	if (!evring_row_put_text(row, column, text))
		evring_buffer_put(text, "(none)", strlen("(none)"));
	for (size_t i = start; i < text->size; i++)
		text->data[i] = text->data[i] ?: ' ';
}

static struct group *get_group(struct groups *groups, const void *owner)
{
	struct evring_buffer *json = &groups->json, *text = &groups->text;
	struct group *group;
	char *copy;

	evring_buffer_put_string(json, "}");
	evring_buffer_put_string(text, "");
	if (json->failed || text->failed) {
		evring_no_memory();
		return NULL;
	}
	group = evring_table_find(&groups->all, json->data, json->size);
	if (group)
		return group;
	if (groups->limit && groups->all.count >= groups->limit) {
		group = evring_table_get(&groups->all, &owner, sizeof(owner), groups->size,
					 "values");
		if (group)
			*group = (struct group){ owner, NULL, "(other values)" };
		return group;
	}
	group = evring_table_get(&groups->all, json->data, json->size,
				 groups->size + json->size + text->size, "different values");
	if (!group)
		return NULL;
	copy = memcpy((char *)group + groups->size, json->data, json->size);
	*group = (struct group){
		owner, copy + sizeof(owner), memcpy(copy + json->size, text->data, text->size)
	};
	return group;
}

static bool is_in_second(struct group_source first, struct group_source second, unsigned int index)
{
	return first.columns->of[index].source != EVRING_COLUMN_FIELD &&
	       second.columns->of[index].source == EVRING_COLUMN_FIELD;
}

int evring_groups_find(struct groups *groups, const void *owner, struct group_source first,
		       struct group_source second, struct group **group)
{
	const void *head[] = { owner, first.event->class, second.event->class };
	const struct group_columns *columns[] = { first.columns, second.columns };
	struct evring_buffer *key = &groups->key;
	struct evring_row rows[2];
	struct group **known;
	uint32_t found = 0;

	evring_row_init(&rows[0], first.event);
	evring_row_init(&rows[1], second.event);
	key->size = 0;
	evring_buffer_put(key, head, sizeof(head));
	for (unsigned int i = 0; i < groups->fields.count; i++) {
		bool end = is_in_second(first, second, i);

		found |= evring_row_put_key(&rows[end], &columns[end]->of[i], key) << i;
	}
	groups->found |= found;
	*group = NULL;
	if (key->failed)
		return evring_no_memory();
	if (!found && groups->needs_values)
		return 0;
	known = evring_table_find(&groups->known, key->data, key->size);
	if (known) {
		*group = *known;
		return 0;
	}

	groups->json.size = 0;
	groups->text.size = 0;
	evring_buffer_put(&groups->json, &owner, sizeof(owner));
	for (unsigned int i = 0; i < groups->fields.count; i++) {
		bool end = is_in_second(first, second, i);

		spell_field(groups, i, &rows[end], &columns[end]->of[i]);
	}
	*group = get_group(groups, owner);
	if (!*group || groups->known.count == MAX_KNOWN || key->size > 1024)
		return *group ? 0 : -errno;
	known = evring_table_get(&groups->known, key->data, key->size, sizeof(*known), "values");
	if (known)
		*known = *group;
	return known ? 0 : -errno;
}

int evring_groups_end_pass(struct groups *groups, const char *problem,
			   const struct evring_class *const *classes, size_t count)
{
	evring_table_clear(&groups->known, NULL);
	for (unsigned int i = 0; count && i < groups->fields.count; i++)
		if (!(groups->found >> i & 1))
			return evring_fail_no_column(problem, groups->fields.names[i], classes,
						     count);
	return 0;
}

void evring_groups_clear(struct groups *groups, void (*release)(void *group))
{
	evring_table_clear(&groups->all, release);
	evring_table_clear(&groups->known, NULL);
	free(groups->key.data);
	free(groups->json.data);
	free(groups->text.data);
	groups->key = (struct evring_buffer){};
	groups->json = (struct evring_buffer){};
	groups->text = (struct evring_buffer){};
}

void evring_result_group(struct evring_result *result, const struct group *group)
{
	evring_result_spelled(result, "by", group->json ?: "null");
	evring_result_text(result, "_by", group->text);
}
