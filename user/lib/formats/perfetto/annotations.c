// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/error.h"
#include "base/spell.h"
#include "formats/perfetto/annotations.h"
#include "model/label.h"
#include "model/symbols.h"
#include "model/value.h"

/* Tags, lengths and numbers: of one annotation, and of a packet around its annotations. */
#define ANNOTATION_BOUND	32
#define PACKET_BOUND	128
/* Room for annotations beside the fields. */
#define EXTRA_ANNOTATIONS	(PERFETTO_LABELS + EVRING_LOSS_SLOTS)

/* All start alike, with the descriptor that protobuf-c packs them by, and the name. */
union annotation {
	Evring__Pb__Annotation any;
	Evring__Pb__UintAnnotation uint;
	Evring__Pb__IntAnnotation sint;
	Evring__Pb__StringAnnotation string;
	Evring__Pb__PointerAnnotation pointer;
};

static uint64_t label(struct perfetto_annotations *annotations, enum perfetto_label which)
{
	static const char *const names[PERFETTO_LABELS] = {
		"evring_cpu", "evring_level", "evring_opcode", "evring_activity", "evring_related",
		"evring_substream", "evring_stack", "evring_trailer", "evring_stop", "evring_event",
		"evring_tid", "reason", "evring_labels",
	};

	if (!annotations->labels[which])
		annotations->labels[which] = evring_perfetto_intern(annotations->writer,
								    PERFETTO_FIELD, names[which]);
	return annotations->labels[which];
}

static Evring__Pb__Annotation **take_links(struct perfetto_annotations *annotations, size_t count)
{
	void *links = annotations->links.data + annotations->links.size;

	annotations->links.size += count * sizeof(void *);
	return links;
}

/* Start afresh, for @count annotations, @direct of them at the top, with @size bytes of values. */
static bool reserve(struct perfetto_annotations *annotations, size_t count, size_t direct,
		    size_t size)
{
	count += EXTRA_ANNOTATIONS;
	annotations->all.size = 0;
	annotations->links.size = 0;
	annotations->text.size = 0;
	annotations->top.n_dict_entries = 0;
	if (!evring_buffer_room(&annotations->all, count * sizeof(union annotation)) ||
	    !evring_buffer_room(&annotations->links, (count + 1) * sizeof(void *)) ||
	    !evring_buffer_room(&annotations->text,
				size * EVRING_TEXT_GROWTH + count * EVRING_SPELL_ROOM)) {
		annotations->writer->err = evring_no_memory();
		return false;
	}
	annotations->top.dict_entries = take_links(annotations, direct + EXTRA_ANNOTATIONS);
	return true;
}

/* An element of an array has no name, and its @iid is 0. */
static union annotation *add(struct perfetto_annotations *annotations,
			     Evring__Pb__Annotation *parent, uint64_t iid)
{
	union annotation *annotation = (void *)(annotations->all.data +
						annotations->all.size);

	annotations->all.size += sizeof(*annotation);
	annotation->any = (Evring__Pb__Annotation)EVRING__PB__ANNOTATION__INIT;
	annotation->any.has_name_iid = iid != 0;
	annotation->any.name_iid = iid;
	if (parent->array_values)
		parent->array_values[parent->n_array_values++] = &annotation->any;
	else
		parent->dict_entries[parent->n_dict_entries++] = &annotation->any;
	return annotation;
}

static void set_unsigned(union annotation *annotation, uint64_t number)
{
	annotation->uint.base.descriptor = &evring__pb__uint_annotation__descriptor;
	annotation->uint.value = number;
}

static void set_pointer(union annotation *annotation, uint64_t number)
{
	annotation->pointer.base.descriptor = &evring__pb__pointer_annotation__descriptor;
	annotation->pointer.value = number;
}

/* Its text is what has been added since @start. */
static void set_string(struct perfetto_annotations *annotations, union annotation *annotation,
		       size_t start)
{
	annotation->string.base.descriptor = &evring__pb__string_annotation__descriptor;
	annotation->string.value.data = annotations->text.data + start;
	annotation->string.value.len = annotations->text.size - start;
}

