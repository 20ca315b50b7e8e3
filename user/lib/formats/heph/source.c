// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Heph's packets as big-endian events, whose values need no conversion. */
#include <unistd.h>
#include <uuid.h>
#include "base/sorter.h"
#include "formats/foreign.h"
#include "formats/heph/heph.h"
#include "formats/heph/index.h"

#define ID_SIZE EVENTHEADER_ACTIVITY_ID_SIZE

/* A packet that waits for its time. */
struct item {
	uint64_t time, offset;
	uint32_t size;
	uint32_t stop : 31;	/* if not 0, it stands for the stop that is described there */
	uint32_t has_id : 1;	/* that stop has an activity id */
	uint8_t data[];
};

struct text {
	const uint8_t *data;
	size_t size;
};

struct attribute {
	struct text name, value;	/* the latter with its counts */
	uint8_t type;
};

/* What a class is found by. The description and the fields' definitions follow. */
struct key {
	uint8_t opcode, nr_ids;
};

struct heph_source {
	struct evring_source source;
	struct heph_index index;
	struct heph_pass pass;
	size_t notes_used;		/* bytes */
	struct evring_sorter sorter;
	struct evring_table classes;

	struct item *item;
	uint64_t time;			/* of the one before */
	struct key key;
	bool annotated;			/* a ';' in its names starts their attributes */
	struct evring_buffer shape, payload;
	uint8_t ids[2 * ID_SIZE];
	struct evring_event event, loss;
};

bool evring_heph_probe(const struct evring_input *input)
{
	uint32_t magic = input->available >= 4 ? evring_load(input->data, 4, true) : 0;

	return magic == HEPH_OPTION_MAGIC || magic == HEPH_EVENT_MAGIC;
}

static bool take(struct text *rest, size_t size, struct text *part)
{
	if (size > rest->size)
		return false;
	*part = (struct text){ rest->data, size };
	rest->data += size;
	rest->size -= size;
	return true;
}

static inline bool take_prefix(struct text *rest, const char *prefix)
{
	struct text part;

	return rest->size >= strlen(prefix) && !memcmp(rest->data, prefix, strlen(prefix)) &&
	       take(rest, strlen(prefix), &part);
}

static bool take_string(struct text *rest, struct text *string)
{
	return take(rest, 2, string) && take(rest, evring_get16(string->data, true), string);
}

static bool take_attribute(struct text *rest, struct attribute *attribute)
{
	size_t count = 1;
	struct text part;
	uint8_t type;

	if (!take_string(rest, &attribute->name) || !take(rest, 1, &part))
		return false;
	attribute->type = *part.data;
	attribute->value = *rest;
	type = attribute->type & ~HEPH_ARRAY;
	if (type < HEPH_UNSIGNED || type > HEPH_STRING)
		return false;
	if (attribute->type & HEPH_ARRAY) {
		if (!take(rest, 2, &part))
			return false;
		count = evring_get16(part.data, true);
	}
	if (type != HEPH_STRING && !take(rest, count * sizeof(uint64_t), &part))
		return false;
	while (type == HEPH_STRING && count--)
		if (!take_string(rest, &part))
			return false;
	attribute->value.size -= rest->size;
	return true;
}

static inline bool is(const struct attribute *attribute, const char *name, uint8_t type)
{
	return attribute->name.size == strlen(name) && attribute->type == type &&
	       !memcmp(attribute->name.data, name, strlen(name));
}

static bool take_id(const struct attribute *attribute, uint8_t *id)
{
	const char *text = (const char *)attribute->value.data + 2;

	return attribute->value.size == 2 + UUID_STR_LEN - 1 &&
	       !uuid_parse_range(text, text + UUID_STR_LEN - 1, id);
}

/* Return whether @attribute is one that evring's writer made of a part of the header. */
static bool take_header_part(struct heph_source *heph, const struct attribute *attribute)
{
	uint64_t number = attribute->type == HEPH_UNSIGNED ?
			  evring_load(attribute->value.data, sizeof(number), true) : 0;

	if (is(attribute, HEPH_ACTIVITY, HEPH_STRING) && take_id(attribute, heph->ids))
		heph->key.nr_ids = 1;
	else if (is(attribute, HEPH_RELATED, HEPH_STRING) && heph->key.nr_ids &&
		 take_id(attribute, heph->ids + ID_SIZE))
		heph->key.nr_ids = 2;
	else if (is(attribute, HEPH_OPCODE, HEPH_UNSIGNED) && number <= UINT8_MAX)
		heph->key.opcode = number;
	else if (is(attribute, HEPH_STOP_STREAM, HEPH_UNSIGNED) && heph->item->stop)
		heph->event.tid = (uint32_t)number;
	else
		return false;
	return true;
}

