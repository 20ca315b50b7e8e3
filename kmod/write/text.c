// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Measures and formats the text of call sites. */
#include <asm/word-at-a-time.h>
#include <evring/trace.h>
#include "write/scratch.h"
#include "write/write.h"

#define MESSAGE_SIZE	1024
#define CUT_MARK	"..."

#define SHORT_WORDS	8
#define LOW_BITS	REPEAT_BYTE(0x01)
#define HIGH_BITS	REPEAT_BYTE(0x80)

/* The end of an array ends its string. Any other limit would cut it. */
static size_t length_at_limit(size_t max)
{
	return max > EVRING_STR_MAX ? __EVRING_TOO_BIG : max;
}

/* strnlen() goes byte by byte on x86. An aligned word never crosses into another page. */
size_t __evring_narrow_length(const char *text, size_t max)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	const char *at = PTR_ALIGN_DOWN(text, sizeof(long)), *end = text + max;
	/* The bytes before the text must not pass for its end. */
	unsigned long word = read_word_at_a_time(at) | (BIT((text - at) * 8) - 1), zeros;
	size_t length;

	while (!has_zero(word, &zeros, &constants)) {
		at += sizeof(long);
		if (at >= end)
			return length_at_limit(max);
		word = read_word_at_a_time(at);
	}
	length = at - text + __ffs(zeros) / 8;
	return likely(length < max) ? length : length_at_limit(max);
}
EXPORT_SYMBOL_GPL(__evring_narrow_length);

/* Most strings are short and ASCII. For them, the end can be found with less work a word. */
size_t __evring_string_length(const char *text)
{
	const char *at = PTR_ALIGN_DOWN(text, sizeof(long));
	unsigned long word = read_word_at_a_time(at), zeros;
	unsigned long less = -LOW_BITS, high = HIGH_BITS;
	unsigned int i;

	/* Or gcc would load both anew for each word. */
	OPTIMIZER_HIDE_VAR(less);
	OPTIMIZER_HIDE_VAR(high);
	/* The bytes before the text must not pass for its end. */
	if (unlikely(text != at)) {
		unsigned long before = BIT((text - at) * 8) - 1;

		word = (word & ~before) | (LOW_BITS & before);
	}
#pragma GCC unroll 8
	for (i = 0; i < SHORT_WORDS; i++) {
		if (i)
			word = read_word_at_a_time(at + i * sizeof(long));
		if (likely(!((word + less) & high)))
			continue;
		zeros = (word + less) & high & ~word;
		if (likely(zeros))
			return at + i * sizeof(long) - text + __ffs(zeros) / 8;
	}
	return __evring_narrow_length(text, EVRING_STR_MAX + 1);
}
EXPORT_SYMBOL_GPL(__evring_string_length);

size_t __evring_wide_length(const void *text, size_t unit, size_t max)
{
	size_t length = 0;

	while (length < max && memchr_inv(text + length * unit, 0, unit))
		length++;
	return length < max ? length : length_at_limit(max);
}
EXPORT_SYMBOL_GPL(__evring_wide_length);

static __printf(2, 0) size_t format_message(char *text, const char *format, va_list args)
{
	size_t length = vsnprintf(text, MESSAGE_SIZE, format, args);

	if (length >= MESSAGE_SIZE) {
		length = MESSAGE_SIZE - 1;
		memcpy(text + MESSAGE_SIZE - sizeof(CUT_MARK), CUT_MARK, sizeof(CUT_MARK));
	}
	return length && text[length - 1] == '\n' ? length - 1 : length;
}

void __evring_printf(const struct evring_site *site, const char *function, const char *format, ...)
{
	struct evring_span spans[2];
	u16 lengths[2];
	va_list args;
	char *text;

	preempt_disable_notrace();
	text = evring_scratch_get();
	if (text) {
		va_start(args, format);
		lengths[0] = __evring_span(&spans[0], sizeof(u16), function, strlen(function), 1,
					   NULL);
		lengths[1] = __evring_span(&spans[1], sizeof(lengths), text,
					   format_message(text, format, args), 1, NULL);
		va_end(args);
		__evring_write_spans(site, lengths, spans);
	} else {
		evring_lose_class(site->class);
	}
	evring_scratch_put();
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__evring_printf);
