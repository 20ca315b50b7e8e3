// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Keeps the files that describe a trace up to date. The process may be killed at any point, so:
 * the description comes first and says "incomplete" until the very end; a class reaches the
 * metadata, then the list of classes, and only then a packet; and these files are only ever
 * replaced by renaming.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include "ctf/write/writer.h"

/* What closing needs on a full disk, beside new copies of the classes and metadata. */
#define RESERVE_BASE		(24 << 10)
#define RESERVE_PER_STREAM	(4096 + 64)
#define RESERVE_PER_STEP	128

/* A relay gets the description and the classes in one message, and makes the metadata. */
static int post_state(struct evring_store *store)
{
	uint64_t text_size = 0;
	char *data = NULL;
	size_t size;
	FILE *out = open_memstream(&data, &size);
	int err;

	if (!out)
		return evring_no_memory();
	fwrite(&text_size, sizeof(text_size), 1, out);
	err = evring_ctf_print_description(&store->trace, out);
	fprintf(out, "%*s", (int)(-ftell(out) & 7), "");
	text_size = ftell(out) - sizeof(text_size);
	err |= evring_ctf_print_classes(&store->trace, out) | ferror(out);
	if (fclose(out) || err) {
		free(data);
		return evring_no_memory();
	}
	store->nr_declared = store->trace.nr_classes;
	store->nr_posted_channels = store->trace.nr_channels;
	store->nr_posted_steps = store->trace.nr_steps;
	memcpy(data, &text_size, sizeof(text_size));
	return store->remote->ops->post(store->remote, EVRING_REMOTE_STATE, data, size);
}

int evring_ctf_store_catch_up(struct evring_store *store)
{
	if (!store->remote)
		return 0;
	if (store->nr_declared == store->trace.nr_classes &&
	    store->nr_posted_channels == store->trace.nr_channels &&
	    store->nr_posted_steps == store->trace.nr_steps)
		return 0;
	return post_state(store);
}

int evring_ctf_store_grow_reserve(struct evring_store *store)
{
	off_t size = RESERVE_BASE + store->metadata_size + store->trace.class_bytes +
		     (off_t)store->trace.nr_steps * RESERVE_PER_STEP +
		     (off_t)MAX(store->nr_streams, store->nr_expected) * RESERVE_PER_STREAM;
	int fd, code;

	if (!store->has_reserve)
		return 0;
	fd = evring_ctf_folder_open_file(&store->folder, CTF_RESERVE, O_RDWR | O_NOFOLLOW);
	if (fd < 0)
		return 0;
	code = posix_fallocate(fd, 0, size);
	close(fd);
	errno = code;
	if (code == ENOSPC || code == EDQUOT)
		return evring_ctf_folder_fail(&store->folder, CTF_RESERVE, "write");
	return 0;
}

long evring_ctf_store_replace(struct evring_store *store, const char *name,
			      int (*print)(const void *data, FILE *out), const void *data)
{
	long size = evring_ctf_write_sealed(&store->folder, &store->trace, name, print, data);

	store->nr_replaced++;
	ctf_store_mark_dirty(store);
	return size;
}

void evring_ctf_store_sync(struct evring_store *store)
{
	unsigned long nr_replaced;
	int err;

	/* Pairs with the release in ctf_store_mark_dirty(), so the sync covers that write. */
	if (!__atomic_exchange_n(&store->dirty, false, __ATOMIC_ACQUIRE))
		return;
	pthread_mutex_lock(&store->lock);
	nr_replaced = store->nr_replaced;
	pthread_mutex_unlock(&store->lock);

	err = evring_ctf_folder_sync(&store->folder);
	if (err) {
		evring_store_lacks_classes(store, err);
		return;
	}
	pthread_mutex_lock(&store->lock);
	if (store->nr_replaced == nr_replaced)
		evring_ctf_folder_drop_previous(&store->folder);
	pthread_mutex_unlock(&store->lock);
}

int evring_ctf_store_write_description(struct evring_store *store)
{
	long size;

	if (store->remote)
		return post_state(store);
	size = evring_ctf_store_replace(store, CTF_DESCRIPTION, evring_ctf_print_description,
					&store->trace);
	return size < 0 ? (int)size : 0;
}

static int write_classes(struct evring_store *store)
{
	long size;

	if (store->remote)
		return evring_ctf_store_catch_up(store);
	if (!store->metadata_size || store->nr_declared != store->trace.nr_classes) {
		size = evring_ctf_store_replace(store, CTF_METADATA, evring_ctf_print_metadata,
						&store->trace);
		if (size < 0)
			return (int)size;
		store->metadata_size = size;
		store->nr_declared = store->trace.nr_classes;
		store->classes_changed = true;
	}
	if (store->classes_changed) {
		size = evring_ctf_store_replace(store, CTF_CLASSES, evring_ctf_print_classes,
						&store->trace);
		if (size < 0)
			return (int)size;
		store->classes_changed = false;
		/* If the disk is that full, the next packet will tell. */
		evring_ctf_store_grow_reserve(store);
	}
	return 0;
}

