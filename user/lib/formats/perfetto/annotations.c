// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/perfetto/annotations.h"
#include "model/label.h"
#include "model/symbols.h"
#include "model/value.h"

static uint64_t intern_label(struct perfetto_annotations *annotations, enum perfetto_label which)
{
	static const char *const names[PERFETTO_LABELS] = {
		"evring_cpu", "evring_level", "evring_opcode", "evring_activity", "evring_related",
		"evring_substream", "evring_stack", "evring_trailer", "evring_stop", "evring_event",
		"evring_tid", "reason", "evring_labels",
	};

	annotations->labels[which] = evring_perfetto_intern(annotations->writer, PERFETTO_FIELD,
							    names[which]);
	return annotations->labels[which];
}

static inline uint64_t label(struct perfetto_annotations *annotations, enum perfetto_label which)
{
	return annotations->labels[which] ?: intern_label(annotations, which);
}

/* @field says whose it is. An element of an array has no name, and its @iid is 0. */
static size_t open_annotation(struct evring_buffer *out, unsigned int field, uint64_t iid)
{
	size_t start = wire_open(out, field);

	if (iid)
		wire_number(out, ANNOTATION_NAME, iid);
	return start;
}

/* The commonest, in one step. @type is the field of its value. */
static inline void put_number(struct evring_buffer *out, unsigned int field, uint64_t iid,
			      unsigned int type, uint64_t number)
{
	uint8_t *start = evring_buffer_room(out, 2 * WIRE_ROOM), *at;

	if (!start)
		return;
	start[0] = field << 3 | WIRE_COUNTED;
	start[2] = ANNOTATION_NAME << 3;
	at = iid ? evring_put_varint(start + 3, iid) : start + 2;
	*at = type << 3;
	at = evring_put_varint(at + 1, number);
	start[1] = at - start - 2;
	out->size += at - start;
}

static void put_value(struct evring_buffer *out, unsigned int field, uint64_t iid,
		      const struct evring_value *value)
{
	size_t start, text;

	if (value->type == EVRING_ITEM_SIGNED && value->format != EVENTHEADER_FORMAT_TIME)
		return put_number(out, field, iid, ANNOTATION_SIGNED, value->s);
	if (value->type == EVRING_ITEM_UNSIGNED)
		return put_number(out, field, iid,
				  value->format == EVENTHEADER_FORMAT_HEX ? ANNOTATION_POINTER :
				  value->format == EVENTHEADER_FORMAT_BOOL && value->u <= 1 ?
				  ANNOTATION_BOOL : ANNOTATION_UNSIGNED, value->u);
	start = open_annotation(out, field, iid);
	if (value->type == EVRING_ITEM_FLOAT) {
		evring_buffer_put_le(out, ANNOTATION_DOUBLE << 3 | WIRE_64_BITS, 1);
		evring_buffer_put(out, &value->f, sizeof(value->f));
	} else {
		text = wire_open(out, ANNOTATION_TEXT);
		evring_buffer_put_value(out, value);
		wire_close(out, text);
	}
	wire_close(out, start);
}

static void put_bytes(struct evring_buffer *out, unsigned int field, uint64_t iid,
		      enum eventheader_format format, const void *data, size_t size)
{
	put_value(out, field, iid, &(struct evring_value){
		.type = format == EVENTHEADER_FORMAT_UTF ? EVRING_ITEM_TEXT : EVRING_ITEM_BYTES,
		.format = format,
		.data = data,
		.size = size,
		.charset = EVRING_UTF8,
	});
}

