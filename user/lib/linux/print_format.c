// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libtraceevent gives up on a whole format for one function that it does not know, and is not made
 * for hostile text. So conversions are paired with their arguments here, and it gets one at a time.
 */
#include "linux/print_format.h"

#define MAX_CONVERSION 16

const char *evring_skip_c_token(const char *at)
{
	char quote = *at++;

	if (quote != '"' && quote != '\'')
		return at;
	while (*at && *at != quote)
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return at + !!*at;
}

/* Up to the next comma that is in no brackets. */
static const char *argument_end(const char *at)
{
	for (long depth = 0; *at && (depth || *at != ','); at = evring_skip_c_token(at))
		depth += !!strchr("({[", *at) - !!strchr(")}]", *at);
	return at;
}

struct evring_field_use *evring_print_format_use(const struct evring_print_format *format,
						 const char *name, size_t size,
						 const struct tep_format_field **field)
{
	struct evring_field_use *use = format->uses;

	for (*field = format->event->format.fields; *field; *field = (*field)->next, use++)
		if (!strncmp((*field)->name, name, size) && !(*field)->name[size])
			return use;
	return NULL;
}

/* If a field is named at @at, return where its name starts. */
static const char *field_name_at(const char *at)
{
	static const char *const accessors[] = {
		"REC->", "__get_str(", "__get_rel_str(", "__get_dynamic_array(",
		"__get_rel_dynamic_array(",
	};

	for (size_t i = 0; i < sizeof(accessors) / sizeof(accessors[0]); i++)
		if (!strncmp(at, accessors[i], strlen(accessors[i])))
			return at + strlen(accessors[i]);
	return NULL;
}

/* Whether all before @end is parentheses, casts and '&', with no call among them. */
static bool is_only_casts(const char *at, const char *end)
{
	bool in_cast = false;

	for (; at < end; at++) {
		if (*at == '(' && at[strspn(at + 1, EVRING_C_WORD " *") + 1] == ')' &&
		    at + strspn(at + 1, EVRING_C_WORD " *") + 1 < end)
			in_cast = true;
		else if (*at == ')')
			in_cast = false;
		else if (!in_cast && !strchr("(& ", *at))
			return false;
	}
	return true;
}

/* For the letters after "%p". */
static enum evring_meaning_kind pointer_meaning(const char *letters)
{
	if (*letters && strchr("SsFfB", *letters))
		return EVRING_MEANS_SYMBOL;
	if (!strcmp(letters, "M"))
		return EVRING_MEANS_MAC;
	if (!strcmp(letters, "I4") || !strncmp(letters, "I6", 2))
		return EVRING_MEANS_IP;
	if (!strncmp(letters, "IS", 2))
		return EVRING_MEANS_SOCKADDR;
	return !strcmp(letters, "U") || !strcasecmp(letters, "Ub") ? EVRING_MEANS_UUID :
								     EVRING_MEANS_NOTHING;
}

static void note_plain_use(struct evring_field_use *use, const struct tep_format_field *field,
			   const char *conversion)
{
	enum evring_meaning_kind kind = EVRING_MEANS_NOTHING;

	use->as_text |= *conversion == 's';
	use->as_data |= *conversion != 's';
	if (*conversion == 'p')
		kind = pointer_meaning(conversion + 1);
	else if (*conversion == 's' && field->flags & TEP_FIELD_IS_POINTER &&
		 !(field->flags & TEP_FIELD_IS_ARRAY))
		kind = EVRING_MEANS_STRING;
	if (!use->kind)
		use->kind = kind;
}

static void note_uses(const struct evring_print_format *format, const char *argument,
		      const char *conversion)
{
	bool is_first = true, has_table = false;

	for (const char *at = argument; *at; at = evring_skip_c_token(at)) {
		const char *name = field_name_at(at), *end;
		const struct tep_format_field *field;
		struct evring_field_use *use;

		has_table |= *at == '?' || *at == '{';
		if (!name)
			continue;
		end = name + strspn(name, EVRING_C_WORD);
		use = evring_print_format_use(format, name, end - name, &field);
		if (use && is_first && !end[strspn(end, "\n) ")] && is_only_casts(argument, at))
			note_plain_use(use, field, conversion);
		else if (use && strstr(field->name, "dev") && !strncmp(end, ") >> 20)", 8))
			use->kind = EVRING_MEANS_DEV;
		/* A result of a ?:, what a helper prints, or one of a probe's strings. */
		else if (use && *conversion == 's' && (*end != '[' || *at != 'R') &&
			 !strstr(argument, "__print_"))
			use->as_text = true;
		else if (use)
			use->as_data = true;
		is_first = false;
	}
	if (has_table && *conversion == 's' && format->declarations)
		evring_print_format_find_labels(format, argument);
}

/* Move *@at past the next conversion before @end, and give its letters, or "*" for a width. */
static bool next_conversion(const char **at, const char *end, bool *within, char *letters)
{
	size_t size = 1;

	while (!*within) {
		*at = memchr(*at, '%', end - *at);
		if (!*at)
			return false;
		*within = (*at)[1] != '%';
		*at += *within ? 1 : 2;
	}
	*at += strspn(*at, "-+ #.0123456789hlLzjt");
	if (*at >= end)
		return false;
	*within = **at == '*';
	while (**at == 'p' && size < MAX_CONVERSION - 1 && isalnum((unsigned char)(*at)[size]))
		size++;
	*(char *)mempcpy(letters, *at, size) = '\0';
	*at += size;
	return *at <= end;
}

void evring_print_format_read(const struct evring_print_format *format, const char *text)
{
	const char *end = argument_end(text), *next = end;
	char conversion[MAX_CONVERSION];
	bool within = false;

	while (*next && next_conversion(&text, end, &within, conversion)) {
		const char *start = next + 1;
		char *argument;

		next = argument_end(start);
		argument = strndup(start, next - start);
		if (argument)
			note_uses(format, argument, conversion);
		else
			format->uses->table.failed = true;
		free(argument);
	}
}
