// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include "base/error.h"
#include "base/spell.h"
#include "base/thread.h"
#include "net/relay/backlog.h"

#define MAX_EVENTS_SIZE		(64 << 20)
#define MAX_REPORTS_SIZE	(1 << 20)
#define REPORT_SIZE		(3 * EVRING_ERROR_SIZE)

#define SETTLE_NS		(200 * NS_PER_MS)
/* At the end, for each piece and for all of them */
#define PATIENCE_NS		(2 * NS_PER_SECOND)
#define CLOSING_NS		(10 * NS_PER_SECOND)

struct chunk {
	STAILQ_ENTRY(chunk) link;
	size_t size, done;
	size_t nr_lines;		/* that are not yet out */
	char text[];			/* terminated */
};

STAILQ_HEAD(chunks, chunk);

struct net_backlog {
	/* Copied, since the thread can outlive the relay. */
	void (*report)(const char *text, void *context);
	void *context;
	FILE *file;			/* instead of those two */
	struct net_backlog *reports;
	size_t limit;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t posted, taken;
	struct chunks chunks;
	size_t size;
	uint64_t nr_posted, nr_taken;	/* chunks */
	uint64_t nr_skipped;		/* lines, since that was last told */
	bool lagging;			/* settling has failed since it was last empty */
	bool writing, paused, closed;
	int error;			/* an errno, after which all is skipped */
};

static bool append(struct net_backlog *backlog, const char *text, size_t size, size_t nr_lines)
{
	struct chunk *chunk = malloc(sizeof(*chunk) + size + 1);

	if (!chunk)
		return false;
	*chunk = (struct chunk){ .size = size, .nr_lines = nr_lines };
	*(char *)mempcpy(chunk->text, text, size) = '\0';
	STAILQ_INSERT_TAIL(&backlog->chunks, chunk, link);
	backlog->size += sizeof(*chunk) + size;
	backlog->nr_posted++;
	pthread_cond_signal(&backlog->posted);
	return true;
}

static void remove_first(struct net_backlog *backlog)
{
	struct chunk *chunk = STAILQ_FIRST(&backlog->chunks);

	STAILQ_REMOVE_HEAD(&backlog->chunks, link);
	backlog->size -= sizeof(*chunk) + chunk->size;
	backlog->nr_taken++;
	backlog->lagging &= backlog->size != 0;
	free(chunk);
}

/* The lock of the events' backlog comes before that of the reports', which tells of itself. */
static void tell_skipped(struct net_backlog *backlog)
{
	char count[EVRING_COUNT_SIZE], text[128];
	int size;

	if (!backlog->nr_skipped)
		return;
	evring_spell_count(count, backlog->nr_skipped);
	backlog->nr_skipped = 0;
	if (backlog->file) {
		evring_backlog_say(backlog->reports, "printing skipped %s events; %s", count,
				   "'evring print' shows them from their traces");
		return;
	}
	size = snprintf(text, sizeof(text), "skipped %s messages; read them as they come", count);
	append(backlog, text, size, 1);
}

/* A pipe takes up to PIPE_BUF at once or not at all, so a stall or an exit tears no such line. */
static ssize_t print_piece(FILE *file, const char *text, size_t size)
{
	const char *newline = memrchr(text, '\n', MIN(size, PIPE_BUF));
	struct pollfd wait = { fileno(file), POLLOUT, 0 };
	ssize_t done;

	size = newline ? (size_t)(newline + 1 - text) : MIN(size, PIPE_BUF);
	if (wait.fd < 0)
		return fwrite(text, size, 1, file) && !fflush(file) ? (ssize_t)size : -1;
	/* Stalled inside stdio, this thread would hold a lock that exit() may need. */
	while ((done = write(wait.fd, text, size)) < 0 && (errno == EAGAIN || errno == EINTR))
		poll(&wait, 1, -1);
	return done;
}

/* Without the lock. Return how much of @chunk went out, or -errno. */
static ssize_t hand_over(const struct net_backlog *backlog, const struct chunk *chunk)
{
	ssize_t done;

	if (!backlog->file) {
		backlog->report(chunk->text, backlog->context);
		return (ssize_t)chunk->size;
	}
	done = print_piece(backlog->file, chunk->text + chunk->done, chunk->size - chunk->done);
	return done < 0 ? -errno : done;
}

static void advance(struct net_backlog *backlog, struct chunk *chunk, size_t size)
{
	const char *at = chunk->text + chunk->done, *end = at + size;

	chunk->done += size;
	if (chunk->done < chunk->size) {
		for (; (at = memchr(at, '\n', end - at)); at++)
			chunk->nr_lines--;
		return;
	}
	remove_first(backlog);
	/* Resuming only now makes for few gaps, and so for few reports of them. */
	if (backlog->size <= backlog->limit / 2)
		tell_skipped(backlog);
}

static void give_up(struct net_backlog *backlog, int error)
{
	backlog->error = error;
	errno = error;
	evring_backlog_say(backlog->reports, "events are stored, but no longer printed: %m");
	while (backlog->size) {
		backlog->nr_skipped += STAILQ_FIRST(&backlog->chunks)->nr_lines;
		remove_first(backlog);
	}
}

static void free_backlog(struct net_backlog *backlog)
{
	while (backlog->size)
		remove_first(backlog);
	pthread_cond_destroy(&backlog->taken);
	pthread_cond_destroy(&backlog->posted);
	pthread_mutex_destroy(&backlog->lock);
	free(backlog);
}