static void put_flat_fields(struct evring_buffer *out, unsigned int field,
			    const struct evring_event *event, const uint64_t *iids)
{
	const struct evring_flat_field *flat = event->class->flat;
	const uint8_t *at = event->payload;
	struct evring_value value;
	struct evring_walk walk;

	for (unsigned int i = 0; i < event->class->nr_fields; i++) {
		if (flat[i].size && (flat[i].format == EVENTHEADER_FORMAT_UNSIGNED ||
				     flat[i].format == EVENTHEADER_FORMAT_HEX)) {
			put_number(out, field, iids[i], flat[i].format == EVENTHEADER_FORMAT_HEX ?
				   ANNOTATION_POINTER : ANNOTATION_UNSIGNED,
				   evring_load(at, flat[i].size, false));
			at += flat[i].size;
			continue;
		}
		evring_event_walk_init(event, &walk);
		at = evring_flat_find(&walk, i, at);
		if (!flat[i].size && flat[i].format == EVENTHEADER_FORMAT_UTF) {
			put_bytes(out, field, iids[i], EVENTHEADER_FORMAT_UTF, walk.value,
				  walk.size);
			continue;
		}
		evring_value_decode(&value, &walk);
		put_value(out, field, iids[i], &value);
	}
}

/* Return false, having added nothing, if there are too many values. */
static bool put_any_fields(struct evring_buffer *out, unsigned int top,
			   const struct evring_event *event, const uint64_t *iids)
{
	size_t open[2 * EVRING_MAX_DEPTH + 1] = {}, before = out->size, count = 0;
	struct evring_value value;
	struct evring_walk walk;
	enum evring_step step;

	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		/* The walk has already entered an array or a struct. */
		unsigned int depth = walk.depth - (step != EVRING_STEP_VALUE);
		unsigned int field = walk.element ? ANNOTATION_ELEMENT :
				     depth ? ANNOTATION_MEMBER : top;
		uint64_t iid = walk.element ? 0 : iids[walk.field - walk.fields];

		if (step == EVRING_STEP_ARRAY_END || step == EVRING_STEP_STRUCT_END) {
			wire_close(out, open[walk.depth]);
		} else if (++count > PERFETTO_MAX_VALUES) {
			out->size = before;
			return false;
		} else if (step == EVRING_STEP_VALUE) {
			evring_value_decode(&value, &walk);
			put_value(out, field, iid, &value);
		} else {
			open[depth] = open_annotation(out, field, iid);
		}
	}
	return true;
}

/* Beside the numbers, which queries may rely on. */
static void put_labels(struct perfetto_annotations *annotations, unsigned int field,
		       const struct evring_event *event, const uint64_t *iids)
{
	struct evring_buffer *out = &annotations->bytes;
	size_t before = out->size;
	size_t labels = open_annotation(out, field, label(annotations, PERFETTO_NAMES));
	struct evring_walk walk;
	bool has_any = false;

	evring_event_walk_init(event, &walk);
	while (evring_walk_to_meaning(&walk, event->class)) {
		size_t index = walk.field - walk.fields, last = out->size;
		size_t member = open_annotation(out, ANNOTATION_MEMBER, iids[index]);
		size_t text = wire_open(out, ANNOTATION_TEXT);
		size_t room = evring_label_room(&event->class->meanings[index]);
		char *at = (char *)evring_buffer_room(out, room);
		char *end = at ? evring_spell_label(at, event, &walk) : NULL;

		out->size = end ? out->size + (end - at) : last;
		if (!end)
			continue;
		wire_close(out, text);
		wire_close(out, member);
		has_any = true;
	}
	if (has_any)
		wire_close(out, labels);
	else
		out->size = before;
}

static void put_stack(struct evring_buffer *out, unsigned int field, uint64_t iid,
		      const struct evring_event *event)
{
	size_t list = open_annotation(out, field, iid);
	char text[2 * EVRING_MAX_SYMBOL + EVRING_SPELL_ROOM];
	uint64_t address, offset;

	for (unsigned int i = 0; evring_event_frame(event, i, &address); i++) {
		const struct evring_symbol *symbol = evring_frame_symbol(event, i, &offset);

		if (symbol)
			put_bytes(out, ANNOTATION_ELEMENT, 0, EVENTHEADER_FORMAT_UTF, text,
				  evring_spell_frame(text, symbol, offset) - text);
		else
			put_number(out, ANNOTATION_ELEMENT, 0, ANNOTATION_POINTER, address);
	}
	wire_close(out, list);
}

