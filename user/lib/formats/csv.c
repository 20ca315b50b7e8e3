// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One table of all events, for a spreadsheet.
 *
 * The header must name the fields of all classes, which are known only at the end. So the rows wait
 * in a temporary file, as cells with their column's index, and empty columns are left out.
 */
#include "analysis/schema.h"
#include "base/temporary.h"
#include "formats/output.h"
#include "model/class_map.h"
#include "text/csv.h"

#define MAX_COLUMNS	16384		/* as in a spreadsheet */
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define HEADER_START	"\"time\",\"time_ns\","

struct cell_head {
	uint32_t index, size;		/* a size of 0 ends the row */
};

struct csv_sink {
	struct evring_sink sink;
	struct evring_output output;
	FILE *waiting;
	struct schema schema;
	unsigned int nr_context, lost_index;
	bool is_used[MAX_COLUMNS];
	bool is_ascii;
	struct evring_class_map maps;
	struct evring_buffer line, text;
};

static bool csv_probe(const struct evring_input *input)
{
	size_t size = input->available < 32 ? input->available : 32;

	return !input->directory && memmem(input->data, size, HEADER_START, strlen(HEADER_START));
}

/* Make a cell of what follows its head, at @start. */
static void end_cell(struct csv_sink *csv, size_t start, unsigned int index)
{
	struct cell_head head = { index, csv->line.size - start - sizeof(head) };

	if (!csv->line.failed)
		memcpy(csv->line.data + start, &head, sizeof(head));
	csv->is_used[index] = true;
}

static size_t begin_cell(struct csv_sink *csv)
{
	size_t start = csv->line.size;

	evring_buffer_put(&csv->line, &(struct cell_head){}, sizeof(struct cell_head));
	return start;
}

static void put_plain(struct csv_sink *csv, unsigned int index, const char *text, const char *end)
{
	size_t start = begin_cell(csv);

	evring_buffer_put(&csv->line, text, end - text);
	end_cell(csv, start, index);
}

static void put_text(struct csv_sink *csv, struct evring_buffer *out, const void *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		csv->is_ascii &= ((const uint8_t *)text)[i] < 0x80;
	evring_buffer_put_csv(out, text, size);
}

static bool is_integer(const struct evring_buffer *text)
{
	size_t at = text->size > 1 && *text->data == '-';

	while (at < text->size && text->data[at] >= '0' && text->data[at] <= '9')
		at++;
	return at && at == text->size;
}

static void put_cell(struct csv_sink *csv, struct evring_row *row, const struct schema_place *place)
{
	struct evring_buffer *text = &csv->text;
	struct cell cell;
	size_t start;

	text->size = 0;
	if (!evring_cell_read(&cell, place->type, row, &place->column, text))
		return;
	if (!cell.is_text)
		evring_buffer_put_value(text, &cell.number);
	if (!evring_buffer_room(text, 1) || !text->data)
		return;
	start = begin_cell(csv);
	/* Of numbers, "-inf" and "-nan" would pass for formulas. */
	if (cell.is_text ? place->type == CELL_NAME && is_integer(text) :
			   !memchr(text->data, 'n', text->size))
		evring_buffer_put(&csv->line, text->data, text->size);
	else
		put_text(csv, &csv->line, text->data, text->size);
	end_cell(csv, start, place->index);
}

static void put_time(struct csv_sink *csv, const struct evring_event *event)
{
	int64_t date = evring_event_date(event, event->time), second;
	uint32_t fraction = evring_split_time(date, &second);
	char text[EVRING_SPELL_ROOM], *end;

	if (!(event->has & EVRING_HAS_TIME))
		return;
	if (event->source->has_epoch)
		end = stpcpy(evring_spell_fraction(evring_spell_date(text, second), fraction), "Z");
	else
		end = evring_spell_seconds(text, date);
	put_plain(csv, 0, text, end);
}

static int put_fields(struct csv_sink *csv, struct evring_row *row)
{
	void **slot = evring_class_map_slot(&csv->maps, row->event);
	const struct schema_map *map;

	if (slot && !*slot)
		*slot = evring_schema_map(&csv->schema, row->event->class);
	map = slot ? *slot : NULL;
	for (unsigned int i = 0; map && i < map->count; i++)
		put_cell(csv, row, &map->places[i]);
	return map ? 0 : -errno;
}

static int fail_to_wait(void)
{
	return evring_fail(errno ?: EIO, "cannot keep the rows in %s: %m; set TMPDIR",
			   evring_temporary_folder());
}

