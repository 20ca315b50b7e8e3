/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A source whose events come from a worker in a child process, where a library that trusts its
 * input can crash, hang or balloon without harm.
 */
#ifndef EVRING_LIB_FORMATS_ISOLATED_PROXY_H
#define EVRING_LIB_FORMATS_ISOLATED_PROXY_H

#include "base/child.h"
#include "base/table.h"
#include "formats/isolated/message.h"

/* Starts zeroed, but for the first three. Its @source needs only a path and operations. */
struct evring_proxy {
	struct evring_source source;
	const char *library;
	/* Optional: after a worker has died, start another. Return 1 if so, 0, or an error. */
	int (*restart)(struct evring_proxy *proxy);

	struct evring_child child;
	uint64_t max_chunk;
	uint64_t nr_received;		/* messages */
	struct evring_buffer chunk;
	size_t at;			/* in @chunk */
	struct isolated_message message;
	const char *text;		/* of @message, or NULL */
	const uint8_t *data;

	struct evring_class **classes;
	uint32_t nr_classes;
	struct evring_table texts, hosts;
	char warning[EVRING_ERROR_SIZE];
	char comm[EVRING_COMM_SIZE + 1];
	struct evring_event event;
};

int evring_proxy_start(struct evring_proxy *proxy, const struct evring_child_job *job);
/* Wait until the worker has opened its input, and described it. */
int evring_proxy_await(struct evring_proxy *proxy);
int evring_proxy_next(struct evring_source *source, const struct evring_event **event);
void evring_proxy_wind_down(struct evring_source *source);
void evring_proxy_warn(struct evring_proxy *proxy, const char *text);
void evring_proxy_clear(struct evring_proxy *proxy);

#endif
