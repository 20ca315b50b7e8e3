/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The inside of a store, for its streams and for conversion. */
#ifndef EVRING_LIB_CTF_WRITE_WRITER_H
#define EVRING_LIB_CTF_WRITE_WRITER_H

#include <pthread.h>
#include <sys/queue.h>
#include "base/error.h"
#include "codec/pool.h"
#include "ctf/read/dir.h"
#include "ctf/write/remote.h"
#include "ctf/write/store.h"
#include "ctf/write/syncer.h"

struct evring_store {
	struct ctf_folder folder;
	struct evring_remote *remote;	/* instead of @folder, or NULL */
	struct evring_pool *pool;	/* NULL if writers apply any schemes themselves */
	struct ctf_trace trace;
	pthread_mutex_t lock;		/* for all that follows, and @trace's classes */
	struct evring_stream **streams;
	uint32_t nr_streams;
	uint32_t nr_expected;		/* streams, by a relay, which sees an idle one only end */

	uint32_t nr_declared;		/* classes in the metadata file */
	uint32_t nr_posted_channels, nr_posted_steps;
	bool classes_changed;
	long metadata_size;
	bool has_reserve;
	bool lacks_steps;		/* of the wall clock, so that some dates are wrong */
	unsigned long nr_replaced;	/* files */

	bool dirty;			/* atomic: something was written since the last sync */
	struct evring_syncer *syncer;	/* or NULL. Its lock covers the next two */

	TAILQ_ENTRY(evring_store) syncer_link;
	bool retired;

	int undescribed;		/* an error, if packets may use ids that the files lack */
	int error;			/* the first */
	char error_text[EVRING_ERROR_SIZE];
};

static inline void ctf_store_mark_dirty(struct evring_store *store)
{
	/* Pairs with the acquire in evring_ctf_store_sync(). */
	__atomic_store_n(&store->dirty, true, __ATOMIC_RELEASE);
}

/* How far a stream's file has got. */
struct ctf_position {
	struct evring_packet last;	/* the header of its last packet */
	uint64_t size, events;
};

struct evring_stream {
	struct evring_store *store;
	struct ctf_file file;
	size_t context_size;
	int fd;					/* -1 unless it is worth keeping open */
	int error;
	bool removed;				/* its file was, by someone else */
	ino_t inode;
	uid_t owner;
	struct ctf_position now, before;	/* with and without the last packet */
	struct evring_stream_totals totals;
	uint64_t earliest;			/* of its packets with events, or 0 */

	struct evring_stream_base base;
	struct evring_stream_base next;		/* the ring's counts after all packets given */
	bool ended;
	uint64_t end_time;
};

/* A store with no files yet, and no clock, host or channels from @desc. */
struct evring_store *evring_ctf_store_new(const char *path, const struct evring_trace_desc *desc,
					  bool force);
/* Have threads apply any schemes, instead of whoever writes. */
int evring_ctf_store_add_pool(struct evring_store *store);
/* Go on with the trace that a relay left in @parent, less any torn packet, and with no reserve. */
struct evring_store *evring_ctf_store_resume(const struct ctf_folder *parent, const char *name);
/* Where the file's whole packets end. A size of 0 means that it has none. */
int evring_ctf_find_end(const struct ctf_dir *dir, const struct ctf_stream_file *file,
			struct ctf_position *end);
/* One that has no folder either. */
struct evring_store *evring_ctf_store_empty(void);
/* Set space aside, to finish with on a full disk. */
int evring_ctf_store_reserve(struct evring_store *store);
/* Make that space enough for the streams, classes and steps that there are now. */
int evring_ctf_store_grow_reserve(struct evring_store *store);
/* Take @stream, even after a failure. */
int evring_ctf_store_adopt(struct evring_store *store, struct evring_stream *stream);
/* Keep @err and evring_error() for evring_store_close(), if it is the first. Return @err. */
int evring_ctf_store_failed(struct evring_store *store, int err);
/* Write all files but the streams, as they stand. */
int evring_ctf_store_describe(struct evring_store *store);
/* With the store's lock held: write the description, or send it. */
int evring_ctf_store_write_description(struct evring_store *store);
/* With the store's lock held: replace a file that describes the trace. Return its size. */
long evring_ctf_store_replace(struct evring_store *store, const char *name,
			      int (*print)(const void *data, FILE *out), const void *data);
/* For the syncer. After a failure, all packets count as I/O loss. */
void evring_ctf_store_sync(struct evring_store *store);
/* Send a relay the channels, steps and classes that it lacks. A folder can wait. */
int evring_ctf_store_catch_up(struct evring_store *store);

int evring_ctf_stream_start(struct evring_stream *stream);
/* Take @fd, which is that of the stream's file. */
void evring_ctf_stream_attach(struct evring_stream *stream, int fd);
/*
 * The two halves of evring_stream_write(). The first returns whether there is a @packet
 * to store, which points into @plain or, if that would come out the same, at @sealed.
 * The second takes up to EVRING_POOL_BATCH, of which all or none have a @sealed.
 */
bool evring_ctf_stream_accept(struct evring_stream *stream, const struct evring_packet *plain,
			      const struct evring_packet *sealed, struct evring_outgoing *packet);
int evring_ctf_stream_store(struct evring_stream *stream, struct evring_outgoing *packets,
			    unsigned int count);
/* Write the final packet, and close the file. */
int evring_ctf_stream_finish(struct evring_stream *stream);

#endif
