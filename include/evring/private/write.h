/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How a list of items becomes a site. Use <evring/trace.h>: this may change.
 *
 * An item is a pair ((_KIND, ...), (_KIND, ...)): what it adds to the class, and
 * what it adds to the payload. A site makes several passes over its items, and
 * each expands __EVRING_<PASS>_<KIND>(i, ...) on one half of every pair.
 * fields.h has the kinds.
 */
#ifndef _EVRING_PRIVATE_WRITE_H
#define _EVRING_PRIVATE_WRITE_H

#include <evring/private/each.h>
#include <evring/private/site.h>

/* See each.h. */
#pragma GCC system_header

#define __EVRING_ON_CLASS(pass, ...)	__EVRING_EACH(__EVRING_CLASS_HALF, pass, __VA_ARGS__)
#define __EVRING_ON_DATA(pass, ...)	__EVRING_EACH(__EVRING_DATA_HALF, pass, __VA_ARGS__)
#define __EVRING_CLASS_HALF(pass, i, item)	__EVRING_PASS(pass, i, __EVRING_FIRST item)
#define __EVRING_DATA_HALF(pass, i, item)	__EVRING_PASS(pass, i, __EVRING_SECOND item)
#define __EVRING_FIRST(class, data)		__EVRING_UNWRAP class
#define __EVRING_SECOND(class, data)		__EVRING_UNWRAP data
#define __EVRING_PASS(pass, i, ...)		__EVRING_PASS_(pass, i, __VA_ARGS__)
#define __EVRING_PASS_(pass, i, kind, ...)	pass##kind(i, __VA_ARGS__)

/* The first pass. It looks at each expression once, since a mistake is reported for each look. */
#define __EVRING_EXAMINE(...)		__EVRING_EACH(__EVRING_EXAMINE_ITEM, 0, __VA_ARGS__)
#define __EVRING_EXAMINE_ITEM(unused, i, item) \
	__EVRING_EXAMINE_(i, __EVRING_THIRD(~, __EVRING_FIRST item, ~), __EVRING_SECOND item)
#define __EVRING_EXAMINE_(i, name, ...)		__EVRING_EXAMINE_KIND(i, name, __VA_ARGS__)
#define __EVRING_EXAMINE_KIND(i, name, kind, ...) \
	__EVRING_EXAMINE##kind(i, "field " #name ": ", __VA_ARGS__)

/* Each item, after a comma. What is no item becomes one that says so. */
#define __EVRING_ITEMS(...)		__EVRING_EACH(__EVRING_ITEM, 0, __VA_ARGS__)
#define __EVRING_ITEM(unused, i, x)	, __EVRING_IF_PAIR(x, __EVRING_UNWRAP, __EVRING_WRONG)(x)
#define __EVRING_WRONG(x)		((_PROPERTY, 0, 1, ()), (_WRONG, #x))
/* A level or a keyword that is an item was left out. */
#define __EVRING_NUMBER(x)		__EVRING_IF_PAIR(x, __EVRING_ONE, __EVRING_UNWRAP)(x)
#define __EVRING_ONE(x)			1

/* sparse cannot evaluate the builtins that these conditions use. */
#ifdef __CHECKER__
#define __EVRING_REQUIRE(condition, message)	_Static_assert(1, message)
#define __EVRING_LITERAL(name)			name
#define __EVRING_IF_CONSTANT(x, otherwise)	(otherwise)
#else
#define __EVRING_REQUIRE(condition, message)	_Static_assert(condition, "evring: " message)
/* An error in one of the kernel's macros would come with the whole chain of their includes. */
#define __EVRING_IS_CONSTANT(x) \
	(sizeof(int) == sizeof(*(1 ? (void *)((long)(x) * 0) : (int *)1)))
#define __EVRING_LITERAL(name) \
	__builtin_choose_expr(__builtin_types_compatible_p(typeof(name), char[]), name, "")
#define __EVRING_IF_CONSTANT(x, otherwise) \
	__builtin_choose_expr(__EVRING_IS_CONSTANT(x), (x), (otherwise))
#endif

