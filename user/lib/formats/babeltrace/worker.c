// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>
#include "formats/babeltrace/merge.h"
#include "formats/babeltrace/worker.h"

#define CHUNK_SIZE	(64 << 10)

struct worker {
	int socket;
	uint64_t nr_to_skip;
	uint32_t nr_classes;
	struct evring_buffer chunk;
	struct babel_merge merge;
};

/* If the parent has gone or memory has run out, there is nothing left to do. */
static void flush(struct worker *worker)
{
	struct evring_buffer *chunk = &worker->chunk;
	uint64_t size = chunk->size;

	if (chunk->failed || !evring_child_send(worker->socket, &size, sizeof(size)) ||
	    !evring_child_send(worker->socket, chunk->data, size))
		_Exit(0);
	chunk->size = 0;
}

static void put(struct worker *worker, struct babel_message *message, const char *text,
		const void *data)
{
	if (worker->nr_to_skip) {
		worker->nr_to_skip--;
		return;
	}
	message->has_cut_fields = worker->merge.events.builder.cut;
	message->has_uncounted_loss = worker->merge.has_uncounted_loss;
	message->text_size = text ? strlen(text) + 1 : 0;
	evring_buffer_put(&worker->chunk, message, sizeof(*message));
	evring_buffer_put(&worker->chunk, text, message->text_size);
	evring_buffer_put(&worker->chunk, data, message->data_size);
	if (worker->chunk.size >= CHUNK_SIZE || worker->chunk.failed || message->type == BABEL_END)
		flush(worker);
}

static void put_class(struct worker *worker, const struct evring_class *class)
{
	struct babel_message message = {
		.type = BABEL_CLASS, .data_size = class->metadata_size, .class = class->header,
	};

	put(worker, &message, class->names.tracepoint, class->metadata);
	worker->nr_classes++;
}

static void put_event(struct worker *worker, const struct evring_event *event, const char *host)
{
	struct babel_message message = {
		.type = BABEL_EVENT,
		.event = { .time = event->time, .has = event->has, .cpu = event->cpu },
	};

	if (!event->class) {
		message.event.class_index = BABEL_NO_CLASS;
		message.event.lost = event->lost[EVRING_LOSS_FULL];
		message.event.lost_since = event->lost_since;
		put(worker, &message, host, NULL);
		return;
	}
	if (event->class_index == worker->nr_classes)
		put_class(worker, event->class);
	message.data_size = event->payload_size;
	message.event.class_index = event->class_index;
	message.event.tid = event->tid;
	message.event.pid = event->pid;
	if (event->has & EVRING_CONTEXT_COMM)
		memcpy(message.event.comm, event->comm, strnlen(event->comm, EVRING_COMM_SIZE));
	put(worker, &message, host, event->payload);
}

static int put_all(struct worker *worker, const struct babel_work *work)
{
	struct babel_merge *merge = &worker->merge;
	const struct evring_event *event;
	const char *host;
	int result = evring_babel_merge_open(merge, work->ctf, work->crashes);

	if (result)
		return result;
	put(worker, &(struct babel_message){
		.type = BABEL_OPENED, .opened = { merge->epoch_offset, merge->has_epoch },
	}, merge->host, NULL);
	while ((result = evring_babel_merge_next(merge, &event, &host)) > 0)
		put_event(worker, event, host);
	return result;
}

void evring_babel_work(int socket, void *argument)
{
	const struct babel_work *work = argument;
	struct worker worker = {
		.socket = socket,
		.nr_to_skip = work->nr_received,
		.merge = { .path = work->path, .folders = work->folders },
	};
	int err = put_all(&worker, work);

	/* Even if files have shrunk since the last child, the parent must hear of the end. */
	worker.nr_to_skip = 0;
	put(&worker, &(struct babel_message){ .type = BABEL_END, .error = err },
	    err ? evring_error() : NULL, NULL);
}
