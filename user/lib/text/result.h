/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What an analysis found, as data that can be rendered in any form: a flat list of typed values,
 * notes, and the brackets that group them into rows and lists.
 *
 * JSON shows the values under their keys, and no notes. Text shows only notes and histograms. A
 * note cites the latest value of a key in braces, which is then spelled as its type asks:
 *
 *	evring_result_number(result, RESULT_COUNT, "count", 1234);
 *	evring_result_number(result, RESULT_DURATION, "max_ns", 1500);
 *	evring_result_note(result, "{count} requests, the slowest {max_ns}\n");
 *
 * gives "1,234 requests, the slowest 1.5 us", or {"count":1234,"max_ns":1500}. "{key:8}" pads to
 * eight columns, and "{+key:8}" adds a plus sign. What is in square brackets is bold, if there is
 * color. A value whose key starts with '_' is only for notes, and is not in the JSON.
 */
#ifndef EVRING_LIB_TEXT_RESULT_H
#define EVRING_LIB_TEXT_RESULT_H

#include <evring/evring.h>
#include "base/table.h"

enum evring_result_type {
	RESULT_ROW,		/* values with keys follow, up to its end */
	RESULT_ROW_END,
	RESULT_LIST,		/* rows follow */
	RESULT_HISTOGRAM,	/* a list of rows with two durations, its edges, then a count */
	RESULT_LIST_END,
	RESULT_NOTE,
	RESULT_NULL,
	RESULT_BOOL,
	RESULT_COUNT,
	RESULT_DURATION,	/* in nanoseconds */
	RESULT_ID,		/* signed, with no separators: a thread's number or a CPU's */
	RESULT_REAL,		/* from evring_result_real(), as is the next */
	RESULT_SHARE,		/* 0.25 in JSON, and 25% in text */
	RESULT_TEXT,		/* from the trace, so it needs escaping */
	RESULT_SPELLED,		/* shown as it is, such as an event that the printer spelled */
};

struct evring_result_item {
	enum evring_result_type type;
	const char *key;	/* a constant, or NULL */
	union {
		uint64_t number;
		double real;
	};
	const char *text;
};

#define RESULT_FULL_DETAIL 64

/* Starts zeroed, as an open row. Adding never fails: the renderers report a lack of memory. */
struct evring_result {
	struct evring_result_item *items;
	size_t count;
	struct evring_table texts;	/* copies of the items' */
	bool failed;
	/* Unless 0, it is for a page, and has what that draws: all of it at RESULT_FULL_DETAIL. */
	unsigned int detail;
	bool is_quiet;			/* what is added while this is set is not in the text */
};

/* How many of @count things to add, where a page with full detail has room for @most. */
static inline size_t evring_result_room(const struct evring_result *result, size_t count,
					size_t most)
{
	most = (most * result->detail + RESULT_FULL_DETAIL - 1) / RESULT_FULL_DETAIL;
	return result->detail && most < count ? most : count;
}

/* A bracket or a null. @key is NULL for a row in a list, and for an end. */
void evring_result_mark(struct evring_result *result, enum evring_result_type type,
			const char *key);
void evring_result_number(struct evring_result *result, enum evring_result_type type,
			  const char *key, uint64_t number);
/* A list of counts. */
void evring_result_counts(struct evring_result *result, const char *key, const uint64_t *counts,
			  size_t count);
/* What is not finite gives a null. */
void evring_result_real(struct evring_result *result, enum evring_result_type type, const char *key,
			double number);
/* Text gives @note only for a number other than 0. */
void evring_result_if_any(struct evring_result *result, enum evring_result_type type,
			  const char *key, uint64_t number, const char *note);
/* NULL gives a null. */
void evring_result_text(struct evring_result *result, const char *key, const char *text);
/* With no @key, JSON takes @text for members of the open row, and notes cite it as "{}". */
void evring_result_spelled(struct evring_result *result, const char *key, const char *text);
void evring_result_note(struct evring_result *result, const char *note);
void evring_result_clear(struct evring_result *result);

/* A failed write shows only in ferror(). */
int evring_result_write_text(const struct evring_result *result, bool color, FILE *file);
int evring_result_write_json(const struct evring_result *result, FILE *file);

#endif
