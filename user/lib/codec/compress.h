/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The compression schemes. Each gives its library's own container, which has a check value. */
#ifndef EVRING_LIB_CODEC_COMPRESS_H
#define EVRING_LIB_CODEC_COMPRESS_H

#include <stddef.h>
#include <stdint.h>

/* The CTF drafts' numbers. They end before zstd. */
enum evring_compression {
	EVRING_COMPRESS_NONE,
	EVRING_COMPRESS_BZIP2,
	EVRING_COMPRESS_GZIP,
	EVRING_COMPRESS_XZ,
	EVRING_COMPRESS_ZSTD,
	EVRING_NR_COMPRESSIONS,
};

/* Each turns the @size bytes at @in into at most @room, and returns how many, or -1. */
struct evring_codec {
	long (*pack)(uint8_t *out, size_t room, const uint8_t *in, size_t size);
	long (*unpack)(uint8_t *out, size_t room, const uint8_t *in, size_t size);
};

extern const struct evring_codec evring_codecs[EVRING_NR_COMPRESSIONS];

/* With evring's settings, for ZSTD_freeCCtx(); or NULL. */
struct ZSTD_CCtx_s *evring_zstd_context(void);

/* Enough for any of them. */
#define EVRING_PACKED_ROOM(size) ((size) + (size) / 64 + 1024)

#endif
