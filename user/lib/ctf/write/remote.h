/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a store sends its trace when it has no directory. Threads may share one. */
#ifndef EVRING_LIB_CTF_WRITE_REMOTE_H
#define EVRING_LIB_CTF_WRITE_REMOTE_H

#include "codec/key.h"
#include "model/class.h"

struct evring_remote {
	const struct evring_remote_ops *ops;
};

/* What a remote place keeps only the latest of. */
enum evring_remote_part {
	EVRING_REMOTE_STATE,		/* the description and the classes */
	EVRING_REMOTE_SYMBOLS,
};

/* Until the other side confirms the end, only what could not be sent is known. */
struct evring_remote_totals {
	uint64_t lost_network, lost_io;
};

struct evring_remote_ops {
	struct evring_remote *(*open)(const char *url, const uint8_t uuid[16],
				      const struct evring_key *key);
	/* Replace @part with @data, which is @remote's even after a failure. */
	int (*post)(struct evring_remote *remote, enum evring_remote_part part, void *data,
		    size_t size);
	/* A packet that cannot be sent is counted, and is no error. */
	int (*send)(struct evring_remote *remote, const struct evring_packet *header,
		    const void *body);
	/* After the last state: learn the other side's counts, or fail if it does not confirm. */
	int (*finish)(struct evring_remote *remote);
	void (*totals)(const struct evring_remote *remote, struct evring_remote_totals *totals);
	void (*release)(struct evring_remote *remote);
};

#endif
