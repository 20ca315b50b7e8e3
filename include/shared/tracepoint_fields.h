/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a field of one of the kernel's tracepoints to its EventHeader definition. */
#ifndef _EVRING_SHARED_TRACEPOINT_FIELDS_H
#define _EVRING_SHARED_TRACEPOINT_FIELDS_H

#include <evring/abi.h>
#include <evring/eventheader.h>
#include <shared/env.h>

/* The most bytes that a definition takes, beside the characters of its name. */
#define EVRING_DEFINITION_EXTRA	5

/* As tracefs describes it. */
struct evring_kernel_field {
	const char *type, *name;
	unsigned int offset, size;
	unsigned int element_size;	/* of an array, or 0 if that is not known */
	bool is_array, is_signed;
};

static inline bool evring_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* A system call's arguments all take a word, of which a narrower type defines only a part. */
static inline bool evring_is_widened_int(const struct evring_kernel_field *source)
{
	static const char *const types[] = {
		"int", "pid_t", "clockid_t", "timer_t", "key_t", "key_serial_t", "mqd_t", "__s32",
	};
	const char *type = source->type + (evring_starts_with(source->type, "const ") ? 6 : 0);
	size_t i;

	if (source->is_array || source->size != sizeof(__u64))
		return false;
	for (i = 0; i < sizeof(types) / sizeof(types[0]); i++)
		if (!strcmp(type, types[i]))
			return true;
	return false;
}

static inline struct evring_tracepoint_field
evring_tracepoint_locate(const struct evring_kernel_field *source)
{
	struct evring_tracepoint_field field = { .offset = source->offset, .size = source->size };
	unsigned int unit = source->is_array ? source->element_size : field.size;

	if (field.size == 4 && evring_starts_with(source->type, "__data_loc"))
		field.place = EVRING_PLACE_DATA_LOC;
	else if (field.size == 4 && evring_starts_with(source->type, "__rel_loc"))
		field.place = EVRING_PLACE_REL_LOC;
	else if (!field.size)
		field.place = EVRING_PLACE_REST;

	if (field.place != EVRING_PLACE_FIXED ? !source->is_array : unit && field.size % unit)
		unit = 1;
	field.unit = unit == 2 || unit == 4 || unit == 8 ? unit : 1;
	/* An array of u8, such as an address, is not text. */
	field.text = (source->is_array || field.place != EVRING_PLACE_FIXED) &&
		     strstr(source->type, "char") && !strstr(source->type, "unsigned char") &&
		     !strchr(source->type, '*');
	return field;
}

/* Whether @format has "name=%lx", "name %p" or the like. */
static inline bool evring_prints_in_hex(const char *format, const char *name)
{
	const char *at;

	for (at = format; at && *name && (at = strstr(at, name)); at++) {
		const char *next = at + strlen(name);

		if (at > format && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
			continue;
		next += strspn(next, "=: ");
		next += evring_starts_with(next, "0x") ? 2 : 0;
		if (*next != '%')
			continue;
		next += 1 + strspn(next + 1, "#0123456789hlLz");
		return *next == 'x' || *next == 'X' || *next == 'p';
	}
	return false;
}

static inline __u8 evring_number_format(const struct evring_kernel_field *source,
					unsigned int unit, const char *print_format)
{
	if (evring_is_widened_int(source))
		return EVENTHEADER_FORMAT_SIGNED;
	if (strchr(source->type, '*') || evring_prints_in_hex(print_format, source->name))
		return EVENTHEADER_FORMAT_HEX;
	if (unit == 4 && !strcmp(source->type, "pid_t"))
		return EVENTHEADER_FORMAT_PID;
	if (unit == 1 && !strcmp(source->type, "bool"))
		return EVENTHEADER_FORMAT_BOOL;
	return source->is_signed ? EVENTHEADER_FORMAT_SIGNED : EVENTHEADER_FORMAT_UNSIGNED;
}

/* Append the definition of @source at @out, and return its end. @field says how to copy it. */
static inline __u8 *evring_tracepoint_define(__u8 *out, struct evring_tracepoint_field *field,
					     const struct evring_kernel_field *source,
					     const char *print_format, bool big_endian)
{
	size_t name_size = strlen(source->name) + 1;
	__u8 array = 0;

	*field = evring_tracepoint_locate(source);
	if (evring_is_widened_int(source)) {
		field->offset += big_endian ? sizeof(__s32) : 0;
		field->size = sizeof(__s32);
		field->unit = sizeof(__s32);
	}
	memcpy(out, source->name, name_size);
	out += name_size;
	if (field->text) {
		*out = EVENTHEADER_ENCODING_ZSTRING8;
		return out + 1;
	}
	if (field->place != EVRING_PLACE_FIXED)
		array = EVENTHEADER_VAR_ARRAY;
	else if (field->size != field->unit)
		array = EVENTHEADER_CONST_ARRAY;
	*out++ = (EVENTHEADER_ENCODING_VALUE8 + __builtin_ctz(field->unit)) | array |
		 EVENTHEADER_HAS_FORMAT;
	*out++ = evring_number_format(source, field->unit, print_format);
	if (array != EVENTHEADER_CONST_ARRAY)
		return out;
	evring_put16(out, field->size / field->unit, big_endian);
	return out + 2;
}

#endif
