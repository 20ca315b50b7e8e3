/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the "print fmt" of one of the kernel's events tells of each of its fields. */
#ifndef EVRING_LIB_LINUX_PRINT_FORMAT_H
#define EVRING_LIB_LINUX_PRINT_FORMAT_H

#include <event-parse.h>
#include "base/buffer.h"
#include "model/meaning.h"

/* Starts zeroed; free() the data of @table. */
struct evring_field_use {
	bool as_text, as_data;		/* it is printed with %s; it is used in another way */
	enum evring_meaning_kind kind;
	struct evring_buffer table;	/* of struct evring_label, whose names are in the parser */
};

struct evring_print_format {
	struct tep_handle *tep;
	struct tep_event *event;
	/* The text before "print fmt:", if libtraceevent may see the expressions too; or NULL. */
	const char *declarations;
	struct evring_field_use *uses;	/* by field */
};

/* Fill in the uses from the @text after "print fmt:". What is not understood is passed over. */
void evring_print_format_read(const struct evring_print_format *format, const char *text);
/* Add to them the names that the C of one @argument gives to values. */
void evring_print_format_find_labels(const struct evring_print_format *format,
				     const char *argument);

/* The use of the field whose name is the @size bytes at @name, or NULL. */
struct evring_field_use *evring_print_format_use(const struct evring_print_format *format,
						 const char *name, size_t size,
						 const struct tep_format_field **field);

#define EVRING_C_WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* The end of the C string or character at @at; or @at + 1 if none starts there. */
const char *evring_skip_c_token(const char *at);

#endif
