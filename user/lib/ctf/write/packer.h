/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Putting events into the packets of one stream, as the kernel does in a ring. */
#ifndef EVRING_LIB_CTF_WRITE_PACKER_H
#define EVRING_LIB_CTF_WRITE_PACKER_H

#include "ctf/write/writer.h"

/* A packet is larger only to hold one event. */
#define CTF_PACKER_SIZE (256 << 10)

struct ctf_packer {
	struct evring_stream *stream;
	uint32_t has;			/* of its channel */
	struct evring_packet *packet;	/* that is being filled */
	size_t size, capacity;
	uint64_t time;			/* of the last record; the next may not be earlier */
	/* Copies of finished packets, until there are enough to keep the store's threads busy */
	const struct evring_packet *held[EVRING_POOL_BATCH];
	unsigned int nr_held;
};

struct ctf_packer *evring_ctf_packer_new(struct evring_stream *stream, uint32_t has,
					 uint64_t begin);
/* @recount tells whether its class has terminated 16- or 32-bit strings. */
int evring_ctf_pack_event(struct ctf_packer *packer, const struct evring_event *event,
			  uint64_t time, uint32_t id, bool recount);
int evring_ctf_pack_loss(struct ctf_packer *packer, const struct evring_event *event, uint64_t time,
			 uint64_t since);
/* Write what is left, and end the stream. */
int evring_ctf_packer_finish(struct ctf_packer *packer);
void evring_ctf_packer_free(struct ctf_packer *packer);

#endif
