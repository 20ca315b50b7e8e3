// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "formats/perfetto/annotations.h"
#include "model/symbols.h"
#include "text/spell.h"

/* Tags, lengths and numbers: of one note, and of a packet around its notes. */
#define NOTE_BOUND	32
#define PACKET_BOUND	128
/* Room for notes beside the fields. */
#define EXTRA_NOTES	(PERFETTO_LABELS + EVRING_LOSS_SLOTS)

/* All start alike, with the descriptor that protobuf-c packs them by, and the name. */
union note {
	Evring__Pb__Note any;
	Evring__Pb__UintNote uint;
	Evring__Pb__IntNote sint;
	Evring__Pb__StringNote string;
	Evring__Pb__PointerNote pointer;
};

static uint64_t label(struct perfetto_notes *notes, enum perfetto_label which)
{
	static const char *const names[PERFETTO_LABELS] = {
		"evring_cpu", "evring_level", "evring_opcode", "evring_activity", "evring_related",
		"evring_substream", "evring_stack", "evring_trailer", "evring_stop", "evring_event",
		"evring_tid", "reason",
	};

	if (!notes->labels[which])
		notes->labels[which] = evring_perfetto_intern(notes->writer, PERFETTO_FIELD,
							      names[which]);
	return notes->labels[which];
}

static Evring__Pb__Note **take_links(struct perfetto_notes *notes, size_t count)
{
	void *links = notes->links.data + notes->links.size;

	notes->links.size += count * sizeof(void *);
	return links;
}

/* Start afresh, for @count notes, @direct of them at the top, with @size bytes of values. */
static bool reserve(struct perfetto_notes *notes, size_t count, size_t direct, size_t size)
{
	count += EXTRA_NOTES;
	notes->notes.size = 0;
	notes->links.size = 0;
	notes->text.size = 0;
	notes->top.n_dict_entries = 0;
	if (!evring_buffer_room(&notes->notes, count * sizeof(union note)) ||
	    !evring_buffer_room(&notes->links, (count + 1) * sizeof(void *)) ||
	    !evring_buffer_room(&notes->text,
				size * EVRING_TEXT_GROWTH + count * EVRING_SPELL_ROOM)) {
		notes->writer->err = evring_no_memory();
		return false;
	}
	notes->top.dict_entries = take_links(notes, direct + EXTRA_NOTES);
	return true;
}

/* An element of an array has no name, and its @iid is 0. */
static union note *add(struct perfetto_notes *notes, Evring__Pb__Note *parent, uint64_t iid)
{
	union note *note = (void *)(notes->notes.data + notes->notes.size);

	notes->notes.size += sizeof(*note);
	note->any = (Evring__Pb__Note)EVRING__PB__NOTE__INIT;
	note->any.has_name_iid = iid != 0;
	note->any.name_iid = iid;
	if (parent->array_values)
		parent->array_values[parent->n_array_values++] = &note->any;
	else
		parent->dict_entries[parent->n_dict_entries++] = &note->any;
	return note;
}

static void set_unsigned(union note *note, uint64_t number)
{
	note->uint.base.descriptor = &evring__pb__uint_note__descriptor;
	note->uint.value = number;
}

static void set_pointer(union note *note, uint64_t number)
{
	note->pointer.base.descriptor = &evring__pb__pointer_note__descriptor;
	note->pointer.value = number;
}

/* Its text is what has been added since @start. */
static void set_string(struct perfetto_notes *notes, union note *note, size_t start)
{
	note->string.base.descriptor = &evring__pb__string_note__descriptor;
	note->string.value.data = notes->text.data + start;
	note->string.value.len = notes->text.size - start;
}

