// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include "base/error.h"
#include "net/wire.h"

int evring_net_signer_init(struct net_signer *signer, const struct evring_key *key,
			   const uint8_t uuid[16])
{
	signer->has_key = key;
	return key ? evring_key_derive(key, EVRING_KEY_FOR_FRAMES, uuid, signer->key) : 0;
}

/* HMAC-SHA-256, cut short */
int evring_net_sign(const struct net_signer *signer, struct net_frame *frame,
		    const struct iovec *parts, unsigned int count)
{
	const OSSL_PARAM choice[] = {
		OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 6), OSSL_PARAM_END
	};
	uint8_t whole[EVP_MAX_MD_SIZE];
	EVP_MAC_CTX *context;
	EVP_MAC *hmac;
	bool done;

	if (!signer->has_key)
		return 0;
	frame->flags |= NET_SIGNED;
	hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
	context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
	done = context && EVP_MAC_init(context, signer->key, sizeof(signer->key), choice) &&
	       EVP_MAC_update(context, (uint8_t *)frame, offsetof(struct net_frame, signature));
	for (unsigned int i = 0; i < count && done; i++)
		done = EVP_MAC_update(context, parts[i].iov_base, parts[i].iov_len);
	done = done && EVP_MAC_final(context, whole, NULL, sizeof(whole));
	EVP_MAC_CTX_free(context);
	EVP_MAC_free(hmac);
	if (!done)
		return evring_no_memory();
	memcpy(frame->signature, whole, sizeof(frame->signature));
	return 0;
}

enum net_answer evring_net_verify(const struct net_signer *signer, const struct net_frame *frame,
				  const void *part, size_t size)
{
	struct net_frame right = *frame;

	if (!(frame->flags & NET_SIGNED))
		return signer->has_key ? NET_WANTS_KEY : NET_WELCOME;
	if (!signer->has_key)
		return NET_HAS_NO_KEY;
	if (evring_net_sign(signer, &right, &(struct iovec){ (void *)part, size }, 1))
		return NET_FAILED;
	return CRYPTO_memcmp(right.signature, frame->signature, sizeof(right.signature)) ?
	       NET_WRONG_KEY : NET_WELCOME;
}

const char *evring_net_frame_fault(const struct net_frame *frame)
{
	static const uint32_t limits[NET_NR_TYPES] = {
		[NET_STATE] = NET_MAX_STATE,
		[NET_SYMBOLS] = NET_MAX_SYMBOLS,
		[NET_PACKET] = EVRING_MAX_SEALED_SIZE,
	};

	if (frame->magic != NET_MAGIC)
		return "it is not what this version of evring sends";
	if (frame->type >= NET_NR_TYPES || frame->flags & ~NET_SIGNED)
		return "a frame is of an unknown kind";
	if (frame->size > limits[frame->type])
		return "a message is over the limit of size";
	if (frame->offset % NET_PART_SIZE || (frame->offset && frame->offset >= frame->size))
		return "a frame lies outside its message";
	return NULL;
}

const char *evring_net_refusal(uint32_t answer)
{
	switch (answer) {
	case NET_WANTS_KEY:
		return "the relay has a key and the sender has none; give both the same --key-file";
	case NET_HAS_NO_KEY:
		return "the sender has a key and the relay has none; give both the same --key-file";
	case NET_WRONG_KEY:
		return "relay and sender have different keys; give both the same --key-file";
	case NET_BUSY:
		return "the relay has all the senders that it takes; try later, or start another";
	case NET_DISK_FULL:
		return "the relay's disk is full; delete old traces, or lower its --keep-free";
	case NET_TOO_MANY_TRACES:
		return "the relay's folder has all the traces that it takes; move old ones away";
	}
	return "the relay could not store the trace; its messages say why";
}
