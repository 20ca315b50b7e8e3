// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Building an EventHeader event at run time. */
#include <inttypes.h>
#include <stdlib.h>
#include "base/error.h"
#include "model/class.h"
#include "model/value.h"
#include "record/mark.h"

#define BLOCK_HEADER_SIZE sizeof(struct eventheader_extension)

static size_t encoded_size(const struct evring_mark *mark)
{
	size_t ids_size = (size_t)mark->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;

	return sizeof(mark->header) + (ids_size ? BLOCK_HEADER_SIZE + ids_size : 0) +
	       BLOCK_HEADER_SIZE + mark->metadata.size + mark->payload.size;
}

static int spoil(struct evring_mark *mark, int error)
{
	mark->error = mark->error ?: error;
	return error;
}

static int append(struct evring_mark *mark, struct evring_buffer *bytes, const void *data,
		  size_t size)
{
	if (size > EVRING_MAX_EMIT || encoded_size(mark) + size > EVRING_MAX_EMIT)
		return spoil(mark, evring_fail(E2BIG, "an event has at most %d bytes, with its "
					       "names; shorten or split it", EVRING_MAX_EMIT));
	evring_buffer_put(bytes, data, size);
	return bytes->failed ? spoil(mark, evring_no_memory()) : 0;
}

static int name_mark(struct evring_mark *mark, const char *provider, const char *event,
		     uint64_t keyword)
{
	if (!*provider || strpbrk(provider, " :"))
		return evring_fail(EINVAL, "'%s' cannot name a provider; use one word with no "
				   "colon, such as Test", provider);
	if (!*event)
		return evring_fail(EINVAL, "the event has no name; give it one, such as Step");
	if (!mark->header.level)
		return evring_fail(EINVAL, "there is no level 0; use 1 (critical) to 255");
	if (snprintf(mark->tracepoint, sizeof(mark->tracepoint), "%s_L%xK%" PRIx64, provider,
		     mark->header.level, keyword) >= EVENTHEADER_NAME_MAX)
		return evring_fail(EINVAL, "a provider's name, level and keyword have at most %d "
				   "bytes together; shorten the name", EVENTHEADER_NAME_MAX - 1);
	return append(mark, &mark->metadata, event, strlen(event) + 1);
}

struct evring_mark *evring_mark_new(const char *provider, const char *event, uint8_t level,
				    uint64_t keyword)
{
	struct evring_mark *mark = calloc(1, sizeof(*mark));

	if (!mark) {
		evring_no_memory();
		return NULL;
	}
	mark->header.level = level;
	mark->header.flags = EVENTHEADER_FLAG_LITTLE_ENDIAN | EVENTHEADER_FLAG_EXTENSION |
			     (sizeof(void *) == 8 ? EVENTHEADER_FLAG_POINTER64 : 0);
	if (!name_mark(mark, provider, event, keyword))
		return mark;
	evring_mark_free(mark);
	return NULL;
}

void evring_mark_free(struct evring_mark *mark)
{
	if (!mark)
		return;
	free(mark->metadata.data);
	free(mark->payload.data);
	free(mark);
}

int evring_mark_set_activity(struct evring_mark *mark, uint8_t opcode, const uint8_t *id,
			     const uint8_t *related)
{
	if (related && !id)
		return spoil(mark, evring_fail(EINVAL, "an event with a related activity needs an "
					       "activity of its own; give both"));
	mark->header.opcode = opcode;
	mark->nr_activity_ids = !!id + !!related;
	if (id)
		memcpy(mark->activity_ids[0], id, EVENTHEADER_ACTIVITY_ID_SIZE);
	if (related)
		memcpy(mark->activity_ids[1], related, EVENTHEADER_ACTIVITY_ID_SIZE);
	return 0;
}

/* The encoding for a value of @format with @size bytes, or 0. */
static uint8_t choose_encoding(enum eventheader_format format, size_t size)
{
	if (format == EVENTHEADER_FORMAT_BYTES)
		return EVENTHEADER_ENCODING_BINARY;
	if (evring_format_is_text(format))
		return EVENTHEADER_ENCODING_STRING8;
	if (!evring_format_suits(format, size))
		return 0;
	return EVENTHEADER_ENCODING_VALUE8 + __builtin_ctzl(size);
}

int evring_mark_add(struct evring_mark *mark, const char *name, enum eventheader_format format,
		    const void *value, size_t size)
{
	uint8_t encoding = choose_encoding(format, size);
	uint8_t type[] = { encoding | EVENTHEADER_HAS_FORMAT, format };
	size_t count_size = evring_is_fixed(encoding) ? 0 : sizeof(uint16_t);
	uint16_t count = size;
	int error;

	if (!encoding)
		return spoil(mark, evring_fail(EINVAL, "field '%s': no value of format %d has %zu "
					       "bytes; choose another format or size", name,
					       format, size));
	error = append(mark, &mark->metadata, name, strlen(name) + 1);
	if (error)
		return error;
	error = append(mark, &mark->metadata, type, sizeof(type));
	if (error)
		return error;
	error = append(mark, &mark->payload, &count, count_size);
	if (error)
		return error;
	return append(mark, &mark->payload, value, size);
}

int evring_mark_add_integer(struct evring_mark *mark, const char *name, int64_t value)
{
	return evring_mark_add(mark, name, EVENTHEADER_FORMAT_SIGNED, &value, sizeof(value));
}

int evring_mark_add_text(struct evring_mark *mark, const char *name, const char *text)
{
	return evring_mark_add(mark, name, EVENTHEADER_FORMAT_UTF, text, text ? strlen(text) : 0);
}

int evring_mark_parse(struct evring_mark *mark, const char *name, const char *type,
		      const char *text)
{
	struct evring_parsed value;
	char *copy = strdup(text);
	int err;

	if (!copy)
		return spoil(mark, evring_no_memory());
	err = evring_parse_value(type, copy, &value);
	if (!err)
		err = evring_mark_add(mark, name, value.format, value.data, value.size);
	else if (err == -ENOENT)
		spoil(mark, evring_fail(ENOENT, "'%s' is not a type, as %s are", type,
					"u32, s64, x64, f64, bool and str"));
	else
		spoil(mark, evring_fail(EINVAL, "field '%s': '%s' is not a value of type %s; %s",
					name, text, type, "correct it, or choose another type"));
	free(copy);
	return err;
}

static uint8_t *put_block(uint8_t *out, uint16_t kind, const void *data, size_t size)
{
	struct eventheader_extension block = { size, kind };

	return mempcpy(mempcpy(out, &block, sizeof(block)), data, size);
}

long evring_mark_encode(const struct evring_mark *mark, uint8_t **event)
{
	uint8_t *out;

	if (mark->error)
		return evring_fail(-mark->error, "event '%s' could not be built: %m",
				   (const char *)mark->metadata.data);
	*event = malloc(encoded_size(mark));
	if (!*event)
		return evring_no_memory();
	out = mempcpy(*event, &mark->header, sizeof(mark->header));
	if (mark->nr_activity_ids)
		out = put_block(out, EVENTHEADER_EXTENSION_ACTIVITY | EVENTHEADER_EXTENSION_CHAIN,
				mark->activity_ids,
				(size_t)mark->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE);
	out = put_block(out, EVENTHEADER_EXTENSION_METADATA, mark->metadata.data,
			mark->metadata.size);
	if (mark->payload.size)
		memcpy(out, mark->payload.data, mark->payload.size);
	return (long)encoded_size(mark);
}
