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

struct evring_spool {
	struct evring_session *session;
	struct evring_rotation rotation;
	struct evring_series *series;	/* NULL for one trace */
	unsigned long claimed;		/* bytes of the piece; at their most while being written */

	pthread_rwlock_t lock;		/* writing packets shares it, and rotating has it alone */
	struct evring_outlet *outlet;	/* NULL once a piece could not be started */
	unsigned int index;
	uint64_t deadline;		/* or UINT64_MAX */
	struct evring_handover handover;
	struct evring_cap cap;
	struct evring_store_totals closed;
	int error;
	char error_text[EVRING_ERROR_SIZE];
};

int evring_rotation_choose(struct evring_rotation *rotation, struct evring_session *session,
			   const char *path, const struct evring_storage_options *options)
{
	uint64_t packet = 0;

	*rotation = (struct evring_rotation){};
	if (session->flight && evring_is_url(path))
		return evring_fail(EINVAL, "snapshots cannot be sent; give --flight a folder");
	if (!options || !(options->rotate_size | options->rotate_ns | options->max_size))
		return 0;
	if (session->flight || evring_is_url(path))
		return evring_fail(EINVAL, "%s; leave out --rotate-size, --rotate-time and %s",
				   session->flight ? "snapshots do not rotate" :
						     "a relay stores one trace", "--max-size");
	*rotation = (struct evring_rotation){
		options->rotate_size ?: options->max_size / DEFAULT_PIECES,
		MIN(options->rotate_ns, INT64_MAX), options->max_size,
	};
	for (unsigned int id = 0; id < session->desc.nr_channels; id++) {
		packet = MAX(packet, session->channels[id].packet_size);
		if (rotation->ns && session->flush_ms[id])
			session->flush_ms[id] = MIN(session->flush_ms[id],
						    rotation->ns / NS_PER_MS / 4);
	}
	if (rotation->ns && rotation->ns < MIN_PERIOD_NS)
		return evring_fail(EINVAL, "a piece lasts at least 10ms; raise --rotate-time");
	if ((options->rotate_size || options->max_size) && rotation->size < packet)
		return evring_fail(EINVAL, "a piece of %" PRIu64 " bytes cannot hold a packet of %"
				   PRIu64 "K; raise %s, or lower --packet-size", rotation->size,
				   packet >> 10,
				   options->rotate_size ? "--rotate-size" : "--max-size");
	if (rotation->max_size && rotation->size > rotation->max_size / 2)
		return evring_fail(EINVAL, "--max-size must hold two pieces; raise it, or lower %s",
				   "--rotate-size");
	return 0;
}

static int open_piece(struct evring_spool *spool)
{
	struct evring_session *session = spool->session;
	struct evring_store *store = evring_series_add(spool->series, spool->index, &session->desc);

	spool->outlet = evring_outlet_open(session, store, &spool->handover);
	if (!spool->outlet)
		return -errno;
	uatomic_set(&spool->claimed, 0);
	spool->deadline = spool->rotation.ns ? evring_clock_now(session->fd) + spool->rotation.ns :
					       UINT64_MAX;
	return 0;
}

static int stop_syncing(struct evring_spool *spool)
{
	int error = evring_syncer_stop(spool->session->desc.syncer);

	spool->session->desc.syncer = NULL;
	return error;
}

static void free_spool(struct evring_spool *spool)
{
	evring_handover_clear(&spool->handover);
	evring_cap_release(&spool->cap);
	evring_series_close(spool->series);
	pthread_rwlock_destroy(&spool->lock);
	free(spool);
}

void evring_spool_discard(struct evring_spool *spool)
{
	if (spool->outlet)
		evring_outlet_discard(spool->outlet);
	stop_syncing(spool);
	if (spool->series)
		evring_series_remove(spool->series);
	free_spool(spool);
}

struct evring_spool *evring_spool_open(struct evring_session *session, const char *path,
				       bool force, const struct evring_rotation *rotation)
{
	struct evring_spool *spool = malloc(sizeof(*spool));
	int error;

	if (!spool) {
		evring_no_memory();
		return NULL;
	}
	*spool = (struct evring_spool){
		.session = session,
		.rotation = *rotation,
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
	};
	session->desc.remote = evring_link_for(path);
	session->desc.syncer = evring_syncer_start();
	if (!session->desc.syncer) {
		error = -errno;
	} else if (rotation->size || rotation->ns) {
		spool->series = evring_series_create(path, force);
		error = spool->series ? open_piece(spool) : -errno;
	} else {
		spool->outlet = evring_outlet_open(session,
						   evring_store_create(path, &session->desc, force),
						   NULL);
		error = spool->outlet ? 0 : -errno;
	}
	if (!error)
		return spool;
	evring_spool_discard(spool);
	errno = -error;
	return NULL;
}

int evring_spool_describe(struct evring_spool *spool)
{
	int error;

	pthread_rwlock_rdlock(&spool->lock);
	error = spool->outlet ? evring_outlet_describe(spool->outlet) : 0;
	pthread_rwlock_unlock(&spool->lock);
	return error;
}