static void set_value(struct perfetto_notes *notes, union note *note,
		      const struct evring_value *value)
{
	size_t start = notes->text.size;

	if (value->type == EVRING_ITEM_FLOAT) {
		note->any.value_case = EVRING__PB__NOTE__VALUE_DOUBLE_VALUE;
		note->any.double_value = value->f;
	} else if (value->type == EVRING_ITEM_SIGNED && value->format != EVENTHEADER_FORMAT_TIME) {
		note->sint.base.descriptor = &evring__pb__int_note__descriptor;
		note->sint.value = value->s;
	} else if (value->type != EVRING_ITEM_UNSIGNED) {
		evring_buffer_put_value(&notes->text, value);
		set_string(notes, note, start);
	} else if (value->format == EVENTHEADER_FORMAT_BOOL && value->u <= 1) {
		note->any.value_case = EVRING__PB__NOTE__VALUE_BOOL_VALUE;
		note->any.bool_value = (int)value->u;
	} else if (value->format == EVENTHEADER_FORMAT_HEX) {
		set_pointer(note, value->u);
	} else {
		set_unsigned(note, value->u);
	}
}

static void add_number(struct perfetto_notes *notes, uint64_t iid, uint64_t number)
{
	set_unsigned(add(notes, &notes->top, iid), number);
}

static void add_bytes(struct perfetto_notes *notes, enum perfetto_label which,
		      enum eventheader_format format, const void *data, size_t size)
{
	set_value(notes, add(notes, &notes->top, label(notes, which)), &(struct evring_value){
		.type = format == EVENTHEADER_FORMAT_UTF ? EVRING_ITEM_TEXT : EVRING_ITEM_BYTES,
		.format = format, .data = data, .size = size, .charset = EVRING_UTF8,
	});
}

static size_t count_between(const struct evring_class *class, unsigned int first, unsigned int end)
{
	size_t count = 0;

	for (unsigned int i = first; i < end; i = class->fields[i].end)
		count++;
	return count;
}

static size_t count_values(const struct evring_event *event)
{
	const struct evring_class *class = event->class;
	struct evring_walk walk;
	enum evring_step step;
	size_t count = 0;

	while (count < class->nr_fields && !class->fields[count].array)
		count++;
	if (count == class->nr_fields)
		return count;
	evring_event_walk_init(event, &walk);
	for (count = 0; count <= PERFETTO_MAX_VALUES &&
	     (step = evring_walk_next(&walk)) > EVRING_STEP_SHORT;)
		count += step != EVRING_STEP_ARRAY_END && step != EVRING_STEP_STRUCT_END;
	return count;
}

static void add_fields(struct perfetto_notes *notes, const struct evring_event *event,
		       const uint64_t *iids)
{
	Evring__Pb__Note *open[2 * EVRING_MAX_DEPTH + 2];
	const struct evring_class *class = event->class;
	struct evring_value value;
	struct evring_walk walk;
	enum evring_step step;
	union note *note;

	open[0] = &notes->top;
	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		unsigned int index = walk.field - class->fields;

		if (step == EVRING_STEP_ARRAY_END || step == EVRING_STEP_STRUCT_END)
			continue;
		/* The walk has already entered an array or a struct. */
		note = add(notes, open[walk.depth - (step != EVRING_STEP_VALUE)],
			   walk.element ? 0 : iids[index]);
		if (step == EVRING_STEP_VALUE) {
			evring_value_decode(&value, &walk);
			set_value(notes, note, &value);
			continue;
		}
		open[walk.depth] = &note->any;
		if (step == EVRING_STEP_ARRAY)
			note->any.array_values = take_links(notes, walk.count);
		else
			note->any.dict_entries = take_links(notes, count_between(class, index + 1,
										 walk.field->end));
	}
}

static void add_stack(struct perfetto_notes *notes, const struct evring_event *event)
{
	Evring__Pb__Note *list = &add(notes, &notes->top, label(notes, PERFETTO_STACK))->any;

	list->array_values = take_links(notes, event->stack_depth);
	for (unsigned int i = 0; i < event->stack_depth; i++) {
		char *text = (char *)notes->text.data + notes->text.size;
		union note *note = add(notes, list, 0);
		const struct evring_symbol *symbol;
		uint64_t offset;

		symbol = evring_frame_symbol(event, i, &offset);
		if (symbol) {
			notes->text.size += evring_spell_frame(text, symbol, offset) - text;
			set_string(notes, note, (uint8_t *)text - notes->text.data);
		} else {
			set_pointer(note, evring_load(event->stack + 8UL * i, 8, false));
		}
	}
}

