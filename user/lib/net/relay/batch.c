// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "net/relay/batch.h"

void evring_net_batch_flush(struct net_batch *batch)
{
	if (batch->count)
		evring_ctf_stream_store(batch->stream, batch->packets, batch->count);
	batch->count = 0;
	batch->events = 0;
	batch->size = 0;
}

void evring_net_batch_add(struct net_batch *batch, struct evring_stream *stream,
			  const struct evring_packet *plain, const struct evring_packet *sealed)
{
	size_t size = plain->content_size / 8 - sizeof(*plain);
	bool holds = !sealed && size <= NET_BATCH_SIZE / 4;
	struct evring_outgoing packet;

	if (!holds || stream != batch->stream || batch->count == EVRING_POOL_BATCH ||
	    batch->size + size > NET_BATCH_SIZE)
		evring_net_batch_flush(batch);
	if (!evring_ctf_stream_accept(stream, plain, sealed, &packet))
		return;
	if (!holds) {
		evring_ctf_stream_store(stream, &packet, 1);
		return;
	}
	packet.body = memcpy(batch->bodies + batch->size, packet.body, size);
	batch->stream = stream;
	batch->packets[batch->count++] = packet;
	batch->events += plain->nr_events;
	batch->size += size;
}

uint64_t evring_net_batch_events(const struct net_batch *batch, const struct evring_stream *stream)
{
	return stream->now.events + stream->totals.lost_io +
	       (stream == batch->stream ? batch->events : 0);
}
