/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Call sites. One statement defines an event and writes it:
 *
 *	EVRING_PROVIDER(nic, "Acme_Nic");
 *
 *	evring_write(nic, "RxDone", EVRING_INFO, 0x2,
 *		     EVRING_U32("queue", q), EVRING_STR("dev", name));
 *
 * A site may run wherever a tracepoint may. While no rule selects it, it is one
 * patched-out jump and evaluates nothing; with -DEVRING_DISABLE it is nothing.
 * docs/call-sites.md is the reference.
 */
#ifndef _EVRING_TRACE_H
#define _EVRING_TRACE_H

#include <evring/private/fields.h>

/* See private/each.h. */
#pragma GCC system_header

/* Once in a module. The name has no space or colon; options may follow it. */
#define EVRING_PROVIDER(provider, name, ...)	__EVRING_PROVIDER(provider, name, "" __VA_ARGS__)
/* In the module's other files. */
#define EVRING_DECLARE_PROVIDER(provider) \
	extern const struct evring_provider __evring_provider_##provider
/* An option. The name has digits and small letters only. */
#define EVRING_GROUP(name)			"G" name

/* Up to 64 fields and properties follow the keyword. The level need not be a constant. */
#define evring_write(provider, name, level, keyword, ...) \
	__EVRING_WRITE(provider, name, level, keyword, __EVRING_NOTHING, ##__VA_ARGS__)

/* Whether a rule selects such an event: for work that only the event needs. */
#define evring_enabled(provider, name, level, keyword) \
	__EVRING_ENABLED(provider, name, level, keyword)

/* An event named "Message", with the calling function's name and the text. */
#define evring_printf(provider, level, format, ...) \
	__EVRING_PRINTF(provider, level, format, ##__VA_ARGS__)

/*
 * Integers. A variable wider than the field, or a constant that does not fit,
 * does not compile.
 */
#define EVRING_U8(name, value)		__EVRING_INTEGER(name, u8, UNSIGNED, value)
#define EVRING_U16(name, value)		__EVRING_INTEGER(name, u16, UNSIGNED, value)
#define EVRING_U32(name, value)		__EVRING_INTEGER(name, u32, UNSIGNED, value)
#define EVRING_U64(name, value)		__EVRING_INTEGER(name, u64, UNSIGNED, value)
#define EVRING_S8(name, value)		__EVRING_INTEGER(name, s8, SIGNED, value)
#define EVRING_S16(name, value)		__EVRING_INTEGER(name, s16, SIGNED, value)
#define EVRING_S32(name, value)		__EVRING_INTEGER(name, s32, SIGNED, value)
#define EVRING_S64(name, value)		__EVRING_INTEGER(name, s64, SIGNED, value)
#define EVRING_HEX8(name, value)	__EVRING_INTEGER(name, u8, HEX, value)
#define EVRING_HEX16(name, value)	__EVRING_INTEGER(name, u16, HEX, value)
#define EVRING_HEX32(name, value)	__EVRING_INTEGER(name, u32, HEX, value)
#define EVRING_HEX64(name, value)	__EVRING_INTEGER(name, u64, HEX, value)
#define EVRING_PID(name, value)		__EVRING_INTEGER(name, s32, PID, value)
/* Seconds since 1970. */
#define EVRING_TIME(name, value)	__EVRING_INTEGER(name, s64, TIME, value)
/* The IEEE 754 bits, since kernel code has no floating point. */
#define EVRING_FLOAT32(name, bits)	__EVRING_INTEGER(name, u32, FLOAT, bits)
#define EVRING_FLOAT64(name, bits)	__EVRING_INTEGER(name, u64, FLOAT, bits)
#define EVRING_CHAR(name, value)	__EVRING_INTEGER(name, u8, LATIN1, value)
/* In network order. */
#define EVRING_PORT(name, value)	__EVRING_INTEGER(name, u16, PORT, value)
#define EVRING_IPV4(name, value)	__EVRING_INTEGER(name, u32, IP, value)

/* Of either sign. */
#define EVRING_ERRNO(name, value)	__EVRING_ERRNO(name, value)
#define EVRING_BOOL(name, value)	__EVRING_INTEGER(name, u8, BOOL, (bool)(value))
#define EVRING_PTR(name, pointer)	__EVRING_POINTER(name, pointer)

/*
 * Values that are shown by name. After an integer come the constants that it may be, or that may be
 * set in it: enumerators or macros. They cost nothing for each event.
 */
#define EVRING_ENUM(name, value, ...) \
	__EVRING_NAMED(name, 0, "enum=", value, #__VA_ARGS__, __VA_ARGS__)
#define EVRING_FLAGS(name, value, ...) \
	__EVRING_NAMED(name, EVENTHEADER_FORMAT_HEX, "flags=", value, #__VA_ARGS__, __VA_ARGS__)
/* A whole list for several sites: #define NIC_FEATURES EVRING_NAMES(NIC_F_CSUM, NIC_F_TSO) */
#define EVRING_NAMES(...)		__EVRING_LISTED, #__VA_ARGS__, __VA_ARGS__
/* A function, as a pointer or an address. */
#define EVRING_SYMBOL(name, function)	__EVRING_SYMBOL(name, function)
/* A pointer to 6 bytes, or NULL for zeros. */
#define EVRING_MAC(name, pointer)	__EVRING_MAC(name, pointer)
/* A dev_t. */
#define EVRING_DEV(name, value)		__EVRING_DEV(name, value)

/* A pointer to 16 bytes in network order, or NULL for zeros. */
#define EVRING_UUID(name, pointer)	__EVRING_VALUE128(name, UUID, pointer)
#define EVRING_IPV6(name, pointer)	__EVRING_VALUE128(name, IP, pointer)

/* An integer, bool, pointer or string, named and typed by the expression itself. */
#define EVRING_VALUE(expression)	__EVRING_ANY(#expression, expression)

/*
 * Strings that end at a terminator, or at the end of their array. NULL is empty;
 * over EVRING_STR_MAX units make the event too big, and it is counted as lost.
 * The Z forms are terminated in EventHeader's encoding too.
 */
#define EVRING_STR_MAX			65535
#define EVRING_STR(name, text)		__EVRING_TEXT(name, STRING8, char, text)
#define EVRING_STR16(name, text)	__EVRING_TEXT(name, STRING16, u16, text)
#define EVRING_STR32(name, text)	__EVRING_TEXT(name, STRING32, u32, text)
#define EVRING_ZSTR(name, text)		__EVRING_ZTEXT(name, text)
#define EVRING_ZSTR16(name, text)	__EVRING_TEXT(name, ZSTRING16, u16, text)
#define EVRING_ZSTR32(name, text)	__EVRING_TEXT(name, ZSTRING32, u32, text)

/*
 * A pointer and a count. NULL is empty; a count above 65535 makes the event
 * too big, and it is counted as lost.
 */
#define EVRING_STRN(name, text, count)		__EVRING_UNITS(name, STRING8, 1, text, count)
#define EVRING_STRN16(name, text, count)	__EVRING_UNITS(name, STRING16, 2, text, count)
#define EVRING_STRN32(name, text, count)	__EVRING_UNITS(name, STRING32, 4, text, count)
#define EVRING_BINARY(name, data, size)		__EVRING_BYTES(name, DEFAULT, data, size)
/* 4 or 16 bytes in network order, or none. */
#define EVRING_IP(name, address, size)		__EVRING_BYTES(name, IP, address, size)

/* These take their type from what the pointer points to: 1, 2, 4, 8 or 16 bytes. */
#define EVRING_NULLABLE(name, pointer)		__EVRING_NULLABLE(name, pointer)
#define EVRING_ARRAY(name, values, count)	__EVRING_ARRAY(name, values, count)
#define EVRING_CONST_ARRAY(name, values, count)	__EVRING_CONST_ARRAY(name, values, count)

/* A group of fields. */
#define EVRING_STRUCT(name, ...)		__EVRING_STRUCT(name, __VA_ARGS__)
/* The members of C structs whose names follow the count. */
#define EVRING_STRUCT_ARRAY(name, structs, count, ...) \
	__EVRING_STRUCT_ARRAY(name, structs, count, __VA_ARGS__)
#define EVRING_CONST_STRUCT_ARRAY(name, structs, count, ...) \
	__EVRING_CONST_STRUCT_ARRAY(name, structs, count, __VA_ARGS__)

/* A field with another format: HEX for EVENTHEADER_FORMAT_HEX, and so on. */
#define EVRING_AS(format, field)	__EVRING_AS(EVENTHEADER_FORMAT_##format, field)
/* A field with a 16-bit tag. */
#define EVRING_TAGGED(tag, ...)		__EVRING_TAGGED(tag, __VA_ARGS__)
/* After the name of an event or a field. Double any semicolon in the value. */
#define EVRING_ATTR(name, value)	";" name "=" value

/* Properties of the event, anywhere among its fields. These three take constants. */
#define EVRING_ID(id, version)		__EVRING_ID(id, version)
#define EVRING_TAG(tag)			__EVRING_TAG(tag)
#define EVRING_OPCODE(opcode)		__EVRING_OPCODE(opcode)

/* The activity that the event belongs to, and that activity's parent. */
#define EVRING_ACTIVITY(id)		__EVRING_ACTIVITY(0, id)
#define EVRING_RELATED(id)		__EVRING_ACTIVITY(1, id)
#define EVRING_START(id)		EVRING_OPCODE(EVENTHEADER_OPCODE_START), EVRING_ACTIVITY(id)
#define EVRING_STOP(id)			EVRING_OPCODE(EVENTHEADER_OPCODE_STOP), EVRING_ACTIVITY(id)

/* The id of @object's activity number @serial. Either may be zero. */
static inline struct evring_activity evring_activity_id(const void *object, u64 serial)
{
	/* In this order, the id prints as the address and then the number. */
	return (struct evring_activity){ cpu_to_be64((unsigned long)object), cpu_to_be64(serial) };
}

#ifndef EVRING_DISABLE
/**
 * evring_emit() - write a ready-made EventHeader event
 * @tracepoint: its tracepoint name, such as "Acme_Nic_L4K2"
 * @event: its header, extension blocks and payload
 * @size: of @event, at most 65535
 *
 * Context: may sleep, since a new kind of event needs a class. Not under
 * the CPU hotplug lock.
 * Return: 0 if it was recorded, counted as lost or not selected; -EINVAL or
 * -ELOOP if it is malformed; -E2BIG; -ENOSPC past the limits on classes; -ENOMEM.
 */
int evring_emit(const char *tracepoint, const void *event, size_t size);

/* Have every flight recorder take a snapshot. This runs wherever a site may. */
void evring_snapshot(void);
#else
static inline void evring_snapshot(void)
{
}

static inline int evring_emit(const char *tracepoint, const void *event, size_t size)
{
	return 0;
}
#endif

#endif