static void put_name(struct evring_buffer *shape, struct text name)
{
	uint8_t *at = evring_buffer_room(shape, name.size + 1);

	if (!at)
		return;
	for (size_t i = 0; i < name.size; i++)
		at[i] = name.data[i] ?: '?';
	at[name.size] = '\0';
	shape->size += name.size + 1;
}

static void escape_name(struct heph_source *heph, size_t start)
{
	if (!heph->annotated)
		evring_name_escape(&heph->shape, start);
}

static void add_field(struct heph_source *heph, struct attribute *attribute)
{
	static const uint8_t definitions[][2] = {
		[HEPH_UNSIGNED] = { EVENTHEADER_ENCODING_VALUE64, EVENTHEADER_FORMAT_UNSIGNED },
		[HEPH_SIGNED] = { EVENTHEADER_ENCODING_VALUE64, EVENTHEADER_FORMAT_SIGNED },
		[HEPH_FLOAT] = { EVENTHEADER_ENCODING_VALUE64, EVENTHEADER_FORMAT_FLOAT },
		[HEPH_STRING] = { EVENTHEADER_ENCODING_STRING8, EVENTHEADER_FORMAT_UTF },
	};
	const uint8_t *definition = definitions[attribute->type & ~HEPH_ARRAY];
	uint8_t array = attribute->type & HEPH_ARRAY ? EVENTHEADER_VAR_ARRAY : 0;
	size_t start = heph->shape.size;

	put_name(&heph->shape, attribute->name);
	escape_name(heph, start);
	evring_buffer_put_le(&heph->shape, definition[0] | array | EVENTHEADER_HAS_FORMAT, 1);
	evring_buffer_put_le(&heph->shape, definition[1], 1);
	evring_buffer_put(&heph->payload, attribute->value.data, attribute->value.size);
}

/* The size of the provider in "Provider:Event". Neither "mod::item" nor "Note: text" has one. */
static size_t provider_size(const char *description)
{
	size_t size = strcspn(description, ": ");

	if (size > EVRING_PROVIDER_MAX || description[size] != ':' ||
	    strchr(": ", description[size + 1]) ||
	    !strncmp(description, HEPH_PROVIDER ":", size + 1))
		return 0;
	return size;
}

/* @rest has the attributes that follow @description. */
static void put_description(struct heph_source *heph, struct text description, struct text *rest)
{
	size_t start = heph->shape.size;
	struct text after = *rest;
	struct attribute first;

	heph->annotated = take_attribute(&after, &first) &&
			  is(&first, HEPH_ANNOTATED, HEPH_UNSIGNED);
	if (heph->annotated)
		*rest = after;
	put_name(&heph->shape, description);
	if (!heph->shape.failed)
		escape_name(heph, start + provider_size((const char *)heph->shape.data + start));
}

static struct evring_class *make_class(const struct evring_buffer *shape, const void *context)
{
	const struct key *key = context;
	const char *description = (const char *)shape->data + sizeof(*key);
	size_t provider = provider_size(description), skipped = provider ? provider + 1 : 0;
	size_t size = shape->size - sizeof(*key) - skipped;
	struct evring_raw raw = {
		.header = {
			.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_EXTENSION,
			.opcode = key->opcode,
			.level = EVRING_INFO,
		},
		.metadata = (const uint8_t *)description + skipped,
		.metadata_size = size,
		.nr_activity_ids = key->nr_ids,
	};

	if (size > UINT16_MAX) {
		evring_fail(E2BIG, "the names in an event take more than 64 KiB");
		return NULL;
	}
	return evring_foreign_class(provider ? description : HEPH_PROVIDER,
				    provider ?: strlen(HEPH_PROVIDER), 0, &raw);
}

static int find_class(struct heph_source *heph)
{
	if (heph->shape.failed || heph->payload.failed)
		return evring_no_memory();
	memcpy(heph->shape.data, &heph->key, sizeof(heph->key));
	return evring_foreign_set_class(&heph->classes, &heph->shape, make_class, &heph->key,
					&heph->event);
}

