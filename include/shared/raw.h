/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a ready-made EventHeader event to a class and the body of a record. */
#ifndef _EVRING_SHARED_RAW_H
#define _EVRING_SHARED_RAW_H

#include <evring/abi.h>
#include <shared/name.h>
#include <shared/walk.h>

/* The parts of an event, pointing into it. */
struct evring_raw {
	struct eventheader header;
	const __u8 *extensions;		/* all the blocks, up to @payload */
	const __u8 *metadata;
	const __u8 *activity_ids;
	const __u8 *payload;
	size_t payload_size;
	__u16 metadata_size;
	__u8 nr_activity_ids;
	__u8 padding;			/* up to this many bytes after the fields are no trailer */
	__u32 class_flags;
};

static inline bool evring_is_big_endian(const struct eventheader *header)
{
	return !(header->flags & EVENTHEADER_FLAG_LITTLE_ENDIAN);
}

static inline int evring_raw_fields(const struct evring_raw *raw, struct evring_field *fields)
{
	return evring_schema_parse(raw->metadata, raw->metadata_size,
				   evring_is_big_endian(&raw->header), fields);
}

static inline int evring_raw_extension(struct evring_raw *raw, __u16 kind, const __u8 *data,
				       __u16 size)
{
	/* Only "activity, then metadata" can be rebuilt from the class alone. */
	if (raw->metadata || kind > EVENTHEADER_EXTENSION_ACTIVITY)
		raw->class_flags |= EVRING_CLASS_EXTENSIONS;

	if (kind == EVENTHEADER_EXTENSION_METADATA) {
		if (raw->metadata || !size)
			return -EINVAL;
		raw->metadata = data;
		raw->metadata_size = size;
	} else if (kind == EVENTHEADER_EXTENSION_ACTIVITY) {
		if (raw->activity_ids || (size != EVENTHEADER_ACTIVITY_ID_SIZE &&
					  size != 2 * EVENTHEADER_ACTIVITY_ID_SIZE))
			return -EINVAL;
		raw->activity_ids = data;
		raw->nr_activity_ids = size / EVENTHEADER_ACTIVITY_ID_SIZE;
	}
	return kind ? 0 : -EINVAL;
}

/* Check the header and extension blocks of @event. Return 0 or -EINVAL. */
static inline int evring_raw_split(struct evring_raw *raw, const void *event, size_t size)
{
	const __u8 *at = event, *end = at + size;
	bool more, big_endian;

	memset(raw, 0, sizeof(*raw));
	if (size < sizeof(raw->header))
		return -EINVAL;
	memcpy(&raw->header, at, sizeof(raw->header));
	at += sizeof(raw->header);
	if (raw->header.flags & ~(EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_LITTLE_ENDIAN |
				  EVENTHEADER_FLAG_EXTENSION))
		return -EINVAL;
	big_endian = evring_is_big_endian(&raw->header);
	raw->extensions = at;

	for (more = raw->header.flags & EVENTHEADER_FLAG_EXTENSION; more;) {
		__u16 length, kind;

		if (end - at < 4)
			return -EINVAL;
		length = evring_get16(at, big_endian);
		kind = evring_get16(at + 2, big_endian);
		at += 4;
		if (end - at < length ||
		    evring_raw_extension(raw, kind & ~EVENTHEADER_EXTENSION_CHAIN, at, length))
			return -EINVAL;
		at += length;
		more = kind & EVENTHEADER_EXTENSION_CHAIN;
	}
	raw->payload = at;
	raw->payload_size = end - at;
	return 0;
}

static inline __u8 *evring_append(__u8 *out, const __u8 *from, const __u8 *to)
{
	memcpy(out, from, to - from);
	return out + (to - from);
}

/* The space that evring_names_copy() needs. */
static inline size_t evring_names_size(const char *tracepoint, const struct evring_raw *raw)
{
	return 2 * (strlen(tracepoint) + 1) + 2 * (raw->metadata_size + 1UL);
}

/* Copy @size bytes and a NUL to *@space, and move that past them. */
static inline char *evring_place(char **space, const void *text, size_t size)
{
	char *copy = *space;

	if (size)
		memcpy(copy, text, size);
	copy[size] = '\0';
	*space += size + 1;
	return copy;
}

