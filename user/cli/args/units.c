// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "args/units.h"
#include "ui/figures.h"
#include "ui/message.h"

/* A table of these ends with a NULL name. */
struct unit {
	const char *names;	/* separated by spaces */
	uint64_t scale;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	const char *digits = skip_blanks(text);
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(digits, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*digits) || *skip_blanks(end))
		cli_usage_error("%s: '%s' is not a whole number; write it like 42 or 0x2a", option,
				text);
	if (errno || value < min || value > max)
		cli_usage_error("%s: %s is out of range; use %" PRIu64 " to %" PRIu64, option, text,
				min, max);
	return value;
}

static uint64_t find_scale(const struct unit *units, const char *name, size_t length)
{
	for (; units->names; units++) {
		size_t size;

		for (const char *at = units->names; *at; at += size + !!at[size]) {
			size = strcspn(at, " ");
			if (size == length && !strncasecmp(at, name, size))
				return units->scale;
		}
	}
	return 0;
}

/*
 * Read a decimal number and its unit, exactly; without a unit the scale is @bare.
 * Return what follows, or NULL.
 */
static const char *scan_quantity(const char *at, const struct unit *units, uint64_t bare,
				 uint64_t *value)
{
	unsigned __int128 number = 0, divisor = 1;
	bool fraction = false;
	unsigned int digits = 0;
	uint64_t scale;
	size_t length;

	for (at = skip_blanks(at); isdigit((unsigned char)*at) || (*at == '.' && !fraction); at++) {
		if (*at == '.') {
			fraction = true;
			continue;
		}
		if (++digits > 24)
			return NULL;
		number = number * 10 + (*at - '0');
		divisor *= fraction ? 10 : 1;
	}
	at = skip_blanks(at);
	length = strcspn(at, "0123456789. \t");
	scale = length ? find_scale(units, at, length) : *at ? 0 : bare;
	if (!digits || !scale || number * scale / divisor > INT64_MAX)
		return NULL;
	*value = number * scale / divisor;
	return skip_blanks(at + length);
}

uint64_t cli_parse_size(const char *option, const char *text)
{
	static const struct unit units[] = {
		{ "b byte bytes", 1 }, { "k kb kib ki", 1 << 10 }, { "m mb mib mi", 1 << 20 },
		{ "g gb gib gi", 1 << 30 }, { "t tb tib ti", 1ULL << 40 }, {}
	};
	const char *end;
	uint64_t size;

	if (!strncasecmp(text, "0x", 2))
		return cli_parse_number(option, text, 0, INT64_MAX);
	end = scan_quantity(text, units, 1, &size);
	if (!end || *end)
		cli_usage_error("%s: '%s' is not a size; write it like 64K, 4M or 1.5G", option,
				text);
	return size;
}

bool cli_scan_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns nsec", 1 }, { "us usec \u00b5s \u03bcs", 1000 }, { "ms msec", 1000000 },
		{ "s sec secs second seconds", NS_PER_SECOND },
		{ "m min mins minute minutes", 60 * NS_PER_SECOND },
		{ "h hr hour hours", 3600 * NS_PER_SECOND },
		{ "d day days", 86400 * NS_PER_SECOND }, {}
	};
	uint64_t bare = NS_PER_SECOND, part;

	*ns = 0;
	do {
		text = scan_quantity(text, units, bare, &part);
		if (!text || part > INT64_MAX - *ns)
			return false;
		*ns += part;
		bare = 0;	/* "1h30" could mean minutes or seconds */
	} while (*text);
	return true;
}

uint64_t cli_parse_duration(const char *option, const char *text)
{
	uint64_t ns;

	if (!cli_scan_duration(text, &ns))
		cli_usage_error("%s: '%s' is not a duration; write it like 2, 0.5, 500ms or 1m",
				option, text);
	return ns;
}

/* To the library, 0 means the default. */
uint64_t cli_parse_nonzero_size(const char *option, const char *text)
{
	uint64_t size = cli_parse_size(option, text);

	if (!size)
		cli_usage_error("%s cannot be 0; give a size such as 64K or 4M", option);
	return size;
}

uint8_t cli_parse_level(const char *option, const char *text)
{
	if (isdigit((unsigned char)text[0]))
		return cli_parse_number(option, text, 1, UINT8_MAX);
	/* Any start of a name will do, as will the kernel's and EventHeader's own words. */
	for (unsigned int level = EVRING_CRITICAL; *text && level <= EVRING_VERBOSE; level++)
		if (!strncasecmp(text, evring_level_name(level), strlen(text)))
			return level;
	if (!strcasecmp(text, "information"))
		return EVRING_INFO;
	if (!strcasecmp(text, "debug"))
		return EVRING_VERBOSE;
	cli_usage_error("%s: '%s' is not a level; %s", option, text,
			"use critical, error, warning, info, verbose or a number");
}
