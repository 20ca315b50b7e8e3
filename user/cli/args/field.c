// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>
#include "args/field.h"
#include "ui/message.h"

/* Whether @text is just what printf() makes of its own value. */
#define SPELLS(text, format, value) ({				\
	char again[32];						\
								\
	snprintf(again, sizeof(again), format, value);		\
	!strcmp(again, text);					\
})

/* A value is a number only if nothing of it would be lost: 007 and 1.10 are text. */
static const char *infer_type(const char *text)
{
	double number = strtod(text, NULL);
	size_t size = strlen(text);

	if (!strcmp(text, "true") || !strcmp(text, "false"))
		return "bool";
	if (SPELLS(text, "%lld", strtoll(text, NULL, 10)))
		return "s64";
	if (SPELLS(text, "%llu", strtoull(text, NULL, 10)))
		return "u64";
	if (SPELLS(text, "0x%llx", strtoull(text, NULL, 16)) ||
	    SPELLS(text, "0x%llX", strtoull(text, NULL, 16)))
		return "x64";
	if (strspn(text, "-.0123456789") == size && strchr(text, '.') &&
	    SPELLS(text, "%.15g", number))
		return "f64";
	return "str";
}

static _Noreturn void unknown_type(const char *type)
{
	struct cli_nearest nearest = { .word = type };

	for (unsigned int i = 0; evring_field_type_name(i); i++)
		cli_nearest_offer(&nearest, evring_field_type_name(i));
	cli_usage_error("%s%s", evring_error(), cli_nearest_hint(&nearest, ""));
}

void cli_add_field(struct evring_mark *mark, const char *word)
{
	size_t name_size = strcspn(word, "=");
	char *name = strdup(word), *text, *colon;
	const char *type;
	int error;

	if (!name)
		exit(cli_error("out of memory"));
	if (!word[name_size] || !name_size || *word == ':')
		cli_usage_error("'%s' is not a field; write NAME=VALUE, and quote a value that has "
				"spaces", word);
	name[name_size] = '\0';
	text = name + name_size + 1;
	colon = strrchr(name, ':');
	if (colon)
		*colon = '\0';
	type = colon ? colon + 1 : infer_type(text);
	error = evring_mark_parse(mark, name, type, text);
	if (error == -ENOENT)
		unknown_type(type);
	if (error)
		cli_usage_error("%s", evring_error());
	free(name);
}

void cli_parse_activity(const char *option, const char *text,
			uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE])
{
	static const uuid_t no_namespace;
	unsigned long long number = strtoull(text, NULL, 10);

	if (!*text)
		cli_usage_error("%s is empty; give a name, a number or a UUID", option);
	if (!uuid_parse(text, id))
		return;
	if (number && SPELLS(text, "%llu", number)) {
		/* As evring_activity_id(NULL, number) gives in the kernel. */
		uint64_t halves[] = { 0, htobe64(number) };

		memcpy(id, halves, sizeof(halves));
		return;
	}
	uuid_generate_sha1(id, no_namespace, text, strlen(text));
}