static void put_event(struct perfetto_annotations *annotations, unsigned int field,
		      const struct evring_event *event, const uint64_t *iids, bool with_opcode)
{
	struct evring_buffer *out = &annotations->bytes;
	const struct evring_class *class = event->class;
	bool fits = true;

	if (class->flat)
		put_flat_fields(out, field, event, iids);
	else
		fits = put_any_fields(out, field, event, iids);
	if (!fits)
		annotations->dropped |= EVRING_DROPPED_VALUES;
	else if (class->has_meanings)
		put_labels(annotations, field, event, iids);

	if (evring_event_trailer_size(event))
		put_bytes(out, field, label(annotations, PERFETTO_TRAILER),
			  EVENTHEADER_FORMAT_BYTES, event->trailer, event->trailer_size);
	if (event->has & EVRING_HAS_CPU)
		put_number(out, field, label(annotations, PERFETTO_CPU), ANNOTATION_UNSIGNED,
			   event->cpu);
	if (event->has & EVRING_HAS_LEVEL)
		put_number(out, field, label(annotations, PERFETTO_LEVEL), ANNOTATION_UNSIGNED,
			   class->header.level);
	if (with_opcode && class->header.opcode)
		put_number(out, field, label(annotations, PERFETTO_OPCODE), ANNOTATION_UNSIGNED,
			   class->header.opcode);
	for (size_t i = 0; i < class->nr_activity_ids; i++)
		put_bytes(out, field, label(annotations, i ? PERFETTO_RELATED : PERFETTO_ACTIVITY),
			  EVENTHEADER_FORMAT_UUID,
			  event->activity_ids + i * EVENTHEADER_ACTIVITY_ID_SIZE,
			  EVENTHEADER_ACTIVITY_ID_SIZE);
	if (event->has & EVRING_HAS_SUBSTREAM)
		put_number(out, field, label(annotations, PERFETTO_SUBSTREAM), ANNOTATION_UNSIGNED,
			   event->substream);
	if (event->has & EVRING_CONTEXT_STACK && event->stack_depth)
		put_stack(out, field, label(annotations, PERFETTO_STACK), event);
}

void evring_perfetto_annotate_event(struct perfetto_annotations *annotations,
				    const struct evring_event *event, const uint64_t *iids,
				    bool with_opcode)
{
	put_event(annotations, EVENT_ANNOTATION, event, iids, with_opcode);
}

void evring_perfetto_annotate_stop(struct perfetto_annotations *annotations,
				   const struct evring_event *event, const uint64_t *iids,
				   bool with_tid)
{
	struct evring_buffer *out = &annotations->bytes;
	size_t stop = open_annotation(out, EVENT_ANNOTATION, label(annotations, PERFETTO_STOP));
	const char *name = event->class->names.event;

	put_event(annotations, ANNOTATION_MEMBER, event, iids, false);
	put_bytes(out, ANNOTATION_MEMBER, label(annotations, PERFETTO_STOP_EVENT),
		  EVENTHEADER_FORMAT_UTF, name, strlen(name));
	if (with_tid && event->has & EVRING_CONTEXT_TID && event->tid >= 0)
		put_number(out, ANNOTATION_MEMBER, label(annotations, PERFETTO_STOP_TID),
			   ANNOTATION_UNSIGNED, event->tid);
	wire_close(out, stop);
}

void evring_perfetto_annotate_loss(struct perfetto_annotations *annotations,
				   const struct evring_event *event)
{
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (event->lost[cause])
			put_number(&annotations->bytes, EVENT_ANNOTATION,
				   evring_perfetto_intern(annotations->writer, PERFETTO_FIELD,
							  evring_loss_name(cause) ?: "other"),
				   ANNOTATION_UNSIGNED, event->lost[cause]);
	if (event->has & EVRING_HAS_CPU)
		put_number(&annotations->bytes, EVENT_ANNOTATION, label(annotations, PERFETTO_CPU),
			   ANNOTATION_UNSIGNED, event->cpu);
}

void evring_perfetto_annotate_reason(struct perfetto_annotations *annotations, const char *reason)
{
	put_bytes(&annotations->bytes, EVENT_ANNOTATION, label(annotations, PERFETTO_REASON),
		  EVENTHEADER_FORMAT_UTF, reason, strlen(reason));
}