/* Leave room for a whole new piece, with as much beside its packets as the last had when open. */
static int keep_to_cap(struct evring_spool *spool, uint64_t open_size, uint64_t stream_bytes)
{
	uint64_t needed = spool->rotation.size + open_size - MIN(open_size, stream_bytes);
	uint64_t max_size = spool->rotation.max_size;

	if (!max_size)
		return 0;
	return evring_cap_add(&spool->cap, spool->session, &spool->handover,
			      evring_series_size(spool->series, spool->index - 1), stream_bytes) ?:
	       evring_cap_trim(&spool->cap, spool->session, spool->series,
			       max_size - MIN(max_size, needed));
}

static int rotate(struct evring_spool *spool)
{
	uint64_t size = evring_outlet_disk_size(spool->outlet), before = spool->closed.bytes;
	int error = evring_outlet_pass_on(spool->outlet, &spool->closed);

	spool->outlet = NULL;
	spool->index++;
	if (!error && (spool->index % FLUSH_EVERY == 0 ||
		       evring_clock_now(spool->session->fd) >= spool->deadline))
		/* This fails only once the session has stopped, which flushes too. */
		evring_session_flush(spool->session);
	return error ?: keep_to_cap(spool, size, spool->closed.bytes - before) ?: open_piece(spool);
}

/* Unless another thread has ended the piece with @index already. */
static void end_piece(struct evring_spool *spool, unsigned int index)
{
	pthread_rwlock_wrlock(&spool->lock);
	if (spool->index == index) {
		spool->error = rotate(spool);
		snprintf(spool->error_text, sizeof(spool->error_text), "%s", evring_error());
	}
	pthread_rwlock_unlock(&spool->lock);
}

static size_t size_of(const struct evring_packet *packet)
{
	return packet->content_size / 8;
}

/* Return how many of @packets belong in this piece, and add their size to *@claim. */
static unsigned int claim_room(struct evring_spool *spool,
			       const struct evring_packet *const *packets, unsigned int count,
			       size_t *claim)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		size_t size = size_of(packets[i]), all = uatomic_add_return(&spool->claimed, size);

		if (all > size && (packets[i]->timestamp_begin >= spool->deadline ||
				   (spool->rotation.size && all > spool->rotation.size))) {
			uatomic_sub(&spool->claimed, size);
			break;
		}
		*claim += size;
	}
	return i;
}

/* Return how many of @tap's packets, from @first on, are dealt with. */
static unsigned int write_some(struct evring_spool *spool, const struct evring_tap *tap,
			       unsigned int first, int *error)
{
	unsigned int count = tap->count - first;
	uint64_t before;
	size_t claim = 0;

	if (!spool->outlet) {
		while (first < tap->count)
			uatomic_add(&spool->closed.lost[EVRING_LOSS_IO],
				    tap->packets[first++]->nr_events);
		*error = evring_fail(-spool->error, "%s", spool->error_text);
		return count;
	}
	if (spool->series)
		count = claim_room(spool, tap->packets + first, count, &claim);
	if (!count)
		return 0;
	before = evring_outlet_bytes(spool->outlet, tap);
	*error = evring_outlet_write(spool->outlet, tap, first, count) ?: *error;
	uatomic_add(&spool->claimed, evring_outlet_bytes(spool->outlet, tap) - before - claim);
	return count;
}

int evring_spool_write(struct evring_spool *spool, const struct evring_tap *tap)
{
	int error = 0;

	for (unsigned int done = 0, count, index; done < tap->count; done += count) {
		pthread_rwlock_rdlock(&spool->lock);
		index = spool->index;
		count = write_some(spool, tap, done, &error);
		pthread_rwlock_unlock(&spool->lock);
		if (!count)
			end_piece(spool, index);
	}
	return error;
}

static void add_closed(struct evring_spool *spool, struct evring_store_totals *totals)
{
	totals->events += spool->closed.events - spool->cap.deleted_events;
	totals->bytes += spool->closed.bytes - spool->cap.deleted_bytes;
	totals->lost[EVRING_LOSS_IO] += uatomic_read(&spool->closed.lost[EVRING_LOSS_IO]);
	totals->lost[EVRING_LOSS_DELETED] += spool->cap.deleted_events;
}

void evring_spool_totals(struct evring_spool *spool, struct evring_store_totals *totals)
{
	pthread_rwlock_rdlock(&spool->lock);
	add_closed(spool, totals);
	if (spool->outlet)
		evring_outlet_totals(spool->outlet, totals);
	pthread_rwlock_unlock(&spool->lock);
}

int evring_spool_close(struct evring_spool *spool, const char *incomplete,
		       struct evring_store_totals *totals)
{
	int error = spool->outlet ? evring_outlet_close(spool->outlet, incomplete, totals) :
				    evring_fail(-spool->error, "%s", spool->error_text);

	error = stop_syncing(spool) ?: error;
	add_closed(spool, totals);
	free_spool(spool);
	return error;
}
