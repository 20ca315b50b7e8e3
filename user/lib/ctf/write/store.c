// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A trace directory being written, from its creation to its end. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include "base/array.h"
#include "base/url.h"
#include "ctf/claim.h"
#include "ctf/draft.h"
#include "ctf/write/writer.h"

int evring_store_check_path(const char *path, bool force)
{
	struct ctf_folder folder;
	int err;

	if (evring_is_url(path))
		return 0;
	err = evring_ctf_folder_try(&folder, path, force);
	evring_ctf_folder_close(&folder);
	return err;
}

int evring_ctf_store_failed(struct evring_store *store, int err)
{
	pthread_mutex_lock(&store->lock);
	if (err && !store->error) {
		store->error = err;
		snprintf(store->error_text, sizeof(store->error_text), "%s", evring_error());
	}
	pthread_mutex_unlock(&store->lock);
	return err;
}

static void leave_syncer(struct evring_store *store)
{
	if (store->syncer)
		evring_syncer_remove(store->syncer, store);
}

void evring_store_free(struct evring_store *store)
{
	leave_syncer(store);
	for (uint32_t i = 0; i < store->nr_streams; i++) {
		if (store->streams[i]->fd >= 0)
			close(store->streams[i]->fd);
		free(store->streams[i]);
	}
	free(store->streams);
	evring_pool_free(store->pool);
	if (store->remote)
		store->remote->ops->release(store->remote);
	evring_ctf_trace_release(&store->trace);
	evring_ctf_folder_close(&store->folder);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

void evring_store_discard(struct evring_store *store)
{
	char text[EVRING_ERROR_SIZE];
	int code = errno;

	/* The caller is about to report why it gave up. */
	snprintf(text, sizeof(text), "%s", evring_error());
	leave_syncer(store);
	if (store->folder.fd >= 0 && !store->folder.draft)
		evring_ctf_folder_remove(&store->folder);
	evring_store_free(store);
	evring_fail(code, "%s", text);
}

struct evring_store *evring_ctf_store_empty(void)
{
	struct evring_store *store = calloc(1, sizeof(*store));

	if (!store) {
		evring_no_memory();
		return NULL;
	}
	pthread_mutex_init(&store->lock, NULL);
	store->folder = CTF_NO_FOLDER;
	return store;
}

static int open_place(struct evring_store *store, const char *path,
		      const struct evring_trace_desc *desc, bool force)
{
	int err;

	if (desc->remote) {
		store->remote = desc->remote->open(path, desc->uuid, desc->schemes.key);
		if (!store->remote)
			return -errno;
		store->remote->ops = desc->remote;
		return 0;
	}
	if (desc->draft)
		return evring_ctf_draft_create(&store->folder, path, force);
	err = evring_ctf_folder_create(&store->folder, desc->parent, path, force);
	if (!err && desc->syncer)
		evring_syncer_add(desc->syncer, store);
	return err;
}

int evring_ctf_store_add_pool(struct evring_store *store)
{
	const struct evring_schemes *schemes = &store->trace.seal.schemes;

	if (!evring_schemes_any(schemes) || evring_schemes_only_crc(schemes))
		return 0;
	store->pool = evring_pool_new();
	return store->pool ? 0 : -errno;
}

struct evring_store *evring_ctf_store_new(const char *path, const struct evring_trace_desc *desc,
					  bool force)
{
	struct evring_store *store = evring_ctf_store_empty();
	struct evring_schemes schemes = desc->schemes;
	struct ctf_trace *trace;
	int err;

	if (!store)
		return NULL;
	trace = &store->trace;
	trace->version = desc->version ?: CTF_FORMAT_VERSION;
	memcpy(trace->uuid, desc->uuid, sizeof(trace->uuid));
	memcpy(trace->boot, desc->boot, sizeof(trace->boot));
	memcpy(trace->series, desc->series, sizeof(trace->series));
	trace->follows_gap = desc->follows_gap;
	if (!schemes.of[EVRING_CHECKSUM] && !schemes.unchecked)
		schemes.of[EVRING_CHECKSUM] = EVRING_CHECKSUM_CRC32;
	err = evring_seal_init(&trace->seal, &schemes, trace->uuid, trace->version);
	if (!err)
		err = open_place(store, path, desc, force);
	if (!err)
		return store;
	evring_store_free(store);
	errno = -err;
	return NULL;
}

static int copy_desc(struct ctf_trace *trace, const struct evring_trace_desc *desc)
{
	int err;

	trace->has_epoch = true;
	trace->epoch_offset = desc->epoch_offset;
	trace->begin = desc->begin;
	trace->nr_cpus = desc->nr_cpus;
	for (unsigned int i = 0; i < desc->nr_channels; i++) {
		const struct evring_channel_desc *channel = &desc->channels[i];

		err = evring_ctf_add_channel(trace, &(struct ctf_channel){
			.name = (char *)channel->name,
			.has = channel->context | CTF_HAS_USUAL,
			.origin = i,
			.packet_size = channel->packet_size,
			.nr_packets = channel->nr_packets,
			.overwrite = channel->overwrite,
		});
		if (err < 0)
			return err;
	}
	err = evring_ctf_set_text(&trace->host, desc->host);
	if (err)
		return err;
	return evring_ctf_set_text(&trace->kernel, desc->kernel);
}

struct evring_store *evring_store_create(const char *path, const struct evring_trace_desc *desc,
					 bool force)
{
	struct evring_store *store = evring_ctf_store_new(path, desc, force);

	if (store && (evring_ctf_store_add_pool(store) || copy_desc(&store->trace, desc) ||
		      evring_ctf_store_describe(store) || evring_ctf_store_reserve(store))) {
		evring_store_discard(store);
		return NULL;
	}
	return store;
}

int evring_ctf_store_adopt(struct evring_store *store, struct evring_stream *stream)
{
	int err;

	pthread_mutex_lock(&store->lock);
	err = evring_array_grow(&store->streams, store->nr_streams, sizeof(struct evring_stream *));
	if (!err) {
		store->streams[store->nr_streams++] = stream;
		evring_ctf_store_grow_reserve(store);
	}
	pthread_mutex_unlock(&store->lock);
	if (!err)
		return 0;
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream);
	return err;
}