int evring_ctf_store_describe(struct evring_store *store)
{
	int err;

	pthread_mutex_lock(&store->lock);
	store->metadata_size = 0;
	err = evring_ctf_store_write_description(store);
	if (!err)
		err = write_classes(store);
	pthread_mutex_unlock(&store->lock);
	return err;
}

static int take_steps(struct evring_store *store, const struct evring_wall_clock *clock,
		      uint64_t from)
{
	struct ctf_trace *trace = &store->trace;
	const struct evring_wall_clock *own = &trace->channels[0].wall_clock;
	uint32_t next = evring_wall_clock_find(clock, own->count ? own->steps[own->count - 1].time :
								   from) + !!own->count;

	/* Where the clock is as it was at the start, there is nothing to store. */
	if (!own->count && next + 1 == clock->count &&
	    clock->steps[next].epoch_offset == trace->epoch_offset)
		return 0;
	for (; next < clock->count; next++) {
		store->lacks_steps = trace->nr_steps + trace->nr_channels > EVRING_MAX_TRACE_STEPS;
		for (uint32_t i = 0; i < trace->nr_channels && !store->lacks_steps; i++)
			if (evring_ctf_add_step(trace, i, clock->steps[next]))
				return -ENOMEM;
	}
	return 0;
}

int evring_store_steps(struct evring_store *store, const struct evring_wall_clock *clock,
		       uint64_t from)
{
	uint32_t before;
	int err;

	pthread_mutex_lock(&store->lock);
	before = store->trace.nr_steps;
	err = take_steps(store, clock, from);
	if (!err && store->trace.nr_steps != before) {
		err = evring_ctf_store_write_description(store);
		evring_ctf_store_grow_reserve(store);
	}
	pthread_mutex_unlock(&store->lock);
	return err ? evring_store_lacks_classes(store, err) : 0;
}

void evring_store_set_frozen_at(struct evring_store *store, uint64_t time)
{
	store->trace.frozen_at = time;
}

int evring_ctf_store_reserve(struct evring_store *store)
{
	int fd;

	/* A draft that fills the disk is discarded, not finished. */
	if (store->remote || store->folder.draft)
		return 0;
	evring_ctf_folder_unlink(&store->folder, CTF_RESERVE);
	fd = evring_ctf_folder_new_file(&store->folder, CTF_RESERVE);
	if (fd < 0)
		return fd;
	close(fd);
	store->has_reserve = true;
	return evring_ctf_store_grow_reserve(store);
}

static void update_loss(struct evring_store *store, struct ctf_class *class,
			const struct evring_class_entry *entry, bool is_base)
{
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++) {
		uint64_t lost;

		if (is_base)
			class->lost_before[cause] = entry->lost[cause];
		lost = entry->lost[cause] - class->lost_before[cause];
		store->classes_changed |= class->entry->lost[cause] != lost;
		class->entry->lost[cause] = lost;
	}
}

static int take_entries(struct evring_store *store, const void *entries, size_t size, bool is_base)
{
	struct ctf_trace *trace = &store->trace;

	while (size) {
		const struct evring_class_entry *entry = entries;
		int err = 0;

		if (size < sizeof(*entry) || entry->size < sizeof(*entry) || entry->size > size ||
		    entry->size % 8)
			return evring_fail(EINVAL, "malformed class entry");
		if (!ctf_find_class(trace, entry->channel, entry->id))
			err = evring_ctf_add_class(trace, entry, size);
		if (err)
			return err;
		update_loss(store, ctf_find_class(trace, entry->channel, entry->id), entry,
			    is_base);
		entries += entry->size;
		size -= entry->size;
	}
	return 0;
}

int evring_store_lacks_classes(struct evring_store *store, int err)
{
	evring_ctf_store_failed(store, err);
	/* Pairs with the acquire in evring_stream_write(), which then reads the error's text. */
	__atomic_store_n(&store->undescribed, err, __ATOMIC_RELEASE);
	return err;
}

static int store_classes(struct evring_store *store, const void *entries, size_t size, bool is_base)
{
	int err;

	pthread_mutex_lock(&store->lock);
	err = take_entries(store, entries, size, is_base);
	if (!err)
		err = write_classes(store);
	pthread_mutex_unlock(&store->lock);
	return err ? evring_store_lacks_classes(store, err) : 0;
}

int evring_store_classes(struct evring_store *store, const void *entries, size_t size)
{
	return store_classes(store, entries, size, false);
}

int evring_store_base_classes(struct evring_store *store, const void *entries, size_t size)
{
	return store_classes(store, entries, size, true);
}
