/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The items that write.h makes sites of. Use <evring/trace.h>: this may change. */
#ifndef _EVRING_PRIVATE_FIELDS_H
#define _EVRING_PRIVATE_FIELDS_H

#include <evring/private/write.h>

/* See each.h. */
#pragma GCC system_header

/*
 * What an expression's type is. None of these evaluates it.
 */

/* As a value: an array is a pointer, and a bit-field has a size. */
#define __EVRING_TYPE(x)	typeof(((void)0, (x)))
#define __EVRING_IS(x, type)	__builtin_types_compatible_p(__EVRING_TYPE(x), type)
#define __EVRING_IS_TEXT(x)	(__EVRING_IS(x, char *) || __EVRING_IS(x, const char *))
#define __EVRING_IS_ARRAY(x)	(!__builtin_types_compatible_p(typeof(x), __EVRING_TYPE(x)))
#ifdef __CHECKER__
#define __EVRING_IS_INTEGER(x)	0
#define __EVRING_IS_POINTER(x)	0
#define __EVRING_IS_SIGNED(x)	0
#else
#define __EVRING_IS_INTEGER(x)	(__builtin_classify_type(x) >= 1 && __builtin_classify_type(x) <= 4)
#define __EVRING_IS_POINTER(x)	(__builtin_classify_type(x) == 5)
#define __EVRING_IS_SIGNED(x) \
	((__EVRING_TYPE(__builtin_choose_expr(__EVRING_IS_INTEGER(x), (x), 0)))-1 < 1)
#endif

#define __EVRING_ENCODING_FOR(size)							\
	((size) == 1 ? EVENTHEADER_ENCODING_VALUE8 : (size) == 2 ? EVENTHEADER_ENCODING_VALUE16 : \
	 (size) == 4 ? EVENTHEADER_ENCODING_VALUE32 : (size) == 8 ? EVENTHEADER_ENCODING_VALUE64 : \
	 EVENTHEADER_ENCODING_VALUE128)
#define __EVRING_ENCODING_OF(x)	__EVRING_ENCODING_FOR(sizeof(__EVRING_TYPE(x)))
#define __EVRING_FORMAT_OF(x)								\
	(__EVRING_IS(x, bool) ? EVENTHEADER_FORMAT_BOOL :				\
	 __EVRING_IS_POINTER(x) ? EVENTHEADER_FORMAT_HEX :				\
	 !__EVRING_IS_INTEGER(x) ? EVENTHEADER_FORMAT_BYTES :				\
	 __EVRING_IS_SIGNED(x) ? EVENTHEADER_FORMAT_SIGNED : EVENTHEADER_FORMAT_UNSIGNED)

/*
 * For the EXAMINE pass. It keeps the type of item @i's expression, and may derive from that the
 * field's encoding and format. @field starts its messages.
 */

#define __EVRING_KEEP_TYPE(i, x)	typedef __EVRING_TYPE(x) __evring_type_##i;
#define __EVRING_VALUE(i)		(*(__evring_type_##i *)0)
#define __EVRING_TARGET(i) \
	(*__builtin_choose_expr(__EVRING_IS_POINTER(__EVRING_VALUE(i)), __EVRING_VALUE(i), (u8 *)0))