/* Sort the attributes into header and fields. Return the offset of a stop, 0, or an error. */
static long read_attributes(struct heph_source *heph, struct text rest)
{
	const struct item *item = heph->item;
	struct attribute attribute;

	while (rest.size) {
		if (!take_attribute(&rest, &attribute))
			return evring_fail(EBADMSG, "an event has a malformed attribute");
		if (take_prefix(&attribute.name, EVRING_FIELD_PREFIX) ||
		    (item->stop && take_prefix(&attribute.name, HEPH_STOP_PREFIX))) {
			add_field(heph, &attribute);
			continue;
		}
		if (!item->stop && is(&attribute, HEPH_STOP, HEPH_STRING) &&
		    (heph->key.nr_ids || heph->key.opcode == EVENTHEADER_OPCODE_START))
			return attribute.value.data - item->data;
		if (!take_header_part(heph, &attribute))
			add_field(heph, &attribute);
	}
	return 0;
}

static struct item *new_item(uint64_t time, uint64_t offset, uint32_t size, size_t extra)
{
	struct item *item = malloc(sizeof(*item) + size + extra);

	if (item)
		*item = (struct item){ .time = time, .offset = offset, .size = size };
	return item;
}

/* The copy has the activity's id after the packet. */
static int queue_stop(struct heph_source *heph, uint32_t stop)
{
	const struct item *start = heph->item;
	struct item *item = new_item(start->time + heph->event.duration, start->offset, start->size,
				     ID_SIZE);

	if (!item)
		return evring_no_memory();
	item->stop = stop;
	item->has_id = heph->key.nr_ids != 0;
	memcpy(mempcpy(item->data, start->data, start->size), heph->ids, ID_SIZE);
	heph->key.opcode = EVENTHEADER_OPCODE_START;
	return evring_sorter_push(&heph->sorter, item->time, item, sizeof(*item) + item->size);
}

static int decode(struct heph_source *heph)
{
	const struct item *item = heph->item;
	const struct heph_event *head = (const struct heph_event *)item->data;
	size_t skipped = item->stop ?: sizeof(*head);
	struct text rest = { item->data + skipped, item->size - skipped }, description;
	struct evring_event *event = &heph->event;
	long stop;

	if (be64toh(head->end) < be64toh(head->start))
		return evring_fail(EBADMSG, "an event ends before it starts");
	if (!take_string(&rest, &description))
		return evring_fail(EBADMSG, "a packet ends inside its name");
	event->time = item->time - heph->source.epoch_offset;
	event->duration = be64toh(head->end) - be64toh(head->start);
	event->tid = be32toh(head->stream);
	event->substream = be64toh(head->substream);
	heph->key = (struct key){};
	if (item->stop) {
		heph->key = (struct key){ EVENTHEADER_OPCODE_STOP, item->has_id };
		memcpy(heph->ids, item->data + item->size, ID_SIZE);
	}
	heph->shape.size = 0;
	heph->payload.size = 0;
	evring_buffer_put(&heph->shape, &heph->key, sizeof(heph->key));
	put_description(heph, description, &rest);

	stop = read_attributes(heph, rest);
	if (stop < 0 || (stop && queue_stop(heph, stop)))
		return -EBADMSG;
	event->has = EVRING_HAS_TIME | EVRING_CONTEXT_TID |
		     (event->substream ? EVRING_HAS_SUBSTREAM : 0) |
		     (event->duration && !stop && !item->stop ? EVRING_HAS_DURATION : 0);
	event->payload = heph->payload.data ?: item->data;
	event->payload_size = heph->payload.size;
	return find_class(heph);
}

static int read_late(struct heph_source *heph, const struct heph_entry *note)
{
	struct evring_input *input = heph->source.input;
	ssize_t got;

	heph->item = new_item(note->time, note->offset, note->size, 0);
	if (!heph->item)
		return evring_no_memory();
	got = pread(input->fd, heph->item->data, note->size, (off_t)note->offset);
	if (got != note->size)
		return evring_fail(got < 0 ? errno : ENODATA, "cannot read %s: %m", input->path);
	return 0;
}

static int widen_window(struct heph_source *heph)
{
	struct heph_packet packet;
	struct item *item;
	int got;

	got = evring_heph_next_packet(&heph->index, &heph->pass, heph->source.input, &packet);
	if (!got)
		heph->pass.floor = UINT64_MAX;
	if (got <= 0 || packet.late || packet.is_loss)
		return got < 0 ? got : 0;
	item = new_item(packet.start, packet.offset, packet.size, 0);
	if (!item)
		return evring_no_memory();
	memcpy(item->data, packet.event, packet.size);
	return evring_sorter_push(&heph->sorter, item->time, item, sizeof(*item) + item->size);
}

