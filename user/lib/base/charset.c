// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* iconv() would stop at the first bad unit, and events must print whatever they hold. */
#include <evring/evring.h>
#include <shared/env.h>
#include "base/charset.h"

#define REPLACEMENT 0xfffd

static bool is_scalar(uint32_t c)
{
	return c < 0xd800 || (c > 0xdfff && c <= 0x10ffff);
}

static uint32_t take_utf8(const uint8_t **at, const uint8_t *end)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *p = (*at)++;
	int more = (*p >= 0xc0) + (*p >= 0xe0) + (*p >= 0xf0);
	uint32_t c = *p & (0x3f >> more);

	if (!more || *p >= 0xf8 || end - p <= more)
		return *p;
	for (int i = 1; i <= more; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return *p;
		c = c << 6 | (p[i] & 0x3f);
	}
	if (c < least[more] || !is_scalar(c))
		return *p;
	*at += more;
	return c;
}

static uint32_t take_wide(const uint8_t **at, const uint8_t *end, enum evring_charset charset)
{
	bool big_endian = charset == EVRING_UTF16BE || charset == EVRING_UTF32BE;
	int unit = charset >= EVRING_UTF32LE ? 4 : 2;
	const uint8_t *p = *at;
	uint32_t c, next;

	if (end - p < unit) {
		*at = end;
		return REPLACEMENT;
	}
	*at += unit;
	c = evring_get16(p, big_endian);
	next = end - p >= 4 ? evring_get16(p + 2, big_endian) : 0;
	if (unit == 4) {
		c = big_endian ? c << 16 | next : next << 16 | c;
	} else if ((c & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
		c = 0x10000 + ((c & 0x3ff) << 10 | (next & 0x3ff));
		*at += 2;
	}
	return is_scalar(c) ? c : REPLACEMENT;
}

/* C0, DEL, C1, the line and paragraph separators, and the bidirectional controls. */
static bool is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static char *put_control(char *out, uint32_t c)
{
	static const char letters[] = {
		['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r',
	};

	*out++ = '\\';
	if (c < sizeof(letters) && letters[c]) {
		*out++ = letters[c];
		return out;
	}
	*out++ = 'u';
	for (int shift = 12; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[c >> shift & 0xf];
	return out;
}

static char *put_utf8(char *out, uint32_t c)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	*out++ = lead[more] | c >> 6 * more;
	while (more--)
		*out++ = 0x80 | (c >> 6 * more & 0x3f);
	return out;
}

char *evring_text(char *out, const void *text, size_t size, enum evring_charset charset,
		  enum evring_escape escape)
{
	const uint8_t *at = text, *end = at + size;

	while (at < end) {
		uint32_t c = *at;

		if (charset > EVRING_UTF8) {
			c = take_wide(&at, end, charset);
		} else if (evring_is_plain_ascii(c)) {
			*out++ = *at++;
			continue;
		} else {
			c = charset == EVRING_UTF8 ? take_utf8(&at, end) : *at++;
		}
		if (escape && (c == '"' || c == '\\'))
			*out++ = '\\';
		out = escape && is_control(c) ? put_control(out, c) : put_utf8(out, c);
	}
	return out;
}

void evring_put_text(const char *text, FILE *file)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);

	while (at < end) {
		uint32_t c = take_utf8(&at, end);
		char out[EVRING_TEXT_GROWTH];
		char *out_end = is_control(c) ? put_control(out, c) : put_utf8(out, c);

		fwrite(out, 1, out_end - out, file);
	}
}
