// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "ctf/write/symbols.h"
#include "ctf/write/writer.h"

/* Make @out what the store writes or sends for @packed. Even after a failure, free() its data. */
static int prepare(const struct evring_store *store, const struct ctf_packed *packed,
		   struct ctf_packed *out)
{
	*out = (struct ctf_packed){ malloc(packed->size + 1), packed->size };
	if (!out->data)
		return evring_no_memory();
	memcpy(out->data, packed->data, packed->size);
	if (!store->remote && evring_ctf_end_symbols(out))
		return -ENOMEM;
	return evring_ctf_encrypt_symbols(&store->trace, out);
}

static int print_packed(const void *data, FILE *out)
{
	const struct ctf_packed *packed = data;

	fwrite(packed->data, 1, packed->size, out);
	return 0;
}

void evring_store_drop_symbols(struct evring_store *store)
{
	if (store->remote)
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

	if (!size && store->remote) {
		int err = store->remote->ops->post(store->remote, EVRING_REMOTE_SYMBOLS, out.data,
						   out.size);

		return evring_ctf_store_failed(store, err);
	}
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

int evring_store_used_symbols(struct evring_store *store, const struct evring_used_symbols *used)
{
	struct ctf_packed packed = {};
	char *text = NULL;
	size_t size;
	FILE *out;
	int err;

	if (!used->uses.count)
		return 0;
	out = open_memstream(&text, &size);
	if (!out)
		return evring_no_memory();
	evring_used_symbols_print(used, out);
	err = ferror(out);
	err = fclose(out) || err ? evring_no_memory() :
				   evring_ctf_pack_symbols(&packed, text, size);
	if (!err)
		err = evring_store_symbols(store, &packed);
	free(packed.data);
	free(text);
	return err;
}