static void set_value(struct perfetto_annotations *annotations, union annotation *annotation,
		      const struct evring_value *value)
{
	size_t start = annotations->text.size;

	if (value->type == EVRING_ITEM_FLOAT) {
		annotation->any.value_case = EVRING__PB__ANNOTATION__VALUE_DOUBLE_VALUE;
		annotation->any.double_value = value->f;
	} else if (value->type == EVRING_ITEM_SIGNED && value->format != EVENTHEADER_FORMAT_TIME) {
		annotation->sint.base.descriptor = &evring__pb__int_annotation__descriptor;
		annotation->sint.value = value->s;
	} else if (value->type != EVRING_ITEM_UNSIGNED) {
		evring_buffer_put_value(&annotations->text, value);
		set_string(annotations, annotation, start);
	} else if (value->format == EVENTHEADER_FORMAT_BOOL && value->u <= 1) {
		annotation->any.value_case = EVRING__PB__ANNOTATION__VALUE_BOOL_VALUE;
		annotation->any.bool_value = (int)value->u;
	} else if (value->format == EVENTHEADER_FORMAT_HEX) {
		set_pointer(annotation, value->u);
	} else {
		set_unsigned(annotation, value->u);
	}
}

static void add_number(struct perfetto_annotations *annotations, uint64_t iid, uint64_t number)
{
	set_unsigned(add(annotations, &annotations->top, iid), number);
}

