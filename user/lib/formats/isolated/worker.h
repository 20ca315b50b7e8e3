/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The end of a source that is in a child process, and sends its events to a proxy. */
#ifndef EVRING_LIB_FORMATS_ISOLATED_WORKER_H
#define EVRING_LIB_FORMATS_ISOLATED_WORKER_H

#include "base/buffer.h"
#include "formats/isolated/message.h"

/* Starts zeroed, but for the first two. If the proxy has gone, any call may end the process. */
struct evring_worker {
	int socket;
	uint64_t nr_to_skip;		/* messages that the proxy has from an earlier worker */
	struct evring_buffer chunk;
	struct evring_buffer numbers;	/* by class_index: 1 + its number, once it was sent */
	uint32_t nr_classes;
};

/* One of the messages that have only a @text, which may be NULL. */
void evring_worker_tell(struct evring_worker *worker, enum isolated_type type, const char *text);
/* Before any event. */
void evring_worker_opened(struct evring_worker *worker, const char *host, bool has_epoch,
			  int64_t epoch_offset);
void evring_worker_symbols(struct evring_worker *worker, const char *text, size_t size);
/* An event, or a report of loss with one cause. Its source is ignored. */
void evring_worker_put(struct evring_worker *worker, const struct evring_event *event,
		       const char *host);
/* With 0, or an error whose text is evring_error(). */
void evring_worker_end(struct evring_worker *worker, int err);

#endif
