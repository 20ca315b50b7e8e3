// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include "base/error.h"
#include "base/iovec.h"
#include "base/thread.h"
#include "base/url.h"
#include "net/address.h"

#define CONNECT_MS	2000
#define RECEIVE_BUFFER	(16 << 20)
/* Nothing tells a sender of datagrams to slow down. */
#define NS_PER_BYTE	20
#define BURST_NS	NS_PER_MS

/* Split "HOST", "HOST:PORT" or "[IPV6]:PORT" in place. */
static bool split(char *text, char **host, const char **port)
{
	char *end = text + strlen(text);

	while (end > text && strchr(EVRING_URL_SPACE, end[-1]))
		*--end = '\0';
	if (end > text && end[-1] == '/')
		end[-1] = '\0';
	*host = text + (*text == '[');
	end = *text == '[' ? strchr(text, ']') : strchrnul(text, ':');
	if (!end || strchr(text, '/'))
		return false;
	if (*end == ']')
		*end++ = '\0';
	*port = *end ? end + 1 : EVRING_DEFAULT_PORT;
	if (*end && *end != ':')
		return false;
	*end = '\0';
	return **port && !(*port)[strspn(*port, "0123456789")] &&
	       strtoul(*port, NULL, 10) <= UINT16_MAX;
}

int evring_address_resolve(struct evring_address *address, const char *url, bool to_listen)
{
	const size_t prefix = strlen("tcp://");
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV };
	char text[EVRING_URL_SIZE], *host;
	const char *port;
	int result;

	url += strspn(url, EVRING_URL_SPACE);
	*address = (struct evring_address){ .datagrams = !strncasecmp(url, "udp://", prefix) };
	snprintf(address->url, sizeof(address->url), "%s", url);
	if (strlen(url) >= sizeof(text) ||
	    (!address->datagrams && strncasecmp(url, "tcp://", prefix) != 0) ||
	    !split(memcpy(text, url + prefix, strlen(url + prefix) + 1), &host, &port) ||
	    (!to_listen && (!*host || !strtoul(port, NULL, 10))))
		return evring_fail(EINVAL, "'%s' is not an address; write tcp://HOST:PORT or %s",
				   address->url,
				   "udp://HOST:PORT (IPv6 in brackets), or ./ before a path");
	hints.ai_socktype = address->datagrams ? SOCK_DGRAM : SOCK_STREAM;
	result = getaddrinfo(*host ? host : "127.0.0.1", port, &hints, &address->list);
	if (result)
		return evring_fail(EHOSTUNREACH, "cannot find the host '%s': %s; check its name",
				   host, gai_strerror(result));
	return 0;
}

void evring_address_release(struct evring_address *address)
{
	if (address->list)
		freeaddrinfo(address->list);
	address->list = NULL;
}

/* Of a name's addresses, a relay and a sender of datagrams must pick the same. */
static const struct addrinfo *preferred(const struct evring_address *address)
{
	for (const struct addrinfo *info = address->list; info; info = info->ai_next)
		if (info->ai_family == AF_INET)
			return info;
	return address->list;
}

bool evring_address_is_loopback(const struct evring_address *address)
{
	const struct addrinfo *info = preferred(address);
	const struct sockaddr_in6 *six = (const void *)info->ai_addr;
	const struct sockaddr_in *four = (const void *)info->ai_addr;

	if (info->ai_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
	return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int set_number(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

static int set_patience(int fd, unsigned int ms)
{
	struct timeval span = { ms / 1000, ms % 1000 * 1000L };

	return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &span, sizeof(span));
}

static int connect_to(const struct addrinfo *info, unsigned int patience_ms)
{
	int fd = socket(info->ai_family, info->ai_socktype | SOCK_CLOEXEC, 0), code;

	if (fd >= 0 && !set_patience(fd, CONNECT_MS) &&
	    !connect(fd, info->ai_addr, info->ai_addrlen) && !set_patience(fd, patience_ms))
		return fd;
	code = errno == EINPROGRESS ? ETIMEDOUT : errno;
	if (fd >= 0)
		close(fd);
	return -code;
}

int evring_address_connect(const struct evring_address *address, unsigned int patience_ms)
{
	const struct addrinfo *first = preferred(address);
	int fd = connect_to(first, patience_ms);

	for (const struct addrinfo *info = address->list; info && fd < 0; info = info->ai_next)
		if (info != first)
			fd = connect_to(info, patience_ms);
	if (fd < 0)
		return evring_fail(-fd, "cannot reach %s: %m; start 'evring relay' there",
				   address->url);
	if (!address->datagrams)
		set_number(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd;
}

static void name_bound(struct evring_address *address, int fd)
{
	struct sockaddr_storage bound = {};
	socklen_t size = sizeof(bound);
	char host[INET6_ADDRSTRLEN], port[sizeof("65535")];

	if (!getsockname(fd, (void *)&bound, &size) &&
	    !getnameinfo((void *)&bound, size, host, sizeof(host), port, sizeof(port),
			 NI_NUMERICHOST | NI_NUMERICSERV))
		snprintf(address->url, sizeof(address->url),
			 bound.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
			 address->datagrams ? "udp" : "tcp", host, port);
}

int evring_address_listen(struct evring_address *address)
{
	const struct addrinfo *info = preferred(address);
	int fd = socket(info->ai_family, info->ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err;

	if (fd >= 0 && address->datagrams) {
		/* Only root may exceed net.core.rmem_max. */
		if (set_number(fd, SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER))
			set_number(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER);
		/* For evring_net_receive(). IPv6's option also covers IPv4 senders. */
		if (info->ai_family == AF_INET6)
			set_number(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
		else
			set_number(fd, IPPROTO_IP, IP_PKTINFO, 1);
	} else if (fd >= 0) {
		/* Connections inherit the rest, and end two minutes after their machine. */
		set_number(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		set_number(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
		set_number(fd, IPPROTO_TCP, TCP_KEEPIDLE, 30);
		set_number(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
	}
	if (fd >= 0 && !bind(fd, info->ai_addr, info->ai_addrlen) &&
	    (address->datagrams || !listen(fd, SOMAXCONN))) {
		name_bound(address, fd);
		return fd;
	}
	err = evring_fail(errno, "cannot listen on %s: %m; choose another %s", address->url,
			  errno == EADDRNOTAVAIL ? "address, one of this machine's" : "port");
	if (fd >= 0)
		close(fd);
	return err;
}

int evring_send_all(int fd, struct iovec *parts, unsigned int count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };

	while (message.msg_iovlen) {
		ssize_t done = TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL));

		if (done < 0)
			return errno == EAGAIN ? -ETIMEDOUT : -errno;
		message.msg_iovlen = evring_iovec_skip(&message.msg_iov, message.msg_iovlen, done);
	}
	return 0;
}

void evring_pace(uint64_t *due, size_t size)
{
	uint64_t now = evring_monotonic_ns();

	*due = MAX(*due, now) + size * NS_PER_BYTE;
	if (*due > now + BURST_NS)
		evring_sleep_until(*due);
}