static void add_bytes(struct perfetto_annotations *annotations, enum perfetto_label which,
		      enum eventheader_format format, const void *data, size_t size)
{
	set_value(annotations, add(annotations, &annotations->top, label(annotations, which)),
		  &(struct evring_value){
			  .type = format == EVENTHEADER_FORMAT_UTF ? EVRING_ITEM_TEXT :
								     EVRING_ITEM_BYTES,
			  .format = format,
			  .data = data,
			  .size = size,
			  .charset = EVRING_UTF8,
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

static void add_fields(struct perfetto_annotations *annotations, const struct evring_event *event,
		       const uint64_t *iids)
{
	Evring__Pb__Annotation *open[2 * EVRING_MAX_DEPTH + 2];
	const struct evring_class *class = event->class;
	struct evring_value value;
	struct evring_walk walk;
	enum evring_step step;
	union annotation *annotation;

	open[0] = &annotations->top;
	evring_event_walk_init(event, &walk);
	while ((step = evring_walk_next(&walk)) > EVRING_STEP_SHORT) {
		unsigned int index = walk.field - class->fields;

		if (step == EVRING_STEP_ARRAY_END || step == EVRING_STEP_STRUCT_END)
			continue;
		/* The walk has already entered an array or a struct. */
		annotation = add(annotations, open[walk.depth - (step != EVRING_STEP_VALUE)],
				 walk.element ? 0 : iids[index]);
		if (step == EVRING_STEP_VALUE) {
			evring_value_decode(&value, &walk);
			set_value(annotations, annotation, &value);
			continue;
		}
		open[walk.depth] = &annotation->any;
		if (step == EVRING_STEP_ARRAY)
			annotation->any.array_values = take_links(annotations, walk.count);
		else
			annotation->any.dict_entries = take_links(annotations,
								  count_between(class, index + 1,
										walk.field->end));
	}
}

/* Beside the numbers, which queries may rely on. */
static void add_labels(struct perfetto_annotations *annotations, const struct evring_event *event,
		       const uint64_t *iids)
{
	Evring__Pb__Annotation *labels = NULL;
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	while (evring_walk_to_meaning(&walk, event->class)) {
		size_t start = annotations->text.size;
		char *text = (char *)annotations->text.data + start;
		char *end = evring_spell_label(text, event, &walk);

		if (!end)
			continue;
		if (!labels) {
			labels = &add(annotations, &annotations->top,
				      label(annotations, PERFETTO_NAMES))->any;
			labels->dict_entries = take_links(annotations, event->class->nr_fields);
		}
		annotations->text.size += end - text;
		set_string(annotations, add(annotations, labels, iids[walk.field - walk.fields]),
			   start);
	}
}

static size_t labels_room(const struct evring_class *class)
{
	size_t room = 0;

	for (unsigned int i = 0; class->has_meanings && i < class->nr_fields; i++)
		room += class->meanings[i].kind ? evring_label_room(&class->meanings[i]) : 0;
	return room;
}

static void add_stack(struct perfetto_annotations *annotations, const struct evring_event *event)
{
	Evring__Pb__Annotation *list =
		&add(annotations, &annotations->top, label(annotations, PERFETTO_STACK))->any;

	list->array_values = take_links(annotations, event->stack_depth);
	for (unsigned int i = 0; i < event->stack_depth; i++) {
		char *text = (char *)annotations->text.data + annotations->text.size;
		union annotation *annotation = add(annotations, list, 0);
		const struct evring_symbol *symbol;
		uint64_t offset;

		symbol = evring_frame_symbol(event, i, &offset);
		if (symbol) {
			annotations->text.size += evring_spell_frame(text, symbol, offset) - text;
			set_string(annotations, annotation,
				   (uint8_t *)text - annotations->text.data);
		} else {
			set_pointer(annotation, evring_load(event->stack + 8UL * i, 8, false));
		}
	}
}

void evring_perfetto_annotate_event(struct perfetto_annotations *annotations,
				    const struct evring_event *event, const uint64_t *iids,
				    bool with_opcode)
{
	const struct evring_class *class = event->class;
	size_t trailer = evring_event_trailer_size(event);
	size_t depth = event->has & EVRING_CONTEXT_STACK ? event->stack_depth : 0;
	size_t names = event->source->symbols ? depth * EVRING_MAX_SYMBOL : 0;
	size_t count = count_values(event);
	size_t nr_labels = class->has_meanings ? class->nr_fields : 0;
	bool fits = count <= PERFETTO_MAX_VALUES;

	/* The metadata's size covers the name that a stop adds. */
	if (!reserve(annotations, (fits ? count : 0) + depth + nr_labels,
		     fits ? count_between(class, 0, class->nr_fields) : 0,
		     event->payload_size + trailer + names + class->metadata_size +
			     labels_room(class) + 2 * EVENTHEADER_ACTIVITY_ID_SIZE))
		return;
	if (fits)
		add_fields(annotations, event, iids);
	else
		annotations->dropped |= EVRING_DROPPED_VALUES;
	if (fits && nr_labels)
		add_labels(annotations, event, iids);

	if (trailer)
		add_bytes(annotations, PERFETTO_TRAILER, EVENTHEADER_FORMAT_BYTES, event->trailer,
			  trailer);
	if (event->has & EVRING_HAS_CPU)
		add_number(annotations, label(annotations, PERFETTO_CPU), event->cpu);
	if (event->has & EVRING_HAS_LEVEL)
		add_number(annotations, label(annotations, PERFETTO_LEVEL), class->header.level);
	if (with_opcode && class->header.opcode)
		add_number(annotations, label(annotations, PERFETTO_OPCODE), class->header.opcode);
	for (unsigned int i = 0; i < class->nr_activity_ids; i++)
		add_bytes(annotations, i ? PERFETTO_RELATED : PERFETTO_ACTIVITY,
			  EVENTHEADER_FORMAT_UUID,
			  event->activity_ids + i * EVENTHEADER_ACTIVITY_ID_SIZE,
			  EVENTHEADER_ACTIVITY_ID_SIZE);
	if (event->has & EVRING_HAS_SUBSTREAM)
		add_number(annotations, label(annotations, PERFETTO_SUBSTREAM), event->substream);
	if (depth)
		add_stack(annotations, event);
}

void evring_perfetto_annotate_stop(struct perfetto_annotations *annotations,
				   const struct evring_event *event, bool with_tid)
{
	const char *name = event->class->names.event;
	Evring__Pb__Annotation inner, *stop;

	if (annotations->writer->err)
		return;
	add_bytes(annotations, PERFETTO_STOP_EVENT, EVENTHEADER_FORMAT_UTF, name, strlen(name));
	if (with_tid && event->has & EVRING_CONTEXT_TID && event->tid >= 0)
		add_number(annotations, label(annotations, PERFETTO_STOP_TID), event->tid);
	inner = annotations->top;
	annotations->top.n_dict_entries = 0;
	annotations->top.dict_entries = take_links(annotations, 1);
	stop = &add(annotations, &annotations->top, label(annotations, PERFETTO_STOP))->any;
	stop->n_dict_entries = inner.n_dict_entries;
	stop->dict_entries = inner.dict_entries;
}

void evring_perfetto_annotate_loss(struct perfetto_annotations *annotations,
				   const struct evring_event *event)
{
	if (!reserve(annotations, 0, 0, 0))
		return;
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (event->lost[cause])
			add_number(annotations,
				   evring_perfetto_intern(annotations->writer, PERFETTO_FIELD,
							  evring_loss_name(cause) ?: "other"),
				   event->lost[cause]);
	if (event->has & EVRING_HAS_CPU)
		add_number(annotations, label(annotations, PERFETTO_CPU), event->cpu);
}

void evring_perfetto_annotate_reason(struct perfetto_annotations *annotations, const char *reason)
{
	if (reserve(annotations, 0, 0, strlen(reason)))
		add_bytes(annotations, PERFETTO_REASON, EVENTHEADER_FORMAT_UTF, reason,
			  strlen(reason));
}

size_t evring_perfetto_annotations_bound(const struct perfetto_annotations *annotations)
{
	return PACKET_BOUND +
	       annotations->all.size / sizeof(union annotation) * ANNOTATION_BOUND +
	       annotations->text.size;
}

void evring_perfetto_annotations_clear(struct perfetto_annotations *annotations)
{
	free(annotations->all.data);
	free(annotations->links.data);
	free(annotations->text.data);
}
