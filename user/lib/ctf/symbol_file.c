// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>
#include "dir.h"
#include "symbol_file.h"
#include "writer.h"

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

int evring_ctf_decrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed)
{
	return are_encrypted(trace) ? evring_decrypt(&trace->seal, packed->data, &packed->size) : 0;
}

/* Make @out what the store writes or sends for @packed. Even after a failure, free() its data. */
static int prepare(const struct evring_store *store, const struct ctf_packed *packed,
		   struct ctf_packed *out)
{
	*out = (struct ctf_packed){ malloc(packed->size + 1), packed->size };
	if (!out->data)
		return evring_no_memory();
	memcpy(out->data, packed->data, packed->size);
	if (!store->link && evring_ctf_pack_symbols(out, LAST_LINE, LAST_LINE_SIZE))
		return -ENOMEM;
	if (!are_encrypted(&store->trace))
		return 0;
	return evring_encrypt(&store->trace.seal, &out->data, &out->size);
}

static int print_packed(const void *data, FILE *out)
{
	const struct ctf_packed *packed = data;

	fwrite(packed->data, 1, packed->size, out);
	return 0;
}

void evring_store_drop_symbols(struct evring_store *store)
{
	if (store->link)
		return;
	pthread_mutex_lock(&store->lock);
	store->trace.has_symbols = false;
	evring_ctf_folder_unlink(&store->folder, CTF_SYMBOLS);
	pthread_mutex_unlock(&store->lock);
}

int evring_store_symbols(struct evring_store *store, const struct ctf_packed *packed)
{
	struct ctf_packed out;
	long size = prepare(store, packed, &out);

	if (!size && store->link)
		return evring_ctf_store_failed(store, evring_link_post(store->link, NET_SYMBOLS,
								       out.data, out.size));
	if (!size) {
		pthread_mutex_lock(&store->lock);
		size = evring_ctf_store_replace(store, CTF_SYMBOLS, print_packed, &out);
		store->trace.has_symbols = true;
		pthread_mutex_unlock(&store->lock);
	}
	free(out.data);
	if (size >= 0)
		return 0;
	evring_store_drop_symbols(store);
	return evring_ctf_store_failed(store, (int)size);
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

static int unpack(const struct ctf_trace *trace, struct ctf_packed packed,
		  struct evring_symbols **symbols)
{
	long room = evring_ctf_decrypt_symbols(trace, &packed) ?:
		    unpacked_size(packed.data, packed.size);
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

/* A copy, since a source may free its symbols as it goes. */
struct use {
	uint64_t address, size;
	uint64_t since;			/* it tells a module's visits apart */
	const char *name, *module;
	uint64_t first, last;
};

static int compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	return memcmp(a, b, offsetof(struct use, name)) ?: strcmp(a->name, b->name) ?:
	       strcmp(a->module, b->module);
}

static struct use *find_use(struct ctf_used_symbols *used, const struct evring_symbol *symbol,
			    uint64_t shift)
{
	struct use key = {
		symbol->address, symbol->size, symbol->span->since + shift, symbol->name,
		symbol->span->module, UINT64_MAX, 0
	};
	struct use **found = tfind(&key, &used->tree, compare_uses), *use;
	char *module;

	if (found)
		return *found;
	use = malloc(sizeof(*use) + strlen(key.name) + strlen(key.module) + 2);
	if (!use)
		return NULL;
	*use = key;
	module = stpcpy((char *)(use + 1), key.name) + 1;
	memcpy(module, key.module, strlen(key.module) + 1);
	use->name = (char *)(use + 1);
	use->module = module;
	if (tsearch(use, &used->tree, compare_uses))
		return use;
	free(use);
	return NULL;
}

int evring_ctf_use_symbols(struct ctf_used_symbols *used, const struct evring_event *event,
			   uint64_t time)
{
	uint64_t shift = time - event->time + event->source->shift;

	for (unsigned int i = 0; i < event->stack_depth; i++) {
		uint64_t offset;
		const struct evring_symbol *symbol = evring_frame_symbol(event, i, &offset);
		struct use *use;

		if (!symbol)
			continue;
		use = find_use(used, symbol, shift);
		if (!use)
			return evring_no_memory();
		use->first = MIN(use->first, time);
		use->last = MAX(use->last, time);
	}
	return 0;
}

static void print_use(const void *node, VISIT visit, void *out)
{
	const struct use *use = *(struct use *const *)node;

	if (visit == postorder || visit == leaf)
		fprintf(out, EVRING_SYMBOL_HEADING EVRING_SYMBOL_LINE, use->first, use->last + 1,
			EVRING_MAX_SYMBOL, use->module, use->address, use->size, EVRING_MAX_SYMBOL,
			use->name);
}

int evring_ctf_store_used_symbols(const struct ctf_used_symbols *used, struct evring_store *store)
{
	struct ctf_packed packed = {};
	char *text = NULL;
	size_t size;
	FILE *out;
	int err;

	if (!used->tree)
		return 0;
	out = open_memstream(&text, &size);
	if (!out)
		return evring_no_memory();
	twalk_r(used->tree, print_use, out);
	err = ferror(out);
	err = fclose(out) || err ? evring_no_memory() :
	      evring_ctf_pack_symbols(&packed, text, size) ?: evring_store_symbols(store, &packed);
	free(packed.data);
	free(text);
	return err;
}

void evring_ctf_clear_used_symbols(struct ctf_used_symbols *used)
{
	tdestroy(used->tree, free);
	used->tree = NULL;
}
