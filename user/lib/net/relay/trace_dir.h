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
struct evring_trace_dir;

struct evring_trace_dir *evring_trace_dir_open(const char *path);
void evring_trace_dir_close(struct evring_trace_dir *trace_dir);
/*
 * The path for the recording @uuid, for free(); *@known tells whether it had one
 * already. With no @uuid, a new path that ends in ".heph".
 */
char *evring_trace_dir_place(struct evring_trace_dir *trace_dir, const char *address,
			     const uint8_t *uuid, bool *known);
/* A place's path is for messages. Open its last part in this folder, which may have moved. */
const struct ctf_folder *evring_trace_dir_folder(const struct evring_trace_dir *trace_dir);
struct evring_syncer *evring_trace_dir_syncer(const struct evring_trace_dir *trace_dir);
/* Whether the recording @uuid has a trace already. */
bool evring_trace_dir_knows(struct evring_trace_dir *trace_dir, const uint8_t *uuid);
/* How many traces and Heph files are there now, or an error. */
int evring_trace_dir_count(const struct evring_trace_dir *trace_dir);

/* Call @visit with the path of each trace, until it gives an error. */
int evring_trace_dir_each(const char *path, int (*visit)(const char *path, void *data), void *data);

#endif