/* Copy a valid class's names and metadata to @space, and return the metadata. */
static inline const __u8 *evring_names_copy(struct evring_names *names, char *space,
					    const char *tracepoint, const struct evring_raw *raw)
{
	const char *metadata = evring_place(&space, raw->metadata, raw->metadata_size);
	size_t size = evring_name_size(metadata);
	char *event;

	names->tracepoint = evring_place(&space, tracepoint, strlen(tracepoint));
	names->provider = evring_place(&space, tracepoint,
				       evring_tracepoint_parse(tracepoint, names));
	event = evring_place(&space, metadata, size);
	event[evring_name_unescape(event, size)] = '\0';
	names->event = event;
	names->module = NULL;
	if (!strncmp(metadata + size, EVRING_MODULE_ATTRIBUTE, strlen(EVRING_MODULE_ATTRIBUTE))) {
		const char *module = metadata + size + strlen(EVRING_MODULE_ATTRIBUTE);

		names->module = evring_place(&space, module, strcspn(module, ";"));
	}
	return (const __u8 *)metadata;
}

/* Store the extension blocks, less the data that the class and the record hold. */
static inline __u8 *evring_raw_store_extensions(const struct evring_raw *raw, __u8 *out)
{
	const __u8 *at = raw->extensions;

	while (at < raw->payload) {
		const __u8 *data = at + 4;
		const __u8 *next = data + evring_get16(at, evring_is_big_endian(&raw->header));
		bool held = data == raw->metadata || data == raw->activity_ids;

		out = evring_append(out, at, held ? data : next);
		at = next;
	}
	return out;
}

/* Fill in the count before the bytes from @count + 2 to @end. */
static inline bool evring_raw_close_count(__u8 *count, const __u8 *end)
{
	evring_put16(count, end - count - 2, false);
	return end - count - 2 <= 0xffff;
}

/**
 * evring_raw_store() - validate a payload and build the body of its record
 * @raw: the event; its @class_flags are complete afterwards
 * @fields: from evring_schema_parse()
 * @nr_fields: likewise
 * @body: as large as the whole event, which is always enough
 *
 * Return: the body's size, -EINVAL for a short payload, or -E2BIG if a part
 * that must be stored counted exceeds 65535 units.
 */
static inline long evring_raw_store(struct evring_raw *raw, const struct evring_field *fields,
				    unsigned int nr_fields, __u8 *body)
{
	bool big_endian = evring_is_big_endian(&raw->header);
	const __u8 *copied = raw->payload;
	struct evring_walk walk;
	enum evring_step step;
	__u8 *out = body, *count;

	if (raw->activity_ids)
		out = evring_append(out, raw->activity_ids, raw->activity_ids +
				    (size_t)raw->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE);

	evring_walk_init(&walk, fields, nr_fields, raw->payload, raw->payload_size,
			 big_endian ? EVRING_WALK_BIG_ENDIAN : 0);
	while ((step = evring_walk_skim(&walk)) != EVRING_STEP_DONE) {
		unsigned int unit;

		if (step == EVRING_STEP_SHORT)
			return -EINVAL;
		unit = evring_unit_size(walk.field->encoding);
		if (step != EVRING_STEP_VALUE || unit <= 1 ||
		    !evring_is_terminated(walk.field->encoding))
			continue;
		if (walk.size / unit > 0xffff)
			return -E2BIG;
		out = evring_append(out, copied, walk.value);
		evring_put16(out, walk.size / unit, big_endian);
		out = evring_append(out + 2, walk.value, walk.value + walk.size);
		copied = walk.at;
	}
	out = evring_append(out, copied, walk.at);

	if (raw->class_flags & EVRING_CLASS_EXTENSIONS) {
		count = out;
		out = evring_raw_store_extensions(raw, out + 2);
		if (!evring_raw_close_count(count, out))
			return -E2BIG;
	}
	/* Without metadata, nothing tells payload from padding. */
	if (walk.end - walk.at > (raw->metadata ? raw->padding : 0)) {
		raw->class_flags |= EVRING_CLASS_TRAILER;
		count = out;
		out = evring_append(out + 2, walk.at, walk.end);
		if (!evring_raw_close_count(count, out))
			return -E2BIG;
	}
	return out - body;
}

#endif