#define __EVRING_DERIVE(i, encoding, format) \
	enum { __evring_encoding_##i = (encoding), __evring_format_##i = (format) };

#define __EVRING_NEED_INTEGER(i, field, x)						\
	__EVRING_KEEP_TYPE(i, x)							\
	__EVRING_REQUIRE(__EVRING_IS_INTEGER(__EVRING_VALUE(i)),			\
			 field "not an integer; a pointer needs EVRING_PTR, or EVRING_STR");
/* A constant must fit by its value, and anything else by its type. */
#ifdef __CHECKER__
#define __EVRING_NEED_FIT(i, field, type, x)	__EVRING_KEEP_TYPE(i, x)
#else
#define __EVRING_NEED_FIT(i, field, type, x)						\
	__EVRING_NEED_INTEGER(i, field, x)						\
	enum { __evring_is_constant_##i = __EVRING_IS_CONSTANT(x) };				\
	enum { __evring_constant_##i = __builtin_choose_expr(__evring_is_constant_##i, (x), 0) }; \
	__EVRING_REQUIRE(!__EVRING_IS_INTEGER(__EVRING_VALUE(i)) ||			\
			 (__evring_is_constant_##i ?					\
			  (type)__evring_constant_##i == __evring_constant_##i :	\
			  sizeof(__evring_type_##i) <= sizeof(type)),			\
			 field "the value is wider than its field; use a wider field, or cast it");
#endif
#define __EVRING_NEED_POINTER(i, field, x, remedy)					\
	__EVRING_KEEP_TYPE(i, x)							\
	__EVRING_REQUIRE(__EVRING_IS_POINTER(__EVRING_VALUE(i)), field "not a pointer; " remedy);
#define __EVRING_NEED_TEXT(i, field, unit, text)					\
	__EVRING_KEEP_TYPE(i, text)							\
	__EVRING_REQUIRE(__EVRING_IS_POINTER(__EVRING_VALUE(i)),			\
			 field "not a string; an integer needs EVRING_U32 or the like");	\
	__EVRING_REQUIRE(!__EVRING_IS_POINTER(__EVRING_VALUE(i)) ||			\
			 __EVRING_IS(__EVRING_VALUE(i), void *) ||			\
			 sizeof(__EVRING_TARGET(i)) == (unit),				\
			 field "the characters have the wrong size for this macro");
#define __EVRING_NEED_ELEMENT(field, x)							\
	__EVRING_REQUIRE(!__EVRING_IS_ARRAY(x) && sizeof(x) <= 16 &&			\
			 !(sizeof(x) & (sizeof(x) - 1)),				\
			 field "an element has 1, 2, 4, 8 or 16 bytes, and is not an array");
#define __EVRING_NEED_ELEMENTS(i, field, values)					\
	__EVRING_NEED_POINTER(i, field, values, "give the address of the first element") \
	__EVRING_NEED_ELEMENT(field, __EVRING_TARGET(i))				\
	__EVRING_DERIVE(i, __EVRING_ENCODING_OF(__EVRING_TARGET(i)),			\
			__EVRING_FORMAT_OF(__EVRING_TARGET(i)))
/* After __EVRING_KEEP_TYPE(). */
#define __EVRING_KEEP_IS_ARRAY(i, x)						\
	enum {										\
		__evring_is_array_##i =							\
			!__builtin_types_compatible_p(typeof(x), __evring_type_##i)	\
	};
#define __EVRING_NEED_COUNT(i, field, values, count)					\
	__EVRING_KEEP_IS_ARRAY(i, values)						\
	__EVRING_REQUIRE((count) >= 1 && (count) * sizeof(__EVRING_TARGET(i)) <=	\
			 (__evring_is_array_##i && sizeof(values) < 512 ? sizeof(values) : 512), \
			 field "a constant array has 1 to 512 bytes, all inside its source");

/*
 * The class's half of an item: a FIELD, or a PROPERTY of the event.
 *
 * A field's @tag and @count are lists of bytes. Its @weight is 1, less the number
 * of its members if it is a struct, so that a list adds up to its outer fields.
 * Its @names are (_NONE,), (_MEANING, meaning) or (_LIST, meaning, written, values...).
 */

#define __EVRING_LE16(n)	(, (n) & 0xff, (n) >> 8)
#define __EVRING_FIELD(name, encoding, format) \
	(_FIELD, name, encoding, format, (), (), 1, (_NONE,))
#define __EVRING_TYPE_BYTES(encoding, format, tag, count) \
	{ (encoding) | EVENTHEADER_HAS_FORMAT, (format) __EVRING_UNWRAP tag __EVRING_UNWRAP count }

#define __EVRING_DEFINE_FIELD(i, name, encoding, format, tag, count, ...)		\
	__EVRING_REQUIRE_NAME(name);							\
	char name_##i[sizeof(__EVRING_LITERAL(name))];					\
	u8 type_##i[sizeof((u8[])__EVRING_TYPE_BYTES(0, 0, tag, count))];
/* An encoding or a format of 0 is derived. */
#define __EVRING_DESCRIBE_FIELD(i, name, encoding, format, tag, count, ...)		\
	__EVRING_LITERAL(name),								\
	__EVRING_TYPE_BYTES((encoding) |						\
			    ((encoding) & EVENTHEADER_ENCODING_MASK ? 0 : __evring_encoding_##i), \
			    (format) |							\
			    ((format) & EVENTHEADER_FORMAT_MASK ? 0 : __evring_format_##i), \
			    tag, count),
#define __EVRING_WEIGHT_FIELD(i, name, encoding, format, tag, count, weight, names) + (weight)
#define __EVRING_HEADER_FIELD(i, ...)
#define __EVRING_IDS_FIELD(i, ...)

#define __EVRING_CONSTANTS_FIELD(i, name, encoding, format, tag, count, weight, names) \
	__EVRING_ON_NAMES(__EVRING_CONSTANTS, i, __EVRING_UNWRAP names)
#define __EVRING_LISTS_FIELD(i, name, encoding, format, tag, count, weight, names) \
	__EVRING_ON_NAMES(__EVRING_LISTS, i, __EVRING_UNWRAP names)
#define __EVRING_ON_NAMES(pass, i, ...)		__EVRING_ON_NAMES_(pass, i, __VA_ARGS__)
#define __EVRING_ON_NAMES_(pass, i, kind, ...)	pass##kind(i, __VA_ARGS__)

#define __EVRING_CONSTANTS_NONE(i, ...)
#define __EVRING_LISTS_NONE(i, ...)
#define __EVRING_CONSTANTS_MEANING(i, ...)
#define __EVRING_LISTS_MEANING(i, meaning) \
	{ __builtin_offsetof(struct __evring_metadata, type_##i) - 1, meaning },
/* sparse would want a cast on each constant of a __bitwise type. */
#ifdef __CHECKER__
#define __EVRING_CONSTANTS_LIST(i, ...)		static const u64 __evring_values_##i[1];
#else
#define __EVRING_CONSTANTS_LIST(i, meaning, written, ...)				\
	static const u64 __evring_values_##i[] = { __VA_ARGS__ };			\
	__EVRING_REQUIRE(sizeof(__evring_values_##i), "list the constants after the value"); \
	__EVRING_REQUIRE(sizeof(__evring_values_##i) <= sizeof(u64) ||			\
			 __builtin_strcspn(written, ",") < sizeof(written) - 1 ||	\
			 (!__builtin_strspn(#__VA_ARGS__, "0123456789") &&		\
			  __builtin_strcspn(#__VA_ARGS__, "(<|") == sizeof(#__VA_ARGS__) - 1), \
			 "the list " written " has lost its names; define it with EVRING_NAMES()");
#endif
#define __EVRING_LISTS_LIST(i, meaning, written, ...) {				\
	__builtin_offsetof(struct __evring_metadata, type_##i) - 1, meaning,		\
	sizeof(__evring_type_##i), written, #__VA_ARGS__, __evring_values_##i,		\
	sizeof(__evring_values_##i) / sizeof(u64)					\
},

#define __EVRING_DEFINE_PROPERTY(i, ids, fits, ...) \
	__EVRING_REQUIRE(fits, "an id or a tag has 16 bits; a version or an opcode has 8");
#define __EVRING_DESCRIBE_PROPERTY(i, ...)
#define __EVRING_WEIGHT_PROPERTY(i, ...)
#define __EVRING_CONSTANTS_PROPERTY(i, ...)
#define __EVRING_LISTS_PROPERTY(i, ...)
#define __EVRING_HEADER_PROPERTY(i, ids, fits, initializers)	__EVRING_UNWRAP initializers
#define __EVRING_IDS_PROPERTY(i, ids, ...)			+ (ids)

/*
 * The payload's half. Each kind gives how to EXAMINE it, its MEMBER of the packed
 * struct, how many SPANS it needs, and the statements that STORE it.
 */

#define __EVRING_AT(i)		__builtin_offsetof(struct __evring_fixed, value_##i)
#define __EVRING_COUNTED(i, data, count, unit, layout)					\
	__evring_fixed.value_##i = __evring_span(__evring_next++, __EVRING_AT(i) + sizeof(u16), \
						 data, count, unit, layout);
/* An array of unknown size has an object size of SIZE_MAX. */
#define __EVRING_LENGTH(i, pointer)							\
	__evring_text_length(pointer, sizeof(*(pointer)),				\
			     min_t(size_t, EVRING_STR_MAX + 1,				\
				   !__evring_is_array_##i ? SIZE_MAX :			\
				   __builtin_object_size(pointer, 1) / sizeof(*(pointer))))
#define __EVRING_UNSIGNED(size)								\
	typeof(__builtin_choose_expr((size) == 1, (u8)0,				\
	       __builtin_choose_expr((size) == 2, (u16)0,				\
	       __builtin_choose_expr((size) == 4, (u32)0, (u64)0))))

#define __EVRING_EXAMINE_NONE(i, ...)		__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_NONE(i, ...)		struct {} value_##i;
#define __EVRING_SPANS_NONE(i, ...)
#define __EVRING_STORE_NONE(i, ...)

#define __EVRING_EXAMINE_WRONG(i, field, text) \
	__EVRING_REQUIRE(0, text " is not a field; write EVRING_U32(name, value) or the like");
#define __EVRING_MEMBER_WRONG(i, ...)		__EVRING_MEMBER_NONE(i)
#define __EVRING_SPANS_WRONG(i, ...)
#define __EVRING_STORE_WRONG(i, ...)

#define __EVRING_EXAMINE_ID(i, field, index, id)					\
	__EVRING_KEEP_TYPE(i, id)							\
	__EVRING_REQUIRE(__EVRING_IS(__EVRING_VALUE(i), struct evring_activity),	\
			 "not an activity's id; make one with evring_activity_id()");
#define __EVRING_MEMBER_ID(i, ...)		__EVRING_MEMBER_NONE(i)
#define __EVRING_SPANS_ID(i, ...)
#define __EVRING_STORE_ID(i, index, id)		__evring_fixed.ids[index] = (id);

#define __EVRING_EXAMINE_INTEGER(i, field, type, x) \
	__EVRING_NEED_FIT(i, field, type, x) __EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_INTEGER(i, type, x)	type value_##i;
#define __EVRING_SPANS_INTEGER(i, ...)
#define __EVRING_STORE_INTEGER(i, type, x)	__evring_fixed.value_##i = (__force type)(x);

/* An integer of the expression's own size. */
#define __EVRING_EXAMINE_NAMED(i, field, x)						\
	__EVRING_NEED_INTEGER(i, field, x)						\
	__EVRING_DERIVE(i, __EVRING_ENCODING_OF(__EVRING_VALUE(i)),			\
			__EVRING_IS_SIGNED(__EVRING_VALUE(i)) ? EVENTHEADER_FORMAT_SIGNED : \
								EVENTHEADER_FORMAT_UNSIGNED)
#define __EVRING_MEMBER_NAMED(i, x)	__EVRING_UNSIGNED(sizeof(__evring_type_##i)) value_##i;
#define __EVRING_SPANS_NAMED(i, ...)
#define __EVRING_STORE_NAMED(i, x)	__evring_fixed.value_##i = (__force u64)(x);

#define __EVRING_EXAMINE_ERRNO(i, field, x)	__EVRING_EXAMINE_INTEGER(i, field, s64, x)
#define __EVRING_MEMBER_ERRNO(i, x)		s32 value_##i;
#define __EVRING_SPANS_ERRNO(i, ...)
#define __EVRING_STORE_ERRNO(i, x) {							\
	s32 __evring_errno = (long)(x);							\
											\
	__evring_fixed.value_##i = __evring_errno < 0 ? -(u32)__evring_errno : __evring_errno; \
}

#define __EVRING_EXAMINE_POINTER(i, field, x) \
	__EVRING_NEED_POINTER(i, field, x, "an address needs EVRING_HEX64") __EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_POINTER(i, x)		u64 value_##i;
#define __EVRING_SPANS_POINTER(i, ...)
#define __EVRING_STORE_POINTER(i, x)	__evring_fixed.value_##i = (__force unsigned long)(x);

/* A pointer, or an address such as _RET_IP_. */
#define __EVRING_EXAMINE_ADDRESS(i, field, x)						\
	__EVRING_KEEP_TYPE(i, x)							\
	__EVRING_REQUIRE(sizeof(__evring_type_##i) == sizeof(long),			\
			 field "not a function's address; give a pointer or an unsigned long"); \
	__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_ADDRESS(i, x)		u64 value_##i;
#define __EVRING_SPANS_ADDRESS(i, ...)
#define __EVRING_STORE_ADDRESS(i, x)		__EVRING_STORE_POINTER(i, x)

#define __EVRING_EXAMINE_BYTES(i, field, size, pointer)					\
	__EVRING_NEED_POINTER(i, field, pointer, "give the address of its " #size " bytes") \
	__EVRING_KEEP_IS_ARRAY(i, pointer)						\
	__EVRING_REQUIRE(sizeof(__builtin_choose_expr(__evring_is_array_##i, pointer,	\
						      *(u8 (*)[size])0)) >= (size),	\
			 field "the array is too short; it must have " #size " bytes");	\
	__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_BYTES(i, size, pointer)	u8 value_##i[size];
#define __EVRING_SPANS_BYTES(i, ...)
#define __EVRING_STORE_BYTES(i, size, pointer) \
	__evring_copy(__evring_fixed.value_##i, pointer, size);

#define __EVRING_EXAMINE_VALUES(i, field, values, count) \
	__EVRING_NEED_ELEMENTS(i, field, values) __EVRING_NEED_COUNT(i, field, values, count)
#define __EVRING_MEMBER_VALUES(i, values, count) u8 value_##i[(count) * sizeof(__EVRING_TARGET(i))];
#define __EVRING_SPANS_VALUES(i, ...)
#define __EVRING_STORE_VALUES(i, values, count) \
	__evring_copy(__evring_fixed.value_##i, values, sizeof(__evring_fixed.value_##i));

#define __EVRING_EXAMINE_ARRAY(i, field, values, count)	__EVRING_NEED_ELEMENTS(i, field, values)
#define __EVRING_MEMBER_ARRAY(i, ...)		u16 value_##i;
#define __EVRING_SPANS_ARRAY(i, ...)		+ 1
#define __EVRING_STORE_ARRAY(i, values, count) \
	__EVRING_COUNTED(i, values, count, sizeof(__EVRING_TARGET(i)), NULL)

#define __EVRING_EXAMINE_NULLABLE(i, field, pointer)	__EVRING_NEED_ELEMENTS(i, field, pointer)
#define __EVRING_MEMBER_NULLABLE(i, ...)	u16 value_##i;
#define __EVRING_SPANS_NULLABLE(i, ...)		+ 1
#define __EVRING_STORE_NULLABLE(i, pointer) \
	__EVRING_COUNTED(i, pointer, sizeof(__EVRING_TARGET(i)), 1, NULL)

#define __EVRING_EXAMINE_UNITS(i, field, unit, text, count) \
	__EVRING_NEED_TEXT(i, field, unit, text) __EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_UNITS(i, ...)		u16 value_##i;
#define __EVRING_SPANS_UNITS(i, ...)		+ 1
#define __EVRING_STORE_UNITS(i, unit, text, count)	__EVRING_COUNTED(i, text, count, unit, NULL)

#define __EVRING_EXAMINE_BINARY(i, field, data, size) \
	__EVRING_NEED_POINTER(i, field, data, "give their address") __EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_BINARY(i, ...)		u16 value_##i;
#define __EVRING_SPANS_BINARY(i, ...)		+ 1
#define __EVRING_STORE_BINARY(i, data, size)	__EVRING_COUNTED(i, data, size, 1, NULL)

#define __EVRING_EXAMINE_TEXT(i, field, type, text)					\
	__EVRING_NEED_TEXT(i, field, sizeof(type), text)				\
	__EVRING_KEEP_IS_ARRAY(i, text)							\
	__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_TEXT(i, ...)		u16 value_##i;
#define __EVRING_SPANS_TEXT(i, ...)		+ 1
#define __EVRING_STORE_TEXT(i, type, text) {						\
	const type *__evring_text = (text);						\
											\
	__evring_fixed.value_##i =							\
		__evring_text_span(__evring_next++, __EVRING_AT(i) + sizeof(u16), __evring_text, \
				   __EVRING_LENGTH(i, __evring_text), sizeof(type), NULL); \
}

#define __EVRING_EXAMINE_ZTEXT(i, field, text)	__EVRING_EXAMINE_TEXT(i, field, char, text)
#define __EVRING_MEMBER_ZTEXT(i, ...)		char value_##i;
#define __EVRING_SPANS_ZTEXT(i, ...)		+ 1
#define __EVRING_STORE_ZTEXT(i, text) {							\
	const char *__evring_text = (text);						\
											\
	__evring_text_span(__evring_next++, __EVRING_AT(i), __evring_text,		\
			   __EVRING_LENGTH(i, __evring_text), 1, &__evring_terminated);	\
	__evring_fixed.value_##i = '\0';						\
}

/* The count of a string, or an integer of the expression's size. */
#define __EVRING_IS_STRING(i)			__EVRING_IS_TEXT(__EVRING_VALUE(i))
#define __EVRING_EXAMINE_ANY(i, field, x)						\
	__EVRING_KEEP_TYPE(i, x)							\
	__EVRING_REQUIRE((__EVRING_IS_INTEGER(__EVRING_VALUE(i)) ||			\
			  __EVRING_IS_POINTER(__EVRING_VALUE(i))) &&			\
			 sizeof(__evring_type_##i) <= 8,				\
			 field "not an integer, a pointer or a string; name one of its members"); \
	__EVRING_KEEP_IS_ARRAY(i, __builtin_choose_expr(__EVRING_IS_STRING(i), (x), 0))	\
	__EVRING_DERIVE(i, __EVRING_IS_STRING(i) ? EVENTHEADER_ENCODING_STRING8 :	\
						   __EVRING_ENCODING_OF(__EVRING_VALUE(i)), \
			__EVRING_IS_STRING(i) ? 0 : __EVRING_FORMAT_OF(__EVRING_VALUE(i)))
#define __EVRING_MEMBER_ANY(i, x) \
	__EVRING_UNSIGNED(__EVRING_IS_STRING(i) ? 2 : sizeof(__evring_type_##i)) value_##i;
#define __EVRING_SPANS_ANY(i, x)		+ __EVRING_IS_STRING(i)
#define __EVRING_STORE_ANY(i, x)							\
	if (__EVRING_IS_STRING(i))							\
		__EVRING_STORE_TEXT(i, char,						\
				    __builtin_choose_expr(__EVRING_IS_STRING(i), (x), "")) \
	else										\
		__evring_fixed.value_##i = (__force unsigned long)(x);

#define __EVRING_PART_SIZE(structs, i, member)	+ sizeof((structs)->member)
#define __EVRING_PART_PLACE(structs, i, member) \
	{ __builtin_offsetof(typeof(*(structs)), member), sizeof((structs)->member) },
#define __EVRING_LAYOUT(structs, nr, places)						\
	static const struct evring_layout __evring_layout = {				\
		sizeof(*(structs)), nr, { __EVRING_UNWRAP places }			\
	}

/* A member of the structs: its bytes belong to the array's item. */
#define __EVRING_EXAMINE_PART(i, field, member)						\
	typedef typeof(member) __evring_type_##i;					\
	__EVRING_NEED_ELEMENT(field, __EVRING_VALUE(i))					\
	__EVRING_DERIVE(i, __EVRING_ENCODING_OF(__EVRING_VALUE(i)),			\
			__EVRING_FORMAT_OF(__EVRING_VALUE(i)))
#define __EVRING_MEMBER_PART(i, member)		__EVRING_MEMBER_NONE(i)
#define __EVRING_SPANS_PART(i, ...)
#define __EVRING_STORE_PART(i, ...)

#define __EVRING_EXAMINE_STRUCTS(i, ...)	__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_STRUCTS(i, ...)		u16 value_##i;
#define __EVRING_SPANS_STRUCTS(i, ...)		+ 1
#define __EVRING_STORE_STRUCTS(i, structs, count, unit, nr, places) {			\
	__EVRING_LAYOUT(structs, nr, places);						\
											\
	__EVRING_COUNTED(i, structs, count, unit, &__evring_layout)			\
}

#define __EVRING_EXAMINE_CONST_STRUCTS(i, field, structs, count, ...)			\
	__EVRING_KEEP_TYPE(i, structs)							\
	__EVRING_NEED_COUNT(i, field, structs, count)					\
	__EVRING_DERIVE(i, 0, 0)
#define __EVRING_MEMBER_CONST_STRUCTS(i, structs, count, unit, ...) u8 value_##i[(count) * (unit)];
#define __EVRING_SPANS_CONST_STRUCTS(i, ...)
#define __EVRING_STORE_CONST_STRUCTS(i, structs, count, unit, nr, places) {		\
	__EVRING_LAYOUT(structs, nr, places);						\
											\
	__evring_gather(__evring_fixed.value_##i, (const u8 *)(structs), count, &__evring_layout); \
}

/*
 * The items
 */

#define __EVRING_NOTHING	((_PROPERTY, 0, 1, ()), (_NONE,))
#define __EVRING_ID(id_, version_)							\
	((_PROPERTY, 0, (u16)(id_) == (id_) && (u8)(version_) == (version_),		\
	  (.id = (id_), .version = (version_),)), (_NONE,))
#define __EVRING_TAG(n)		((_PROPERTY, 0, (u16)(n) == (n), (.tag = (n),)), (_NONE,))
#define __EVRING_OPCODE(n)	((_PROPERTY, 0, (u8)(n) == (n), (.opcode = (n),)), (_NONE,))
#define __EVRING_ACTIVITY(index, id)	((_PROPERTY, (index) ? 0x100 : 1, 1, ()), (_ID, index, id))

#define __EVRING_INTEGER(name, type, format, x)						\
	(__EVRING_FIELD(name, __EVRING_ENCODING_FOR(sizeof(type)), EVENTHEADER_FORMAT_##format), \
	 (_INTEGER, type, x))
#define __EVRING_ERRNO(name, x) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_VALUE32, EVENTHEADER_FORMAT_ERRNO), (_ERRNO, x))
#define __EVRING_POINTER(name, x) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_VALUE64, EVENTHEADER_FORMAT_HEX), (_POINTER, x))
#define __EVRING_VALUE128(name, format, pointer)					\
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_VALUE128, EVENTHEADER_FORMAT_##format), \
	 (_BYTES, 16, pointer))
#define __EVRING_ANY(name, x)	(__EVRING_FIELD(name, 0, 0), (_ANY, x))

#define __EVRING_SYMBOL(name, x)							\
	((_FIELD, name, EVENTHEADER_ENCODING_VALUE64, EVENTHEADER_FORMAT_HEX, (), (), 1, \
	  (_MEANING, "symbol")), (_ADDRESS, x))
#define __EVRING_MAC(name, pointer)							\
	((_FIELD, name, EVENTHEADER_ENCODING_VALUE8 | EVENTHEADER_CONST_ARRAY,		\
	  EVENTHEADER_FORMAT_HEX, (), __EVRING_LE16(6), 1, (_MEANING, "mac")), (_BYTES, 6, pointer))
#define __EVRING_DEV(name, x)								\
	((_FIELD, name, EVENTHEADER_ENCODING_VALUE32, EVENTHEADER_FORMAT_UNSIGNED, (), (), 1, \
	  (_MEANING, "dev")), (_INTEGER, u32, x))

/* What EVRING_NAMES() starts with. No constant makes two arguments when it is called. */
#define __EVRING_LISTED()	~, ~
#define __EVRING_NAMED(name, format, meaning, x, written, ...)			\
	((_FIELD, name, 0, format, (), (), 1,						\
	  (_LIST, meaning, __EVRING_LIST(written, __VA_ARGS__))), (_NAMED, x))
#define __EVRING_LIST(written, first, ...)						\
	__EVRING_THIRD(first(), __EVRING_OWN_LIST, __EVRING_UNWRAP, ~)			\
		(written, first, ##__VA_ARGS__)
#define __EVRING_OWN_LIST(written, mark, ...)	__VA_ARGS__

#define __EVRING_TEXT(name, encoding, type, text) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_##encoding, 0), (_TEXT, type, text))
#define __EVRING_ZTEXT(name, text) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_ZSTRING8, 0), (_ZTEXT, text))
#define __EVRING_UNITS(name, encoding, unit, text, count) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_##encoding, 0), \
	 (_UNITS, unit, text, count))
#define __EVRING_BYTES(name, format, data, size)					\
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_BINARY, EVENTHEADER_FORMAT_##format), \
	 (_BINARY, data, size))

#define __EVRING_NULLABLE(name, pointer) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_BINARY, 0), (_NULLABLE, pointer))
#define __EVRING_ARRAY(name, values, count) \
	(__EVRING_FIELD(name, EVENTHEADER_VAR_ARRAY, 0), (_ARRAY, values, count))
#define __EVRING_CONST_ARRAY(name, values, count)					\
	((_FIELD, name, EVENTHEADER_CONST_ARRAY, 0, (), __EVRING_LE16(count), 1, (_NONE,)), \
	 (_VALUES, values, count))

#define __EVRING_STRUCT_FIELD(name, array, nr_members, count) \
	(_FIELD, name, EVENTHEADER_ENCODING_STRUCT | (array), nr_members, (), count, \
	 1 - (nr_members), (_NONE,))
#define __EVRING_STRUCT(name, ...)	__EVRING_GROUP(name __EVRING_ITEMS(__VA_ARGS__))
#define __EVRING_GROUP(...)		__EVRING_GROUP_(__VA_ARGS__)
#define __EVRING_GROUP_(name, ...)							\
	(__EVRING_STRUCT_FIELD(name, 0, 0 __EVRING_ON_CLASS(__EVRING_WEIGHT, __VA_ARGS__), ()), \
	 (_NONE,)), __VA_ARGS__

#define __EVRING_PART(structs, i, member) \
	, (__EVRING_FIELD(#member, 0, 0), (_PART, (structs)->member))
#define __EVRING_STRUCTS(kind, array, count_bytes, name, structs, count, ...)		\
	(__EVRING_STRUCT_FIELD(name, array, __EVRING_COUNT(__VA_ARGS__), count_bytes),	\
	 (kind, structs, count, 0 __EVRING_EACH(__EVRING_PART_SIZE, structs, __VA_ARGS__), \
	  __EVRING_COUNT(__VA_ARGS__),							\
	  (__EVRING_EACH(__EVRING_PART_PLACE, structs, __VA_ARGS__))))		\
	__EVRING_EACH(__EVRING_PART, structs, __VA_ARGS__)
#define __EVRING_STRUCT_ARRAY(...) \
	__EVRING_STRUCTS(_STRUCTS, EVENTHEADER_VAR_ARRAY, (), __VA_ARGS__)
#define __EVRING_CONST_STRUCT_ARRAY(name, structs, count, ...)				\
	__EVRING_STRUCTS(_CONST_STRUCTS, EVENTHEADER_CONST_ARRAY, __EVRING_LE16(count),	\
			 name, structs, count, __VA_ARGS__)

/* Rewrite the class's half of an item with @macro. */
#define __EVRING_EDIT(macro, value, item) \
	(__EVRING_CALL(macro, value, __EVRING_FIRST item), (__EVRING_SECOND item))
#define __EVRING_SET_FORMAT(new, kind, name, encoding, format, ...) \
	(kind, name, encoding, ((format) & EVENTHEADER_HAS_TAG) | (new), __VA_ARGS__)
#define __EVRING_SET_TAG(new, kind, name, encoding, format, tag, ...) \
	(kind, name, encoding, (format) | EVENTHEADER_HAS_TAG, __EVRING_LE16(new), __VA_ARGS__)
#define __EVRING_AS(format, item)	__EVRING_EDIT(__EVRING_SET_FORMAT, format, item)
#define __EVRING_TAGGED(tag, item, ...)	__EVRING_EDIT(__EVRING_SET_TAG, tag, item), ##__VA_ARGS__

#endif