struct evring_stream *evring_store_stream_from(struct evring_store *store, unsigned int channel,
					       unsigned int cpu,
					       const struct evring_stream_base *base)
{
	struct evring_stream *stream;

	if (channel >= store->trace.nr_channels || cpu >= CTF_MAX_CPUS) {
		evring_fail(EINVAL, "the trace has no CPU %u in channel %u", cpu, channel);
		return NULL;
	}
	stream = malloc(sizeof(*stream));
	if (!stream) {
		evring_no_memory();
		return NULL;
	}
	*stream = (struct evring_stream){
		.store = store,
		.file = { channel, cpu, 0 },
		.context_size = evring_ctf_context_size(store->trace.channels[channel].has),
		.base = *base,
		.next = *base,
	};
	if (evring_ctf_stream_start(stream)) {
		free(stream);
		return NULL;
	}
	return evring_ctf_store_adopt(store, stream) ? NULL : stream;
}

struct evring_stream *evring_store_stream(struct evring_store *store, unsigned int channel,
					  unsigned int cpu)
{
	struct evring_stream_base base = { .time = store->trace.begin };

	return evring_store_stream_from(store, channel, cpu, &base);
}

void evring_store_totals(const struct evring_store *store, struct evring_store_totals *totals)
{
	struct evring_remote_totals remote = {};

	if (store->remote)
		store->remote->ops->totals(store->remote, &remote);
	for (uint32_t i = 0; i < store->nr_streams; i++) {
		struct evring_stream_totals stream;

		evring_stream_totals(store->streams[i], &stream);
		totals->events += stream.events;
		totals->bytes += stream.bytes;
		totals->lost[EVRING_LOSS_IO] += stream.lost_io;
	}
	totals->events -= MIN(totals->events, remote.lost_network + remote.lost_io);
	totals->lost[EVRING_LOSS_IO] += remote.lost_io;
	totals->lost[EVRING_LOSS_NETWORK] += remote.lost_network;
}

