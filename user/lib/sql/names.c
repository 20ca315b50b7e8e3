// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A value's name and its number are the same thing to a query. */
#include <ctype.h>
#include <shared/filter.h>
#include "model/label.h"
#include "sql/query.h"

#define MAX_NAME 255

struct named_value {
	int64_t value;
	bool is_set, is_ambiguous;
};

int evring_sql_add_names(struct evring_table *names, const struct evring_class *class,
			 const struct evring_field *field)
{
	const struct evring_meaning *meaning = evring_meaning_of(class, field);

	for (unsigned int i = 0; i < meaning->nr_labels; i++) {
		const struct evring_label *label = &meaning->labels[i];
		struct named_value *named;
		int64_t value = (int64_t)label->value;
		char name[MAX_NAME];

		if (label->size > sizeof(name))
			continue;
		if (evring_field_is_signed(field))
			value = evring_sign_extend(value, evring_integer_size(field));
		named = evring_table_get(names, name, evring_spell_label_name(name, label) - name,
					 sizeof(*named), "names of values");
		if (!named)
			return -errno;
		named->is_ambiguous |= named->is_set && named->value != value;
		named->value = named->is_set ? named->value : value;
		named->is_set = true;
	}
	return 0;
}

int evring_sql_find_name(const struct evring_table *names, const char *name, size_t size,
			 int64_t *value)
{
	const struct named_value *named = evring_table_find(names, name, size);
	bool is_negative = size && *name == '-';

	if (named) {
		*value = named->value;
		return named->is_ambiguous ? -1 : 1;
	}
	name += is_negative;
	size -= is_negative;
	/* The kernel's own errnos end a little above 512. */
	for (int code = 1; size && *name == 'E' && code < 544; code++) {
		const char *known = evring_errno_name(code);

		if (known && strlen(known) == size && !memcmp(known, name, size)) {
			*value = is_negative ? -code : code;
			return 1;
		}
	}
	return 0;
}

static bool value_of(const struct evring_table *names, const char *text, size_t size,
		     int64_t *value)
{
	char copy[24], *end;
	int found = evring_sql_find_name(names, text, size, value);

	/* A name with two numbers can only be compared as text. */
	if (found || !size || size >= sizeof(copy) ||
	    (*text != '-' && !isdigit((unsigned char)*text)))
		return found > 0;
	*(char *)mempcpy(copy, text, size) = '\0';
	if (*copy == '-')
		*value = strtoll(copy, &end, 10);
	else
		*value = (int64_t)strtoull(copy, &end, strncmp(copy, "0x", 2) ? 10 : 16);
	return !*end;
}

static int compare_names(void *names, int left_size, const void *left, int right_size,
			 const void *right)
{
	bool has_left, has_right;
	int64_t a, b;

	if (left_size == right_size && (!left_size || !memcmp(left, right, left_size)))
		return 0;
	has_left = value_of(names, left, left_size, &a);
	has_right = value_of(names, right, right_size, &b);
	if (has_left && has_right)
		return (a > b) - (a < b);
	if (has_left || has_right)
		return has_right - has_left;
	if (!left_size || !right_size)
		return left_size - right_size;
	return memcmp(left, right, left_size < right_size ? left_size : right_size) ?:
	       left_size - right_size;
}

/* A call's error is the same with or without its minus sign. */
static int compare_errors(void *names, int left_size, const void *left, int right_size,
			  const void *right)
{
	bool skips_left = left_size && *(const char *)left == '-';
	bool skips_right = right_size && *(const char *)right == '-';

	return compare_names(names, left_size - skips_left, (const char *)left + skips_left,
			     right_size - skips_right, (const char *)right + skips_right);
}

static void free_names(void *names)
{
	evring_table_clear(names, NULL);
	free(names);
}

struct evring_table *evring_sql_add_collation(struct query *query, bool of_errors, char name[32])
{
	struct evring_table *names = calloc(1, sizeof(*names));

	sprintf(name, "names_%u", query->nr_collations++);
	if (names && sqlite3_create_collation_v2(query->db, name, SQLITE_UTF8, names,
						 of_errors ? compare_errors : compare_names,
						 free_names) == SQLITE_OK)
		return names;
	free(names);
	evring_no_memory();
	return NULL;
}
