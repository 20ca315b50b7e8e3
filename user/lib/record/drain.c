// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <urcu-pointer.h>
#include "base/error.h"
#include "record/drain.h"

struct worker {
	struct evring_drain *drain;
	struct evring_tap *taps;	/* one CPU's */
	pthread_t thread;
	int error;
	char error_text[EVRING_ERROR_SIZE];
};

struct evring_drain {
	struct evring_session *session;
	struct evring_rotation *rotation;
	int alarm;
	struct worker *first_failed;
	unsigned int nr_workers;
	struct worker workers[];
};

static void report(struct worker *worker, int error)
{
	if (worker->error)
		return;
	worker->error = error;
	snprintf(worker->error_text, sizeof(worker->error_text), "%s", evring_error());
	/* Publishes the text. Pairs with rcu_dereference() in evring_drain_error(). */
	rcu_cmpxchg_pointer(&worker->drain->first_failed, NULL, worker);
	eventfd_write(worker->drain->alarm, 1);
}

/* After a failed write this goes on, so that the rotation can count what it drops. */
static void drain_batch(struct worker *worker, struct evring_tap *tap)
{
	int error = evring_tap_take(tap);

	if (error) {
		tap->count = 0;
		tap->ended = true;
	} else if (tap->count) {
		error = evring_rotation_write(worker->drain->rotation, tap);
	}
	if (error)
		report(worker, error);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	unsigned int nr_taps = worker->drain->session->desc.nr_channels;

	for (;;) {
		struct pollfd waits[EVRING_MAX_CHANNELS];
		unsigned int nr_waits = 0;
		bool busy = false;

		for (struct evring_tap *tap = worker->taps; tap < worker->taps + nr_taps; tap++) {
			if (!tap->ended)
				drain_batch(worker, tap);
			if (!tap->ended)
				waits[nr_waits++] = (struct pollfd){ tap->fd, POLLIN, 0 };
			busy |= tap->count;
		}
		if (!nr_waits)
			return NULL;
		if (!busy)
			poll(waits, nr_waits, -1);
	}
}

static int start_workers(struct evring_drain *drain, unsigned int count)
{
	int error = 0;

	while (!error && drain->nr_workers < count) {
		struct worker *worker = &drain->workers[drain->nr_workers];

		worker->drain = drain;
		worker->taps = drain->session->taps +
			       (size_t)drain->nr_workers * drain->session->desc.nr_channels;
		error = evring_thread_start(&worker->thread, work, worker);
		drain->nr_workers += !error;
	}
	return error;
}

struct evring_drain *evring_drain_start(struct evring_session *session,
					struct evring_rotation *rotation, int alarm)
{
	unsigned int count = session->nr_taps / session->desc.nr_channels;
	struct evring_drain *drain = calloc(1, sizeof(*drain) + count * sizeof(struct worker));
	int error;

	if (!drain) {
		evring_no_memory();
		return NULL;
	}
	drain->session = session;
	drain->rotation = rotation;
	drain->alarm = alarm;
	error = start_workers(drain, count);
	if (!error)
		return drain;
	evring_session_stop(session);
	evring_drain_finish(drain);
	evring_fail(error, "cannot start a thread for each CPU: %m; raise 'ulimit -u'");
	return NULL;
}

int evring_drain_error(const struct evring_drain *drain)
{
	const struct worker *worker = rcu_dereference(drain->first_failed);

	return worker ? evring_fail(-worker->error, "%s", worker->error_text) : 0;
}

int evring_drain_finish(struct evring_drain *drain)
{
	int error;

	for (unsigned int i = 0; i < drain->nr_workers; i++)
		pthread_join(drain->workers[i].thread, NULL);
	error = evring_drain_error(drain);
	free(drain);
	return error;
}
