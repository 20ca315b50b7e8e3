/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Sealing a packet is applying the trace's schemes to it:
 *
 *   header | body, compressed, then encrypted | GCM tag | checksum
 *   <------------------ content_size ------------------->
 *
 * The checksum is padding to CTF, so other readers accept a trace with no other scheme.
 */
#ifndef EVRING_LIB_CODEC_SEAL_H
#define EVRING_LIB_CODEC_SEAL_H

#include "codec/record_columns.h"
#include "codec/schemes.h"

#define EVRING_SEALED_ROOM(plain_size)	(EVRING_PACKED_ROOM(plain_size) + 64)
#define EVRING_MAX_SEALED_SIZE		EVRING_SEALED_ROOM((uint64_t)EVRING_MAX_PACKET_SIZE)
#define EVRING_FILE_MAC_SIZE		33	/* as hexadecimal text */

struct evring_seal {
	struct evring_schemes schemes;
	bool has_key;
	uint8_t key[EVRING_KEY_SIZE], file_key[EVRING_KEY_SIZE];	/* the trace's own */
	char key_id[EVRING_KEY_ID_SIZE];
};

/* Starts zeroed; free() the packet. */
struct evring_unsealed {
	struct evring_packet *packet;
	size_t capacity;
};

int evring_seal_init(struct evring_seal *seal, const struct evring_schemes *schemes,
		     const uint8_t uuid[16], unsigned int version);
/* The HMAC of a file that describes the trace, or zeros if there is no key. */
int evring_seal_file_mac(const struct evring_seal *seal, const void *data, size_t size,
			 char mac[EVRING_FILE_MAC_SIZE]);

/* Replace *@data, which is from malloc(), with a nonce, its ciphertext and a tag. */
int evring_encrypt(const struct evring_seal *seal, char **data, size_t *size);
/* The reverse, in place. Damage is -EBADMSG. */
int evring_decrypt(const struct evring_seal *seal, char *data, size_t *size);

/* For evring_schemes_only_crc(): seal @header in place, and return what is to follow @body. */
uint32_t evring_seal_with_crc(struct evring_packet *header, const void *body);
/* The sizes in @header must be sane, and all of @body there. Damage is -EBADMSG. */
int evring_check_packet_sum(const struct evring_packet *header, const void *body);
/* A whole sealed packet, for free(). With its @records, which may be NULL, it compresses better. */
struct evring_packet *evring_seal(const struct evring_seal *seal,
				  const struct evring_packet *header, const void *body,
				  const struct evring_records *records);
/* With the same needs and errors as evring_check_packet_sum(). */
int evring_unseal(const struct evring_seal *seal, const struct evring_packet *header,
		  const void *body, struct evring_unsealed *plain);

#endif
