/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Plain values as text. Each function writes at @out and returns the end, with no NUL. */
#ifndef EVRING_LIB_BASE_SPELL_H
#define EVRING_LIB_BASE_SPELL_H

#include <stdbool.h>
#include <string.h>
#include "base/charset.h"
#include "base/thread.h"

/* Enough for anything but text and bytes, which need EVRING_TEXT_GROWTH a byte more. */
#define EVRING_SPELL_ROOM 64

#define evring_spell_literal(out, text) ((char *)mempcpy(out, text, sizeof(text) - 1))

/* The three digits of each number, as bytes from 0 to 9, with the first in the low byte. */
extern const uint32_t evring_digits3[1000] __attribute__((visibility("hidden")));

/* Likewise the six of @value, which is below a million. */
static inline uint64_t evring_digits6(uint32_t value)
{
	return evring_digits3[value / 1000] | (uint64_t)evring_digits3[value % 1000] << 24;
}

static inline char *evring_spell_digits(char *out, uint64_t digits, unsigned int count)
{
	digits |= 0x3030303030303030ULL;
	memcpy(out, &digits, sizeof(digits));
	return out + count;
}

char *evring_spell_large(char *out, uint64_t value);

static inline char *evring_spell_unsigned(char *out, uint64_t value)
{
	uint64_t digits;
	unsigned int zeros;

	if (value >= 1000000)
		return evring_spell_large(out, value);
	digits = evring_digits6(value);
	zeros = __builtin_ctzll(digits | 1ULL << 40) / 8;
	return evring_spell_digits(out, digits >> 8 * zeros, 6 - zeros);
}

static inline char *evring_spell_signed(char *out, int64_t value)
{
	uint64_t bits = value;

	*out = '-';
	return evring_spell_unsigned(out + (value < 0), value < 0 ? -bits : bits);
}

/* A dot and nine digits. */
static inline char *evring_spell_fraction(char *out, uint32_t ns)
{
	*out = '.';
	out = evring_spell_digits(out + 1, evring_digits3[ns / 1000000], 3);
	return evring_spell_digits(out, evring_digits6(ns % 1000000), 6);
}

/* Round @ns down to a whole *@second, and return the rest. */
static inline uint32_t evring_split_time(int64_t ns, int64_t *second)
{
	const int64_t unit = NS_PER_SECOND, rest = ns % unit;

	*second = ns / unit - (rest < 0);
	return rest < 0 ? rest + unit : rest;
}

/* JSON needs quotes around what is neither a number nor a string. */
static inline char *evring_spell_quote(char *out, bool json)
{
	*out = '"';
	return out + json;
}

/* "1.5 us", terminated. Return @out. */
char *evring_spell_duration(char out[EVRING_SPELL_ROOM], uint64_t ns);
/* Cut the white space off the end of @text, and return its first other character. */
char *evring_trim(char *text);

/* "1,234,567", terminated. Return @out. */
#define EVRING_COUNT_SIZE sizeof("18,446,744,073,709,551,615")
char *evring_spell_count(char out[EVRING_COUNT_SIZE], uint64_t count);
char *evring_spell_hex(char *out, uint64_t value);
char *evring_spell_uuid(char *out, const uint8_t *id);
/* "-1.500000000" */
char *evring_spell_seconds(char *out, int64_t ns);
/* "2026-01-31T23:59:59", in UTC. */
char *evring_spell_date(char *out, int64_t seconds);
/* Quoted only if it would not pass for one word of a line of key=value pairs. */
char *evring_spell_word(char *out, const char *text, size_t size);
char *evring_spell_text(char *out, const void *text, size_t size, enum evring_charset charset);
/* "\"00 ff\"" */
char *evring_spell_bytes(char *out, const uint8_t *data, size_t size);
/* The fewest digits that read back as the same number. */
char *evring_spell_float(char *out, double value, bool single);

static inline char *evring_spell_string(char *out, const void *text, size_t size)
{
	return evring_spell_text(out, text, size, EVRING_UTF8);
}

#endif
