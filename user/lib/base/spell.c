// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "base/spell.h"

/* Each digit after those in @before. A macro cannot use itself, so each place has its own. */
#define UNITS(before)		(before), (before) | 1 << 16, (before) | 2 << 16,		\
	(before) | 3 << 16, (before) | 4 << 16, (before) | 5 << 16, (before) | 6 << 16,		\
	(before) | 7 << 16, (before) | 8 << 16, (before) | 9 << 16
#define TENS(before)		UNITS(before), UNITS((before) | 1 << 8),			\
	UNITS((before) | 2 << 8), UNITS((before) | 3 << 8), UNITS((before) | 4 << 8),		\
	UNITS((before) | 5 << 8), UNITS((before) | 6 << 8), UNITS((before) | 7 << 8),		\
	UNITS((before) | 8 << 8), UNITS((before) | 9 << 8)

const uint32_t evring_digits3[1000] = {
	TENS(0), TENS(1), TENS(2), TENS(3), TENS(4), TENS(5), TENS(6), TENS(7), TENS(8), TENS(9),
};

char *evring_spell_large(char *out, uint64_t value)
{
	out = evring_spell_unsigned(out, value / 1000000);
	return evring_spell_digits(out, evring_digits6(value % 1000000), 6);
}

char *evring_spell_count(char out[EVRING_COUNT_SIZE], uint64_t count)
{
	uint64_t scale = 1;
	int size;

	while (count / scale >= 1000)
		scale *= 1000;
	size = sprintf(out, "%" PRIu64, count / scale);
	while (scale /= 1000)
		size += sprintf(out + size, ",%03" PRIu64, count / scale % 1000);
	return out;
}

/* The eight hexadecimal digits of @value, all at once, with the first in the low byte. */
static uint64_t hex_digits8(uint32_t value)
{
	uint64_t nibbles = value;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffffULL;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ffULL;
	nibbles = __builtin_bswap64((nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0fULL);
	return nibbles + 0x3030303030303030ULL +
	       ((nibbles + 0x0606060606060606ULL) >> 4 & 0x0101010101010101ULL) * ('A' - '9' - 1);
}

char *evring_spell_hex(char *out, uint64_t value)
{
	unsigned int zeros = __builtin_clzll(value | 1) / 4;
	uint64_t digits[2];

	value <<= 4 * zeros;
	digits[0] = hex_digits8(value >> 32);
	digits[1] = hex_digits8(value);
	return (char *)memcpy(evring_spell_literal(out, "0x"), digits, sizeof(digits)) + 16 - zeros;
}

static char *spell_byte(char *out, uint8_t byte)
{
	out[0] = "0123456789abcdef"[byte >> 4];
	out[1] = "0123456789abcdef"[byte & 0xf];
	return out + 2;
}

char *evring_spell_uuid(char *out, const uint8_t *id)
{
	for (int i = 0; i < 16; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*out++ = '-';
		out = spell_byte(out, id[i]);
	}
	return out;
}

char *evring_spell_seconds(char *out, int64_t ns)
{
	uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;

	*out = '-';
	out = evring_spell_unsigned(out + (ns < 0), magnitude / NS_PER_SECOND);
	return evring_spell_fraction(out, magnitude % NS_PER_SECOND);
}

char *evring_spell_date(char *out, int64_t seconds)
{
	time_t time = seconds;
	struct tm tm;

	if (!gmtime_r(&time, &tm))
		return out + sprintf(out, "TIME(%lld)", (long long)seconds);
	return out + sprintf(out, "%04ld-%02d-%02dT%02d:%02d:%02d", tm.tm_year + 1900L,
			     tm.tm_mon + 1, tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec);
}

char *evring_spell_text(char *out, const void *text, size_t size, enum evring_charset charset)
{
	const uint8_t *bytes = text;
	size_t narrow = charset <= EVRING_UTF8 ? size : 0, plain = 0;

	*out++ = '"';
	/* Most text is plain to its end, which saves the call. */
	for (; plain < narrow && evring_is_plain_ascii(bytes[plain]); plain++)
		out[plain] = (char)bytes[plain];
	out += plain;
	if (plain < size)
		out = evring_text(out, bytes + plain, size - plain, charset, EVRING_ESCAPE_QUOTED);
	*out = '"';
	return out + 1;
}

char *evring_spell_word(char *out, const char *text, size_t size)
{
	char *end = evring_text(out, text, size, EVRING_UTF8, EVRING_ESCAPE_QUOTED);

	*end = '\0';
	return size && !strpbrk(out, " =\\,{}[]|") ? end : evring_spell_string(out, text, size);
}

char *evring_spell_bytes(char *out, const uint8_t *data, size_t size)
{
	*out++ = '"';
	for (size_t i = 0; i < size; i++) {
		*out = ' ';
		out = spell_byte(out + !!i, data[i]);
	}
	*out = '"';
	return out + 1;
}

char *evring_spell_float(char *out, double value, bool single)
{
	locale_t c = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(c);
	int digits = single ? FLT_DIG : DBL_DIG, length;

	if (fabs(value) < (single ? FLT_MIN : DBL_MIN))
		digits = 1;
	do {
		length = sprintf(out, "%.*g", digits++, value);
	} while (isfinite(value) && (single ? strtof(out, NULL) : strtod(out, NULL)) != value);
	uselocale(before);
	if (c)
		freelocale(c);
	return out + length;
}

char *evring_trim(char *text)
{
	char *end = strchr(text, '\0');

	while (end > text && strchr(" \t\r\n", end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t\r\n");
}

char *evring_spell_duration(char out[EVRING_SPELL_ROOM], uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double number = (double)ns;
	unsigned int unit = 0;

	for (; unit < 3 && number >= 999.5; unit++)
		number /= 1000;
	sprintf(out, number < 999.5 ? "%.3g %s" : "%.0f %s", number, units[unit]);
	return out;
}
