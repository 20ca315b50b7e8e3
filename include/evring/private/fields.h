/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The items that write.h makes sites of. Use <evring/trace.h>: this may change. */
#ifndef _EVRING_PRIVATE_FIELDS_H
#define _EVRING_PRIVATE_FIELDS_H

#include <evring/private/write.h>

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
#else
#define __EVRING_IS_INTEGER(x)	(__builtin_classify_type(x) >= 1 && __builtin_classify_type(x) <= 4)
#define __EVRING_IS_POINTER(x)	(__builtin_classify_type(x) == 5)
#endif
#define __EVRING_INTEGER_OR_0(x)	__builtin_choose_expr(__EVRING_IS_INTEGER(x), (x), 0)
#define __EVRING_IS_SIGNED(x)	((__EVRING_TYPE(__EVRING_INTEGER_OR_0(x)))-1 < 1)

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

#define __EVRING_REQUIRE_ELEMENT(x)							\
	__EVRING_REQUIRE(!__EVRING_IS_ARRAY(x) && sizeof(x) <= 16 &&			\
			 !(sizeof(x) & (sizeof(x) - 1)),				\
			 "an element has 1, 2, 4, 8 or 16 bytes, and is not an array")
#define __EVRING_REQUIRE_FIT(type, x)							\
	__EVRING_REQUIRE(__EVRING_IS_INTEGER(x), "not an integer; a pointer needs EVRING_PTR"); \
	__EVRING_REQUIRE(__builtin_choose_expr(__is_constexpr(x),			\
					       (type)__EVRING_INTEGER_OR_0(x) ==	\
					       __EVRING_INTEGER_OR_0(x),		\
					       sizeof(__EVRING_TYPE(x)) <= sizeof(type)), \
			 "the value is wider than its field; use a wider field, or cast it")
#define __EVRING_REQUIRE_COUNT(values, count)						\
	__EVRING_REQUIRE((count) >= 1 && (count) * sizeof(*(values)) <= 512 &&		\
			 (!__EVRING_IS_ARRAY(values) ||					\
			  (count) * sizeof(*(values)) <= sizeof(values)),		\
			 "a constant array has 1 to 512 bytes, all inside its source")

/*
 * The class's half of an item: a FIELD, or a PROPERTY of the event.
 *
 * A field's @tag and @count are lists of bytes. Its @weight is 1, less the number
 * of its members if it is a struct, so that a list adds up to its outer fields.
 */

#define __EVRING_LE16(n)	(, (n) & 0xff, (n) >> 8)
#define __EVRING_FIELD(name, encoding, format)	(_FIELD, name, encoding, format, (), (), 1)
#define __EVRING_TYPE_BYTES(encoding, format, tag, count) \
	{ (encoding) | EVENTHEADER_HAS_FORMAT, (format) __EVRING_UNWRAP tag __EVRING_UNWRAP count }

#define __EVRING_DEFINE_FIELD(i, name, encoding, format, tag, count, weight)		\
	__EVRING_REQUIRE_NAME(name);							\
	char name_##i[sizeof(name)];							\
	u8 type_##i[sizeof((u8[])__EVRING_TYPE_BYTES(0, 0, tag, count))];
#define __EVRING_DESCRIBE_FIELD(i, name, encoding, format, tag, count, weight) \
	name, __EVRING_TYPE_BYTES(encoding, format, tag, count),
#define __EVRING_WEIGHT_FIELD(i, name, encoding, format, tag, count, weight)	+ (weight)
#define __EVRING_HEADER_FIELD(i, ...)
#define __EVRING_IDS_FIELD(i, ...)

#define __EVRING_DEFINE_PROPERTY(i, ids, fits, ...) \
	__EVRING_REQUIRE(fits, "an id or a tag has 16 bits; a version or an opcode has 8");
#define __EVRING_DESCRIBE_PROPERTY(i, ...)
#define __EVRING_WEIGHT_PROPERTY(i, ...)
#define __EVRING_HEADER_PROPERTY(i, ids, fits, initializers)	__EVRING_UNWRAP initializers
#define __EVRING_IDS_PROPERTY(i, ids, ...)			+ (ids)

/*
 * The payload's half. Each kind gives its MEMBER of the packed struct, how many
 * SPANS it needs, and the statements that STORE it.
 */

#define __EVRING_AT(i)		offsetof(struct __evring_fixed, value_##i)
#define __EVRING_COUNTED(i, data, count, unit, layout)					\
	__evring_fixed.value_##i = __evring_span(__evring_next++, __EVRING_AT(i) + sizeof(u16), \
						 data, count, unit, layout);
