/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A recording's way to a relay. Threads may share one. */
#ifndef EVRING_LIB_NET_LINK_H
#define EVRING_LIB_NET_LINK_H

#include "wire.h"

struct evring_link;

/* A relay must accept now, unless it is silent over UDP. Later outages only cost packets. */
struct evring_link *evring_link_open(const char *url, const uint8_t uuid[16],
				     const struct evring_key *key);
void evring_link_free(struct evring_link *link);

/* Replace the state or the symbols with @data, which is the link's even after a failure. */
int evring_link_post(struct evring_link *link, enum net_type type, void *data, size_t size);
/* A packet that cannot be sent is counted, and is no error. */
int evring_link_send(struct evring_link *link, const struct evring_packet *header,
		     const void *body);
/* After the last state: learn the relay's counts. It fails unless the relay confirms the end. */
int evring_link_finish(struct evring_link *link);

/* Until the relay confirms the end, only what could not be sent is known. */
struct evring_link_totals {
	uint64_t lost_network, lost_io;
};

void evring_link_totals(const struct evring_link *link, struct evring_link_totals *totals);

#endif
