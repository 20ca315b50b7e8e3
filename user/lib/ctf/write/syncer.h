/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A thread that puts running recordings on the disk, so that their writers never wait for it. */
#ifndef EVRING_LIB_CTF_WRITE_SYNCER_H
#define EVRING_LIB_CTF_WRITE_SYNCER_H

struct evring_store;
struct evring_syncer;

struct evring_syncer *evring_syncer_start(void);
/* After its stores have been removed or retired. Return the first error of a retired one. */
int evring_syncer_stop(struct evring_syncer *syncer);

/* Sync @store every few seconds. A failure becomes the store's own. */
void evring_syncer_add(struct evring_syncer *syncer, struct evring_store *store);
void evring_syncer_remove(struct evring_syncer *syncer, struct evring_store *store);
/* Have a finished store committed and freed. Return the first error of an earlier one. */
int evring_syncer_retire(struct evring_syncer *syncer, struct evring_store *store);

#endif