/* An array of unknown size has an object size of SIZE_MAX. */
#define __EVRING_LENGTH(pointer, text)							\
	__evring_text_length(pointer, sizeof(*(pointer)),				\
			     min_t(size_t, EVRING_STR_MAX + 1,				\
				   !__EVRING_IS_ARRAY(text) ? SIZE_MAX :		\
				   __builtin_object_size(pointer, 1) / sizeof(*(pointer))))

#define __EVRING_MEMBER_NONE(i, ...)		struct {} value_##i;
#define __EVRING_SPANS_NONE(i, ...)
#define __EVRING_STORE_NONE(i, ...)

#define __EVRING_MEMBER_ID(i, ...)		__EVRING_MEMBER_NONE(i)
#define __EVRING_SPANS_ID(i, ...)
#define __EVRING_STORE_ID(i, index, id)		__evring_fixed.ids[index] = (id);

#define __EVRING_MEMBER_INTEGER(i, type, x)	__EVRING_REQUIRE_FIT(type, x); type value_##i;
#define __EVRING_SPANS_INTEGER(i, ...)
#define __EVRING_STORE_INTEGER(i, type, x)	__evring_fixed.value_##i = (__force type)(x);

#define __EVRING_MEMBER_ERRNO(i, x)		__EVRING_REQUIRE_FIT(s64, x); s32 value_##i;
#define __EVRING_SPANS_ERRNO(i, ...)
#define __EVRING_STORE_ERRNO(i, x) {							\
	s32 __evring_errno = (x);							\
											\
	__evring_fixed.value_##i = __evring_errno < 0 ? -(u32)__evring_errno : __evring_errno; \
}

#define __EVRING_MEMBER_POINTER(i, x)							\
	__EVRING_REQUIRE(__EVRING_IS_POINTER(x), "not a pointer; an address needs EVRING_HEX64"); \
	u64 value_##i;
#define __EVRING_SPANS_POINTER(i, ...)
#define __EVRING_STORE_POINTER(i, x)	__evring_fixed.value_##i = (__force unsigned long)(x);

#define __EVRING_MEMBER_BYTES16(i, pointer)	u8 value_##i[16];
#define __EVRING_SPANS_BYTES16(i, ...)
#define __EVRING_STORE_BYTES16(i, pointer) __evring_copy(__evring_fixed.value_##i, pointer, 16);

#define __EVRING_MEMBER_VALUES(i, values, count)					\
	__EVRING_REQUIRE_ELEMENT(*(values));						\
	__EVRING_REQUIRE_COUNT(values, count);						\
	u8 value_##i[(count) * sizeof(*(values))];
#define __EVRING_SPANS_VALUES(i, ...)
#define __EVRING_STORE_VALUES(i, values, count) \
	__evring_copy(__evring_fixed.value_##i, values, sizeof(__evring_fixed.value_##i));

/* @element is only looked at. */
#define __EVRING_MEMBER_SPAN(i, element, unit, data, count)				\
	__EVRING_REQUIRE_ELEMENT(element);						\
	__EVRING_REQUIRE(sizeof(element) == (unit), "the characters have the wrong size"); \
	u16 value_##i;
#define __EVRING_SPANS_SPAN(i, ...)		+ 1
#define __EVRING_STORE_SPAN(i, element, unit, data, count) \
	__EVRING_COUNTED(i, data, count, unit, NULL)

#define __EVRING_MEMBER_TEXT(i, ...)		u16 value_##i;
#define __EVRING_SPANS_TEXT(i, ...)		+ 1
#define __EVRING_STORE_TEXT(i, type, text) {						\
	const type *__evring_text = (text);						\
											\
	__evring_fixed.value_##i =							\
		__evring_text_span(__evring_next++, __EVRING_AT(i) + sizeof(u16), __evring_text, \
				   __EVRING_LENGTH(__evring_text, text), sizeof(type), NULL); \
}

#define __EVRING_MEMBER_ZTEXT(i, ...)		char value_##i;
#define __EVRING_SPANS_ZTEXT(i, ...)		+ 1
#define __EVRING_STORE_ZTEXT(i, text) {							\
	const char *__evring_text = (text);						\
											\
	__evring_text_span(__evring_next++, __EVRING_AT(i), __evring_text,		\
			   __EVRING_LENGTH(__evring_text, text), 1, &__evring_terminated); \
	__evring_fixed.value_##i = '\0';						\
}

/* The count of a string, or an integer of the expression's size. */
#define __EVRING_MEMBER_ANY(i, x)							\
	__EVRING_REQUIRE((__EVRING_IS_INTEGER(x) || __EVRING_IS_POINTER(x)) &&		\
			 sizeof(__EVRING_TYPE(x)) <= 8, "not an integer, a pointer or a string"); \
	typeof(__builtin_choose_expr(__EVRING_IS_TEXT(x) || sizeof(__EVRING_TYPE(x)) == 2, (u16)0, \
	       __builtin_choose_expr(sizeof(__EVRING_TYPE(x)) == 1, (u8)0,		\
	       __builtin_choose_expr(sizeof(__EVRING_TYPE(x)) == 4, (u32)0, (u64)0)))) value_##i;
