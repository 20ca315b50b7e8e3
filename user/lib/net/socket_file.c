// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/error.h"
#include "base/thread.h"
#include "net/socket_file.h"
#include "net/wire.h"

#define PATIENCE_MS	20000
/* What a small datagram costs its receiver, counted in bytes. */
#define DATAGRAM_COST	1000
#define RECEIPT_NS	(5 * NS_PER_SECOND)
/* Datagrams between two looks for a refusal */
#define LOOK_PERIOD	64

struct socket_file {
	int fd;
	bool datagrams;
	uint64_t pace;
	uint64_t nr_sent, nr_stored;	/* datagrams, which have one packet each */
	int error;			/* the first, since a refusal may come only once */
	char buffer[64 << 10];
};

/* A refusal is -ECONNRESET, which is how it comes over TCP. */
static int read_replies(struct socket_file *sender)
{
	struct net_reply reply;
	ssize_t got;

	while ((got = recv(sender->fd, &reply, sizeof(reply), MSG_DONTWAIT)) >= 0) {
		if (got != sizeof(reply) || reply.magic != NET_MAGIC)
			continue;
		if (reply.answer != NET_STORED)
			return -ECONNRESET;
		sender->nr_stored = reply.events;
	}
	return errno == EAGAIN ? 0 : -errno;
}

static int send_data(struct socket_file *sender, const char *data, size_t size)
{
	int err = evring_send_all(sender->fd, &(struct iovec){ (void *)data, size }, 1);

	if (err || !sender->datagrams)
		return err;
	evring_pace(&sender->pace, size + DATAGRAM_COST);
	return ++sender->nr_sent % LOOK_PERIOD ? 0 : read_replies(sender);
}

static ssize_t socket_file_write(void *cookie, const char *data, size_t size)
{
	struct socket_file *sender = cookie;

	if (!sender->error)
		sender->error = send_data(sender, data, size);
	errno = -sender->error;
	return sender->error ? 0 : (ssize_t)size;
}

static int await_receipt(struct socket_file *sender)
{
	uint64_t now = evring_monotonic_ns(), deadline = now + RECEIPT_NS;
	struct pollfd wait = { sender->fd, POLLIN, 0 };
	int err = sender->error;

	for (; !err && sender->nr_stored < sender->nr_sent; now = evring_monotonic_ns()) {
		if (now >= deadline)
			return -ECOMM;
		poll(&wait, 1, (int)((deadline - now) / NS_PER_MS) + 1);
		err = read_replies(sender);
	}
	return err;
}

static int await_hangup(struct socket_file *sender)
{
	struct pollfd wait = { sender->fd, POLLIN, 0 };
	char byte;

	if (shutdown(sender->fd, SHUT_WR))
		return -errno;
	if (poll(&wait, 1, PATIENCE_MS) <= 0)
		return -ETIMEDOUT;
	return recv(sender->fd, &byte, 1, 0) < 0 ? -errno : 0;
}

static int socket_file_close(void *cookie)
{
	struct socket_file *sender = cookie;
	int err = sender->datagrams ? await_receipt(sender) : await_hangup(sender);

	close(sender->fd);
	free(sender);
	errno = -err;
	return err ? -1 : 0;
}

int evring_socket_file_fail(const char *url)
{
	switch (errno) {
	case ECONNRESET:
	case ENOTCONN:
	case EPIPE:
		return evring_fail(errno, "%s hung up; it may want a key, or have no more room",
				   url);
	case ECOMM:
	case ETIMEDOUT:
		return evring_fail(errno, "%s did not confirm all packets; %s", url,
				   "check that 'evring relay' runs there, and prefer tcp://");
	case ECONNREFUSED:
		return evring_fail(errno, "cannot reach %s: %m; start 'evring relay' there", url);
	}
	return evring_fail(errno, "cannot write %s: %m", url);
}

int evring_socket_file_open(const char *url, FILE **file, bool *datagrams)
{
	const cookie_io_functions_t functions = { .write = socket_file_write,
						  .close = socket_file_close };
	struct evring_address address;
	int err = evring_address_resolve(&address, url, false);
	int fd = err ? err : evring_address_connect(&address, PATIENCE_MS);
	struct socket_file *sender = fd < 0 ? NULL : calloc(1, sizeof(*sender));

	evring_address_release(&address);
	if (fd < 0)
		return fd;
	*file = sender ? fopencookie(sender, "w", functions) : NULL;
	if (!*file) {
		free(sender);
		close(fd);
		return evring_no_memory();
	}
	sender->fd = fd;
	sender->datagrams = address.datagrams;
	*datagrams = address.datagrams;
	setvbuf(*file, sender->buffer, _IOFBF, sizeof(sender->buffer));
	return 0;
}