/* The thread frees the backlog, since closing cannot wait for a write that is stuck. */
static void *drain(void *argument)
{
	struct net_backlog *backlog = argument;

	pthread_mutex_lock(&backlog->lock);
	while (!backlog->closed) {
		struct chunk *chunk = STAILQ_FIRST(&backlog->chunks);
		ssize_t done;

		if (!chunk || backlog->paused) {
			pthread_cond_wait(&backlog->posted, &backlog->lock);
			continue;
		}
		backlog->writing = true;
		pthread_mutex_unlock(&backlog->lock);
		done = hand_over(backlog, chunk);
		pthread_mutex_lock(&backlog->lock);
		backlog->writing = false;
		if (backlog->closed)
			break;
		if (done < 0)
			give_up(backlog, (int)-done);
		else
			advance(backlog, chunk, done);
		pthread_cond_broadcast(&backlog->taken);
	}
	pthread_mutex_unlock(&backlog->lock);
	free_backlog(backlog);
	return NULL;
}

static struct net_backlog *start(const struct net_backlog *model)
{
	struct net_backlog *backlog = malloc(sizeof(*backlog));
	int error;

	if (!backlog) {
		evring_no_memory();
		return NULL;
	}
	*backlog = *model;
	STAILQ_INIT(&backlog->chunks);
	pthread_mutex_init(&backlog->lock, NULL);
	pthread_cond_init(&backlog->posted, NULL);
	pthread_cond_init(&backlog->taken, NULL);
	error = evring_thread_start(&backlog->thread, drain, backlog);
	if (!error)
		return backlog;
	free_backlog(backlog);
	evring_fail(error, "cannot start a thread: %m; raise 'ulimit -u'");
	return NULL;
}

struct net_backlog *evring_backlog_for_reports(const struct evring_relay_options *options)
{
	return start(&(struct net_backlog){
		.report = options->report,
		.context = options->context,
		.limit = MAX_REPORTS_SIZE,
	});
}

struct net_backlog *evring_backlog_for_events(const struct evring_relay_options *options,
					      struct net_backlog *reports)
{
	fflush(options->print);
	return start(&(struct net_backlog){
		.file = options->print,
		.reports = reports,
		.limit = MAX_EVENTS_SIZE,
	});
}

static bool is_skipping(const struct net_backlog *backlog)
{
	return backlog->error || backlog->nr_skipped;
}

bool evring_backlog_is_skipping(struct net_backlog *backlog)
{
	bool skipping;

	pthread_mutex_lock(&backlog->lock);
	skipping = is_skipping(backlog);
	pthread_mutex_unlock(&backlog->lock);
	return skipping;
}

static void skip(struct net_backlog *backlog, size_t nr_lines)
{
	bool begins = !is_skipping(backlog);

	backlog->nr_skipped += nr_lines;
	if (backlog->error)
		return;
	/* The reader may have caught up since, or the lines were too long by themselves. */
	if (backlog->size <= backlog->limit / 2)
		tell_skipped(backlog);
	else if (begins)
		evring_backlog_say(backlog->reports, "printing skips events until its reader %s",
				   "catches up; storing goes on");
}

void evring_backlog_post(struct net_backlog *backlog, const char *text, size_t size,
			 size_t nr_lines)
{
	if (!nr_lines)
		return;
	pthread_mutex_lock(&backlog->lock);
	if (!text || is_skipping(backlog) || backlog->size + size > backlog->limit ||
	    !append(backlog, text, size, nr_lines))
		skip(backlog, nr_lines);
	pthread_mutex_unlock(&backlog->lock);
}

void evring_backlog_say(struct net_backlog *backlog, const char *format, ...)
{
	char text[REPORT_SIZE];
	va_list arguments;

	if (!backlog)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	evring_backlog_post(backlog, text, strlen(text), 1);
}

/* Return whether the reader took something before that time of evring_monotonic_ns(). */
static bool await_reader(struct net_backlog *backlog, uint64_t deadline)
{
	struct timespec until = { (time_t)(deadline / NS_PER_SECOND),
				  (long)(deadline % NS_PER_SECOND) };

	return !pthread_cond_clockwait(&backlog->taken, &backlog->lock, CLOCK_MONOTONIC, &until);
}

void evring_backlog_settle(struct net_backlog *backlog)
{
	uint64_t deadline = evring_monotonic_ns() + SETTLE_NS, goal;

	if (!backlog)
		return;
	pthread_mutex_lock(&backlog->lock);
	goal = backlog->nr_posted;
	while (backlog->nr_taken < goal && !backlog->lagging)
		if (!await_reader(backlog, deadline))
			backlog->lagging = backlog->nr_taken < goal;
	pthread_mutex_unlock(&backlog->lock);
}

static void await_rest(struct net_backlog *backlog)
{
	uint64_t now = evring_monotonic_ns(), deadline = now + CLOSING_NS;

	for (; backlog->size && now < deadline; now = evring_monotonic_ns())
		if (!await_reader(backlog, now + PATIENCE_NS))
			return;
	/* A piece that is on its way would otherwise be both printed and counted as skipped. */
	backlog->paused = true;
	if (backlog->writing)
		await_reader(backlog, now + PATIENCE_NS);
}

int evring_backlog_close(struct net_backlog *backlog)
{
	const struct chunk *chunk;
	pthread_t thread;
	bool stuck;
	int error;

	if (!backlog)
		return 0;
	pthread_mutex_lock(&backlog->lock);
	await_rest(backlog);
	STAILQ_FOREACH(chunk, &backlog->chunks, link)
		backlog->nr_skipped += chunk->nr_lines;
	tell_skipped(backlog);
	thread = backlog->thread;
	stuck = backlog->writing;
	error = backlog->error;
	backlog->closed = true;
	pthread_cond_signal(&backlog->posted);
	pthread_mutex_unlock(&backlog->lock);

	if (stuck)
		pthread_detach(thread);
	else
		pthread_join(thread, NULL);
	return error ? evring_fail(error, "cannot write the events: %m") : 0;
}
