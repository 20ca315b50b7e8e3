/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a call site shares with evring.ko. Use <evring/trace.h>: this may change. */
#ifndef _EVRING_PRIVATE_SITE_H
#define _EVRING_PRIVATE_SITE_H

#include <linux/jump_label.h>
#include <linux/module.h>
#include <linux/string.h>
#include <linux/types.h>
#include <asm/byteorder.h>
#include <evring/eventheader.h>

/*
 * Every site refers to this symbol. Renumber it with any change to this file's
 * structures, so that a module built against the old ones fails to load.
 */
#define __evring_site_ops evring_site_layout_3
extern const struct kernel_param_ops __evring_site_ops;

struct evring_provider {
	const char *name;
	const char *options;
};

struct evring_activity {
	__be64 high, low;
} __packed;

/* A field's meaning. The preprocessor cannot put the values of its names into the metadata. */
struct evring_name_list {
	size_t at;				/* where it goes in the metadata */
	const char *meaning;			/* "enum=", "flags=", or one with no list: "mac" */
	u8 size;				/* of the field */
	const char *written, *expanded;		/* "A, B", as at the site and after macros */
	const u64 *values;
	size_t count;
};

struct evring_class;

struct evring_site {
	struct static_key_false key;
	struct evring_class *class;		/* set while the module is loaded */
	struct list_head link;

	size_t fixed_size;
	u8 nr_spans;
	u8 nr_activity_ids;
	bool test_only;				/* evring_enabled() */
	u8 nr_levels;				/* sites in a row, which get levels from 1 on */
	u8 nr_lists;
	struct eventheader header;
	u64 keyword;
	const struct evring_provider *provider;
	const void *metadata;
	size_t metadata_size;
	const struct evring_name_list *lists;
};

/* Each key needs a constant address, so this cannot be a loop. */
static __always_inline bool __evring_is_on(struct evring_site *sites, unsigned int nr_levels)
{
	if (nr_levels == 1)
		return static_branch_unlikely(&sites[0].key);
	return static_branch_unlikely(&sites[0].key) || static_branch_unlikely(&sites[1].key) ||
	       static_branch_unlikely(&sites[2].key) || static_branch_unlikely(&sites[3].key) ||
	       static_branch_unlikely(&sites[4].key);
}

/* Once one of @sites is on. A @level that is out of range counts as the nearest. */
static __always_inline const struct evring_site *
__evring_site_for(struct evring_site *sites, unsigned int nr_levels, long level)
{
	struct evring_site *site = sites;

	if (nr_levels == 1)
		return site;
	site += clamp_t(long, level, 1, nr_levels) - 1;
	return static_key_enabled(&site->key) ? site : NULL;
}

/* Which bytes to take from each struct of an array. */
struct evring_layout {
	u32 stride;
	u32 nr_members;
	struct {
		u32 offset, size;
	} members[];
};

/*
 * A site's payload is a packed struct of all that has a fixed size, and spans of
 * other memory to splice into it.
 */
struct evring_span {
	const void *data;
	size_t size;				/* in the record */
	size_t at;				/* offset in the packed struct */
	const struct evring_layout *layout;	/* NULL to copy the bytes as they are */
};

/* As a span's size. No packet is that large, so the event is counted instead of being cut. */
#define __EVRING_TOO_BIG	U32_MAX

/* A packed struct passed by value. An array, like a pointer to it, would bring a stack canary. */
struct evring_short {
	u64 word0, word1, word2, word3;
};

/* As a layout: text that must not hold a NUL, even if it has changed since it was measured. */
extern const struct evring_layout __evring_terminated;

void __evring_write(const struct evring_site *site, const void *fixed);
void __evring_write_spans(const struct evring_site *site, const void *fixed,
			  const struct evring_span *spans);
/* The same for a short packed struct, with no span, or with one that has no layout. */
void __evring_write_short(const struct evring_site *site, struct evring_short fixed);
void __evring_write_span(const struct evring_site *site, const void *data, size_t size, size_t at,
			 struct evring_short fixed);
/*
 * The same for a packed struct that its first 8 bytes and its last 8 cover, and so fits in
 * registers. It has at least 8 bytes, or else a span with at most 8 on each side.
 * @last comes before @first in one, which spares a move around x86's rdtsc.
 */
