// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include "base/error.h"
#include "codec/seal.h"

#define HEADER_SIZE	sizeof(struct evring_packet)
#define TAG_SIZE	16
#define NONCE_SIZE	12

/* What a compressed or encrypted packet has in its header's reserved bytes. */
struct extra {
	uint32_t body_size;		/* when plain */
	union {
		uint8_t nonce[NONCE_SIZE];
		uint32_t header_crc;	/* without encryption; taken with zeros here */
	};
};

static const uint8_t checksum_sizes[] = {
	[EVRING_CHECKSUM_MD5] = 16,
	[EVRING_CHECKSUM_SHA1] = 20,
	[EVRING_CHECKSUM_CRC32] = 4,
};

int evring_seal_init(struct evring_seal *seal, const struct evring_schemes *schemes,
		     const uint8_t uuid[16], unsigned int version)
{
	seal->schemes = *schemes;
	seal->has_key = schemes->of[EVRING_ENCRYPTION];
	if (!seal->has_key)
		return 0;
	if (evring_key_derive(schemes->key, EVRING_KEY_FOR_PACKETS, uuid, seal->key) ||
	    evring_key_derive(schemes->key, EVRING_KEY_FOR_FILES, uuid, seal->file_key))
		return -ENOMEM;
	return evring_key_id(schemes->key, uuid, version, seal->key_id);
}

