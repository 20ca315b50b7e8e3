/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Text of any encoding, as valid UTF-8. */
#ifndef EVRING_LIB_BASE_CHARSET_H
#define EVRING_LIB_BASE_CHARSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum evring_charset {
	EVRING_LATIN1,
	EVRING_UTF8,		/* a byte that does not fit is read as Latin-1 */
	EVRING_UTF16LE,		/* in these, a unit that does not fit is read as U+FFFD */
	EVRING_UTF16BE,
	EVRING_UTF32LE,
	EVRING_UTF32BE,
};

enum evring_escape {
	EVRING_ESCAPE_NONE,
	EVRING_ESCAPE_QUOTED,	/* as in JSON, and whatever else steers a terminal */
};

/* Output takes at most this many bytes for each byte of input. */
#define EVRING_TEXT_GROWTH 6

/* Whether @c stands for itself in any output. */
static inline bool evring_is_plain_ascii(uint32_t c)
{
	return c - ' ' < 0x7f - ' ' && c != '"' && c != '\\';
}

/* Return the end of the output, which has no NUL. */
char *evring_text(char *out, const void *text, size_t size, enum evring_charset charset,
		  enum evring_escape escape);

#endif
