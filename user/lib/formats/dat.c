// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * EventHeader's .dat files, which have no header. Each record is its own size as a little-endian
 * u32, a tracepoint name with its NUL, and an EventHeader event.
 */
#include <stdlib.h>
#include "formats/output.h"
#include "model/decoder.h"
#include "model/value.h"

#define SIZE_SIZE	sizeof(uint32_t)
#define MAX_RECORD	(32 << 20)

struct dat_source {
	struct evring_source source;
	struct evring_decoder decoder;
	struct evring_event event;
};

struct dat_sink {
	struct evring_sink sink;
	struct evring_output output;
	uint8_t *event;
	size_t capacity;
};

static bool dat_probe(const struct evring_input *input)
{
	const char *name = (const char *)input->data + SIZE_SIZE;
	size_t length = strlen(input->path);
	struct evring_names names;

	if (input->directory)
		return false;
	if (input->available > SIZE_SIZE && memchr(name, 0, input->available - SIZE_SIZE))
		return evring_tracepoint_parse(name, &names) > 0;
	/* Only its name can tell of a file that is empty, or cut within the first name. */
	return input->available < SIZE_SIZE + EVENTHEADER_NAME_MAX && length >= 4 &&
	       (input->available < SIZE_SIZE || !input->data[SIZE_SIZE - 1]) &&
	       !strcasecmp(input->path + length - 4, ".dat");
}

static int dat_next(struct evring_source *source, const struct evring_event **event)
{
	struct dat_source *dat = (struct dat_source *)source;
	struct evring_input *input = source->input;
	const uint8_t *name, *nul;
	size_t size;
	int err;

	source->resumes = false;
	err = evring_input_fill(input, SIZE_SIZE);
	if (err || !input->available)
		return err;
	err = evring_input_need(input, SIZE_SIZE, "a record");
	if (err)
		return err;
	size = evring_load(input->data, SIZE_SIZE, false);
	if (size <= SIZE_SIZE + sizeof(struct eventheader) || size > MAX_RECORD)
		return evring_input_fail(input, "a record cannot have %zu bytes (at most %d MiB)",
					 size, MAX_RECORD >> 20);
	err = evring_input_need(input, size, "a record");
	if (err)
		return err;
	name = input->data + SIZE_SIZE;
	nul = memchr(name, 0, size - SIZE_SIZE);
	if (!nul || nul - name >= EVENTHEADER_NAME_MAX)
		return evring_input_fail(input, "a record has no tracepoint name");

	if (evring_decode(&dat->decoder, (const char *)name, nul + 1,
			  input->data + size - (nul + 1), 0, &dat->event))
		err = evring_input_fail(input, "%s", evring_error());
	evring_input_consume(input, size);
	source->resumes = true;
	*event = &dat->event;
	return err ?: 1;
}

static void dat_close_source(struct evring_source *source)
{
	struct dat_source *dat = (struct dat_source *)source;

	evring_decoder_clear(&dat->decoder);
	free(dat);
}

static struct evring_source *dat_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = { .next = dat_next, .close = dat_close_source };
	struct dat_source *dat = calloc(1, sizeof(*dat));

	if (!dat) {
		evring_no_memory();
		return NULL;
	}
	dat->source = (struct evring_source){ .ops = &ops, .path = input->path };
	/* The format has no count of loss, and nothing marks its end. */
	dat->source.incomplete = EVRING_UNSURE;
	dat->event = (struct evring_event){ .source = &dat->source, .has = EVRING_HAS_LEVEL };
	return &dat->source;
}

static int dat_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct dat_sink *dat = (struct dat_sink *)sink;
	size_t size, name_size;
	uint32_t record_size;
	int err;

	if (!event->class) {
		sink->dropped |= EVRING_DROPPED_LOSS;
		return 0;
	}
	sink->dropped |= evring_event_parts(event) & ~EVRING_HAS_LEVEL;

	name_size = strlen(event->class->names.tracepoint) + 1;
	size = evring_event_encode(event, dat->event, dat->capacity);
	if (SIZE_SIZE + name_size + size > MAX_RECORD) {
		sink->dropped |= EVRING_DROPPED_OVERSIZE;
		return 0;
	}
	if (size > dat->capacity) {
		free(dat->event);
		dat->event = malloc(2 * size);
		dat->capacity = dat->event ? 2 * size : 0;
		if (!dat->event)
			return evring_no_memory();
		evring_event_encode(event, dat->event, size);
	}
	record_size = SIZE_SIZE + name_size + size;
	err = evring_output_write(&dat->output, &record_size, SIZE_SIZE);
	if (err)
		return err;
	err = evring_output_write(&dat->output, event->class->names.tracepoint, name_size);
	if (err)
		return err;
	return evring_output_write(&dat->output, dat->event, size);
}

static int dat_finish(struct evring_sink *sink)
{
	return evring_output_commit(&((struct dat_sink *)sink)->output);
}

static void dat_close_sink(struct evring_sink *sink)
{
	struct dat_sink *dat = (struct dat_sink *)sink;

	evring_output_close(&dat->output);
	free(dat->event);
	free(dat);
}

static struct evring_sink *dat_open_sink(const char *path,
					 const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = dat_write,
		.finish = dat_finish,
		.close = dat_close_sink,
		.one_host = true,
	};
	struct dat_sink *dat =
		evring_file_sink_new(struct dat_sink, output, &ops, path, options->force);

	return dat ? &dat->sink : NULL;
}

const struct evring_format evring_dat_format = {
	.name = "dat",
	.suffixes = ".dat",
	.probe = dat_probe,
	.open_source = dat_open_source,
	.open_sink = dat_open_sink,
};
