/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a field's format means. To add one, see docs/architecture.md. */
#ifndef EVRING_LIB_MODEL_FIELD_TYPE_H
#define EVRING_LIB_MODEL_FIELD_TYPE_H

#include "model/class.h"

struct evring_value;

/* A value that was typed. Integers are in @u, whose low bytes come first wherever evring runs. */
struct evring_parsed {
	enum eventheader_format format;
	const void *data;
	size_t size;
	union {
		uint64_t u;
		float f32;
		double f64;
		uint8_t bytes[16];
	};
};

struct evring_field_type {
	/* As `list` shows it and `emit` takes it: one name, or one for 1, 2, 4 and 8 bytes. */
	const char *name, *sized_names[4];
	uint8_t sizes;			/* of a fixed-size value: a sum of 1, 2, 4, 8 or 16 */
	enum evring_item_type item;
	bool network_order;		/* whatever the byte order of its event */
	const char *ctf_alias;		/* before its bits; NULL for an array of bytes */

	/* Write at most EVRING_SPELL_ROOM, and EVRING_TEXT_GROWTH for each byte. Return the end. */
	char *(*spell)(char *out, const struct evring_value *value, bool json);
	bool is_json_string;		/* JSON needs quotes around what @spell writes */

	/* Fill in @value, which starts with @parsed_size. It may use and change @text. */
	bool (*parse)(char *text, struct evring_parsed *value);
	uint8_t parsed_size;
};

/* By format. One that is not known has a row of zeros. */
extern const struct evring_field_type evring_field_types[EVENTHEADER_FORMAT_MASK + 1];

static inline bool evring_format_is_text(enum eventheader_format format)
{
	return format <= EVENTHEADER_FORMAT_MASK &&
	       evring_field_types[format].item == EVRING_ITEM_TEXT;
}

/* Whether a fixed-size value of @format can have @size bytes. */
static inline bool evring_format_suits(enum eventheader_format format, size_t size)
{
	return format <= EVENTHEADER_FORMAT_MASK && !(size & (size - 1)) &&
	       size & evring_field_types[format].sizes;
}

#define EVRING_MAX_ERRNO 4095

/* "EIO", also for those that never leave the kernel; or NULL. */
const char *evring_errno_name(int code);

/* Read @text as the type called @name: -ENOENT if there is none, -EINVAL if it does not fit. */
int evring_parse_value(const char *name, char *text, struct evring_parsed *value);

#endif
