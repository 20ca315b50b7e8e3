// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <uuid.h>
#include "model/value.h"

#define LAST_ERRNO	133
#define FIRST_INTERNAL	512
#define LAST_INTERNAL	531
#define UNUSED		__attribute__((unused))

static bool parse_integer(const char *text, bool is_signed, struct evring_parsed *value)
{
	uint64_t max = UINT64_MAX >> (64 - 8 * value->size + is_signed);
	bool negative = *text == '-';
	char *end;

	text += negative || *text == '+';
	errno = 0;
	/* Without 0x, 10 is ten whatever the type. */
	value->u = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || (negative && !is_signed) ||
	    value->u > max + negative)
		return false;
	value->u = negative ? -value->u : value->u;
	return true;
}

static char *spell_unsigned(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_unsigned(out, value->u);
}

static bool parse_unsigned(char *text, struct evring_parsed *value)
{
	return parse_integer(text, false, value);
}

static char *spell_signed(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_signed(out, value->s);
}

static bool parse_signed(char *text, struct evring_parsed *value)
{
	return parse_integer(text, true, value);
}

static char *spell_hex(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_hex(out, value->u);
}

const char *evring_errno_name(int code)
{
	static const char *const internal[LAST_INTERNAL - FIRST_INTERNAL + 1] = {
		"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK", "EPROBE_DEFER", "EOPENSTALE", "ENOPARAM", NULL,
		"EBADHANDLE", "ENOTSYNC", "EBADCOOKIE", "ENOTSUPP", "ETOOSMALL", "ESERVERFAULT",
		"EBADTYPE", "EJUKEBOX", "EIOCBQUEUED", "ERECALLCONFLICT", "ENOGRACE",
	};

	if (code >= FIRST_INTERNAL && code <= LAST_INTERNAL)
		return internal[code - FIRST_INTERNAL];
	return code > 0 && code <= LAST_ERRNO ? strerrorname_np(code) : NULL;
}

/* JSON keeps to EventHeader's spelling, which has no names for the kernel's negative values. */
static char *spell_errno(char *out, const struct evring_value *value, bool json)
{
	bool negated = value->s < 0 && !json;
	int64_t number = negated ? -value->s : value->s;
	const char *name = number > 0 && number <= LAST_ERRNO ? strerrorname_np(number) : NULL;

	if (!value->s && !json)
		return stpcpy(out, "0");
	if (name && negated)
		*out++ = '-';
	out = stpcpy(out, name ?: "ERRNO");
	*out++ = '(';
	out = evring_spell_signed(out, value->s);
	*out = ')';
	return out + 1;
}

static bool parse_errno(char *text, struct evring_parsed *value)
{
	bool negative = *text == '-';

	for (int code = 1; code <= LAST_INTERNAL; code++) {
		const char *name = evring_errno_name(code);

		value->u = negative ? -code : code;
		if (name && !strcasecmp(text + negative, name))
			return true;
	}
	return parse_signed(text, value);
}

static char *spell_time(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_date(out, value->s);
}

static char *spell_bool(char *out, const struct evring_value *value, bool json UNUSED)
{
	if (value->u > 1)
		return evring_spell_signed(out, (int32_t)value->u);
	return stpcpy(out, value->u ? "true" : "false");
}

static bool parse_bool(char *text, struct evring_parsed *value)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", "off", "on" };

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
		value->u = i % 2;
		if (!strcasecmp(text, words[i]))
			return true;
	}
	return false;
}

/* JSON's numbers have no infinity or NaN. */
static char *spell_float(char *out, const struct evring_value *value, bool json)
{
	if (isfinite(value->f))
		return evring_spell_float(out, value->f, value->size == sizeof(float));
	out = evring_spell_float(evring_spell_quote(out, json), value->f, false);
	return evring_spell_quote(out, json);
}

static bool parse_float(char *text, struct evring_parsed *value)
{
	char *end;

	errno = 0;
	if (value->size == sizeof(float))
		value->f32 = strtof(text, &end);
	else
		value->f64 = strtod(text, &end);
	return *text && !*end && !errno;
}

static char *spell_bytes(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_bytes(out, value->data, value->size);
}

/* Pairs of digits, which spaces or colons may separate. They are decoded in place. */
static bool parse_bytes(char *text, struct evring_parsed *value)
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

static char *spell_text(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_text(out, value->data, value->size, value->charset);
}

static bool parse_text(char *text, struct evring_parsed *value)
{
	value->data = text;
	value->size = strlen(text);
	return true;
}

static char *spell_uuid(char *out, const struct evring_value *value, bool json UNUSED)
{
	return evring_spell_uuid(out, value->data);
}

static bool parse_uuid(char *text, struct evring_parsed *value)
{
	return !uuid_parse(text, value->bytes);
}

static bool parse_port(char *text, struct evring_parsed *value)
{
	if (!parse_unsigned(text, value))
		return false;
	value->u = htons(value->u);
	return true;
}

static char *spell_ip(char *out, const struct evring_value *value, bool json UNUSED)
{
	if (value->size == 16)
		return out + strlen(inet_ntop(AF_INET6, value->data, out, INET6_ADDRSTRLEN));
	for (int i = 0; i < 4; i++) {
		*out = '.';
		out = evring_spell_unsigned(out + !!i, value->data[i]);
	}
	return out;
}

static bool parse_ip(char *text, struct evring_parsed *value)
{
	value->size = strchr(text, ':') ? 16 : 4;
	return inet_pton(value->size == 4 ? AF_INET : AF_INET6, text, value->bytes) == 1;
}

