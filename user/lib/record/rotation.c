// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The thread whose packet no longer belongs in a piece starts the next. So no piece
 * is empty, and one ends only when an event comes after it.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <urcu/uatomic.h>
#include "base/error.h"
#include "base/url.h"
#include "ctf/write/syncer.h"
#include "net/link.h"
#include "record/cap.h"
#include "record/rotation.h"

#define MIN_PERIOD_NS	(10 * NS_PER_MS)
#define DEFAULT_PIECES	8
/* A quiet CPU's packet then spans few enough pieces for readers to keep open. */
#define FLUSH_EVERY	8

struct evring_rotation {
	struct evring_session *session;
	struct evring_rotation_limits limits;
	struct evring_series *series;	/* NULL for one trace */
	unsigned long claimed;		/* bytes of the piece; at their most while being written */

	pthread_rwlock_t lock;		/* writing packets shares it, and rotating has it alone */
	struct evring_trace_writer *writer;	/* NULL once a piece could not be started */
	unsigned int index;
	uint64_t deadline;		/* or UINT64_MAX */
	struct evring_handover handover;
	struct evring_cap cap;
	struct evring_store_totals closed;
	int error;
	char error_text[EVRING_ERROR_SIZE];
};

int evring_rotation_choose(struct evring_rotation_limits *limits, struct evring_session *session,
			   const char *path, const struct evring_storage_options *options)
{
	uint64_t packet = 0;

	*limits = (struct evring_rotation_limits){};
	if (!options || !(options->rotate_size | options->rotate_ns | options->max_size))
		return 0;
	if (evring_is_url(path))
		return evring_fail(EINVAL, "a relay stores one trace; leave out --rotate-size, %s",
				   "--rotate-time and --max-size");
	if (session->flight && (options->rotate_size || options->rotate_ns))
		return evring_fail(EINVAL, "snapshots do not rotate; leave out %s",
				   "--rotate-size and --rotate-time");
	if (session->flight) {
		limits->max_size = options->max_size;
		return 0;
	}
	*limits = (struct evring_rotation_limits){
		options->rotate_size ?: options->max_size / DEFAULT_PIECES,
		MIN(options->rotate_ns, INT64_MAX), options->max_size,
	};
	for (unsigned int id = 0; id < session->desc.nr_channels; id++) {
		packet = MAX(packet, session->channels[id].packet_size);
		if (limits->ns && session->flush_ms[id])
			session->flush_ms[id] = MIN(session->flush_ms[id],
						    limits->ns / NS_PER_MS / 4);
	}
	if (limits->ns && limits->ns < MIN_PERIOD_NS)
		return evring_fail(EINVAL, "a piece lasts at least 10ms; raise --rotate-time");
	if ((options->rotate_size || options->max_size) && limits->size < packet)
		return evring_fail(EINVAL, "a piece of %" PRIu64 " bytes cannot hold a packet of %"
				   PRIu64 "K; raise %s, or lower --packet-size", limits->size,
				   packet >> 10,
				   options->rotate_size ? "--rotate-size" : "--max-size");
	if (limits->max_size && limits->size > limits->max_size / 2)
		return evring_fail(EINVAL, "--max-size must hold two pieces; raise it, or lower %s",
				   "--rotate-size");
	return 0;
}

static int open_piece(struct evring_rotation *rotation)
{
	struct evring_session *session = rotation->session;
	struct evring_store *store = evring_series_add(rotation->series, rotation->index,
						       &session->desc);

	rotation->writer = evring_trace_writer_open(session, store, &rotation->handover);
	if (!rotation->writer)
		return -errno;
	uatomic_set(&rotation->claimed, 0);
	rotation->deadline = rotation->limits.ns ?
				     evring_clock_now(session->fd) + rotation->limits.ns :
				     UINT64_MAX;
	return 0;
}

static int open_series(struct evring_rotation *rotation, const char *path,
		       enum evring_if_present if_present)
{
	const struct evring_rotation_limits *limits = &rotation->limits;

