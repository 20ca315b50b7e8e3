// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include "error.h"
#include "plug.h"

#define PATIENCE_MS	20000
/* What a small datagram costs its receiver, counted in bytes. */
#define DATAGRAM_COST	1000

struct plug {
	int fd;
	bool datagrams;
	uint64_t pace;
	char buffer[64 << 10];
};

static ssize_t plug_write(void *cookie, const char *data, size_t size)
{
	struct plug *plug = cookie;

	errno = -evring_send_all(plug->fd, &(struct iovec){ (void *)data, size }, 1);
	if (errno)
		return 0;
	if (plug->datagrams)
		evring_pace(&plug->pace, size + DATAGRAM_COST);
	return (ssize_t)size;
}

static int plug_close(void *cookie)
{
	struct plug *plug = cookie;
	struct pollfd wait = { plug->fd, POLLIN, 0 };
	int result = 0, code;
	char byte;

	if (!plug->datagrams)
		result = shutdown(plug->fd, SHUT_WR) ||
			 (poll(&wait, 1, PATIENCE_MS) > 0 && recv(plug->fd, &byte, 1, 0) < 0);
	code = errno;
	close(plug->fd);
	free(plug);
	errno = code;
	return -result;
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