void __evring_write_ends(const struct evring_site *site, u64 last, u64 first);
void __evring_write_between(const struct evring_site *site, u64 first, u64 last, const void *data,
			    size_t size, size_t at);
__printf(3, 4)
void __evring_printf(const struct evring_site *site, const char *function, const char *format, ...);

/* These give __EVRING_TOO_BIG if they reach a length that no count can hold. */
size_t __evring_string_length(const char *text);
size_t __evring_narrow_length(const char *text, size_t max);
size_t __evring_wide_length(const void *text, size_t unit, size_t max);

/* The length of @text, in units of @unit bytes. */
static __always_inline size_t __evring_text_length(const void *text, size_t unit, size_t max)
{
	if (!text || !max)
		return 0;
	if (unit == 1 && __builtin_constant_p(max) && max > U16_MAX)
		return __evring_string_length(text);
	return unit == 1 ? __evring_narrow_length(text, max) :
			   __evring_wide_length(text, unit, max);
}

/* Fill in a span of a measured @length, and return the count for the payload. */
static __always_inline u16 __evring_text_span(struct evring_span *span, size_t at, const void *text,
					      size_t length, size_t unit,
					      const struct evring_layout *layout)
{
	span->data = text;
	span->size = length * unit;
	span->at = at;
	span->layout = layout;
	return length;
}

/* Fill in a span of @count units, and return the count for the payload. */
static __always_inline u16 __evring_span(struct evring_span *span, size_t at, const void *data,
					 size_t count, size_t unit,
					 const struct evring_layout *layout)
{
	if (!data)
		count = 0;
	span->data = data;
	span->size = count > U16_MAX ? __EVRING_TOO_BIG : count * unit;
	span->at = at;
	span->layout = layout;
	return count;
}

/* Add up to 8 of the @size bytes at @from, after the first @skip, to a struct held in @words. */
static __always_inline void __evring_pack_word(u64 *words, size_t at, const void *from,
					       size_t size, size_t skip)
{
	u64 value = 0;

	if (skip >= size)
		return;
	at += skip;
	size = size - skip < 8 ? size - skip : 8;
	__builtin_memcpy(&value, from + skip, size);
	words[at / 8] |= value << at % 8 * 8;
	if (at % 8 + size > 8)
		words[at / 8 + 1] |= value >> (64 - at % 8 * 8);
}

/* All but the values are constants, so this comes to a few shifts, and touches no memory. */
static __always_inline void __evring_pack(u64 *words, size_t at, const void *from, size_t size)
{
	__evring_pack_word(words, at, from, size, 0);
	__evring_pack_word(words, at, from, size, 8);
	__evring_pack_word(words, at, from, size, 16);
	__evring_pack_word(words, at, from, size, 24);
}

/* @last has the last 8 of the @size bytes in @words. All that chooses the call is constant. */
static __always_inline void __evring_send_short(const struct evring_site *site, const u64 *words,
						u64 last, size_t size, bool has_span,
						const struct evring_span *span)
{
	struct evring_short fixed = { words[0], words[1], words[2], words[3] };

	if (has_span && span->at <= 8 && size - span->at <= 8)
		__evring_write_between(site, words[0], size > span->at ? last : 0, span->data,
				       span->size, span->at);
	else if (has_span)
		__evring_write_span(site, span->data, span->size, span->at, fixed);
	else if (size >= 8 && size <= 16)
		__evring_write_ends(site, last, words[0]);
	else
		__evring_write_short(site, fixed);
	/* A tail call would take the site's own function off the stack that is recorded. */
	barrier();
}

static __always_inline void __evring_copy(void *to, const void *from, size_t size)
{
	if (from)
		__builtin_memcpy(to, from, size);
	else
		__builtin_memset(to, 0, size);
}

static __always_inline void __evring_gather(u8 *to, const u8 *from, size_t count,
					    const struct evring_layout *layout)
{
	size_t i;

	for (; count; count--, from = from ? from + layout->stride : NULL) {
		for (i = 0; i < layout->nr_members; i++) {
			__evring_copy(to, from ? from + layout->members[i].offset : NULL,
				      layout->members[i].size);
			to += layout->members[i].size;
		}
	}
}

#endif