	rotation->series = evring_series_create(path, if_present);
	if (!rotation->series)
		return -errno;
	if (limits->max_size &&
	    (evring_cap_adopt(&rotation->cap, rotation->series) ||
	     evring_cap_trim(&rotation->cap, rotation->session, rotation->series,
			     limits->max_size - limits->size)))
		return -errno;
	return open_piece(rotation);
}

static int stop_syncing(struct evring_rotation *rotation)
{
	int error = evring_syncer_stop(rotation->session->desc.syncer);

	rotation->session->desc.syncer = NULL;
	return error;
}

static void free_rotation(struct evring_rotation *rotation)
{
	evring_handover_clear(&rotation->handover);
	evring_cap_release(&rotation->cap);
	evring_series_close(rotation->series);
	pthread_rwlock_destroy(&rotation->lock);
	free(rotation);
}

void evring_rotation_discard(struct evring_rotation *rotation)
{
	if (rotation->writer)
		evring_trace_writer_discard(rotation->writer);
	stop_syncing(rotation);
	if (rotation->series)
		evring_series_remove(rotation->series);
	free_rotation(rotation);
}

struct evring_rotation *evring_rotation_open(struct evring_session *session, const char *path,
					     enum evring_if_present if_present,
					     const struct evring_rotation_limits *limits)
{
	struct evring_rotation *rotation = malloc(sizeof(*rotation));
	int error;

	if (!rotation) {
		evring_no_memory();
		return NULL;
	}
	*rotation = (struct evring_rotation){
		.session = session,
		.limits = *limits,
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
	};
	session->desc.remote = evring_link_for(path);
	session->desc.syncer = evring_syncer_start();
	if (!session->desc.syncer) {
		error = -errno;
	} else if (limits->size || limits->ns || if_present == EVRING_CONTINUE) {
		error = open_series(rotation, path, if_present);
	} else {
		struct evring_store *store = evring_store_create(path, &session->desc,
								 if_present == EVRING_REPLACE);

		rotation->writer = evring_trace_writer_open(session, store, NULL);
		error = rotation->writer ? 0 : -errno;
	}
	if (!error)
		return rotation;
	evring_rotation_discard(rotation);
	errno = -error;
	return NULL;
}

int evring_rotation_describe(struct evring_rotation *rotation)
{
	int error;

	pthread_rwlock_rdlock(&rotation->lock);
	error = rotation->writer ? evring_trace_writer_describe(rotation->writer) : 0;
	pthread_rwlock_unlock(&rotation->lock);
	return error;
}

/* Leave room for a whole new piece, with as much beside its packets as the last had when open. */
static int keep_to_cap(struct evring_rotation *rotation, uint64_t open_size, uint64_t stream_bytes)
{
	uint64_t needed = rotation->limits.size + open_size - MIN(open_size, stream_bytes);
	uint64_t max_size = rotation->limits.max_size;
	int error;

	if (!max_size)
		return 0;
	error = evring_cap_add(&rotation->cap, rotation->session, &rotation->handover,
			       evring_series_size(rotation->series, rotation->index - 1),
			       stream_bytes);
	if (error)
		return error;
	return evring_cap_trim(&rotation->cap, rotation->session, rotation->series,
			       max_size - MIN(max_size, needed));
}

static int rotate(struct evring_rotation *rotation)
{
	uint64_t size = evring_trace_writer_disk_size(rotation->writer);
	uint64_t before = rotation->closed.bytes;
	int error = evring_trace_writer_pass_on(rotation->writer, &rotation->closed);

	rotation->writer = NULL;
	rotation->index++;
	if (!error && (rotation->index % FLUSH_EVERY == 0 ||
		       evring_clock_now(rotation->session->fd) >= rotation->deadline))
		/* This fails only once the session has stopped, which flushes too. */
		evring_session_flush(rotation->session);
	if (error)
		return error;
	error = keep_to_cap(rotation, size, rotation->closed.bytes - before);
	if (error)
		return error;
	return open_piece(rotation);
}

