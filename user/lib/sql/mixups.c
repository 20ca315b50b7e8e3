// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * SQLite takes text for 0 in a sum, and finds a number unequal to any text, without a word. So a
 * name in quotes beside a column of numbers becomes its number, and other such mix-ups are refused.
 */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>
#include "sql/query.h"

struct token {
	const char *text;
	size_t size;
};

static bool is_word_part(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n");
		if (!strncmp(at, "--", 2))
			at += strcspn(at, "\n");
		else if (!strncmp(at, "/*", 2))
			at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : strchr(at, '\0');
		else
			return at;
	}
}

/* One of no size ends the text. */
static struct token next_token(struct token before)
{
	const char *at = skip_blanks(before.text + before.size), *end = at;

	if (*at == '\'' || *at == '"') {
		do {
			end = strchrnul(end + 1, *at);
			end += !!*end;
		} while (*end == *at);
	} else if (is_word_part(*at)) {
		while (is_word_part(*end))
			end++;
	} else {
		end += strncmp(at, "->", 2) ? strspn(at, "<>=!") ?: !!*at : strspn(at, "->");
		end += *at == '|' && at[1] == '|';
	}
	return (struct token){ at, end - at };
}

/* @words has a space before and after each. */
static bool is_among(struct token token, const char *words)
{
	char padded[16];

	if (!token.size || token.size > sizeof(padded) - 3)
		return false;
	sprintf(padded, " %.*s ", (int)token.size, token.text);
	return strcasestr(words, padded);
}

/* A bit for the type of each column of that name, in the tables that the statement uses. */
static unsigned int types_of(const struct query *query, struct token token)
{
	bool is_quoted = *token.text == '"' && token.size > 1;
	size_t size = token.size - 2UL * is_quoted;
	const struct sql_table *table;
	unsigned int types = 0;

	evring_table_for_each(table, &query->tables) {
		for (unsigned int i = 0; i < table->nr_columns; i++) {
			const struct schema_column *column = table->schema.columns[i];

			if (!strncasecmp(column->name, token.text + is_quoted, size) &&
			    !column->name[size])
				types |= 1 << column->type;
		}
	}
	return types;
}

int evring_sql_replace(char **sql, size_t offset, size_t size, int64_t value)
{
	char *longer;

	if (asprintf(&longer, "%.*s(%" PRId64 ")%s", (int)offset, *sql, value,
		     *sql + offset + size) < 0)
		return evring_no_memory();
	free(*sql);
	*sql = longer;
	return 1;
}

static int replace_name(struct query *query, char **sql, struct token column, struct token quoted)
{
	static const char *const levels[] = { "'critical'", "'error'", "'warning'", "'info'",
					      "'verbose'" };
	const char *name = quoted.text + 1;
	int64_t value;

	if (*quoted.text != '\'' || isdigit((unsigned char)name[*name == '-']))
		return 0;
	for (size_t i = 0; is_among(column, " level ") && i < sizeof(levels) / sizeof(*levels); i++)
		if (!strncasecmp(quoted.text, levels[i], quoted.size))
			return evring_sql_replace(sql, quoted.text - *sql, quoted.size,
						  (int64_t)i + 1);
	if (evring_sql_find_name(&query->constants, name, quoted.size - 2, &value) > 0)
		return evring_sql_replace(sql, quoted.text - *sql, quoted.size, value);
	return evring_fail(EINVAL, "SQL: %.*s is a number, and %.*s names no single one; flags "
			   "have their names in a column NAME_label", (int)column.size, column.text,
			   (int)quoted.size, quoted.text);
}

static int mend_comparison(struct query *query, char **sql, struct token column)
{
	struct token sign = next_token(column), at;
	int result = 0;

	if (is_among(sign, " not "))
		sign = next_token(sign);
	at = next_token(sign);
	if (is_among(sign, " = == != <> < <= > >= & is "))
		return replace_name(query, sql, column, at);
	if (!is_among(sign, " in "))
		return 0;
	for (; is_among(at, " ( , "); at = next_token(at)) {
		at = next_token(at);
		/* One that has been replaced is in brackets. */
		if (is_among(at, " ( "))
			at = next_token(next_token(at));
		result = replace_name(query, sql, column, at);
		if (result)
			break;
	}
	return result;
}

/* @before has the two tokens before @token, the nearer first. */
static bool is_computed_with(struct token token, const struct token before[2])
{
	static const char arithmetic[] = " + - * / % & | << >> ";

	return is_among(next_token(token), arithmetic) || is_among(before[0], arithmetic) ||
	       (is_among(before[1], " sum total avg abs ") && is_among(next_token(token), " ) "));
}

int evring_sql_mend(struct query *query, char **sql)
{
	const unsigned int numbers = 1 << CELL_SIGNED | 1 << CELL_UNSIGNED | 1 << CELL_HEX;
	struct token before[2] = { { *sql, 0 }, { *sql, 0 } };

	for (struct token token = next_token(*before); token.size; token = next_token(token)) {
		unsigned int types = types_of(query, token);
		int result = types && !(types & ~numbers) ? mend_comparison(query, sql, token) : 0;

		if (result)
			return result;
		if (types == 1 << CELL_NAME && is_computed_with(token, before))
			return evring_fail(EINVAL, "SQL: %.*s holds names, which can be compared "
					   "but not computed with; for that, use %.*s_number",
					   (int)token.size, token.text, (int)token.size,
					   token.text);
		before[1] = before[0];
		before[0] = token;
	}
	return 0;
}
