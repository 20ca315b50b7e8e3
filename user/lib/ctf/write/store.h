/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing a trace, to a directory or a relay, from finished packets and their classes. */
#ifndef EVRING_LIB_CTF_WRITE_STORE_H
#define EVRING_LIB_CTF_WRITE_STORE_H

#include "codec/schemes.h"
#include "model/class.h"
#include "model/wall_clock.h"

struct ctf_folder;
struct evring_store;
struct evring_stream;
struct evring_syncer;

struct evring_channel_desc {
	const char *name;
	uint32_t context;
	bool overwrite;
	uint32_t packet_size;
	uint32_t nr_packets;
};

/* Copied by evring_store_create(). */
struct evring_trace_desc {
	uint8_t uuid[16];
	int64_t epoch_offset;		/* add to a time for ns since 1970 */
	uint64_t begin;			/* no packet begins earlier */
	const char *host;
	const char *kernel;
	uint8_t boot[16];		/* the kernel's boot id, or zeros */
	unsigned int nr_cpus;		/* each CPU's number is below this */
	unsigned int nr_channels;
	const struct evring_channel_desc *channels;
	struct evring_schemes schemes;
	unsigned int version;		/* of the format, or 0 for the newest */
	uint8_t series[16];		/* the recording that it is a piece of, or zeros */
	bool follows_gap;

	const struct ctf_folder *parent;	/* that the path starts from, or NULL */
	const struct evring_remote_ops *remote;	/* if the path is a URL, or else NULL */
	struct evring_syncer *syncer;		/* or NULL, to sync only at the end */
	bool draft;				/* the path is left alone until the end */
};

/* Whether evring_store_create() may use @path. It changes nothing. */
int evring_store_check_path(const char *path, bool force);

/* Make an empty trace that reads as incomplete. @force replaces only a trace. */
struct evring_store *evring_store_create(const char *path, const struct evring_trace_desc *desc,
					 bool force);

/*
 * Take @size bytes of class entries: new ones, or known ones with newer loss
 * counts. On return the files describe them. One caller at a time.
 */
int evring_store_classes(struct evring_store *store, const void *entries, size_t size);
/* After a failure to get entries: all packets from now on count as I/O loss. Return @err. */
int evring_store_lacks_classes(struct evring_store *store, int err);

/*
 * Take the steps of @clock that come after those that the trace has; the first that it
 * gets is the one that holds at @from. Past the limit, the trace is incomplete.
 */
int evring_store_steps(struct evring_store *store, const struct evring_wall_clock *clock,
		       uint64_t from);
/* No frozen loss in this snapshot is earlier than @time. */
void evring_store_set_frozen_at(struct evring_store *store, uint64_t time);

/* Start a file, with its leading packet. One thread at a time may use a stream. */
struct evring_stream *evring_store_stream(struct evring_store *store, unsigned int channel,
					  unsigned int cpu);

/*
 * Append packets, which are only read. After a failure, which leaves whole
 * packets only, the events of these and all later ones count as I/O loss.
 */
int evring_stream_write(struct evring_stream *stream, const struct evring_packet *const *packets,
			unsigned int count);

/*
 * Set what the stream's final packet says: the time, and the loss by cause, to
 * which the stream adds its own. A stream without this reads as incomplete.
 */
void evring_stream_end(struct evring_stream *stream, uint64_t time,
		       const uint64_t lost[EVRING_LOSS_SLOTS]);

/*
 * One ring may fill several traces, one after another. Each stream then starts
 * from its forerunner's evring_stream_next_base(), taken after evring_stream_end(),
 * and each store from the entries that its forerunner was closed with. Counts are
 * still passed as the ring gives them, and each trace keeps only its own share.
 * Each needs a UUID of its own, or babeltrace2 joins their streams into one.
 */
struct evring_stream_base {
	uint64_t events;
	uint64_t lost[EVRING_LOSS_SLOTS];
	uint64_t sequence;
	uint64_t time;			/* no packet begins earlier */
};

void evring_stream_next_base(const struct evring_stream *stream, struct evring_stream_base *base);
struct evring_stream *evring_store_stream_from(struct evring_store *store, unsigned int channel,
					       unsigned int cpu,
					       const struct evring_stream_base *base);
int evring_store_base_classes(struct evring_store *store, const void *entries, size_t size);

struct evring_stream_totals {
	uint64_t events;
	uint64_t bytes;
	uint64_t lost_io;
};

/* Any thread may ask, at any time. */
void evring_stream_totals(const struct evring_stream *stream, struct evring_stream_totals *totals);

/* What has been stored, and what went missing after it left the ring. */
struct evring_store_totals {
	uint64_t events;
	uint64_t bytes;
	uint64_t lost[EVRING_LOSS_SLOTS];
};

/* Add to @totals. Once all streams are there, any thread may ask at any time. */
void evring_store_totals(const struct evring_store *store, struct evring_store_totals *totals);

/*
 * Write the final packets and the last word on the classes (@entries, as for
 * evring_store_classes()), even on a disk that has filled up, sync the files, and
 * free the store. The trace is complete unless a write has failed or
 * @incomplete gives a reason. Return the first error that the store ever met.
 */
int evring_store_close(struct evring_store *store, const void *entries, size_t size,
		       const char *incomplete);

/* The same in three steps. The final totals are to be had after the first. */
int evring_store_finish(struct evring_store *store, const void *entries, size_t size,
			const char *incomplete);
int evring_store_commit(struct evring_store *store);
void evring_store_free(struct evring_store *store);
/* Leave the last two to the store's syncer. Return its first error with an earlier store. */
int evring_store_retire(struct evring_store *store);
/* Before the end: another piece of a series follows this one. */
void evring_store_set_continued(struct evring_store *store);
/* Of all files in its directory. */
uint64_t evring_store_disk_size(const struct evring_store *store);

/* Free the store and remove its trace. */
void evring_store_discard(struct evring_store *store);

#endif
