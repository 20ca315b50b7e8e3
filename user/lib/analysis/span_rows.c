// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/span_rows.h"
#include "analysis/stop_errno.h"

enum { LOSS_SINCE = 3, LOSS_COUNT, LOSS_FIRST_CAUSE };

struct row_class {
	struct state_class states;
	struct evring_field_ref result;
	struct evring_named_column *fields;
};

static int start(void *user, struct evring_activity *activity)
{
	return evring_states_mark(&((struct span_rows *)user)->states,
				  (struct state_mark *)activity->data, activity);
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	struct span_row row = { .activity = activity, .stop_class = class, .stop = event };
	struct span_rows *rows = user;

	if (!rows->take || !activity->is_selected)
		return 0;
	evring_states_split(&rows->states, (struct state_mark *)activity->data, activity, event,
			    &row.breakdown);
	row.has_breakdown = rows->states.has_switches && !row.breakdown.ns[STATE_UNKNOWN];
	return rows->take(rows->user, &row);
}

static void release_class(void *class)
{
	evring_columns_free(((struct row_class *)class)->fields);
	free(class);
}

int evring_span_rows_init(struct span_rows *rows, const struct evring_rules *selection,
			  const struct evring_span_spec *specs)
{
	static const struct evring_pairing_ops ops = {
		.data_size = sizeof(struct state_mark),
		.start = start,
		.stop = stop,
		.release_class = release_class,
	};

	*rows = (struct span_rows){};
	return evring_pairing_init(&rows->pairing, &ops, rows, selection, specs);
}

static int add_class(struct evring_pairing_class *paired)
{
	struct row_class *class = calloc(1, sizeof(*class));

	if (!class)
		return evring_no_memory();
	paired->owner = class;
	class->result = evring_result_field(paired->class);
	class->fields = evring_class_columns(paired->class);
	return class->fields ? evring_states_class(&class->states, paired->class) : -ENOMEM;
}

int evring_span_rows_add(struct span_rows *rows, const struct evring_event *event)
{
	struct evring_pairing_class *paired;
	const struct row_class *class;

	if (!event->class && rows->pairing.knows_gaps)
		return 0;
	if (!event->class)
		return evring_pairing_note_loss(&rows->pairing, event) ?:
		       evring_states_note_loss(&rows->states, event);
	paired = evring_pairing_class(&rows->pairing, event);
	if (!paired || (!paired->owner && add_class(paired)))
		return -errno;
	class = paired->owner;
	if (class->states.tells &&
	    evring_states_add(&rows->states, &class->states, paired->host, event))
		return -errno;
	return evring_pairing_pair(&rows->pairing, paired, event);
}

int evring_span_rows_end_pass(struct span_rows *rows)
{
	int error = evring_pairing_finish(&rows->pairing, rows->pairing.now);

	evring_pairing_end_pass(&rows->pairing);
	evring_pairing_rewind(&rows->pairing);
	evring_states_rewind(&rows->states);
	return error;
}

void evring_span_rows_clear(struct span_rows *rows)
{
	evring_pairing_clear(&rows->pairing);
	evring_states_clear(&rows->states);
}

int evring_schema_of_spans(struct schema *schema)
{
	static const struct {
		const char *name;
		enum cell_type type;
	} columns[NR_SPAN_COLUMNS] = {
		{ "kind", CELL_TEXT }, { "start_ns", CELL_SIGNED }, { "duration_ns", CELL_SIGNED },
		{ "host", CELL_TEXT }, { "cpu", CELL_SIGNED }, { "tid", CELL_SIGNED },
		{ "comm", CELL_TEXT }, { "activity", CELL_TEXT }, { "parent", CELL_TEXT },
		{ "self_ns", CELL_SIGNED }, { "error", CELL_NAME }, { "fields", CELL_TEXT },
		{ "running_ns", CELL_SIGNED }, { "waiting_ns", CELL_SIGNED },
		{ "sleeping_ns", CELL_SIGNED }, { "interrupts_ns", CELL_SIGNED },
	};

	for (int i = 0; i < NR_SPAN_COLUMNS; i++)
		if (!evring_schema_add(schema, columns[i].name, columns[i].type))
			return -errno;
	return 0;
}

int evring_schema_of_loss(struct schema *schema)
{
	for (int source = EVRING_COLUMN_TIME; source <= EVRING_COLUMN_CPU; source++)
		if (evring_schema_add_context(schema, source))
			return -errno;
	if (!evring_schema_add(schema, "since_ns", CELL_SIGNED) ||
	    !evring_schema_add(schema, "count", CELL_SIGNED))
		return -errno;
	for (int cause = 0; evring_loss_name(cause); cause++)
		if (!evring_schema_add(schema, evring_loss_name(cause), CELL_SIGNED))
			return -errno;
	return 0;
}