static const struct evring_event *report_loss(struct heph_source *heph,
					      const struct heph_entry *note)
{
	uint64_t epoch = heph->source.epoch_offset;
	uint64_t since = note->since < note->time ? note->since : note->time;

	heph->loss.time = note->time - epoch;
	heph->loss.lost_since = since > epoch ? since - epoch : 0;
	heph->loss.lost[EVRING_LOSS_FULL] = note->lost;
	return &heph->loss;
}

static int heph_next(struct evring_source *source, const struct evring_event **event)
{
	struct heph_source *heph = (struct heph_source *)source;
	const struct heph_index *index = &heph->index;
	int err = 0;

	source->resumes = false;
	free(heph->item);
	heph->item = NULL;
	while (!heph->item && !err) {
		const struct heph_entry *note = heph->notes_used == index->notes.size ? NULL :
			(const struct heph_entry *)(index->notes.data + heph->notes_used);
		bool note_due = note && note->time <= heph->pass.floor;

		heph->item = evring_sorter_pop(&heph->sorter,
					       note_due ? note->time : heph->pass.floor);
		if (heph->item)
			break;
		if (!note_due && heph->pass.floor == UINT64_MAX)
			return index->error ?
			       evring_fail(-index->error, "%s", index->error_text) : 0;
		heph->notes_used += note_due ? sizeof(*note) : 0;
		if (note_due && !note->size) {
			*event = report_loss(heph, note);
			return 1;
		}
		err = note_due ? read_late(heph, note) : widen_window(heph);
	}
	if (err)
		return err;
	if (heph->item->time < heph->time)
		source->warning = "too many activities are open for their stops to be put in order";
	heph->time = heph->item->time;
	source->resumes = true;
	*event = &heph->event;
	if (decode(heph))
		return evring_input_fail_at(source->input, heph->item->offset, "%s",
					    evring_error());
	return 1;
}

static bool heph_is_lossless(const struct evring_source *source)
{
	const struct evring_buffer *notes = &((const struct heph_source *)source)->index.notes;

	for (size_t at = 0; at < notes->size; at += sizeof(struct heph_entry))
		if (!((const struct heph_entry *)(notes->data + at))->size)
			return false;
	return true;
}

static void heph_close(struct evring_source *source)
{
	struct heph_source *heph = (struct heph_source *)source;

	evring_sorter_clear(&heph->sorter);
	evring_foreign_clear_classes(&heph->classes);
	free(heph->index.notes.data);
	free(heph->shape.data);
	free(heph->payload.data);
	free(heph->item);
	free(heph);
}

static const char *why_incomplete(const struct heph_index *index)
{
	if (*index->cut)
		return index->cut;
	if (index->has_uncounted_loss)
		return "its end mark counts packets that are missing";
	/* Heph marks no end, so a program that was killed leaves what one that finished does. */
	return index->is_whole ? NULL : EVRING_UNSURE;
}

struct evring_source *evring_heph_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = {
		.next = heph_next,
		.is_lossless = heph_is_lossless,
		.close = heph_close,
	};
	struct heph_source *heph = calloc(1, sizeof(*heph));

	if (!heph) {
		evring_no_memory();
		return NULL;
	}
	if (evring_input_make_seekable(input) || evring_heph_index(&heph->index, input)) {
		heph_close(&heph->source);
		return NULL;
	}
	heph->source = (struct evring_source){
		.ops = &ops,
		.host = *heph->index.host ? heph->index.host : NULL,
		.has_epoch = heph->index.has_epoch,
		.epoch_offset = (int64_t)heph->index.least_epoch,
		.incomplete = why_incomplete(&heph->index),
		.warning = heph->index.has_unknown_option ?
			   "options other than the epoch were skipped" : NULL,
	};
	heph->pass.epoch = heph->index.first_epoch;
	heph->loss = (struct evring_event){ .source = &heph->source, .has = EVRING_HAS_TIME };
	heph->event = (struct evring_event){
		.source = &heph->source,
		.activity_ids = heph->ids,
		.walk_flags = EVRING_WALK_BIG_ENDIAN,
	};
	return &heph->source;
}
