/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace's file of symbols. */
#ifndef EVRING_LIB_CTF_SYMBOL_FILE_H
#define EVRING_LIB_CTF_SYMBOL_FILE_H

#include "../symbols.h"

struct ctf_folder;
struct ctf_trace;
struct evring_store;

/* Compressed text. Starts zeroed; free() the data. */
struct ctf_packed {
	char *data;
	size_t size;
};

int evring_ctf_pack_symbols(struct ctf_packed *packed, const char *text, size_t size);
/* Replace the file. After a failure there is none, since an old one could give wrong names. */
int evring_store_symbols(struct evring_store *store, const struct ctf_packed *packed);
/* Make what a sender of @trace has sent fit for that. */
int evring_ctf_decrypt_symbols(const struct ctf_trace *trace, struct ctf_packed *packed);
void evring_store_drop_symbols(struct evring_store *store);
/* *@symbols is NULL if the trace has none. Damage is -EBADMSG. */
int evring_ctf_load_symbols(const struct ctf_folder *folder, const struct ctf_trace *trace,
			    struct evring_symbols **symbols);

/* The symbols that a conversion's stacks have used. Starts zeroed. */
struct ctf_used_symbols {
	void *tree;
};

/* @time is that of @event in the new trace. */
int evring_ctf_use_symbols(struct ctf_used_symbols *used, const struct evring_event *event,
			   uint64_t time);
int evring_ctf_store_used_symbols(const struct ctf_used_symbols *used, struct evring_store *store);
void evring_ctf_clear_used_symbols(struct ctf_used_symbols *used);

#endif
