// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/error.h"
#include "record/clock.h"
#include "record/device.h"

static int ask(int fd, uint64_t number, struct evring_ioc_clock *request)
{
	int error;

	*request = (struct evring_ioc_clock){ .number = number };
	error = evring_ioctl(fd, CLOCK, request);
	if (error == -ENOTTY)
		return evring_fail(ENOTTY, "the loaded evring.ko is older than this evring; %s",
				   "run 'sudo rmmod evring', and load the new one");
	return error ? evring_fail(-error, "cannot read the module's clock: %m") : 0;
}

int evring_clock_open(struct evring_clock *clock, int fd)
{
	struct evring_ioc_clock request;
	int error = ask(fd, UINT64_MAX, &request);

	if (error)
		return error;
	*clock = (struct evring_clock){
		.fd = fd,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.next = request.nr_steps,
	};
	return evring_wall_clock_add(&clock->wall, request.step);
}

void evring_clock_close(struct evring_clock *clock)
{
	free(clock->wall.steps);
}

/* After evring_clock_open() has worked, these two cannot fail. */
uint64_t evring_clock_now(int fd)
{
	struct evring_ioc_clock request;

	ask(fd, 0, &request);
	return request.now;
}

uint64_t evring_clock_frozen_at(int fd)
{
	struct evring_ioc_clock request;

	ask(fd, 0, &request);
	return request.frozen_at;
}

static int update(struct evring_clock *clock)
{
	struct evring_ioc_clock request;

	for (;;) {
		uint64_t last = clock->wall.steps[clock->wall.count - 1].time;
		int error = ask(clock->fd, clock->next, &request);

		if (error || request.nr_steps == clock->next)
			return error;
		if (request.number > clock->next)
			clock->missed_until = request.step.time;
		/* The clock that stamps the steps can go back by a few nanoseconds. */
		request.step.time = MAX(request.step.time, last + 1);
		error = evring_wall_clock_add(&clock->wall, request.step);
		if (error)
			return error;
		clock->next = request.number + 1;
	}
}

int evring_clock_update(struct evring_clock *clock)
{
	int error;

	pthread_mutex_lock(&clock->lock);
	error = update(clock);
	pthread_mutex_unlock(&clock->lock);
	return error;
}

int evring_clock_store(struct evring_clock *clock, struct evring_store *store, uint64_t from,
		       uint32_t *nr_given)
{
	int error;

	pthread_mutex_lock(&clock->lock);
	error = update(clock);
	if (error)
		evring_store_lacks_classes(store, error);
	else if (*nr_given != clock->wall.count)
		error = evring_store_steps(store, &clock->wall, from);
	*nr_given = clock->wall.count;
	pthread_mutex_unlock(&clock->lock);
	return error;
}

bool evring_clock_has_missed(struct evring_clock *clock, uint64_t from)
{
	bool missed;

	pthread_mutex_lock(&clock->lock);
	missed = clock->missed_until > from;
	pthread_mutex_unlock(&clock->lock);
	return missed;
}
