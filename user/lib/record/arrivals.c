// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include "base/error.h"
#include "base/thread.h"
#include "record/arrivals.h"
#include "record/tracepoints.h"

struct evring_arrivals {
	int fd, stop;
	pthread_t thread;
};

/* If the kernel gets no answer, it marks the recording as incomplete by itself. */
static void offer_module(int fd)
{
	struct evring_ioc_new_events request = {};
	uint32_t outcome = EVRING_NEW_EVENTS_DONE;
	uint64_t serial = 0;
	int error;

	while (!evring_ioctl(fd, NEW_EVENTS, &request)) {
		/* The first module has given up waiting, and this is another. */
		if (serial && request.serial != serial)
			return;
		serial = request.serial;
		if (!*request.name) {
			request.flags = outcome;
			evring_ioctl(fd, NEW_EVENTS, &request);
			return;
		}
		error = evring_tracepoints_offer(fd, request.name);
		/* The kernel switches off the tracepoints of a module that was forced in. */
		if (error && error != -ENOENT)
			outcome |= EVRING_NEW_EVENTS_FAILED;
	}
}

static void *watch(void *argument)
{
	struct evring_arrivals *arrivals = argument;
	struct pollfd waits[] = { { arrivals->fd, POLLPRI, 0 }, { arrivals->stop, POLLIN, 0 } };

	while (!waits[1].revents)
		if (poll(waits, 2, -1) > 0 && waits[0].revents)
			offer_module(arrivals->fd);
	return NULL;
}

struct evring_arrivals *evring_arrivals_start(int fd)
{
	struct evring_arrivals *arrivals = malloc(sizeof(*arrivals));
	struct evring_ioc_new_events request = {};
	int error;

	if (!arrivals) {
		evring_no_memory();
		return NULL;
	}
	arrivals->fd = fd;
	arrivals->stop = eventfd(0, EFD_CLOEXEC);
	error = arrivals->stop < 0 ? errno : -evring_ioctl(fd, NEW_EVENTS, &request);
	if (!error)
		error = evring_thread_start(&arrivals->thread, watch, arrivals);
	if (!error)
		return arrivals;
	if (arrivals->stop >= 0)
		close(arrivals->stop);
	free(arrivals);
	evring_fail(error, "cannot watch for modules: %m");
	return NULL;
}

void evring_arrivals_stop(struct evring_arrivals *arrivals)
{
	if (!arrivals)
		return;
	eventfd_write(arrivals->stop, 1);
	pthread_join(arrivals->thread, NULL);
	close(arrivals->stop);
	free(arrivals);
}
