/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Giving a store its symbols. */
#ifndef EVRING_LIB_CTF_WRITE_SYMBOLS_H
#define EVRING_LIB_CTF_WRITE_SYMBOLS_H

#include "base/table.h"
#include "ctf/symbol_file.h"

struct evring_store;

/* Replace the file. After a failure there is none, since an old one could give wrong names. */
int evring_store_symbols(struct evring_store *store, const struct ctf_packed *packed);
void evring_store_drop_symbols(struct evring_store *store);

/* The symbols that a conversion's stacks have used. Starts zeroed. */
struct ctf_used_symbols {
	struct evring_table uses;
	struct evring_buffer key;
};

/* @time is that of @event in the new trace. */
int evring_ctf_use_symbols(struct ctf_used_symbols *used, const struct evring_event *event,
			   uint64_t time);
int evring_ctf_store_used_symbols(const struct ctf_used_symbols *used, struct evring_store *store);
void evring_ctf_clear_used_symbols(struct ctf_used_symbols *used);

#endif
