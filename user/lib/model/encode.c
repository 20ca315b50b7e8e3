// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Rebuilding the EventHeader form of an event: the inverse of shared/raw.h. */
#include "model/source.h"

/* With no @buffer, it only counts. */
struct encoder {
	uint8_t *buffer;
	size_t size;
	bool big_endian;
};

static void put(struct encoder *encoder, const void *data, size_t size)
{
	if (encoder->buffer && size)
		memcpy(encoder->buffer + encoder->size, data, size);
	encoder->size += size;
}

static void put_block(struct encoder *encoder, uint16_t kind, const void *data, uint16_t size)
{
	uint8_t header[sizeof(struct eventheader_extension)];

	evring_put16(header, size, encoder->big_endian);
	evring_put16(header + 2, kind, encoder->big_endian);
	put(encoder, header, sizeof(header));
	put(encoder, data, size);
}

static void put_activity(struct encoder *encoder, const struct evring_event *event, uint16_t kind)
{
	put_block(encoder, kind, event->activity_ids,
		  event->class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE);
}

/* The blocks in their stored order. They come from a file, so they may be cut. */
static void put_stored_blocks(struct encoder *encoder, const struct evring_event *event)
{
	const uint8_t *at = event->extensions, *end = at + event->extensions_size;

	while (end - at >= 4) {
		uint16_t size = evring_get16(at, encoder->big_endian);
		uint16_t kind = evring_get16(at + 2, encoder->big_endian);

		at += 4;
		switch (kind & ~EVENTHEADER_EXTENSION_CHAIN) {
		case EVENTHEADER_EXTENSION_METADATA:
			put_block(encoder, kind, event->class->metadata,
				  event->class->metadata_size);
			break;
		case EVENTHEADER_EXTENSION_ACTIVITY:
			put_activity(encoder, event, kind);
			break;
		default:
			if (size > end - at)
				size = end - at;
			put_block(encoder, kind, at, size);
			at += size;
		}
	}
}

static void put_blocks(struct encoder *encoder, const struct evring_event *event)
{
	const struct evring_class *class = event->class;

	if (class->flags & EVRING_CLASS_EXTENSIONS) {
		put_stored_blocks(encoder, event);
		return;
	}
	if (class->nr_activity_ids)
		put_activity(encoder, event, EVENTHEADER_EXTENSION_ACTIVITY |
			     (class->metadata_size ? EVENTHEADER_EXTENSION_CHAIN : 0));
	if (class->metadata_size)
		put_block(encoder, EVENTHEADER_EXTENSION_METADATA, class->metadata,
			  class->metadata_size);
}

static bool is_stored_counted(const struct evring_field *field)
{
	return field->encoding == EVENTHEADER_ENCODING_ZSTRING16 ||
	       field->encoding == EVENTHEADER_ENCODING_ZSTRING32;
}

static void put_payload(struct encoder *encoder, const struct evring_event *event)
{
	const uint8_t *copied = event->payload;
	bool restore = false;
	struct evring_walk walk;
	enum evring_step step;

	for (unsigned int i = 0; i < event->class->nr_fields; i++)
		restore |= is_stored_counted(&event->class->fields[i]);
	restore = restore && event->walk_flags & EVRING_WALK_STORED;

	evring_event_walk_init(event, &walk);
	while (restore && (step = evring_walk_skim(&walk)) > EVRING_STEP_SHORT) {
		unsigned int unit = evring_unit_size(walk.field->encoding);

		if (step != EVRING_STEP_VALUE || !is_stored_counted(walk.field))
			continue;
		put(encoder, copied, walk.value - 2 - copied);
		put(encoder, walk.value, evring_terminated_size(walk.value, walk.size, unit));
		put(encoder, "\0\0\0", unit);
		copied = walk.at;
	}
	put(encoder, copied, walk.end - copied);
}

static size_t encode(const struct evring_event *event, uint8_t *buffer)
{
	const struct evring_class *class = event->class;
	struct eventheader header = class->header;
	struct encoder encoder = { buffer, 0, evring_is_big_endian(&header) };

	if (class->metadata_size || class->nr_activity_ids)
		header.flags |= EVENTHEADER_FLAG_EXTENSION;
	put(&encoder, &header, sizeof(header));
	put_blocks(&encoder, event);
	put_payload(&encoder, event);
	if (class->flags & EVRING_CLASS_TRAILER)
		put(&encoder, event->trailer, event->trailer_size);
	return encoder.size;
}

size_t evring_event_encode(const struct evring_event *event, void *buffer, size_t size)
{
	size_t needed = event->class ? encode(event, NULL) : 0;

	if (needed && needed <= size)
		encode(event, buffer);
	return needed;
}
