/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Sealing a packet is applying the trace's schemes to it:
 *
 *   header | body, compressed, then encrypted | GCM tag | checksum
 *   <------------------ content_size ------------------->
 *
 * The checksum is padding to CTF, so other readers accept a trace with no other scheme.
 */
#ifndef EVRING_LIB_SCHEME_SEAL_H
#define EVRING_LIB_SCHEME_SEAL_H

#include "schemes.h"

#define EVRING_SEALED_ROOM(plain_size)	(EVRING_PACKED_ROOM(plain_size) + 64)
#define EVRING_MAX_SEALED_SIZE		EVRING_SEALED_ROOM((uint64_t)EVRING_MAX_PACKET_SIZE)

struct evring_seal {
	struct evring_schemes schemes;
	uint8_t key[EVRING_KEY_SIZE];		/* the trace's own */
	char key_id[EVRING_KEY_ID_SIZE];
};

/* Starts zeroed; free() the packet. */
struct evring_unsealed {
	struct evring_packet *packet;
	size_t capacity;
};

int evring_seal_init(struct evring_seal *seal, const struct evring_schemes *schemes,
		     const uint8_t uuid[16]);
/* A whole sealed packet, for free(). */
struct evring_packet *evring_seal(const struct evring_seal *seal,
				  const struct evring_packet *header, const void *body);
/* The sizes in @header must be sane, and all of @body there. Damage is -EBADMSG. */
int evring_unseal(const struct evring_seal *seal, const struct evring_packet *header,
		  const void *body, struct evring_unsealed *plain);

#endif
