// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "text/csv.h"

/* Spreadsheets skip white space, and some take the full-width signs as well. */
static bool is_formula(const char *text, size_t size)
{
	static const char *const signs[] = { "=",      "+",	 "-",	   "@",
					     "\uff1d", "\uff0b", "\uff0d", "\uff20" };

	if (size && (*text == '\t' || *text == '\r'))
		return true;
	for (; size && (*text == ' ' || *text == '\n' || *text == '\t' || *text == '\r'); size--)
		text++;
	for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++)
		if (size >= strlen(signs[i]) && !memcmp(text, signs[i], strlen(signs[i])))
			return true;
	return false;
}

/* These need no escape within quotes. */
static bool is_kept(char c)
{
	return c == '"' || c == '\\' || c == '\n' || c == '\t';
}

void evring_buffer_put_csv(struct evring_buffer *out, const void *data, size_t size)
{
	char *start = (char *)evring_buffer_room(out, size * EVRING_TEXT_GROWTH + 3), *at = start;
	const char *text = size ? data : "", *end = text + size;

	if (!start)
		return;
	*at++ = '"';
	if (is_formula(text, size))
		*at++ = '\'';
	while (text < end) {
		const char *next = text;

		while (next < end && !is_kept(*next))
			next++;
		at = evring_text(at, text, next - text, EVRING_UTF8, EVRING_ESCAPE_QUOTED);
		for (text = next; text < end && is_kept(*text); text++)
			at = mempcpy(at, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
	}
	*at++ = '"';
	out->size += at - start;
}
