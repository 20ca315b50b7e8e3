/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From EventHeader events, each with its own metadata, to the iterator's. */
#ifndef EVRING_LIB_MODEL_DECODER_H
#define EVRING_LIB_MODEL_DECODER_H

#include "base/table.h"
#include "model/source.h"

/* Starts zeroed. It holds the classes of one source. */
struct evring_decoder {
	struct evring_table shapes;
	struct evring_buffer key;
	uint32_t nr_classes;	/* a source with other classes too may take indexes from this */
	size_t memory;		/* about what the classes take */
	uint8_t *body;
	size_t body_capacity;
};

/*
 * Set the class of @event, and all that it describes, from the @size bytes at
 * @data. Up to @padding bytes after the last field are not part of the event.
 * The error does not say where the event was.
 */
int evring_decode(struct evring_decoder *decoder, const char *tracepoint, const void *data,
		  size_t size, size_t padding, struct evring_event *event);

void evring_decoder_clear(struct evring_decoder *decoder);

#endif
