/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What passes between a sender and a relay. docs/remote.md is the reference. */
#ifndef EVRING_LIB_NET_WIRE_H
#define EVRING_LIB_NET_WIRE_H

#include <sys/uio.h>
#include "codec/seal.h"

#define NET_MAGIC		0x31727665	/* "evr1" */

enum net_type {
	NET_HELLO,	/* empty; the relay replies */
	NET_STATE,	/* a u64 size, that much of trace.json with padding, and the classes */
	NET_SYMBOLS,
	NET_PACKET,
	NET_NR_TYPES,
};

#define NET_SIGNED		0x1

#define NET_MAX_DESCRIPTION	(1 << 20)
#define NET_MAX_STATE		(16 << 20)
#define NET_MAX_SYMBOLS		(32 << 20)

/* Over TCP a frame holds its whole message, and over UDP this much, to fit any Ethernet. */
#define NET_PART_SIZE		1328

struct net_frame {
	uint32_t magic;
	uint16_t type, flags;
	uint8_t uuid[16];
	uint64_t number;	/* of the message, from 1; a repeat keeps it */
	uint64_t needs;		/* the number of a packet's state, or of a state's symbols */
	uint32_t size;		/* of the message */
	uint32_t offset;	/* of this part in it */
	uint8_t signature[16];	/* of all above, and the part */
};

enum net_answer {
	NET_WELCOME,
	NET_STORED,		/* the recording has ended, with these counts */
	NET_WANTS_KEY,
	NET_HAS_NO_KEY,
	NET_WRONG_KEY,
	NET_BUSY,
	NET_FAILED,
	NET_DISK_FULL,
	NET_TOO_MANY_TRACES,
};

/* No larger than a frame, so that a forged sender gains nothing by it. */
struct net_reply {
	uint32_t magic, answer;
	uint64_t events;	/* stored */
	uint64_t lost_io;	/* received, but not stored */
};

/* A recording's key for frames. */
struct net_signer {
	bool has_key;
	uint8_t key[EVRING_KEY_SIZE];
};

/* @key may be NULL. */
int evring_net_signer_init(struct net_signer *signer, const struct evring_key *key,
			   const uint8_t uuid[16]);
int evring_net_sign(const struct net_signer *signer, struct net_frame *frame,
		    const struct iovec *parts, unsigned int count);
/* NET_WELCOME, or why @frame is not to be trusted. */
enum net_answer evring_net_verify(const struct net_signer *signer, const struct net_frame *frame,
				  const void *part, size_t size);
/* What is wrong with a frame by itself, or NULL. */
const char *evring_net_frame_fault(const struct net_frame *frame);
/* Why a sender was refused, in words for either side. */
const char *evring_net_refusal(uint32_t answer);

#endif
