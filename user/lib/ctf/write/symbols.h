/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Giving a store its symbols. */
#ifndef EVRING_LIB_CTF_WRITE_SYMBOLS_H
#define EVRING_LIB_CTF_WRITE_SYMBOLS_H

#include "ctf/symbol_file.h"
#include "model/used_symbols.h"

struct evring_store;

/* Replace the file. After a failure there is none, since an old one could give wrong names. */
int evring_store_symbols(struct evring_store *store, const struct ctf_packed *packed);
void evring_store_drop_symbols(struct evring_store *store);
int evring_store_used_symbols(struct evring_store *store, const struct evring_used_symbols *used);

#endif
