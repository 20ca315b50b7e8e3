/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The secret in a key file, and the keys that one trace gets from it. */
#ifndef EVRING_LIB_CODEC_KEY_H
#define EVRING_LIB_CODEC_KEY_H

#include <evring/evring.h>

#define EVRING_KEY_SIZE		32
#define EVRING_KEY_ID_SIZE	17	/* as hexadecimal text */

#define EVRING_KEY_FOR_PACKETS	"packets"
#define EVRING_KEY_FOR_FILES	"files"
#define EVRING_KEY_FOR_FRAMES	"frames"

int evring_key_derive(const struct evring_key *key, const char *purpose, const uint8_t uuid[16],
		      uint8_t derived[EVRING_KEY_SIZE]);
/*
 * It tells a wrong key from damage, and differs from trace to trace. It also differs by
 * the format's @version, so that no one can pass a trace off as one with no seals.
 */
int evring_key_id(const struct evring_key *key, const uint8_t uuid[16], unsigned int version,
		  char id[EVRING_KEY_ID_SIZE]);
/* The loaded key with that id. If there is none, the error starts with "it is encrypted". */
const struct evring_key *evring_key_find(const uint8_t uuid[16], unsigned int version,
					 const char *id);

#endif