#define __EVRING_REQUIRE_NAME(name)							\
	__EVRING_REQUIRE(__builtin_strlen(__EVRING_LITERAL(name)) ==			\
			 sizeof(__EVRING_LITERAL(name)) - 1 &&				\
			 __builtin_strcspn(__EVRING_LITERAL(name), ";") > 0,		\
			 #name ": a name is a string literal that is not empty and has no NUL")

#define __EVRING_PROVIDER(provider, name, options)					\
	__EVRING_REQUIRE_NAME(name);							\
	__EVRING_REQUIRE(__builtin_strcspn(name, " :") == sizeof(name) - 1,		\
			 "a provider's name has no space or colon");			\
	__EVRING_REQUIRE(sizeof(name options "_L1K0123456789abcdef") <= EVENTHEADER_NAME_MAX, \
			 "a provider's name and options have at most 235 bytes");	\
	__EVRING_REQUIRE(__builtin_strspn(options, "G0123456789abcdefghijklmnopqrstuvwxyz") == \
			 sizeof(options) - 1, "a group's name has digits and small letters only"); \
	EVRING_DECLARE_PROVIDER(provider);						\
	const struct evring_provider __evring_provider_##provider = { name, options }

#ifdef EVRING_DISABLE
/* The arguments are still checked, and still count as used. */
#define __EVRING_REGISTER(sites)
#define __EVRING_IS_ON(sites)	((void)sizeof(sites), false)
#else
/*
 * A module has no section bounds of its own to find sites by, but the loader keeps
 * those of its parameters. With mode 0, a parameter does not show in sysfs.
 */
#define __EVRING_REGISTER(sites)							\
	static const struct kernel_param __evring_param __used __section("__param")	\
	__aligned(__alignof__(struct kernel_param)) = {					\
		.name = "evring site", .mod = THIS_MODULE, .ops = &__evring_site_ops,	\
		.level = -1, .arg = (sites),						\
	};
#define __EVRING_IS_ON(sites)	__evring_is_on(sites, __evring_nr_levels)
#endif

/*
 * Define __evring_sites: one, or one for each level if that is not a constant. @members are more of
 * their initializers.
 */
#define __EVRING_SITES(provider_, name, level_, keyword_, members, ...)			\
	enum {										\
		__evring_level = __EVRING_IF_CONSTANT(level_, __EVRING_ANY_LEVEL),	\
		__evring_nr_levels = __evring_level == __EVRING_ANY_LEVEL ? EVRING_VERBOSE : 1, \
	};										\
	__EVRING_REQUIRE_NAME(name);							\
	__EVRING_REQUIRE(__evring_nr_levels > 1 ||					\
			 (__evring_level >= 1 && __evring_level < EVRING_VERBOSE + 1),	\
			 "a level is one of EVRING_CRITICAL to EVRING_VERBOSE");	\
	static const struct __evring_metadata {						\
		char event[sizeof(__EVRING_LITERAL(name))];				\
		__EVRING_ON_CLASS(__EVRING_DEFINE, __VA_ARGS__)				\
	} __evring_metadata = {								\
		__EVRING_LITERAL(name), __EVRING_ON_CLASS(__EVRING_DESCRIBE, __VA_ARGS__) \
	};										\
	__EVRING_ON_CLASS(__EVRING_CONSTANTS, __VA_ARGS__)				\
	static const struct evring_name_list __evring_lists[] = {			\
		__EVRING_ON_CLASS(__EVRING_LISTS, __VA_ARGS__)				\
	};										\
	static struct evring_site __evring_sites[__evring_nr_levels] = {		\
		[0 ... __evring_nr_levels - 1] = {					\
			.key = STATIC_KEY_FALSE_INIT,					\
			.header = {							\
				.flags = __EVRING_HEADER_FLAGS,				\
				.level = __evring_nr_levels > 1 ? 0 : __evring_level,	\
				__EVRING_ON_CLASS(__EVRING_HEADER, __VA_ARGS__)		\
			},								\
			.keyword = (keyword_),						\
			.provider = &__evring_provider_##provider_,			\
			.metadata = &__evring_metadata,					\
			.metadata_size = sizeof(__evring_metadata),			\
			.lists = sizeof(__evring_lists) ? __evring_lists : NULL,	\
			.nr_lists = sizeof(__evring_lists) / sizeof(struct evring_name_list), \
			.nr_levels = __evring_nr_levels,				\
			__EVRING_UNWRAP members						\
		}									\
	};										\
	__EVRING_REGISTER(__evring_sites)

#define __EVRING_ANY_LEVEL	(-0x1000)
#define __EVRING_HEADER_FLAGS \
	(EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN | EVENTHEADER_FLAG_EXTENSION)

/* The site to write to, or NULL. @level is evaluated only while one of them is on. */
#define __EVRING_CHOOSE(level)								\
	(__EVRING_IS_ON(__evring_sites) ?						\
	 __evring_site_for(__evring_sites, __evring_nr_levels, level) : NULL)

/* Into one array of words from its start, and into another so that the struct ends with that. */
#define __EVRING_PACK(member)								\
	__EVRING_PACK_AT(__evring_words, 0, member)					\
	__EVRING_PACK_AT(__evring_tail, sizeof(__evring_tail) - sizeof(__evring_fixed), member)
#define __EVRING_PACK_AT(words, start, member)						\
	__evring_pack(words, (start) + __builtin_offsetof(struct __evring_fixed, member), \
		      &__evring_fixed.member, sizeof(__evring_fixed.member));
#define __EVRING_PACK_ITEM(unused, i, item)	__EVRING_PACK(value_##i)

/*
 * The compiler keeps one of these calls. The first takes the address of nothing
 * on the stack, so it adds no frame or canary to a function while the site is off.
 */
#define __EVRING_SEND(...)								\
	if (sizeof(__evring_fixed) <= sizeof(struct evring_short) &&			\
	    (__evring_nr_spans == 0 || (__evring_nr_spans == 1 && !__evring_first->layout))) { \
		u64 __evring_words[4] = {}, __evring_tail[4] = {};			\
											\
		__EVRING_PACK(ids)							\
		__EVRING_EACH(__EVRING_PACK_ITEM, 0, __VA_ARGS__)			\
		__evring_send_short(__evring_site, __evring_words, __evring_tail[3],	\
				    sizeof(__evring_fixed), __evring_nr_spans, __evring_first); \
	} else if (__evring_nr_spans > 0) {						\
		__evring_write_spans(__evring_site, &__evring_fixed, __evring_spans);	\
	} else {									\
		__evring_write(__evring_site, &__evring_fixed);			\
	}

#define __EVRING_WRITE(provider, name, level, keyword, ...)				\
	__EVRING_CALL(__EVRING_WRITE_ITEMS, provider, name, __EVRING_NUMBER(level),	\
		      __EVRING_NUMBER(keyword),						\
		      __EVRING_IF_PAIR(level, 0, 1) && __EVRING_IF_PAIR(keyword, 0, 1)	\
		      __EVRING_ITEMS(__VA_ARGS__))

#define __EVRING_WRITE_ITEMS(provider, name, level, keyword, is_whole, ...) do {	\
	__EVRING_REQUIRE(is_whole, "give a level and a keyword, such as 0, before the fields"); \
	__EVRING_EXAMINE(__VA_ARGS__)							\
	enum {										\
		__evring_nr_spans = 0 __EVRING_ON_DATA(__EVRING_SPANS, __VA_ARGS__),	\
		/* 1 for each activity id, and 0x100 for each related id */		\
		__evring_ids = 0 __EVRING_ON_CLASS(__EVRING_IDS, __VA_ARGS__),		\
		__evring_nr_ids = __evring_ids % 0x100 + __evring_ids / 0x100,		\
	};										\
	struct __evring_fixed {								\
		struct evring_activity ids[__evring_nr_ids];				\
		__EVRING_ON_DATA(__EVRING_MEMBER, __VA_ARGS__)				\
	} __packed;									\
	__EVRING_REQUIRE(__evring_ids <= 1 || __evring_ids == 0x101,			\
			 "an event has at most one activity id, and a related id only with it"); \
	__EVRING_SITES(provider, name, level, keyword,					\
		       (.fixed_size = sizeof(struct __evring_fixed),			\
			.nr_spans = __evring_nr_spans, .nr_activity_ids = __evring_nr_ids), \
		       __VA_ARGS__)							\
	const struct evring_site *__evring_site = __EVRING_CHOOSE(level);		\
											\
	if (__evring_site) {							\
		struct evring_span __evring_spans[__evring_nr_spans];			\
		struct evring_span *__evring_first = __evring_spans;			\
		struct evring_span *__evring_next __maybe_unused = __evring_spans;	\
		struct __evring_fixed __evring_fixed;					\
											\
		__EVRING_ON_DATA(__EVRING_STORE, __VA_ARGS__)				\
		__EVRING_SEND(__VA_ARGS__)						\
	}										\
} while (0)

#define __EVRING_ENABLED(provider, name, level, keyword) ({				\
	__EVRING_SITES(provider, name, level, keyword, (.test_only = true), __EVRING_NOTHING) \
	(bool)__EVRING_CHOOSE(level);							\
})

/* __evring_printf() builds the payload that these two fields describe. */
#define __EVRING_MESSAGE_FIELDS	EVRING_STR("function", ""), EVRING_STR("message", "")
#define __EVRING_PRINTF(provider, level, format, ...) do {				\
	__EVRING_EXAMINE(__EVRING_MESSAGE_FIELDS)					\
	__EVRING_SITES(provider, "Message", level, 0,					\
		       (.fixed_size = 2 * sizeof(u16), .nr_spans = 2), __EVRING_MESSAGE_FIELDS) \
	const struct evring_site *__evring_site = __EVRING_CHOOSE(level);		\
											\
	if (__evring_site)							\
		__evring_printf(__evring_site, __func__, format, ##__VA_ARGS__);	\
} while (0)

#endif
