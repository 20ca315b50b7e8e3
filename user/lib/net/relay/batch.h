/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Small packets of one stream that have come together, held to be stored with one write. */
#ifndef EVRING_LIB_NET_RELAY_BATCH_H
#define EVRING_LIB_NET_RELAY_BATCH_H

#include "ctf/write/writer.h"

#define NET_BATCH_SIZE (64 << 10)

/* Starts zeroed. */
struct net_batch {
	struct evring_stream *stream;
	unsigned int count;
	uint64_t events;
	size_t size;
	struct evring_outgoing packets[EVRING_POOL_BATCH];
	uint8_t bodies[NET_BATCH_SIZE];
};

/* Store or hold a packet, as for evring_ctf_stream_accept(). The store keeps any failure. */
void evring_net_batch_add(struct net_batch *batch, struct evring_stream *stream,
			  const struct evring_packet *plain, const struct evring_packet *sealed);
void evring_net_batch_flush(struct net_batch *batch);
/* How many events @stream has been given, whether they are held, stored or lost. */
uint64_t evring_net_batch_events(const struct net_batch *batch, const struct evring_stream *stream);

#endif
