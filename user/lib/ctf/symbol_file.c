// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <zstd.h>
#include "ctf/sealed_file.h"
#include "ctf/symbol_file.h"

/* Without it, a file that was cut between two frames would pass for whole. */
#define LAST_LINE	"end\n"
#define LAST_LINE_SIZE	(sizeof(LAST_LINE) - 1)

int evring_ctf_pack_symbols(struct ctf_packed *packed, const char *text, size_t size)
{
	size_t room = ZSTD_compressBound(size), used;
	char *data = realloc(packed->data, packed->size + room);
	ZSTD_CCtx *context = data ? ZSTD_createCCtx() : NULL;

	packed->data = data ?: packed->data;
	if (!context)
		return evring_no_memory();
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	used = ZSTD_compress2(context, data + packed->size, room, text, size);
	ZSTD_freeCCtx(context);
	if (ZSTD_isError(used))
		return evring_no_memory();
	packed->size += used;
	return 0;
}

/* They would give away where the kernel lies in memory. */
static bool are_encrypted(const struct ctf_trace *trace)
{
	return trace->seal.has_key && trace->version > 1;
}

int evring_ctf_end_symbols(struct ctf_packed *packed)
{
	return evring_ctf_pack_symbols(packed, LAST_LINE, LAST_LINE_SIZE);
}

int evring_ctf_encrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed)
{
	if (!are_encrypted(trace))
		return 0;
	return evring_encrypt(&trace->seal, &packed->data, &packed->size);
}

int evring_ctf_decrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed)
{
	return are_encrypted(trace) ? evring_decrypt(&trace->seal, packed->data, &packed->size) : 0;
}

static long unpacked_size(const char *data, size_t size)
{
	size_t total = 0;

	while (size) {
		size_t frame = ZSTD_findFrameCompressedSize(data, size);
		unsigned long long content = ZSTD_getFrameContentSize(data, size);

		if (ZSTD_isError(frame))
			return evring_fail(EBADMSG, "%s", ZSTD_getErrorName(frame));
		if (content > EVRING_MAX_SYMBOL_TEXT - total)
			return evring_fail(EBADMSG, "it does not unpack to %d MiB or less",
					   EVRING_MAX_SYMBOL_TEXT >> 20);
		total += content;
		data += frame;
		size -= frame;
	}
	return (long)total;
}

int evring_ctf_unpack_symbols(struct ctf_packed packed, struct evring_symbols **symbols)
{
	long room = unpacked_size(packed.data, packed.size);
	char *text = room < 0 ? NULL : malloc(room + 1);
	size_t size;

	if (!text)
		return room < 0 ? (int)room : evring_no_memory();
	size = ZSTD_decompress(text, room, packed.data, packed.size);
	if (ZSTD_isError(size) || size < LAST_LINE_SIZE ||
	    memcmp(text + size - LAST_LINE_SIZE, LAST_LINE, LAST_LINE_SIZE) != 0) {
		free(text);
		return evring_fail(EBADMSG, "%s", ZSTD_isError(size) ? ZSTD_getErrorName(size) :
				   "it is cut short");
	}
	*symbols = evring_symbols_parse(text, size - LAST_LINE_SIZE);
	return *symbols ? 0 : -errno;
}

static int unpack(const struct ctf_trace *trace, struct ctf_packed packed,
		  struct evring_symbols **symbols)
{
	int err = evring_ctf_decrypt_symbols(trace, &packed);

	if (err)
		return err;
	return evring_ctf_unpack_symbols(packed, symbols);
}

int evring_ctf_load_symbols(const struct ctf_folder *folder, const struct ctf_trace *trace,
			    struct evring_symbols **symbols)
{
	char *data;
	long size = evring_ctf_read_file(folder, CTF_SYMBOLS, EVRING_MAX_SYMBOL_TEXT, &data);
	int err;

	*symbols = NULL;
	if (size == -ENOENT && trace->has_symbols)
		return evring_fail(EBADMSG, "%s/%s: offset 0: the file is missing", folder->path,
				   CTF_SYMBOLS);
	if (size >= 0)
		size = evring_ctf_check_seal(folder, trace, CTF_SYMBOLS, data, size);
	err = size < 0 ? (int)size : unpack(trace, (struct ctf_packed){ data, size }, symbols);
	free(data);
	if (err == -EBADMSG && size >= 0)
		return evring_fail(EBADMSG, "%s/%s: offset 0: the symbols are damaged (%s)",
				   folder->path, CTF_SYMBOLS, evring_error());
	return err == -ENOENT ? 0 : err;
}
