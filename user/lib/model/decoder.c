// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "model/decoder.h"

/* The classes that agree in all that is known before the payload is walked. */
struct shape {
	/* Without a trailer, and with. An index is given on first use. */
	struct evring_class *class[2];
	uint32_t index[2];
	bool used[2];
};

static void release_shape(void *value)
{
	struct shape *shape = value;

	free(shape->class[0]);
	free(shape->class[1]);
}

static struct shape *find_shape(struct evring_decoder *decoder, const char *tracepoint,
				const struct evring_raw *raw)
{
	struct evring_buffer *key = &decoder->key;
	struct shape *shape;

	evring_buffer_put(key, &raw->header, sizeof(raw->header));
	evring_buffer_put_le(key, raw->class_flags, sizeof(uint32_t));
	evring_buffer_put_le(key, raw->nr_activity_ids, sizeof(uint8_t));
	evring_buffer_put_string(key, tracepoint);
	evring_buffer_put(key, raw->metadata, raw->metadata_size);
	shape = evring_table_get_built(&decoder->shapes, key, sizeof(*shape), "kinds of events");
	if (!shape || shape->class[0])
		return shape;
	shape->class[0] = evring_class_new(tracepoint, raw);
	if (!shape->class[0]) {
		evring_table_remove(&decoder->shapes, shape);
		return NULL;
	}
	decoder->memory += sizeof(*shape) + evring_names_size(tracepoint, raw) +
			   shape->class[0]->memory;
	return shape;
}

static void trim_padding(struct evring_raw *raw, const struct evring_class *class, size_t padding)
{
	struct evring_walk walk;

	evring_walk_init(&walk, class->fields, class->nr_fields, raw->payload, raw->payload_size,
			 evring_is_big_endian(&raw->header) ? EVRING_WALK_BIG_ENDIAN : 0);
	if (evring_walk_finish(&walk) && (size_t)(walk.end - walk.at) <= padding)
		raw->payload_size = walk.at - raw->payload;
}

static const uint8_t *take_counted(const uint8_t **at, size_t *size)
{
	const uint8_t *data = *at + 2;

	*size = evring_get16(*at, false);
	*at = data + *size;
	return data;
}

/* Point @event at the parts of the body of a record. */
static void split_body(struct evring_event *event, const uint8_t *body, size_t size)
{
	const struct evring_class *class = event->class;
	size_t ids_size = (size_t)class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	struct evring_walk walk;

	event->activity_ids = ids_size ? body : NULL;
	event->payload = body + ids_size;
	event->payload_size = size - ids_size;
	event->walk_flags = EVRING_WALK_STORED |
			    (evring_is_big_endian(&class->header) ? EVRING_WALK_BIG_ENDIAN : 0);
	event->extensions_size = 0;
	event->trailer_size = 0;
	if (!class->flags)
		return;

	evring_event_walk_init(event, &walk);
	evring_walk_finish(&walk);
	event->payload_size = walk.at - event->payload;
	if (class->flags & EVRING_CLASS_EXTENSIONS)
		event->extensions = take_counted(&walk.at, &event->extensions_size);
	if (class->flags & EVRING_CLASS_TRAILER)
		event->trailer = take_counted(&walk.at, &event->trailer_size);
}

int evring_decode(struct evring_decoder *decoder, const char *tracepoint, const void *data,
		  size_t size, size_t padding, struct evring_event *event)
{
	const struct evring_class *class;
	struct evring_raw raw;
	struct shape *shape;
	long body_size;
	bool trailer;

	if (evring_raw_split(&raw, data, size))
		return evring_fail(EBADMSG, "an event of %s has a malformed header", tracepoint);
	shape = find_shape(decoder, tracepoint, &raw);
	if (!shape)
		return -EBADMSG;
	if (size > decoder->body_capacity) {
		free(decoder->body);
		decoder->body = malloc(2 * size);
		decoder->body_capacity = decoder->body ? 2 * size : 0;
		if (!decoder->body)
			return evring_no_memory();
	}

	class = shape->class[0];
	/* Without metadata, nothing tells payload from padding. */
	if (padding && raw.metadata)
		trim_padding(&raw, class, padding);
	body_size = evring_raw_store(&raw, class->fields, class->nr_fields, decoder->body);
	if (body_size < 0)
		return evring_fail(EBADMSG, "the event %s:%s %s", class->names.provider,
				   class->names.event, body_size == -E2BIG ?
				   "has a part longer than 65535 units" : "ends inside a field");

	trailer = raw.class_flags & EVRING_CLASS_TRAILER;
	if (!shape->class[trailer])
		shape->class[trailer] = evring_class_new(tracepoint, &raw);
	if (!shape->class[trailer])
		return -ENOMEM;
	if (!shape->used[trailer])
		shape->index[trailer] = decoder->nr_classes++;
	shape->used[trailer] = true;
	event->class = shape->class[trailer];
	event->class_index = shape->index[trailer];
	split_body(event, decoder->body, body_size);
	return 0;
}

void evring_decoder_clear(struct evring_decoder *decoder)
{
	evring_table_clear(&decoder->shapes, release_shape);
	free(decoder->key.data);
	free(decoder->body);
	*decoder = (struct evring_decoder){};
}
