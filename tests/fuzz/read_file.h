/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Read bytes as a file of one format, and pass its events to everything that takes them. */
#ifndef EVRING_FUZZ_READ_FILE_H
#define EVRING_FUZZ_READ_FILE_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include "api/formats.h"
#include "model/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int ignore_item(const struct evring_item *item, void *context)
{
	(void)item;
	(void)context;
	return 0;
}

/* The wire form must be a valid event, which encodes to itself. */
static void check_encoding(const struct evring_event *event)
{
	size_t size = evring_event_encode(event, NULL, 0);
	uint8_t *wire = malloc(2 * size);
	struct evring_decoder decoder = {};
	struct evring_event again = {};

	evring_event_encode(event, wire, size);
	if (evring_decode(&decoder, event->class->names.tracepoint, wire, size, 0, &again) ||
	    evring_event_encode(&again, wire + size, size) != size ||
	    memcmp(wire, wire + size, size))
		abort();
	evring_decoder_clear(&decoder);
	free(wire);
}

static void use_events(struct evring_reader *reader)
{
	FILE *null = fopen("/dev/null", "w");
	struct evring_sink *sinks[] = {
		evring_sink_print(null, EVRING_PRINT_COLOR),
		evring_sink_print(null, EVRING_PRINT_JSON),
		evring_sink_open("/dev/null", "perf", 0, NULL),
		evring_sink_open("/dev/null", "heph", 0, NULL),
		evring_sink_open("/dev/null", "nettrace", 0, NULL),
		evring_sink_open("/dev/null", "perfetto", 0, NULL),
		evring_sink_open("/dev/null", "trace-cmd", 0, NULL),
	};
	const int nr_sinks = sizeof(sinks) / sizeof(sinks[0]);
	const struct evring_event *event;
	int got;

	while ((got = evring_reader_next(reader, &event))) {
		for (int i = 0; got > 0 && i < nr_sinks; i++)
			evring_sink_write(sinks[i], event);
		if (got < 0 || !event->class)
			continue;
		evring_event_walk(event, ignore_item, NULL);
		free(evring_class_describe(event->class));
		check_encoding(event);
	}
	for (int i = 0; i < nr_sinks; i++) {
		evring_sink_finish(sinks[i]);
		evring_sink_free(sinks[i]);
	}
	fclose(null);
}

static void read_path(const char *path)
{
	struct evring_reader *reader = evring_reader_new();

	if (!evring_reader_add(reader, path))
		use_events(reader);
	evring_reader_free(reader);
}

static inline int read_file(const uint8_t *data, size_t size, const struct evring_format *format)
{
	struct evring_input input = { .path = "", .data = data, .available = size };
	char path[32];
	int fd;

	if (!format->probe(&input))
		return 0;
	fd = memfd_create("input", 0);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	read_path(path);
	close(fd);
	return 0;
}

#endif
