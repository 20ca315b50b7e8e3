// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <arpa/inet.h>
#include <uuid/uuid.h>
#include "args/field.h"
#include "ui/message.h"

#define FORMAT(name) EVENTHEADER_FORMAT_##name

/* Named as 'evring list' shows them. */
static const struct type {
	const char *name;
	enum eventheader_format format;
	unsigned int size;		/* or 0 if it varies */
} types[] = {
	{ "u8", FORMAT(UNSIGNED), 1 }, { "u16", FORMAT(UNSIGNED), 2 },
	{ "u32", FORMAT(UNSIGNED), 4 }, { "u64", FORMAT(UNSIGNED), 8 },
	{ "s8", FORMAT(SIGNED), 1 }, { "s16", FORMAT(SIGNED), 2 },
	{ "s32", FORMAT(SIGNED), 4 }, { "s64", FORMAT(SIGNED), 8 },
	{ "x8", FORMAT(HEX), 1 }, { "x16", FORMAT(HEX), 2 },
	{ "x32", FORMAT(HEX), 4 }, { "x64", FORMAT(HEX), 8 },
	{ "f32", FORMAT(FLOAT), 4 }, { "f64", FORMAT(FLOAT), 8 },
	{ "bool", FORMAT(BOOL), 1 }, { "errno", FORMAT(ERRNO), 4 },
	{ "pid", FORMAT(PID), 4 }, { "time", FORMAT(TIME), 8 },
	{ "port", FORMAT(PORT), 2 }, { "ip", FORMAT(IP), 0 }, { "uuid", FORMAT(UUID), 16 },
	{ "str", FORMAT(UTF), 0 }, { "json", FORMAT(JSON), 0 }, { "xml", FORMAT(XML), 0 },
	{ "bytes", FORMAT(BYTES), 0 },
};

/* Integers are in @u, whose low bytes come first on every machine that evring runs on. */
struct value {
	union {
		uint64_t u;
		float f32;
		double f64;
		uint8_t bytes[16];
	};
	const void *data;
	size_t size;
};

static const struct type *find_type(const char *name)
{
	struct cli_nearest nearest = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!strcasecmp(name, types[i].name))
			return &types[i];
		cli_nearest_offer(&nearest, types[i].name);
	}
	cli_usage_error("'%s' is not a type, as u32, s64, x64, f64, bool and str are%s", name,
			cli_nearest_hint(&nearest, ""));
}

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

static bool scan_integer(const char *text, const struct type *type, uint64_t *value)
{
	bool is_signed = type->format != FORMAT(UNSIGNED) && type->format != FORMAT(HEX) &&
			 type->format != FORMAT(PORT);
	uint64_t max = UINT64_MAX >> (64 - 8 * type->size + is_signed);
	bool negative = *text == '-';
	char *end;

	text += negative || *text == '+';
	errno = 0;
	/* Without 0x, 10 is ten whatever the type. */
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || (negative && !is_signed) ||
	    *value > max + negative)
		return false;
	*value = negative ? -*value : *value;
	return true;
}

static bool scan_float(const char *text, struct value *value)
{
	char *end;

	errno = 0;
	if (value->size == sizeof(float))
		value->f32 = strtof(text, &end);
	else
		value->f64 = strtod(text, &end);
	return *text && !*end && !errno;
}

static bool scan_bool(const char *text, uint64_t *value)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*value = i % 2;
		if (!strcasecmp(text, words[i]))
			return true;
	}
	return false;
}

static bool scan_errno(const char *text, uint64_t *value)
{
	bool negative = *text == '-';

	for (int code = 1; code <= EHWPOISON; code++) {
		*value = negative ? -code : code;
		if (strerrorname_np(code) && !strcasecmp(text + negative, strerrorname_np(code)))
			return true;
	}
	return false;
}

/* Pairs of digits, which spaces or colons may separate. They are decoded in place. */
static bool scan_bytes(char *text, struct value *value)
{
	uint8_t *out = (uint8_t *)text;

	value->data = out;
	for (text += strspn(text, " "); *text; text += 2 + strspn(text + 2, " :")) {
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
			return false;
		out[value->size++] = strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	}
	return true;
}

static bool scan_value(char *text, const struct type *type, struct value *value)
{
	*value = (struct value){ .data = value->bytes, .size = type->size };
	switch (type->format) {
	case FORMAT(UTF):
	case FORMAT(JSON):
	case FORMAT(XML):
		*value = (struct value){ .data = text, .size = strlen(text) };
		return true;
	case FORMAT(BYTES):
		return scan_bytes(text, value);
	case FORMAT(FLOAT):
		return scan_float(text, value);
	case FORMAT(BOOL):
		return scan_bool(text, &value->u);
	case FORMAT(UUID):
		return !uuid_parse(text, value->bytes);
	case FORMAT(IP):
		value->size = strchr(text, ':') ? 16 : 4;
		return inet_pton(value->size == 4 ? AF_INET : AF_INET6, text, value->bytes) == 1;
	case FORMAT(PORT):
		if (!scan_integer(text, type, &value->u))
			return false;
		value->u = htons(value->u);
		return true;
	case FORMAT(ERRNO):
		return scan_errno(text, &value->u) || scan_integer(text, type, &value->u);
	default:
		return scan_integer(text, type, &value->u);
	}
}

void cli_add_field(struct evring_mark *mark, const char *word)
{
	size_t name_size = strcspn(word, "=");
	char *name = strdup(word), *text, *colon;
	const struct type *type;
	struct value value;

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
	type = find_type(colon ? colon + 1 : infer_type(text));
	if (!scan_value(text, type, &value))
		cli_usage_error("field '%s': '%s' is not a value of type %s; correct it, or choose "
				"another type", name, word + name_size + 1, type->name);
	if (evring_mark_add(mark, name, type->format, value.data, value.size))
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
