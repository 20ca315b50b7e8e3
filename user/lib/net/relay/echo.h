/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Printing the packets of one recording as a relay stores them. */
#ifndef EVRING_LIB_NET_RELAY_ECHO_H
#define EVRING_LIB_NET_RELAY_ECHO_H

#include "ctf/write/writer.h"
#include "net/relay/backlog.h"

/* Starts zeroed, but for the first. */
struct net_echo {
	struct net_backlog *backlog;
	struct evring_sink *sink;
	struct evring_source source;

	/* The sink writes to @file, which gathers lines in @text until they are posted. */
	FILE *file;
	char *text;
	size_t size, nr_lines;
	bool overflowed;
};

/* @packet follows @before in its stream. Recordings may share the backlog. */
int evring_net_echo(struct net_echo *echo, const struct evring_relay_options *options,
		    struct evring_store *store, const struct evring_packet *before,
		    const struct evring_packet *packet);
/* After the store's symbols have changed. */
void evring_net_echo_reload(struct net_echo *echo, const struct evring_store *store);
void evring_net_echo_release(struct net_echo *echo);

#endif
