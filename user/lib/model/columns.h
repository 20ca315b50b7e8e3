/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event as a row of named values: what --by, --key, CSV and SQL all read. */
#ifndef EVRING_LIB_MODEL_COLUMNS_H
#define EVRING_LIB_MODEL_COLUMNS_H

#include "model/field_ref.h"

enum evring_column_source {
	EVRING_COLUMN_NONE,
	EVRING_COLUMN_FIELD,
	EVRING_COLUMN_TIME,
	EVRING_COLUMN_HOST,
	EVRING_COLUMN_CPU,
	EVRING_COLUMN_TID,
	EVRING_COLUMN_COMM,
	EVRING_COLUMN_PROVIDER,
	EVRING_COLUMN_NAME,
	EVRING_COLUMN_LEVEL,
	EVRING_COLUMN_OPCODE,
	EVRING_COLUMN_ACTIVITY,
	EVRING_COLUMN_RELATED,
	EVRING_COLUMN_PID,
	EVRING_COLUMN_DURATION,
	EVRING_COLUMN_STACK,		/* the functions, innermost first, with " < " between */
	EVRING_COLUMN_EVENT,		/* "Provider:Event" */
	EVRING_COLUMN_TASK,		/* "comm-tid" */
};

struct evring_column {
	enum evring_column_source source;
	struct evring_field_ref ref;
	/* Unless 0, the size and format of a little-endian integer at one place in all events */
	uint8_t plain_size, plain_format;
};

struct evring_named_column {
	char *name;
	struct evring_column column;
};

/*
 * The fields of @class, in order, and then one with no name. A struct's members stand for it, as
 * "outer.inner". NULL if memory ran out.
 */
struct evring_named_column *evring_class_columns(const struct evring_class *class);
void evring_columns_free(struct evring_named_column *columns);
/* As in a filter: a field, or else a part of the context, which "$name" always means. */
int evring_column_find(struct evring_column *column, const struct evring_class *class,
		       const char *name);

/* Fail with ENOMSG: "@problem 'NAME'", and the nearest name that any of @count @classes has. */
int evring_fail_no_column(const char *problem, const char *name,
			  const struct evring_class *const *classes, size_t count);

#define EVRING_MAX_COLUMN_LIST 8

struct evring_column_list {
	unsigned int count;
	char *names[EVRING_MAX_COLUMN_LIST];
	char text[512];
};

/* Split "dev, sector", which the user gave as @what. NULL gives an empty list. */
int evring_column_list_parse(struct evring_column_list *list, const char *text, const char *what);

/* An event that columns are read from. It is fastest to read them in order. */
struct evring_row {
	const struct evring_event *event;
	struct evring_walk walk;
};

static inline void evring_row_init(struct evring_row *row, const struct evring_event *event)
{
	row->event = event;
	if (event->class)
		evring_event_walk_init(event, &row->walk);
}

/* Whether @column is of integers, or of floats. This may still leave an event with no value. */
bool evring_column_is_integer(const struct evring_column *column);
bool evring_column_is_float(const struct evring_column *column);
bool evring_row_any_number(struct evring_row *row, const struct evring_column *column,
			   struct evring_value *value);

/* For a column with a @plain_size */
static inline uint64_t evring_plain_bits(const struct evring_column *column,
					 const struct evring_event *event)
{
	return evring_load(event->payload + column->ref.end - column->plain_size,
			   column->plain_size, false);
}

/* Return false if the row has no such number. */
static inline bool evring_row_number(struct evring_row *row, const struct evring_column *column,
				     struct evring_value *value)
{
	if (!column->plain_size)
		return evring_row_any_number(row, column, value);
	value->type = evring_field_types[column->plain_format].item;
	value->format = column->plain_format;
	value->size = column->plain_size;
	value->u = evring_plain_bits(column, row->event);
	if (value->type == EVRING_ITEM_SIGNED)
		value->s = evring_sign_extend(value->u, value->size);
	return true;
}

/* Append the name of the value, such as NIC_UP or EIO. Return false if it has none. */
bool evring_row_put_label(struct evring_row *row, const struct evring_column *column,
			  struct evring_buffer *out);
/* Append that, or else the value in UTF-8; an array as JSON. Return false if there is none. */
bool evring_row_put_text(struct evring_row *row, const struct evring_column *column,
			 struct evring_buffer *out);
/* Append "name":value in JSON. A value is a number only if that is what the text is. */
void evring_row_put_member(struct evring_row *row, const char *name,
			   const struct evring_column *column, struct evring_buffer *out);
/* Append bytes that are equal, within a class, only where the text is. This is much faster. */
bool evring_row_put_key(struct evring_row *row, const struct evring_column *column,
			struct evring_buffer *out);

#endif
