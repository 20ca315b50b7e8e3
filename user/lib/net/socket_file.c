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

struct plug {
	int fd;
	bool datagrams;
	uint64_t pace;
	uint64_t nr_sent, nr_stored;	/* datagrams, which have one packet each */
	int error;			/* the first, since a refusal may come only once */
	char buffer[64 << 10];
};

/* A refusal is -ECONNRESET, which is how it comes over TCP. */
static int read_replies(struct plug *plug)
{
	struct net_reply reply;
	ssize_t got;

	while ((got = recv(plug->fd, &reply, sizeof(reply), MSG_DONTWAIT)) >= 0) {
		if (got != sizeof(reply) || reply.magic != NET_MAGIC)
			continue;
		if (reply.answer != NET_STORED)
			return -ECONNRESET;
		plug->nr_stored = reply.events;
	}
	return errno == EAGAIN ? 0 : -errno;
}

static int send_data(struct plug *plug, const char *data, size_t size)
{
	int err = evring_send_all(plug->fd, &(struct iovec){ (void *)data, size }, 1);

	if (err || !plug->datagrams)
		return err;
	evring_pace(&plug->pace, size + DATAGRAM_COST);
	return ++plug->nr_sent % LOOK_PERIOD ? 0 : read_replies(plug);
}

static ssize_t plug_write(void *cookie, const char *data, size_t size)
{
	struct plug *plug = cookie;

	if (!plug->error)
		plug->error = send_data(plug, data, size);
	errno = -plug->error;
	return plug->error ? 0 : (ssize_t)size;
}

static int await_receipt(struct plug *plug)
{
	uint64_t now = evring_monotonic_ns(), deadline = now + RECEIPT_NS;
	struct pollfd wait = { plug->fd, POLLIN, 0 };
	int err = plug->error;

	for (; !err && plug->nr_stored < plug->nr_sent; now = evring_monotonic_ns()) {
		if (now >= deadline)
			return -ECOMM;
		poll(&wait, 1, (int)((deadline - now) / NS_PER_MS) + 1);
		err = read_replies(plug);
	}
	return err;
}

static int await_hangup(struct plug *plug)
{
	struct pollfd wait = { plug->fd, POLLIN, 0 };
	char byte;

	if (shutdown(plug->fd, SHUT_WR))
		return -errno;
	if (poll(&wait, 1, PATIENCE_MS) <= 0)
		return -ETIMEDOUT;
	return recv(plug->fd, &byte, 1, 0) < 0 ? -errno : 0;
}

static int plug_close(void *cookie)
{
	struct plug *plug = cookie;
	int err = plug->datagrams ? await_receipt(plug) : await_hangup(plug);

	close(plug->fd);
	free(plug);
	errno = -err;
	return err ? -1 : 0;
}

int evring_plug_fail(const char *url)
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

int evring_plug_open(const char *url, FILE **file, bool *datagrams)
{
	const cookie_io_functions_t functions = { .write = plug_write, .close = plug_close };
	struct evring_address address;
	int fd = evring_address_resolve(&address, url, false) ?:
		 evring_address_connect(&address, PATIENCE_MS);
	struct plug *plug = fd < 0 ? NULL : calloc(1, sizeof(*plug));

	evring_address_release(&address);
	if (fd < 0)
		return fd;
	*file = plug ? fopencookie(plug, "w", functions) : NULL;
	if (!*file) {
		free(plug);
		close(fd);
		return evring_no_memory();
	}
	plug->fd = fd;
	plug->datagrams = address.datagrams;
	*datagrams = address.datagrams;
	setvbuf(*file, plug->buffer, _IOFBF, sizeof(plug->buffer));
	return 0;
}