#define __EVRING_SPANS_ANY(i, x)		+ __EVRING_IS_TEXT(x)
#define __EVRING_STORE_ANY(i, x)							\
	if (__EVRING_IS_TEXT(x))							\
		__EVRING_STORE_TEXT(i, char, __builtin_choose_expr(__EVRING_IS_TEXT(x), (x), "")) \
	else										\
		__evring_fixed.value_##i = (__force unsigned long)(x);

#define __EVRING_PART_SIZE(structs, i, member)	+ sizeof((structs)->member)
#define __EVRING_PART_PLACE(structs, i, member) \
	{ offsetof(typeof(*(structs)), member), sizeof((structs)->member) },
#define __EVRING_LAYOUT(structs, nr, places)						\
	static const struct evring_layout __evring_layout = {				\
		sizeof(*(structs)), nr, { __EVRING_UNWRAP places }			\
	}

/* A member of the structs: its bytes belong to the array's item. */
#define __EVRING_MEMBER_PART(i, member)	__EVRING_REQUIRE_ELEMENT(member); __EVRING_MEMBER_NONE(i)
#define __EVRING_SPANS_PART(i, ...)
#define __EVRING_STORE_PART(i, ...)

#define __EVRING_MEMBER_STRUCTS(i, ...)		u16 value_##i;
#define __EVRING_SPANS_STRUCTS(i, ...)		+ 1
#define __EVRING_STORE_STRUCTS(i, structs, count, unit, nr, places) {			\
	__EVRING_LAYOUT(structs, nr, places);						\
											\
	__EVRING_COUNTED(i, structs, count, unit, &__evring_layout)			\
}

#define __EVRING_MEMBER_CONST_STRUCTS(i, structs, count, unit, ...)			\
	__EVRING_REQUIRE_COUNT(structs, count);						\
	u8 value_##i[(count) * (unit)];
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
	 (_BYTES16, pointer))
#define __EVRING_ANY(name, x)								\
	(__EVRING_FIELD(name,								\
			__EVRING_IS_TEXT(x) ? EVENTHEADER_ENCODING_STRING8 :		\
					      __EVRING_ENCODING_OF(x),			\
			__EVRING_IS_TEXT(x) ? EVENTHEADER_FORMAT_DEFAULT : __EVRING_FORMAT_OF(x)), \
	 (_ANY, x))

#define __EVRING_TEXT(name, encoding, type, text) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_##encoding, 0), (_TEXT, type, text))
#define __EVRING_ZTEXT(name, text) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_ZSTRING8, 0), (_ZTEXT, text))
#define __EVRING_UNITS(name, encoding, unit, text, count) \
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_##encoding, 0), \
	 (_SPAN, *(text), unit, text, count))
#define __EVRING_BYTES(name, format, data, size)					\
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_BINARY, EVENTHEADER_FORMAT_##format), \
	 (_SPAN, (u8)0, 1, data, size))

#define __EVRING_NULLABLE(name, pointer)						\
	(__EVRING_FIELD(name, EVENTHEADER_ENCODING_BINARY, __EVRING_FORMAT_OF(*(pointer))), \
	 (_SPAN, (u8)0, 1, pointer, sizeof(*(pointer))))
#define __EVRING_ARRAY(name, values, count)						\
	(__EVRING_FIELD(name, __EVRING_ENCODING_OF(*(values)) | EVENTHEADER_VAR_ARRAY,	\
			__EVRING_FORMAT_OF(*(values))),					\
	 (_SPAN, *(values), sizeof(*(values)), values, count))
#define __EVRING_CONST_ARRAY(name, values, count)					\
	((_FIELD, name, __EVRING_ENCODING_OF(*(values)) | EVENTHEADER_CONST_ARRAY,	\
	  __EVRING_FORMAT_OF(*(values)), (), __EVRING_LE16(count), 1), (_VALUES, values, count))

#define __EVRING_STRUCT_FIELD(name, array, nr_members, count) \
	(_FIELD, name, EVENTHEADER_ENCODING_STRUCT | (array), nr_members, (), count, \
	 1 - (nr_members))
#define __EVRING_STRUCT(name, ...)							\
	(__EVRING_STRUCT_FIELD(name, 0, 0 __EVRING_ON_CLASS(__EVRING_WEIGHT, __VA_ARGS__), ()), \
	 (_NONE,)), __VA_ARGS__

#define __EVRING_PART(structs, i, member)						\
	, (__EVRING_FIELD(#member, __EVRING_ENCODING_OF((structs)->member),		\
			  __EVRING_FORMAT_OF((structs)->member)), (_PART, (structs)->member))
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
