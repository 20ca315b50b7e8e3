// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>
#include "base/child.h"
#include "formats/isolated/worker.h"

#define CHUNK_SIZE	(64 << 10)

/* If the parent has gone or memory has run out, there is nothing left to do. */
static void flush(struct evring_worker *worker)
{
	struct evring_buffer *chunk = &worker->chunk;
	uint64_t size = chunk->size;

	if (chunk->failed || !evring_child_send(worker->socket, &size, sizeof(size)) ||
	    !evring_child_send(worker->socket, chunk->data, size))
		_Exit(0);
	chunk->size = 0;
}

/* Return whether the message's data is to follow. */
static inline bool begin(struct evring_worker *worker, struct isolated_message *message,
			 const char *text)
{
	if (worker->nr_to_skip) {
		worker->nr_to_skip--;
		return false;
	}
	if (worker->chunk.size >= CHUNK_SIZE || worker->chunk.failed)
		flush(worker);
	message->text_size = text ? strlen(text) + 1 : 0;
	evring_buffer_put(&worker->chunk, message, sizeof(*message));
	if (text)
		evring_buffer_put(&worker->chunk, text, message->text_size);
	return true;
}

void evring_worker_tell(struct evring_worker *worker, enum isolated_type type, const char *text)
{
	begin(worker, &(struct isolated_message){ .type = type }, text);
}

void evring_worker_opened(struct evring_worker *worker, const char *host, bool has_epoch,
			  int64_t epoch_offset)
{
	struct isolated_message message = {
		.type = ISOLATED_OPENED, .opened = { epoch_offset, has_epoch },
	};

	if (begin(worker, &message, host))
		flush(worker);
}

void evring_worker_symbols(struct evring_worker *worker, const char *text, size_t size)
{
	struct isolated_message message = { .type = ISOLATED_SYMBOLS, .data_size = size };

	if (begin(worker, &message, NULL))
		evring_buffer_put(&worker->chunk, text, size);
}

static void put_class(struct evring_worker *worker, const struct evring_class *class)
{
	struct isolated_message message = {
		.type = ISOLATED_CLASS,
		.data_size = class->metadata_size,
		.class = { class->header, class->flags, class->nr_activity_ids },
	};

	if (begin(worker, &message, class->names.tracepoint))
		evring_buffer_put(&worker->chunk, class->metadata, class->metadata_size);
}

static uint32_t class_number(struct evring_worker *worker, const struct evring_event *event)
{
	uint32_t *number;

	while (worker->numbers.size <= event->class_index * sizeof(*number)) {
		evring_buffer_put_le(&worker->numbers, 0, sizeof(*number));
		if (worker->numbers.failed)
			_Exit(0);
	}
	number = (uint32_t *)worker->numbers.data + event->class_index;
	if (!*number) {
		put_class(worker, event->class);
		*number = ++worker->nr_classes;
	}
	return *number - 1;
}

static void put_event(struct evring_worker *worker, struct isolated_message *message,
		      const struct evring_event *event, const char *host)
{
	size_t ids_size = (size_t)event->class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	size_t depth = event->has & EVRING_CONTEXT_STACK ? event->stack_depth : 0;
	struct evring_buffer *chunk = &worker->chunk;

	message->type = ISOLATED_EVENT;
	message->event.class_index = class_number(worker, event);
	message->event.tid = event->tid;
	message->event.pid = event->pid;
	message->event.irq = event->irq;
	message->event.preempt = event->preempt;
	message->event.walk_flags = event->walk_flags;
	message->event.stack_depth = depth;
	message->event.extensions_size = event->extensions_size;
	message->event.trailer_size = event->trailer_size;
	if (event->has & EVRING_CONTEXT_COMM)
		memcpy(message->event.comm, event->comm, strnlen(event->comm, EVRING_COMM_SIZE));
	message->data_size = depth * sizeof(uint64_t) + ids_size + event->extensions_size +
			     event->trailer_size + event->payload_size;
	if (!begin(worker, message, host))
		return;
	evring_buffer_put(chunk, event->stack, depth * sizeof(uint64_t));
	evring_buffer_put(chunk, event->activity_ids, ids_size);
	evring_buffer_put(chunk, event->extensions, event->extensions_size);
	evring_buffer_put(chunk, event->trailer, event->trailer_size);
	evring_buffer_put(chunk, event->payload, event->payload_size);
}

void evring_worker_put(struct evring_worker *worker, const struct evring_event *event,
		       const char *host)
{
	struct isolated_message message = {
		.type = ISOLATED_LOSS,
		.time = event->time,
		.cpu = event->cpu,
		.has = event->has,
		.channel = event->channel,
		.event = {},
	};

	if (event->class) {
		put_event(worker, &message, event, host);
		return;
	}
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		if (event->lost[cause])
			message.loss.cause = cause;
	message.loss.count = event->lost[message.loss.cause];
	message.loss.since = event->lost_since;
	begin(worker, &message, host);
}

void evring_worker_end(struct evring_worker *worker, int err)
{
	/* Even if files have shrunk since the last worker, the proxy must hear of the end. */
	worker->nr_to_skip = 0;
	begin(worker, &(struct isolated_message){ .type = ISOLATED_END, .error = err },
	      err ? evring_error() : NULL);
	flush(worker);
}
