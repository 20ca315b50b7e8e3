/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* tcp://HOST:PORT and udp://HOST:PORT, and sockets for them. */
#ifndef EVRING_LIB_NET_ADDRESS_H
#define EVRING_LIB_NET_ADDRESS_H

#include <netdb.h>
#include <stdbool.h>

#define EVRING_DEFAULT_PORT	"7346"
#define EVRING_URL_SIZE		(NI_MAXHOST + 16)

struct evring_address {
	bool datagrams;
	struct addrinfo *list;
	char url[EVRING_URL_SIZE];
};

/* A malformed URL is -EINVAL. After a failure, nothing needs releasing. */
int evring_address_resolve(struct evring_address *address, const char *url, bool to_listen);
void evring_address_release(struct evring_address *address);
bool evring_address_is_loopback(const struct evring_address *address);

/* Return a socket on which a send gives up after @patience_ms without progress. */
int evring_address_connect(const struct evring_address *address, unsigned int patience_ms);
/* Return a socket that does not block, and put the port that it got into the URL. */
int evring_address_listen(struct evring_address *address);
/* Send all of @count parts, which this uses up, with no SIGPIPE. Return 0 or -errno. */
int evring_send_all(int fd, struct iovec *parts, unsigned int count);
/* After sending @size bytes as datagrams: wait, if a receiver could not keep up. */
void evring_pace(uint64_t *due, size_t size);

#endif
