/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The columns of a table of events, as CSV and SQL have them: those of the context, then the fields
 * of all its classes, by name.
 */
#ifndef EVRING_LIB_ANALYSIS_SCHEMA_H
#define EVRING_LIB_ANALYSIS_SCHEMA_H

#include "base/table.h"
#include "model/columns.h"

/* Where classes disagree, the later of their types holds. */
enum cell_type {
	CELL_SIGNED,
	CELL_UNSIGNED,
	CELL_HEX,
	CELL_REAL,
	CELL_NAME,	/* the name of a number, or that number as text */
	CELL_TEXT,
	CELL_LABEL,	/* the name of the number in the column before, or nothing */
};

struct schema_column {
	unsigned int index;
	enum cell_type type;
	enum evring_column_source source;
	char name[];
};

/* Starts zeroed, but for @limit. */
struct schema {
	unsigned int limit;
	bool with_numbers;	/* from now on, add NAME_number for each column of names */
	struct schema_column **columns;
	unsigned int count;
	struct evring_table by_field;
	struct evring_table names;	/* in lower case, since SQL takes no notice of case */
	struct evring_buffer key;
};

/* Where one class has its fields. For free(). */
struct schema_map {
	unsigned int count;
	struct schema_place {
		unsigned int index;	/* of a column; these rise */
		enum cell_type type;	/* that it would have for this class alone */
		struct evring_column column;
	} places[];
};

const char *evring_context_name(enum evring_column_source source);
/* Add a part of the context, unless a field has taken its name. */
int evring_schema_add_context(struct schema *schema, enum evring_column_source source);
/* Add the columns that @class needs. Past the limit, this fails with E2BIG. */
struct schema_map *evring_schema_map(struct schema *schema, const struct evring_class *class);
/* A column that the caller fills by itself. */
struct schema_column *evring_schema_add(struct schema *schema, const char *name,
					enum cell_type type);
void evring_schema_clear(struct schema *schema);

struct cell {
	struct evring_value number;	/* unless @is_text */
	bool is_text;
};

/* Return false if the cell is empty. Text is appended to @text. */
bool evring_cell_read(struct cell *cell, enum cell_type type, struct evring_row *row,
		      const struct evring_column *column, struct evring_buffer *text);

#endif
