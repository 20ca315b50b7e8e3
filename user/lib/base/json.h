/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The library's one JSON writer. It builds a value in memory, so only evring_json_finish() can
 * fail. A @key is NULL for the outermost value and for the elements of an array.
 *
 * The event printer is too hot for it, and prepares its keys for each class instead. Both
 * escape strings with evring_spell_string().
 */
#ifndef EVRING_LIB_BASE_JSON_H
#define EVRING_LIB_BASE_JSON_H

#include <evring/evring.h>
#include "base/buffer.h"

/* Starts zeroed, but for @is_stored. */
struct evring_json {
	/* For a file that is read back: indent it, and keep bytes that are not UTF-8 */
	bool is_stored;
	bool needs_comma;
	unsigned int depth;
	struct evring_buffer text;
};

/* @bracket is "{" or "[", and then "}" or "]". */
void evring_json_open(struct evring_json *json, const char *key, const char *bracket);
void evring_json_close(struct evring_json *json, const char *bracket);
/* @text is JSON already: a value, or in an object and with no @key, some members. */
void evring_json_raw(struct evring_json *json, const char *key, const char *text);
/* NULL is written as null. */
void evring_json_string(struct evring_json *json, const char *key, const char *text);
void evring_json_unsigned(struct evring_json *json, const char *key, uint64_t value);
void evring_json_signed(struct evring_json *json, const char *key, int64_t value);
void evring_json_bool(struct evring_json *json, const char *key, bool value);
/* The members "recorded", "lost" and "lost_by_cause". */
void evring_json_counts(struct evring_json *json, const struct evring_counts *counts);
/* Write the value and a newline, and free it. A failed write shows only in ferror(). */
int evring_json_finish(struct evring_json *json, FILE *file);

#endif
