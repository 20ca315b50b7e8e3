/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A relay's folder. Each trace in it is named by the address that it came from and
 * a number, and by nothing that its sender says. Threads may share one.
 */
#ifndef EVRING_LIB_NET_RELAY_TRACE_DIR_H
#define EVRING_LIB_NET_RELAY_TRACE_DIR_H

#include <stdbool.h>
#include <stdint.h>

struct ctf_folder;
struct evring_shelf;

struct evring_shelf *evring_shelf_open(const char *path);
void evring_shelf_close(struct evring_shelf *shelf);
/*
 * The path for the recording @uuid, for free(); *@known tells whether it had one
 * already. With no @uuid, a new path that ends in ".heph".
 */
char *evring_shelf_place(struct evring_shelf *shelf, const char *address, const uint8_t *uuid,
			 bool *known);
/* A place's path is for messages. Open its last part in this folder, which may have moved. */
const struct ctf_folder *evring_shelf_folder(const struct evring_shelf *shelf);
struct evring_syncer *evring_shelf_syncer(const struct evring_shelf *shelf);
/* Whether the recording @uuid has a trace already. */
bool evring_shelf_knows(struct evring_shelf *shelf, const uint8_t *uuid);
/* How many traces and Heph files are there now, or an error. */
int evring_shelf_count(const struct evring_shelf *shelf);

bool evring_is_shelf(const char *path);
/* Call @visit with the path of each trace, until it gives an error. */
int evring_shelf_each(const char *path, int (*visit)(const char *path, void *data), void *data);

#endif
