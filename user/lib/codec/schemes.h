/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which schemes a trace's packets have, by number and by name. */
#ifndef EVRING_LIB_CODEC_SCHEMES_H
#define EVRING_LIB_CODEC_SCHEMES_H

#include "codec/compress.h"
#include "codec/key.h"

/* In the order of the packet's fields, which is that in which they are applied. */
enum evring_stage {
	EVRING_COMPRESSION,
	EVRING_ENCRYPTION,
	EVRING_CHECKSUM,
	EVRING_NR_STAGES,
};

/* The CTF drafts' numbers */
#define EVRING_ENCRYPT_AES 1
enum { EVRING_CHECKSUM_MD5 = 1, EVRING_CHECKSUM_SHA1, EVRING_CHECKSUM_CRC32 };

/* Zeros stand for the default, to which a new trace adds a CRC-32. */
struct evring_schemes {
	uint8_t of[EVRING_NR_STAGES];
	bool unchecked;			/* a checksum of 0 is meant, and not the default */
	const struct evring_key *key;	/* for encryption, and to sign what is sent */
};

/* "compression" and so on. */
const char *evring_stage_name(enum evring_stage stage);
/* NULL for 0. */
const char *evring_scheme_name(enum evring_stage stage, uint8_t number);
/* NULL and "none" give 0. */
int evring_scheme_parse(enum evring_stage stage, const char *name, uint8_t *number);

/* Check the options that a caller of the library gave for @path. NULL stands for the defaults. */
int evring_schemes_choose(struct evring_schemes *schemes, const char *path,
			  const struct evring_storage_options *options);

static inline bool evring_schemes_any(const struct evring_schemes *schemes)
{
	return schemes->of[EVRING_COMPRESSION] || schemes->of[EVRING_ENCRYPTION] ||
	       schemes->of[EVRING_CHECKSUM];
}

/* Whether a packet's only scheme is a CRC, which is cheap enough to take where the packet lies. */
static inline bool evring_schemes_only_crc(const struct evring_schemes *schemes)
{
	return schemes->of[EVRING_CHECKSUM] == EVRING_CHECKSUM_CRC32 &&
	       !schemes->of[EVRING_COMPRESSION] && !schemes->of[EVRING_ENCRYPTION];
}

/* Whether the events are no longer CTF. */
static inline bool evring_schemes_hide(const struct evring_schemes *schemes)
{
	return schemes->of[EVRING_COMPRESSION] || schemes->of[EVRING_ENCRYPTION];
}

#endif