int evring_seal_file_mac(const struct evring_seal *seal, const void *data, size_t size,
			 char mac[EVRING_FILE_MAC_SIZE])
{
	uint8_t bytes[EVP_MAX_MD_SIZE] = {};

	if (seal->has_key &&
	    !HMAC(EVP_sha256(), seal->file_key, sizeof(seal->file_key), data, size, bytes, NULL))
		return evring_no_memory();
	for (size_t i = 0; i < EVRING_FILE_MAC_SIZE / 2; i++)
		snprintf(mac + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}

static uint32_t packet_crc(const struct evring_packet *header, const void *body)
{
	return libdeflate_crc32(libdeflate_crc32(0, header, HEADER_SIZE), body,
				header->content_size / 8 - HEADER_SIZE);
}

uint32_t evring_seal_with_crc(struct evring_packet *header, const void *body)
{
	header->checksum_scheme = EVRING_CHECKSUM_CRC32;
	header->packet_size = header->content_size + 8 * sizeof(uint32_t);
	return packet_crc(header, body);
}

static uint32_t header_crc(struct evring_packet header)
{
	memset(header.reserved + offsetof(struct extra, header_crc), 0, sizeof(uint32_t));
	return libdeflate_crc32(0, &header, sizeof(header));
}

/* Of all that comes before it. */
static bool take_checksum(const struct evring_packet *header, const uint8_t *body, uint8_t *sum)
{
	size_t size = header->content_size / 8 - HEADER_SIZE;
	EVP_MD_CTX *context;
	bool done;

	if (header->checksum_scheme == EVRING_CHECKSUM_CRC32) {
		uint32_t crc = packet_crc(header, body);

		memcpy(sum, &crc, sizeof(crc));
		return true;
	}
	context = EVP_MD_CTX_new();
	done = context &&
	       EVP_DigestInit(context, header->checksum_scheme == EVRING_CHECKSUM_MD5 ?
				       EVP_md5() : EVP_sha1()) &&
	       EVP_DigestUpdate(context, header, HEADER_SIZE) &&
	       EVP_DigestUpdate(context, body, size) && EVP_DigestFinal(context, sum, NULL);
	EVP_MD_CTX_free(context);
	return done;
}

/* AES-256-GCM over the @size bytes at @in, which the tag follows, and over all of @clear. */
static bool run_cipher(const struct evring_seal *seal, const uint8_t *nonce, struct iovec clear,
		       uint8_t *out, const uint8_t *in, size_t size, bool encrypt)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	uint8_t *tag = (uint8_t *)in + size;
	int used;
	bool done;

	done = context && EVP_CipherInit(context, EVP_aes_256_gcm(), seal->key, nonce, encrypt) &&
	       EVP_CipherUpdate(context, NULL, &used, clear.iov_base, (int)clear.iov_len) &&
	       EVP_CipherUpdate(context, out, &used, in, (int)size) &&
	       (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
	       EVP_CipherFinal(context, out + size, &used) &&
	       (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
	EVP_CIPHER_CTX_free(context);
	return done;
}

static bool cipher(const struct evring_seal *seal, const struct evring_packet *header,
		   uint8_t *out, const uint8_t *in, size_t size, bool encrypt)
{
	return run_cipher(seal, header->reserved + offsetof(struct extra, nonce),
			  (struct iovec){ (void *)header, HEADER_SIZE }, out, in, size, encrypt);
}

int evring_encrypt(const struct evring_seal *seal, char **data, size_t *size)
{
	uint8_t *nonce = malloc(NONCE_SIZE + *size + TAG_SIZE), *body;

	if (!nonce)
		return evring_no_memory();
	body = memcpy(nonce + NONCE_SIZE, *data, *size);
	if (RAND_bytes(nonce, NONCE_SIZE) != 1 ||
	    !run_cipher(seal, nonce, (struct iovec){ nonce, NONCE_SIZE }, body, body, *size,
			true)) {
		free(nonce);
		return evring_fail(ENOMEM, "cannot encrypt: memory ran out, or OpenSSL refuses");
	}
	free(*data);
	*data = (char *)nonce;
	*size += NONCE_SIZE + TAG_SIZE;
	return 0;
}

int evring_decrypt(const struct evring_seal *seal, char *data, size_t *size)
{
	uint8_t *nonce = (uint8_t *)data;

	if (*size < NONCE_SIZE + TAG_SIZE ||
	    !run_cipher(seal, nonce, (struct iovec){ nonce, NONCE_SIZE }, nonce + NONCE_SIZE,
			nonce + NONCE_SIZE, *size - NONCE_SIZE - TAG_SIZE, false))
		return evring_fail(EBADMSG, "it was changed after it was encrypted");
	*size -= NONCE_SIZE + TAG_SIZE;
	memmove(data, data + NONCE_SIZE, *size);
	return 0;
}

static bool fill(const struct evring_seal *seal, struct evring_packet *packet, const void *plain,
		 const struct evring_records *records)
{
	struct extra extra = { .body_size = packet->content_size / 8 - HEADER_SIZE };
	uint8_t *body = (uint8_t *)(packet + 1);
	size_t room = EVRING_PACKED_ROOM(extra.body_size), tag_size;
	long size;

	memcpy(&packet->compression_scheme, seal->schemes.of, EVRING_NR_STAGES);
	tag_size = packet->encryption_scheme ? TAG_SIZE : 0;
	size = records && packet->compression_scheme == EVRING_COMPRESS_ZSTD ?
	       evring_pack_columns(body, room, plain, records) : -1;
	if (size < 0)
		size = evring_codecs[packet->compression_scheme].pack(body, room, plain,
								      extra.body_size);
	/* Not a counter, since a relay or a repair may seal a packet's number a second time. */
	if (size < 0 || (tag_size && RAND_bytes(extra.nonce, sizeof(extra.nonce)) != 1))
		return false;
	packet->content_size = 8 * (HEADER_SIZE + size + tag_size);
	packet->packet_size = packet->content_size + 8UL * checksum_sizes[packet->checksum_scheme];
	if (evring_schemes_hide(&seal->schemes))
		memcpy(packet->reserved, &extra, sizeof(extra));
	if (packet->compression_scheme && !tag_size) {
		extra.header_crc = header_crc(*packet);
		memcpy(packet->reserved, &extra, sizeof(extra));
	}
	return (!tag_size || cipher(seal, packet, body, body, size, true)) &&
	       (!packet->checksum_scheme || take_checksum(packet, body, body + size + tag_size));
}

struct evring_packet *evring_seal(const struct evring_seal *seal,
				  const struct evring_packet *header, const void *body,
				  const struct evring_records *records)
{
	struct evring_packet *packet = malloc(EVRING_SEALED_ROOM(header->content_size / 8));

	if (packet) {
		*packet = *header;
		if (fill(seal, packet, body, records))
			return packet;
	}
	free(packet);
	evring_fail(ENOMEM, "cannot apply the schemes to a packet: %s",
		    "memory ran out, or OpenSSL is set up to refuse one");
	return NULL;
}

int evring_check_packet_sum(const struct evring_packet *header, const void *body)
{
	size_t size = checksum_sizes[header->checksum_scheme];
	uint8_t sum[EVP_MAX_MD_SIZE];

	if (header->packet_size != header->content_size + 8 * size)
		return evring_fail(EBADMSG, "its size is impossible");
	if (size && !take_checksum(header, body, sum))
		return evring_no_memory();
	if (size && memcmp(sum, body + header->content_size / 8 - HEADER_SIZE, size) != 0)
		return evring_fail(EBADMSG, "it does not match its checksum");
	return 0;
}

static int make_room(struct evring_unsealed *plain, size_t size)
{
	if (size <= plain->capacity)
		return 0;
	free(plain->packet);
	plain->packet = malloc(size);
	plain->capacity = plain->packet ? size : 0;
	return plain->packet ? 0 : evring_no_memory();
}

static long unpack(uint8_t scheme, uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	if (scheme == EVRING_COMPRESS_ZSTD && evring_is_columns(in, size))
		return evring_unpack_columns(out, room, in, size);
	return evring_codecs[scheme].unpack(out, room, in, size);
}

int evring_unseal(const struct evring_seal *seal, const struct evring_packet *header,
		  const void *body, struct evring_unsealed *plain)
{
	size_t size = header->content_size / 8 - HEADER_SIZE;
	struct extra extra = { .body_size = size };
	int err = evring_check_packet_sum(header, body);
	uint8_t *out;

	if (err)
		return err;
	if (evring_schemes_hide(&seal->schemes))
		memcpy(&extra, header->reserved, sizeof(extra));
	if (header->compression_scheme && !header->encryption_scheme &&
	    extra.header_crc != header_crc(*header))
		return evring_fail(EBADMSG, "its header does not match its checksum");
	if (extra.body_size > EVRING_MAX_PACKET_SIZE - HEADER_SIZE ||
	    (header->encryption_scheme && size < TAG_SIZE))
		return evring_fail(EBADMSG, "its size is impossible");
	/* What is decrypted waits behind the place that it is unpacked to. */
	if (make_room(plain, HEADER_SIZE + extra.body_size + 1 +
			     (header->encryption_scheme ? size : 0)))
		return -ENOMEM;
	out = (uint8_t *)(plain->packet + 1);
	if (header->encryption_scheme) {
		size -= TAG_SIZE;
		if (!cipher(seal, header, out + extra.body_size + 1, body, size, false))
			return evring_fail(EBADMSG, "it was changed after it was encrypted");
		body = out + extra.body_size + 1;
	}
	if (unpack(header->compression_scheme, out, extra.body_size + 1, body, size) !=
	    extra.body_size)
		return evring_fail(EBADMSG, "it does not decompress");

	*plain->packet = *header;
	memset(&plain->packet->compression_scheme, 0, EVRING_NR_STAGES);
	memset(plain->packet->reserved, 0, sizeof(header->reserved));
	plain->packet->content_size = 8 * (HEADER_SIZE + extra.body_size);
	plain->packet->packet_size = plain->packet->content_size;
	return 0;
}
