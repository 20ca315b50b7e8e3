// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include "base/error.h"
#include "base/thread.h"
#include "record/arrivals.h"
#include "record/functions.h"
#include "record/tracepoints.h"

struct evring_arrivals {
	struct evring_offers *offers;
	int stop;
	pthread_t thread;
};

/* Functions wait until all are known, since they share their types and a budget of memory. */
static int take_event(int fd, struct evring_ioc_new_events *request,
		      struct evring_functions *functions)
{
	char *symbol = request->name, *module;
	int error;

	if (request->address) {
		module = strsep(&symbol, ":");
		if (!symbol)
			return 0;
		return evring_functions_add(functions, module, symbol, request->address);
	}
	error = evring_tracepoints_offer(fd, request->name);
	/* The kernel switches off the tracepoints of a module that was forced in. */
	return error == -ENOENT ? 0 : error;
}

/* If the kernel gets no answer, it marks the recording as incomplete by itself. */
static void offer_module(struct evring_offers *offers)
{
	struct evring_ioc_new_events request = {};
	struct evring_functions functions = {};
	uint32_t outcome = EVRING_NEW_EVENTS_DONE;
	uint64_t serial = 0;

	/* With another serial, the first module has given up waiting. */
	while (!evring_ioctl(offers->fd, NEW_EVENTS, &request) &&
	       (!serial || request.serial == serial)) {
		serial = request.serial;
		if (*request.name) {
			if (take_event(offers->fd, &request, &functions))
				outcome |= EVRING_NEW_EVENTS_FAILED;
			continue;
		}
		if (functions.count &&
		    evring_functions_offer_new(offers, &functions, request.loader))
			outcome |= EVRING_NEW_EVENTS_FAILED;
		request.flags = outcome;
		evring_ioctl(offers->fd, NEW_EVENTS, &request);
		break;
	}
	evring_functions_clear(&functions);
}

static void *watch(void *argument)
{
	struct evring_arrivals *arrivals = argument;
	struct pollfd waits[] = {
		{ arrivals->offers->fd, POLLPRI, 0 }, { arrivals->stop, POLLIN, 0 },
	};

	while (!waits[1].revents)
		if (poll(waits, 2, -1) > 0 && waits[0].revents)
			offer_module(arrivals->offers);
	return NULL;
}

struct evring_arrivals *evring_arrivals_start(struct evring_offers *offers)
{
	struct evring_arrivals *arrivals = malloc(sizeof(*arrivals));
	struct evring_ioc_new_events request = {};
	int error;

	if (!arrivals) {
		evring_no_memory();
		return NULL;
	}
	arrivals->offers = offers;
	arrivals->stop = eventfd(0, EFD_CLOEXEC);
	error = arrivals->stop < 0 ? errno : -evring_ioctl(offers->fd, NEW_EVENTS, &request);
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
