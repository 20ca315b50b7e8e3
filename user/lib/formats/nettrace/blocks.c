// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/nettrace/blocks.h"
#include "formats/nettrace/nettrace.h"
#include "model/value.h"

#define MAGIC_SIZE	(sizeof(NETTRACE_MAGIC) - 1)
#define SERIALIZER_SIZE	(sizeof(NETTRACE_SERIALIZER) - 1)
#define MAX_NAME	32
#define READABLE	"evring reads versions 4 and 5"

static bool is_netperf(const struct evring_input *input)
{
	return input->available >= SERIALIZER_SIZE &&
	       !memcmp(input->data, NETTRACE_SERIALIZER, SERIALIZER_SIZE);
}

bool evring_nettrace_probe(const struct evring_input *input)
{
	return (input->available >= MAGIC_SIZE &&
		!memcmp(input->data, NETTRACE_MAGIC, MAGIC_SIZE)) || is_netperf(input);
}

static int read_bytes(struct evring_input *input, void *to, size_t size, const char *what)
{
	int err = evring_input_need(input, size, what);

	if (!err) {
		memcpy(to, input->data, size);
		evring_input_consume(input, size);
	}
	return err;
}

static int read_end(struct evring_input *input)
{
	int err = evring_input_need(input, 1, "an object");

	if (err)
		return err;
	if (*input->data != NETTRACE_END)
		return evring_input_fail(input, "an object does not end where it should");
	return evring_input_skip(input, 1, "an object");
}

static int read_object(struct evring_input *input, struct nettrace_object *object,
		       char name[MAX_NAME + 1])
{
	int err = read_bytes(input, object, sizeof(*object), "an object");

	if (err)
		return err;
	if (object->begin != NETTRACE_BEGIN || object->begin_type != NETTRACE_BEGIN ||
	    object->null != NETTRACE_NULL || object->name_size > MAX_NAME)
		return evring_input_fail_at(input, input->offset - sizeof(*object),
					    "no NetTrace object starts here");
	memset(name, 0, MAX_NAME + 1);
	err = read_bytes(input, name, object->name_size, "an object");
	if (err)
		return err;
	return read_end(input);
}

static int refuse_version(const struct evring_input *input, uint32_t version)
{
	return evring_fail(ENOTSUP, "%s is NetTrace version %u; " READABLE, input->path, version);
}

int evring_nettrace_read_trace(struct evring_input *input, struct nettrace_trace *trace)
{
	uint8_t signature[MAGIC_SIZE + SERIALIZER_SIZE];
	struct nettrace_object object;
	char name[MAX_NAME + 1];
	int err;

	if (is_netperf(input))
		return evring_fail(ENOTSUP, "%s is NetPerf (version 3 or older); " READABLE,
				   input->path);
	/* From version 6 on, a zero and the version follow the magic. */
	if (input->available >= MAGIC_SIZE + 8 && !evring_load(input->data + MAGIC_SIZE, 4, false))
		return refuse_version(input, evring_load(input->data + MAGIC_SIZE + 4, 4, false));
	err = read_bytes(input, signature, sizeof(signature), "its signature");
	if (err)
		return err;
	if (memcmp(signature + MAGIC_SIZE, NETTRACE_SERIALIZER, SERIALIZER_SIZE) != 0)
		return evring_input_fail_at(input, MAGIC_SIZE, "the signature is not NetTrace's");
	err = read_object(input, &object, name);
	if (err)
		return err;
	if (strcmp(name, "Trace") != 0)
		return evring_input_fail_at(input, sizeof(signature), "no Trace object is here");
	if (object.version < 4 || object.version > 5)
		return refuse_version(input, object.version);
	err = read_bytes(input, trace, sizeof(*trace), "the Trace object");
	if (err)
		return err;
	err = read_end(input);
	if (err)
		return err;
	if (trace->frequency <= 0 || (trace->pointer_size != 4 && trace->pointer_size != 8))
		return evring_input_fail_at(input, sizeof(signature),
					    "the Trace object has no clock rate or pointer size");
	return 0;
}

int evring_nettrace_fail_short(const struct nettrace_blocks *blocks, const char *what)
{
	if (blocks->cut)
		return evring_input_fail_at(blocks->input, blocks->offset,
					    "the file ends inside %s; it was cut short", what);
	return evring_input_fail_at(blocks->input, blocks->offset, "%s does not fit its block",
				    what);
}

static int read_kind(struct nettrace_blocks *blocks)
{
	static const char *const names[] = {
		[NETTRACE_EVENTS] = "EventBlock",
		[NETTRACE_METADATA] = "MetadataBlock",
		[NETTRACE_STACKS] = "StackBlock",
		[NETTRACE_SEQUENCE_POINT] = "SPBlock",
	};
	struct evring_input *input = blocks->input;
	uint64_t offset = input->offset;
	struct nettrace_object object;
	char name[MAX_NAME + 1];
	int err = read_object(input, &object, name);

	if (err)
		return err;
	for (int kind = NETTRACE_EVENTS; kind < NETTRACE_FILE_END; kind++) {
		if (strcmp(name, names[kind]) != 0)
			continue;
		if (object.least_reader > NETTRACE_BLOCK_VERSION)
			return evring_input_fail_at(input, offset,
						    "%s has version %u; evring reads version %d",
						    name, object.version, NETTRACE_BLOCK_VERSION);
		blocks->kind = kind;
		return 0;
	}
	return evring_input_fail_at(input, offset, "an object is of an unknown type");
}

