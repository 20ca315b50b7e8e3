// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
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

/* A copy, since a source may free its symbols as it goes. */
struct use {
	uint64_t address, size;
	uint64_t first, last;
	const char *module;
	char name[];
};

static struct use *find_use(struct ctf_used_symbols *used, const struct evring_symbol *symbol,
			    uint64_t shift)
{
	/* The time tells a module's visits apart. */
	uint64_t numbers[] = { symbol->address, symbol->size, symbol->span->since + shift };
	const char *module = symbol->span->module;
	struct use *use;
	char *end;

	evring_buffer_put(&used->key, numbers, sizeof(numbers));
	evring_buffer_put_string(&used->key, symbol->name);
	evring_buffer_put_string(&used->key, module);
	use = evring_table_get_built(&used->uses, &used->key,
				     sizeof(*use) + strlen(symbol->name) + strlen(module) + 2,
				     "symbols");
	if (!use || use->module)
		return use;
	use->address = symbol->address;
	use->size = symbol->size;
	use->first = UINT64_MAX;
	end = stpcpy(use->name, symbol->name) + 1;
	use->module = memcpy(end, module, strlen(module) + 1);
	return use;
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
			return -errno;
		use->first = MIN(use->first, time);
		use->last = MAX(use->last, time);
	}
	return 0;
}

static void print_use(void *value, void *out)
{
	const struct use *use = value;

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

	if (!used->uses.count)
		return 0;
	out = open_memstream(&text, &size);
	if (!out)
		return evring_no_memory();
	evring_table_each(&used->uses, print_use, out);
	err = ferror(out);
	err = fclose(out) || err ? evring_no_memory() :
				   evring_ctf_pack_symbols(&packed, text, size);
	if (!err)
		err = evring_store_symbols(store, &packed);
	free(packed.data);
	free(text);
	return err;
}

void evring_ctf_clear_used_symbols(struct ctf_used_symbols *used)
{
	evring_table_clear(&used->uses, NULL);
	free(used->key.data);
	used->key = (struct evring_buffer){};
}