/* Unless another thread has ended the piece with @index already. */
static void end_piece(struct evring_rotation *rotation, unsigned int index)
{
	pthread_rwlock_wrlock(&rotation->lock);
	if (rotation->index == index) {
		rotation->error = rotate(rotation);
		snprintf(rotation->error_text, sizeof(rotation->error_text), "%s", evring_error());
	}
	pthread_rwlock_unlock(&rotation->lock);
}

static size_t size_of(const struct evring_packet *packet)
{
	return packet->content_size / 8;
}

/* Return how many of @packets belong in this piece, and add their size to *@claim. */
static unsigned int claim_room(struct evring_rotation *rotation,
			       const struct evring_packet *const *packets, unsigned int count,
			       size_t *claim)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		size_t size = size_of(packets[i]),
		       all = uatomic_add_return(&rotation->claimed, size);

		if (all > size && (packets[i]->timestamp_begin >= rotation->deadline ||
				   (rotation->limits.size && all > rotation->limits.size))) {
			uatomic_sub(&rotation->claimed, size);
			break;
		}
		*claim += size;
	}
	return i;
}

/* Return how many of @tap's packets, from @first on, are dealt with. */
static unsigned int write_some(struct evring_rotation *rotation, const struct evring_tap *tap,
			       unsigned int first, int *error)
{
	unsigned int count = tap->count - first;
	uint64_t before;
	size_t claim = 0;

	if (!rotation->writer) {
		while (first < tap->count)
			uatomic_add(&rotation->closed.lost[EVRING_LOSS_IO],
				    tap->packets[first++]->nr_events);
		*error = evring_fail(-rotation->error, "%s", rotation->error_text);
		return count;
	}
	if (rotation->series)
		count = claim_room(rotation, tap->packets + first, count, &claim);
	if (!count)
		return 0;
	before = evring_trace_writer_bytes(rotation->writer, tap);
	*error = evring_trace_writer_write(rotation->writer, tap, first, count) ?: *error;
	uatomic_add(&rotation->claimed,
		    evring_trace_writer_bytes(rotation->writer, tap) - before - claim);
	return count;
}

int evring_rotation_write(struct evring_rotation *rotation, const struct evring_tap *tap)
{
	int error = 0;

	for (unsigned int done = 0, count, index; done < tap->count; done += count) {
		pthread_rwlock_rdlock(&rotation->lock);
		index = rotation->index;
		count = write_some(rotation, tap, done, &error);
		pthread_rwlock_unlock(&rotation->lock);
		if (!count)
			end_piece(rotation, index);
	}
	return error;
}

static void add_closed(struct evring_rotation *rotation, struct evring_store_totals *totals)
{
	totals->events += rotation->closed.events - rotation->cap.deleted_events;
	totals->bytes += rotation->closed.bytes - rotation->cap.deleted_bytes;
	totals->lost[EVRING_LOSS_IO] += uatomic_read(&rotation->closed.lost[EVRING_LOSS_IO]);
	totals->lost[EVRING_LOSS_DELETED] += rotation->cap.deleted_events;
}

void evring_rotation_totals(struct evring_rotation *rotation, struct evring_store_totals *totals)
{
	pthread_rwlock_rdlock(&rotation->lock);
	add_closed(rotation, totals);
	if (rotation->writer)
		evring_trace_writer_totals(rotation->writer, totals);
	pthread_rwlock_unlock(&rotation->lock);
}

int evring_rotation_close(struct evring_rotation *rotation, const char *incomplete,
			  struct evring_store_totals *totals)
{
	int error = rotation->writer ?
			    evring_trace_writer_close(rotation->writer, incomplete, totals) :
			    evring_fail(-rotation->error, "%s", rotation->error_text);

	error = stop_syncing(rotation) ?: error;
	add_closed(rotation, totals);
	free_rotation(rotation);
	return error;
}