void evring_perfetto_note_event(struct perfetto_notes *notes, const struct evring_event *event,
				const uint64_t *iids, bool with_opcode)
{
	const struct evring_class *class = event->class;
	size_t trailer = evring_event_trailer_size(event);
	size_t depth = event->has & EVRING_CONTEXT_STACK ? event->stack_depth : 0;
	size_t names = event->source->symbols ? depth * EVRING_MAX_SYMBOL : 0;
	size_t count = count_values(event);
	bool fits = count <= PERFETTO_MAX_VALUES;

	/* The metadata's size covers the name that a stop adds. */
	if (!reserve(notes, (fits ? count : 0) + depth,
		     fits ? count_between(class, 0, class->nr_fields) : 0,
		     event->payload_size + trailer + names + class->metadata_size +
		     2 * EVENTHEADER_ACTIVITY_ID_SIZE))
		return;
	if (fits)
		add_fields(notes, event, iids);
	else
		notes->dropped |= EVRING_DROPPED_VALUES;

	if (trailer)
		add_bytes(notes, PERFETTO_TRAILER, EVENTHEADER_FORMAT_BYTES, event->trailer,
			  trailer);
	if (event->has & EVRING_HAS_CPU)
		add_number(notes, label(notes, PERFETTO_CPU), event->cpu);
	if (event->has & EVRING_HAS_LEVEL)
		add_number(notes, label(notes, PERFETTO_LEVEL), class->header.level);
	if (with_opcode && class->header.opcode)
		add_number(notes, label(notes, PERFETTO_OPCODE), class->header.opcode);
	for (unsigned int i = 0; i < class->nr_activity_ids; i++)
		add_bytes(notes, i ? PERFETTO_RELATED : PERFETTO_ACTIVITY, EVENTHEADER_FORMAT_UUID,
			  event->activity_ids + i * EVENTHEADER_ACTIVITY_ID_SIZE,
			  EVENTHEADER_ACTIVITY_ID_SIZE);
	if (event->has & EVRING_HAS_SUBSTREAM)
		add_number(notes, label(notes, PERFETTO_SUBSTREAM), event->substream);
	if (depth)
		add_stack(notes, event);
}

void evring_perfetto_note_stop(struct perfetto_notes *notes, const struct evring_event *event,
			       bool with_tid)
{
	const char *name = event->class->names.event;
	Evring__Pb__Note inner, *stop;

	if (notes->writer->err)
		return;
	add_bytes(notes, PERFETTO_STOP_EVENT, EVENTHEADER_FORMAT_UTF, name, strlen(name));
	if (with_tid && event->has & EVRING_CONTEXT_TID && event->tid >= 0)
		add_number(notes, label(notes, PERFETTO_STOP_TID), event->tid);
	inner = notes->top;
	notes->top.n_dict_entries = 0;
	notes->top.dict_entries = take_links(notes, 1);
	stop = &add(notes, &notes->top, label(notes, PERFETTO_STOP))->any;
	stop->n_dict_entries = inner.n_dict_entries;
	stop->dict_entries = inner.dict_entries;
}

void evring_perfetto_note_loss(struct perfetto_notes *notes, const struct evring_event *event)
{
	if (!reserve(notes, 0, 0, 0))
		return;
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (event->lost[cause])
			add_number(notes,
				   evring_perfetto_intern(notes->writer, PERFETTO_FIELD,
							  evring_loss_name(cause) ?: "other"),
				   event->lost[cause]);
	if (event->has & EVRING_HAS_CPU)
		add_number(notes, label(notes, PERFETTO_CPU), event->cpu);
}

void evring_perfetto_note_reason(struct perfetto_notes *notes, const char *reason)
{
	if (reserve(notes, 0, 0, strlen(reason)))
		add_bytes(notes, PERFETTO_REASON, EVENTHEADER_FORMAT_UTF, reason, strlen(reason));
}

size_t evring_perfetto_notes_bound(const struct perfetto_notes *notes)
{
	return PACKET_BOUND + notes->notes.size / sizeof(union note) * NOTE_BOUND +
	       notes->text.size;
}

void evring_perfetto_notes_clear(struct perfetto_notes *notes)
{
	free(notes->notes.data);
	free(notes->links.data);
	free(notes->text.data);
}
