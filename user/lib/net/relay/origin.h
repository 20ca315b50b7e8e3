/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a sender is, and how a relay's answer gets back to it. */
#ifndef EVRING_LIB_NET_RELAY_ORIGIN_H
#define EVRING_LIB_NET_RELAY_ORIGIN_H

#include <netinet/in.h>
#include "net/wire.h"

struct net_origin {
	struct sockaddr_storage address;
	socklen_t size;
	/* Where its datagram was sent. A connected socket takes answers from nowhere else. */
	sa_family_t local_family;	/* or AF_UNSPEC */
	union {
		struct in_pktinfo four;
		struct in6_pktinfo six;
	} local;
};

void evring_net_name_origin(const struct net_origin *origin, char name[INET6_ADDRSTRLEN]);
/* As recvfrom(), on a socket from evring_address_listen(). */
ssize_t evring_net_receive(int fd, void *data, size_t size, struct net_origin *origin);
/* @origin is NULL for a connection. A sender that does not read its replies goes without. */
void evring_net_reply(int fd, const struct net_origin *origin, struct net_reply reply);

#endif
