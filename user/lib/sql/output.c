// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A query's rows: as a table, as CSV, or as a JSON object a line. */
#include <math.h>
#include <sys/param.h>
#include "sql/query.h"
#include "text/csv.h"

/* A table's first rows are held back, to find the widths of its columns. */
#define MAX_HELD_ROWS	1000
#define MAX_HELD_BYTES	(16 << 20)
#define MAX_WIDTH	60

struct output {
	struct query *query;
	sqlite3_stmt *statement;
	FILE *file;
	unsigned int flags;
	int count;
	struct output_column {
		const char *key;
		bool is_unsigned, is_hex, is_text;
		size_t width;
	} *columns;
	struct evring_table keys;
	struct evring_buffer line;	/* of a table: cells that each end in a NUL */
	size_t nr_rows;
};

static void put_string(struct output *output, const void *text, size_t size)
{
	struct evring_buffer *line = &output->line;
	char *at = (char *)evring_buffer_room(line, size * EVRING_TEXT_GROWTH + EVRING_SPELL_ROOM);
	char *end;

	if (!at)
		return;
	if (output->flags & EVRING_PRINT_CSV) {
		evring_buffer_put_csv(line, text, size);
		return;
	}
	end = evring_spell_string(at, size ? text : "", size);
	if (output->flags & EVRING_PRINT_JSON) {
		line->size += end - at;
		return;
	}
	/* A table needs no quotes, and so no escapes for them. */
	for (const char *from = at + 1; from < end - 1; from++) {
		from += *from == '\\' && (from[1] == '"' || from[1] == '\\');
		line->data[line->size++] = *from;
	}
}

static void put_blob(struct output *output, int index)
{
	const uint8_t *data = sqlite3_column_blob(output->statement, index);
	size_t size = sqlite3_column_bytes(output->statement, index);
	char *at = (char *)evring_buffer_room(&output->line, size * EVRING_TEXT_GROWTH + 2);

	if (at)
		output->line.size += evring_spell_bytes(at, data, size) - at;
}

static void put_cell(struct output *output, int index)
{
	struct output_column *column = &output->columns[index];
	bool json = output->flags & EVRING_PRINT_JSON;
	sqlite3_stmt *statement = output->statement;
	char text[EVRING_SPELL_ROOM], *end = text;
	int type = sqlite3_column_type(statement, index);
	bool is_word = false;

	if (type == SQLITE_TEXT) {
		const unsigned char *data = sqlite3_column_text(statement, index);

		column->is_text = true;
		put_string(output, data, sqlite3_column_bytes(statement, index));
	} else if (type == SQLITE_BLOB) {
		put_blob(output, index);
	} else if (type == SQLITE_FLOAT) {
		end = evring_spell_float(text, sqlite3_column_double(statement, index), false);
		is_word = !isfinite(sqlite3_column_double(statement, index));
	} else if (type == SQLITE_NULL) {
		end = stpcpy(text, json ? "null" : "");
	} else if (column->is_hex) {
		end = evring_spell_hex(text, sqlite3_column_int64(statement, index));
		is_word = json;
	} else if (column->is_unsigned) {
		end = evring_spell_unsigned(text, sqlite3_column_int64(statement, index));
	} else {
		end = evring_spell_signed(text, sqlite3_column_int64(statement, index));
	}
	if (is_word)
		put_string(output, text, end - text);
	else
		evring_buffer_put(&output->line, text, end - text);
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void write_table(struct output *output, bool sets_widths)
{
	const char *start = (const char *)output->line.data, *end = start + output->line.size;
	int index = 0;

	for (const char *at = start; sets_widths && at < end; at += strlen(at) + 1) {
		struct output_column *column = &output->columns[index++ % output->count];

		column->width = MAX(column->width, MIN(width_of(at), MAX_WIDTH));
	}
	index = 0;
	for (const char *at = start; at < end; at += strlen(at) + 1) {
		const struct output_column *column = &output->columns[index];
		int padding = (int)(column->width - MIN(width_of(at), column->width));

		index = (index + 1) % output->count;
		fprintf(output->file, "%*s%s%*s%s", column->is_text ? 0 : padding, "", at,
			column->is_text && index ? padding : 0, "", index ? "  " : "\n");
	}
}

static int pass_on(struct output *output, bool is_last)
{
	const struct evring_query_options *options = output->query->options;
	bool is_held = output->nr_rows < MAX_HELD_ROWS;

	if (output->line.failed)
		return evring_no_memory();
	if (!output->flags && is_held && !is_last && output->line.size < MAX_HELD_BYTES &&
	    output->nr_rows + 1 < MAX_HELD_ROWS)
		return 0;
	if (options->progress)
		options->progress(0, options->context);
	if (!output->flags)
		write_table(output, is_held);
	else if (output->line.size)
		fwrite(output->line.data, output->line.size, 1, output->file);
	output->line.size = 0;
	return ferror(output->file) ? evring_fail(errno, "cannot write the rows: %m") : 0;
}

static void put_row(struct output *output, bool is_heading)
{
	bool json = output->flags & EVRING_PRINT_JSON;
	struct evring_buffer *line = &output->line;

	for (int i = 0; i < output->count; i++) {
		const char *key = output->columns[i].key;

		evring_buffer_put(line, i ? "," : "{", json || (i && output->flags));
		if (json || is_heading)
			put_string(output, key, strlen(key));
		evring_buffer_put(line, ":", json);
		if (!is_heading)
			put_cell(output, i);
		evring_buffer_put(line, "", !output->flags);
	}
	evring_buffer_put(line, json ? "}\n" : "\r\n", output->flags ? 2 : 0);
}

/* No key repeats within an object. */
static int name_columns(struct output *output)
{
	for (int i = 0; i < output->count; i++) {
		const char *type = sqlite3_column_decltype(output->statement, i) ?: "";
		const char *name = sqlite3_column_name(output->statement, i);
		struct output_column *column = &output->columns[i];
		size_t count = output->keys.count;

		column->is_unsigned = !strncmp(type, SQL_UNSIGNED, strlen(SQL_UNSIGNED));
		column->is_hex = !strncmp(type, SQL_HEX, strlen(SQL_HEX));
		for (int number = 1; output->keys.count == count; number++) {
			char *key = name ? sqlite3_mprintf(number > 1 ? "%s#%d" : "%s", name,
							   number) :
					   NULL;

			column->key = key ? evring_table_keep_text(&output->keys, key) : NULL;
			sqlite3_free(key);
			if (!column->key)
				return evring_no_memory();
		}
	}
	return 0;
}

int evring_sql_write_rows(struct query *query, sqlite3_stmt *statement, FILE *file)
{
	struct output output = {
		.query = query,
		.statement = statement,
		.file = file,
		.flags = query->options->flags,
		.count = sqlite3_column_count(statement),
	};
	int status = SQLITE_ROW, error;

	output.columns = calloc(output.count, sizeof(*output.columns));
	error = output.columns ? name_columns(&output) : evring_no_memory();
	if (!error && !(output.flags & EVRING_PRINT_JSON))
		put_row(&output, true);
	while (!error && (status = sqlite3_step(statement)) == SQLITE_ROW) {
		put_row(&output, false);
		error = pass_on(&output, false);
		output.nr_rows++;
	}
	if (!error && (status == SQLITE_DONE || output.nr_rows))
		error = pass_on(&output, true);
	if (!error && fflush(file))
		error = evring_fail(errno, "cannot write the rows: %m");
	evring_table_clear(&output.keys, NULL);
	free(output.line.data);
	free(output.columns);
	return error ?: status;
}
