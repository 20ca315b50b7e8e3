/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The thread that keeps a folder of Parquet current with a relay's traces. */
#ifndef EVRING_LIB_NET_RELAY_EXPORTER_H
#define EVRING_LIB_NET_RELAY_EXPORTER_H

#include "net/relay/backlog.h"

struct net_exporter;

/* For the traces under @path. It tells @reports, which may be NULL, of those that it cannot add. */
struct net_exporter *evring_exporter_start(const struct evring_relay_options *options,
					   const char *path, struct net_backlog *reports);
/* Add all that is stored by now, and free @exporter, which may be NULL. */
int evring_exporter_stop(struct net_exporter *exporter);

#endif
