// SPDX-License-Identifier: GPL-2.0-only OR MIT
#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include "codec/compress.h"

/* Fast settings, since the machine that is being traced pays for them. */
#define BZIP2_BLOCKS	3
#define GZIP_LEVEL	3
#define XZ_PRESET	1
#define ZSTD_LEVEL	3

#define GZIP_WINDOW	(MAX_WBITS + 16)
#define GZIP_MEMORY	8
#define XZ_MAX_MEMORY	(32 << 20)

static long copy(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	if (size > room)
		return -1;
	memmove(out, in, size);
	return (long)size;
}

static long pack_bzip2(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	unsigned int used = room;

	if (BZ2_bzBuffToBuffCompress((char *)out, &used, (char *)in, size, BZIP2_BLOCKS, 0, 0))
		return -1;
	return used;
}

static long unpack_bzip2(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	unsigned int used = room;

	if (BZ2_bzBuffToBuffDecompress((char *)out, &used, (char *)in, size, 0, 0))
		return -1;
	return used;
}

static long pack_gzip(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	z_stream stream = { .next_in = in, .avail_in = size, .next_out = out, .avail_out = room };
	int result = deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
				  Z_DEFAULT_STRATEGY);

	if (result == Z_OK)
		result = deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return result == Z_STREAM_END ? stream.next_out - out : -1;
}

static long unpack_gzip(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	z_stream stream = { .next_in = in, .avail_in = size, .next_out = out, .avail_out = room };
	int result = inflateInit2(&stream, GZIP_WINDOW);

	if (result == Z_OK)
		result = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	return result == Z_STREAM_END ? stream.next_out - out : -1;
}

static long pack_xz(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	size_t used = 0;

	if (lzma_easy_buffer_encode(XZ_PRESET, LZMA_CHECK_CRC32, NULL, in, size, out, &used, room))
		return -1;
	return (long)used;
}

static long unpack_xz(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	uint64_t memory = XZ_MAX_MEMORY;
	size_t taken = 0, used = 0;

	if (lzma_stream_buffer_decode(&memory, 0, NULL, in, &taken, size, out, &used, room))
		return -1;
	return (long)used;
}

struct ZSTD_CCtx_s *evring_zstd_context(void)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (context) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	}
	return context;
}

static long pack_zstd(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	ZSTD_CCtx *context = evring_zstd_context();

	if (!context)
		return -1;
	size = ZSTD_compress2(context, out, room, in, size);
	ZSTD_freeCCtx(context);
	return ZSTD_isError(size) ? -1 : (long)size;
}

static long unpack_zstd(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	size = ZSTD_decompress(out, room, in, size);
	return ZSTD_isError(size) ? -1 : (long)size;
}

const struct evring_codec evring_codecs[EVRING_NR_COMPRESSIONS] = {
	[EVRING_COMPRESS_NONE] = { copy, copy },
	[EVRING_COMPRESS_BZIP2] = { pack_bzip2, unpack_bzip2 },
	[EVRING_COMPRESS_GZIP] = { pack_gzip, unpack_gzip },
	[EVRING_COMPRESS_XZ] = { pack_xz, unpack_xz },
	[EVRING_COMPRESS_ZSTD] = { pack_zstd, unpack_zstd },
};