static int start_records(struct nettrace_blocks *blocks)
{
	struct nettrace_block block;

	nettrace_copy(&blocks->rest, &block, sizeof(block));
	nettrace_take(&blocks->rest, block.size - sizeof(block));
	blocks->compressed = block.flags & NETTRACE_COMPRESSED;
	blocks->header = (struct nettrace_header){};
	return blocks->rest.failed ? evring_nettrace_fail_short(blocks, "a block's header") : 0;
}

int evring_nettrace_next_block(struct nettrace_blocks *blocks)
{
	struct evring_input *input = blocks->input;
	uint32_t size;
	int err;

	if (blocks->kind) {
		err = evring_input_skip(input, blocks->size, "a block");
		if (err)
			return err;
		err = read_end(input);
		if (err)
			return err;
	}
	err = evring_input_need(input, 1, "the list of blocks");
	if (err)
		return err;
	if (*input->data == NETTRACE_NULL) {
		blocks->kind = NETTRACE_FILE_END;
		evring_input_consume(input, 1);
		return evring_input_fill(input, 1);
	}
	err = read_kind(blocks);
	if (err)
		return err;
	err = read_bytes(input, &size, sizeof(size), "a block");
	if (err)
		return err;
	if (size > NETTRACE_MAX_BLOCK)
		return evring_input_fail(input, "a block cannot have %u bytes (at most %d MiB)",
					 size, NETTRACE_MAX_BLOCK >> 20);
	err = evring_input_skip(input, -input->offset % 4, "a block");
	if (err)
		return err;
	err = evring_input_fill(input, size);
	if (err)
		return err;
	blocks->size = size;
	blocks->cut = input->available < size;
	blocks->offset = input->offset;
	blocks->rest = (struct nettrace_cursor){
		.at = input->data,
		.end = input->data + (blocks->cut ? input->available : size),
	};
	return blocks->kind <= NETTRACE_METADATA ? start_records(blocks) : 0;
}

static void read_compressed(struct nettrace_blocks *blocks)
{
	struct nettrace_header *header = &blocks->header;
	struct nettrace_cursor *rest = &blocks->rest;
	uint8_t flags = *rest->at++;

	if (flags & NETTRACE_HAS_TYPE)
		header->type = nettrace_varint(rest);
	if (flags & NETTRACE_HAS_CAPTURE) {
		header->sequence += nettrace_varint(rest) + 1;
		header->capture_tid = nettrace_varint(rest);
		header->cpu = nettrace_varint(rest);
	} else if (header->type) {
		header->sequence++;
	}
	if (flags & NETTRACE_HAS_TID)
		header->tid = nettrace_varint(rest);
	if (flags & NETTRACE_HAS_STACK)
		header->stack = nettrace_varint(rest);
	header->ticks += nettrace_varint(rest);
	if (flags & NETTRACE_HAS_ACTIVITY)
		nettrace_copy(rest, header->activity, sizeof(header->activity));
	if (flags & NETTRACE_HAS_RELATED)
		nettrace_copy(rest, header->related, sizeof(header->related));
	if (flags & NETTRACE_HAS_SIZE)
		header->payload_size = nettrace_varint(rest);
	blocks->sorted = flags & NETTRACE_SORTED;
	blocks->payload = nettrace_take(rest, header->payload_size);
}

static bool starts_record(struct nettrace_cursor rest)
{
	struct nettrace_header header;

	nettrace_copy(&rest, &header, sizeof(header));
	return header.size - (sizeof(header) - sizeof(header.size)) - header.payload_size < 4;
}

/* Some writers pad such a record to a multiple of 4 bytes, and some do not. */
static void read_uncompressed(struct nettrace_blocks *blocks)
{
	struct nettrace_header *header = &blocks->header;
	struct nettrace_cursor *rest = &blocks->rest;
	size_t padding;

	nettrace_copy(rest, header, sizeof(*header));
	blocks->sorted = !(header->type & NETTRACE_TYPE_UNSORTED);
	header->type &= ~NETTRACE_TYPE_UNSORTED;
	blocks->payload = nettrace_take(rest, header->payload_size);
	padding = (size_t)(blocks->input->data - rest->at) % 4;
	if (padding <= nettrace_left(rest) && !memcmp(rest->at, "\0\0", padding) &&
	    !starts_record(*rest))
		rest->at += padding;
}

int evring_nettrace_next_record(struct nettrace_blocks *blocks)
{
	blocks->offset = blocks->input->offset + (blocks->rest.at - blocks->input->data);
	if (!nettrace_left(&blocks->rest))
		return blocks->cut ? evring_nettrace_fail_short(blocks, "a block") : 0;
	if (blocks->compressed)
		read_compressed(blocks);
	else
		read_uncompressed(blocks);
	return blocks->rest.failed ? evring_nettrace_fail_short(blocks, "a record") : 1;
}