static int csv_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct csv_sink *csv = (struct csv_sink *)sink;
	char text[EVRING_SPELL_ROOM] = "unknown";
	struct evring_row row;

	csv->line.size = 0;
	evring_row_init(&row, event);
	put_time(csv, event);
	for (unsigned int i = 1; i < csv->nr_context; i++) {
		const struct schema_column *column = csv->schema.columns[i];
		const struct schema_place place = { i, column->type, { .source = column->source } };

		if (column->source != EVRING_COLUMN_OPCODE ||
		    (event->class && event->class->header.opcode))
			put_cell(csv, &row, &place);
	}
	if (!event->class) {
		sink->dropped |= EVRING_DROPPED_LOSS_CAUSE;
		put_plain(csv, csv->lost_index, text,
			  evring_event_total_lost(event) ?
				  evring_spell_unsigned(text, evring_event_total_lost(event)) :
				  strchr(text, 0));
	} else if (put_fields(csv, &row)) {
		return -errno;
	}
	begin_cell(csv);
	if (csv->line.failed || csv->text.failed)
		return evring_no_memory();
	return fwrite(csv->line.data, csv->line.size, 1, csv->waiting) ? 0 : fail_to_wait();
}

static int end_line(struct csv_sink *csv)
{
	size_t size;

	evring_buffer_put(&csv->line, "\r\n", 2);
	size = csv->line.size;
	csv->line.size = 0;
	return csv->line.failed ? evring_no_memory() :
				  evring_output_write(&csv->output, csv->line.data, size);
}

/* Also give each column that is written its place. Return how many there are. */
static int write_header(struct csv_sink *csv, uint16_t *places)
{
	unsigned int count = 0;
	int error = 0;

	csv->line.size = 0;
	for (unsigned int i = 0; i < csv->schema.count; i++) {
		const struct schema_column *column = csv->schema.columns[i];

		if (!csv->is_used[i] &&
		    (i == csv->lost_index || column->source > EVRING_COLUMN_LEVEL))
			continue;
		evring_buffer_put(&csv->line, ",", count > 0);
		put_text(csv, &csv->line, column->name, strlen(column->name));
		places[i] = count++;
	}
	/* Excel takes a file for UTF-8 only with this, but other programs are better without. */
	if (!csv->is_ascii)
		error = evring_output_write(&csv->output, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
	return error ?: end_line(csv) ?: (int)count;
}

static int csv_finish(struct evring_sink *sink)
{
	struct csv_sink *csv = (struct csv_sink *)sink;
	uint16_t places[MAX_COLUMNS];
	int count = write_header(csv, places), error = 0, at = 0;
	struct cell_head head;

	if (count < 0)
		return count;
	if (fflush(csv->waiting) || fseek(csv->waiting, 0, SEEK_SET))
		return fail_to_wait();
	while (!error && fread_unlocked(&head, sizeof(head), 1, csv->waiting)) {
		int place = head.size ? places[head.index] : count - 1;
		uint8_t *cell = evring_buffer_room(&csv->line, (size_t)head.size + place - at);

		if (!cell)
			return evring_no_memory();
		memset(cell, ',', place - at);
		if (head.size && !fread_unlocked(cell + place - at, head.size, 1, csv->waiting))
			return fail_to_wait();
		csv->line.size += head.size + place - at;
		at = head.size ? place : 0;
		if (!head.size)
			error = end_line(csv);
	}
	if (!error && ferror(csv->waiting))
		return fail_to_wait();
	return error ?: evring_output_commit(&csv->output);
}

static void csv_close(struct evring_sink *sink)
{
	struct csv_sink *csv = (struct csv_sink *)sink;

	if (csv->waiting)
		fclose(csv->waiting);
	evring_output_close(&csv->output);
	evring_class_map_clear(&csv->maps, free);
	evring_schema_clear(&csv->schema);
	free(csv->line.data);
	free(csv->text.data);
	free(csv);
}

static int set_up(struct csv_sink *csv)
{
	struct schema *schema = &csv->schema;

	schema->limit = MAX_COLUMNS;
	if (!evring_schema_add(schema, "time", CELL_TEXT))
		return -errno;
	for (int source = EVRING_COLUMN_TIME; source <= EVRING_COLUMN_STACK; source++)
		if (evring_schema_add_context(schema, source))
			return -errno;
	csv->nr_context = schema->count;
	csv->lost_index = schema->count;
	csv->is_ascii = true;
	if (!evring_schema_add(schema, "lost", CELL_UNSIGNED))
		return -errno;
	csv->waiting = evring_temporary_file();
	return csv->waiting ? 0 : -errno;
}

static struct evring_sink *csv_open_sink(const char *path,
					 const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = csv_write, .finish = csv_finish, .close = csv_close,
	};
	struct csv_sink *csv =
		evring_file_sink_new(struct csv_sink, output, &ops, path, options->force);

	if (!csv)
		return NULL;
	if (!set_up(csv))
		return &csv->sink;
	csv_close(&csv->sink);
	return NULL;
}

const struct evring_format evring_csv_format = {
	.name = "csv",
	.suffixes = ".csv",
	.probe = csv_probe,
	.open_sink = csv_open_sink,
	.traits = EVRING_FORMAT_NAMES_TASKS,
};