uint64_t evring_store_disk_size(const struct evring_store *store)
{
	return evring_ctf_folder_size(&store->folder);
}

void evring_store_set_continued(struct evring_store *store)
{
	store->trace.continued = true;
}

/* Return why the trace is incomplete, as far as its streams tell; or NULL. */
static const char *finish_streams(struct evring_store *store)
{
	struct ctf_trace *trace = &store->trace;
	const char *unended = NULL;

	for (uint32_t i = 0; i < store->nr_streams; i++) {
		struct evring_stream *stream = store->streams[i];

		evring_ctf_stream_finish(stream);
		if (store->remote || stream->file.size)
			evring_ctf_store_failed(store, evring_ctf_add_file(trace, &stream->file));
		if (stream->earliest && (!trace->earliest || stream->earliest < trace->earliest))
			trace->earliest = stream->earliest;
		if (!stream->ended)
			unended = "the recording ended without its final counts";
	}
	return unended;
}

/* Others may have removed files meanwhile. Those that cannot be made again are an error. */
static void look_for_files(struct evring_store *store)
{
	const struct ctf_folder *folder = &store->folder;

	if (!evring_ctf_folder_has(folder, CTF_METADATA) ||
	    !evring_ctf_folder_has(folder, CTF_CLASSES))
		store->metadata_size = 0;
	if (store->trace.has_symbols && !evring_ctf_folder_has(folder, CTF_SYMBOLS))
		evring_ctf_store_failed(store, evring_fail(ENOENT, "%s/%s was removed %s",
							   folder->path, CTF_SYMBOLS,
							   "while it was being written"));
}

static int first_error(const struct evring_store *store)
{
	return store->error ? evring_fail(-store->error, "%s", store->error_text) : 0;
}

int evring_store_finish(struct evring_store *store, const void *entries, size_t size,
			const char *incomplete)
{
	struct ctf_trace *trace = &store->trace;
	const char *unended;
	int err;

	if (store->has_reserve)
		evring_ctf_folder_unlink(&store->folder, CTF_RESERVE);
	store->has_reserve = false;
	unended = finish_streams(store);
	if (!store->remote)
		look_for_files(store);
	/* Other readers get the wall clock as it was at the first events. */
	if (trace->nr_steps)
		store->metadata_size = 0;
	/* Classes that found no room have no events on disk, so none is missed. */
	trace->nr_listed_classes = evring_store_classes(store, entries, size) ? 0 :
				   trace->nr_classes;

	pthread_mutex_lock(&store->lock);
	if (!incomplete)
		incomplete = store->lacks_steps ? EVRING_LACKS_STEPS : unended;
	trace->closed = true;
	err = evring_ctf_set_text(&trace->incomplete,
				  store->error ? store->error_text : incomplete);
	if (!err)
		err = evring_ctf_store_write_description(store);
	pthread_mutex_unlock(&store->lock);
	evring_ctf_store_failed(store, err);
	if (store->remote)
		evring_ctf_store_failed(store, store->remote->ops->finish(store->remote));
	return first_error(store);
}

int evring_store_commit(struct evring_store *store)
{
	leave_syncer(store);
	if (store->folder.draft && !store->error)
		evring_ctf_store_failed(store, evring_ctf_draft_publish(&store->folder));
	else if (!store->folder.draft && !store->remote)
		evring_ctf_store_failed(store, evring_ctf_folder_commit(&store->folder));
	return first_error(store);
}

int evring_store_retire(struct evring_store *store)
{
	/* Its threads would only sit idle. */
	evring_pool_free(store->pool);
	store->pool = NULL;
	return evring_syncer_retire(store->syncer, store);
}

int evring_store_close(struct evring_store *store, const void *entries, size_t size,
		       const char *incomplete)
{
	int err;

	evring_store_finish(store, entries, size, incomplete);
	err = evring_store_commit(store);
	evring_store_free(store);
	return err;
}