static bool give_number(struct cell *cell, int64_t number)
{
	*cell = (struct cell){ .number.s = number, .number.size = sizeof(number) };
	cell->number.type = EVRING_ITEM_SIGNED;
	cell->number.format = EVENTHEADER_FORMAT_SIGNED;
	return true;
}

static bool give_text(struct cell *cell, struct evring_buffer *out, const char *text)
{
	cell->is_text = true;
	if (text)
		evring_buffer_put_text(out, text, strlen(text), EVRING_UTF8);
	return text;
}

static bool give_context(struct cell *cell, const struct evring_event *event,
			 enum evring_column_source source, struct evring_buffer *text)
{
	const struct evring_column column = { .source = source };
	struct evring_row row;

	evring_row_init(&row, event);
	return evring_cell_read(cell, evring_column_is_integer(&column) ? CELL_SIGNED : CELL_TEXT,
				&row, &column, text);
}

static bool has_field(const struct evring_named_column *fields, const char *name)
{
	while (fields && fields->name && strcmp(fields->name, name) != 0)
		fields++;
	return fields && fields->name;
}

static void put_members(struct evring_buffer *out, size_t start, const struct evring_event *event,
			const struct row_class *class, const struct evring_named_column *taken)
{
	const struct evring_named_column *fields = class->fields;
	const struct evring_field_ref *result = &class->result;
	char text[EVRING_SPELL_ROOM];
	struct evring_row row;

	evring_row_init(&row, event);
	for (; fields->name; fields++) {
		if (has_field(taken, fields->name))
			continue;
		evring_buffer_put(out, ",", out->size > start);
		if (fields->column.ref.field == result->field && !strcmp(fields->name, "ret") &&
		    evring_stop_errno(result, event))
			evring_buffer_put(out, text, sprintf(text, "\"ret\":%d",
							     -evring_stop_errno(result, event)));
		else
			evring_row_put_member(&row, fields->name, &fields->column, out);
	}
}

/* As a JSON object. A field of the stop is left out if the start has one of that name. */
static bool give_fields(struct cell *cell, const struct span_row *row, struct evring_buffer *out)
{
	const struct row_class *start = row->activity->class->owner, *stop = row->stop_class->owner;
	size_t first = out->size + 1;

	evring_buffer_put(out, "{", 1);
	put_members(out, first, &row->activity->start, start, NULL);
	put_members(out, first, row->stop, stop, start->fields);
	return give_text(cell, out, "}");
}

bool evring_span_cell(struct cell *cell, const struct span_row *row, enum span_column column,
		      struct evring_buffer *text)
{
	static const enum task_state states[] = {
		STATE_RUNNING, STATE_WAITING, STATE_SLEEPING, STATE_INTERRUPTED
	};
	const struct evring_activity *activity = row->activity;
	const struct row_class *stop = row->stop_class->owner;
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];
	char spelled[EVRING_SPELL_ROOM];
	int code;

	switch (column) {
	case SPAN_KIND:
		return give_text(cell, text, activity->kind->label);
	case SPAN_START_NS:
		return give_number(cell, activity->date);
	case SPAN_DURATION_NS:
		return give_number(cell, evring_activity_duration(activity));
	case SPAN_HOST ... SPAN_COMM:
		return give_context(cell, &activity->start, EVRING_COLUMN_HOST + column - SPAN_HOST,
				    text);
	case SPAN_ACTIVITY:
		evring_activity_id(activity, id);
		*evring_spell_uuid(spelled, id) = '\0';
		return give_text(cell, text, spelled);
	case SPAN_PARENT:
		return !activity->kind->rule &&
		       give_context(cell, &activity->start, EVRING_COLUMN_RELATED, text);
	case SPAN_SELF_NS:
		return give_number(cell,
				   evring_activity_duration(activity) - activity->children_ns);
	case SPAN_ERROR:
		code = evring_stop_errno(&stop->result, row->stop);
		*evring_spell_unsigned(spelled, code) = '\0';
		return code && give_text(cell, text, evring_errno_name(code) ?: spelled);
	case SPAN_FIELDS:
		return give_fields(cell, row, text);
	default:
		return row->has_breakdown &&
		       give_number(cell, row->breakdown.ns[states[column - SPAN_RUNNING_NS]]);
	}
}

bool evring_loss_cell(struct cell *cell, const struct evring_event *loss,
		      const struct schema_column *column, struct evring_buffer *text)
{
	if (column->source)
		return give_context(cell, loss, column->source, text);
	if (column->index == LOSS_SINCE)
		return loss->has & EVRING_HAS_TIME &&
		       give_number(cell, evring_event_date(loss, loss->lost_since));
	if (column->index == LOSS_COUNT)
		return evring_event_total_lost(loss) &&
		       give_number(cell, evring_event_total_lost(loss));
	return give_number(cell, loss->lost[column->index - LOSS_FIRST_CAUSE]);
}