const struct evring_field_type evring_field_types[EVENTHEADER_FORMAT_MASK + 1] = {
	[EVENTHEADER_FORMAT_UNSIGNED] = {
		.sized_names = { "u8", "u16", "u32", "u64" }, .sizes = 1 | 2 | 4 | 8,
		.item = EVRING_ITEM_UNSIGNED, .ctf_alias = "u",
		.spell = spell_unsigned, .parse = parse_unsigned,
	},
	[EVENTHEADER_FORMAT_SIGNED] = {
		.sized_names = { "s8", "s16", "s32", "s64" }, .sizes = 1 | 2 | 4 | 8,
		.item = EVRING_ITEM_SIGNED, .ctf_alias = "s",
		.spell = spell_signed, .parse = parse_signed,
	},
	[EVENTHEADER_FORMAT_HEX] = {
		.sized_names = { "x8", "x16", "x32", "x64" }, .sizes = 1 | 2 | 4 | 8,
		.item = EVRING_ITEM_UNSIGNED, .ctf_alias = "x",
		.spell = spell_hex, .is_json_string = true, .parse = parse_unsigned,
	},
	[EVENTHEADER_FORMAT_ERRNO] = {
		.name = "errno", .sizes = 4, .item = EVRING_ITEM_SIGNED, .ctf_alias = "errno",
		.spell = spell_errno, .is_json_string = true,
		.parse = parse_errno, .parsed_size = 4,
	},
	[EVENTHEADER_FORMAT_PID] = {
		.name = "pid", .sizes = 4, .item = EVRING_ITEM_SIGNED, .ctf_alias = "s",
		.spell = spell_signed, .parse = parse_signed, .parsed_size = 4,
	},
	[EVENTHEADER_FORMAT_TIME] = {
		.name = "time", .sizes = 4 | 8, .item = EVRING_ITEM_SIGNED, .ctf_alias = "s",
		.spell = spell_time, .is_json_string = true,
		.parse = parse_signed, .parsed_size = 8,
	},
	[EVENTHEADER_FORMAT_BOOL] = {
		.name = "bool", .sizes = 1 | 2 | 4,
		.item = EVRING_ITEM_UNSIGNED, .ctf_alias = "bool",
		.spell = spell_bool, .parse = parse_bool, .parsed_size = 1,
	},
	[EVENTHEADER_FORMAT_FLOAT] = {
		.sized_names = { NULL, NULL, "f32", "f64" }, .sizes = 4 | 8,
		.item = EVRING_ITEM_FLOAT, .ctf_alias = "f",
		.spell = spell_float, .parse = parse_float,
	},
	[EVENTHEADER_FORMAT_BYTES] = {
		.name = "bytes", .sizes = 1 | 2 | 4 | 8 | 16, .item = EVRING_ITEM_BYTES,
		.spell = spell_bytes, .parse = parse_bytes,
	},
	[EVENTHEADER_FORMAT_LATIN1] = {
		.name = "str", .sizes = 1, .item = EVRING_ITEM_TEXT, .ctf_alias = "c",
		.spell = spell_text,
	},
	[EVENTHEADER_FORMAT_UTF] = {
		.name = "str", .sizes = 2 | 4, .item = EVRING_ITEM_TEXT, .ctf_alias = "x",
		.spell = spell_text, .parse = parse_text,
	},
	[EVENTHEADER_FORMAT_UTF_BOM] = {
		.name = "str", .item = EVRING_ITEM_TEXT, .spell = spell_text,
	},
	[EVENTHEADER_FORMAT_XML] = {
		.name = "xml", .item = EVRING_ITEM_TEXT, .spell = spell_text, .parse = parse_text,
	},
	[EVENTHEADER_FORMAT_JSON] = {
		.name = "json", .item = EVRING_ITEM_TEXT, .spell = spell_text, .parse = parse_text,
	},
	[EVENTHEADER_FORMAT_UUID] = {
		.name = "uuid", .sizes = 16, .item = EVRING_ITEM_BYTES,
		.spell = spell_uuid, .is_json_string = true, .parse = parse_uuid, .parsed_size = 16,
	},
	[EVENTHEADER_FORMAT_PORT] = {
		.name = "port", .sizes = 2, .item = EVRING_ITEM_UNSIGNED, .ctf_alias = "u",
		.network_order = true,
		.spell = spell_unsigned, .parse = parse_port, .parsed_size = 2,
	},
	[EVENTHEADER_FORMAT_IP] = {
		.name = "ip", .sizes = 4 | 16, .item = EVRING_ITEM_BYTES,
		.spell = spell_ip, .is_json_string = true, .parse = parse_ip,
	},
};

/* The name of the type at @index, of those that can be typed. Start @value as one of it. */
static const char *typed_type(unsigned int index, struct evring_parsed *value)
{
	for (unsigned int format = 0; format <= EVENTHEADER_FORMAT_MASK; format++) {
		const struct evring_field_type *type = &evring_field_types[format];

		if (!type->parse)
			continue;
		*value = (struct evring_parsed){
			.format = format, .data = value->bytes, .size = type->parsed_size
		};
		if (type->name && !index--)
			return type->name;
		for (unsigned int order = 0; order < 4; order++) {
			value->size = 1U << order;
			if (type->sized_names[order] && !index--)
				return type->sized_names[order];
		}
	}
	return NULL;
}

const char *evring_field_type_name(unsigned int index)
{
	struct evring_parsed value;

	return typed_type(index, &value);
}

int evring_parse_value(const char *name, char *text, struct evring_parsed *value)
{
	const char *known;

	for (unsigned int i = 0; (known = typed_type(i, value)); i++)
		if (!strcasecmp(name, known))
			return evring_field_types[value->format].parse(text, value) ? 0 : -EINVAL;
	return -ENOENT;
}
