// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One channel's packets from one CPU, appended to a file or sent to a relay. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include "base/files.h"
#include "base/iovec.h"
#include "ctf/read/cursor.h"
#include "ctf/write/writer.h"

#define HEADER_SIZE	sizeof(struct evring_packet)
#define BATCH		EVRING_POOL_BATCH
/* Descriptors that a relay leaves to the senders who are yet to come */
#define RELAY_SPARE	512

static int stream_fail(struct evring_stream *stream)
{
	const struct ctf_folder *folder = &stream->store->folder;
	char name[CTF_NAME_SIZE];
	int code = errno;

	evring_ctf_file_name(&stream->file, name);
	errno = code;
	stream->error = evring_ctf_folder_fail(folder, name, "write");
	return evring_ctf_store_failed(stream->store, stream->error);
}

static void publish_totals(struct evring_stream *stream, uint64_t newly_lost)
{
	struct evring_stream_totals *totals = &stream->totals;

	__atomic_store_n(&totals->events, stream->now.events, __ATOMIC_RELAXED);
	__atomic_store_n(&totals->bytes, stream->now.size, __ATOMIC_RELAXED);
	__atomic_store_n(&totals->lost_io, totals->lost_io + newly_lost, __ATOMIC_RELAXED);
}

void evring_stream_totals(const struct evring_stream *stream, struct evring_stream_totals *totals)
{
	totals->events = __atomic_load_n(&stream->totals.events, __ATOMIC_RELAXED);
	totals->bytes = __atomic_load_n(&stream->totals.bytes, __ATOMIC_RELAXED);
	totals->lost_io = __atomic_load_n(&stream->totals.lost_io, __ATOMIC_RELAXED);
}

/* Return how much was written; errno tells why, if that is not all. */
static size_t write_parts(int fd, struct iovec *parts, unsigned int count, uint64_t offset)
{
	size_t total = 0;

	while (count) {
		ssize_t done = TEMP_FAILURE_RETRY(pwritev(fd, parts, count, offset + total));

		if (done <= 0) {
			errno = done ? errno : ENOSPC;
			break;
		}
		total += done;
		count = evring_iovec_skip(&parts, count, done);
	}
	return total;
}

static const struct evring_packet *stored_header(const struct evring_outgoing *packet)
{
	return packet->sealed ?: &packet->header;
}

static const void *stored_body(const struct evring_outgoing *packet)
{
	return packet->sealed ? packet->sealed + 1 : packet->body;
}

static size_t stored_size(const struct evring_outgoing *packet)
{
	return stored_header(packet)->packet_size / 8;
}

/* A quiet CPU's packet may begin long before its first record. */
static uint64_t first_time(const struct evring_outgoing *packet)
{
	const uint8_t *record = packet->body;

	if (packet->header.content_size / 8 < HEADER_SIZE + EVRING_COMPACT_SIZE)
		return packet->header.timestamp_begin;
	if ((*record & EVRING_ID_MASK) != EVRING_ID_EXTENDED)
		return MIN(ctf_short_time(ctf_get32(record), packet->header.timestamp_begin),
			   packet->header.timestamp_end);
	if (packet->header.content_size / 8 < HEADER_SIZE + EVRING_EXTENDED_SIZE)
		return packet->header.timestamp_begin;
	return MIN(ctf_get64(record + 1 + sizeof(uint32_t)), packet->header.timestamp_end);
}

static void advance(struct evring_stream *stream, const struct evring_outgoing *packet)
{
	stream->before = stream->now;
	stream->now.last = packet->header;
	stream->now.size += stored_size(packet);
	stream->now.events += packet->header.nr_events;
	if (packet->header.nr_events && !stream->earliest)
		stream->earliest = first_time(packet) ?: 1;
}

static void close_file(struct evring_stream *stream)
{
	if (stream->fd >= 0 && close(stream->fd))
		stream_fail(stream);
	stream->fd = -1;
}

/* With more streams than descriptors, each is open only while it is written. */
static void rest_file(struct evring_stream *stream)
{
	if (!evring_may_stay_open(stream->fd, stream->store->trace.relayed ? RELAY_SPARE : 0))
		close_file(stream);
}

void evring_ctf_stream_attach(struct evring_stream *stream, int fd)
{
	struct stat status;

	if (!fstat(fd, &status)) {
		stream->inode = status.st_ino;
		stream->owner = status.st_uid;
	}
	stream->fd = fd;
	if (stream->now.size)
		rest_file(stream);
}

/* Root must not write to what another user has put in its place. Inodes may be renumbered. */
static bool is_own_file(const struct evring_stream *stream, const struct stat *status)
{
	return S_ISREG(status->st_mode) && (uint64_t)status->st_size >= stream->now.size &&
	       (status->st_nlink || stream->store->folder.draft) &&
	       (status->st_ino == stream->inode || status->st_uid == stream->owner);
}

/* Return whether the file is open, and still the one that the stream has written. */
static bool wake_file(struct evring_stream *stream)
{
	const struct ctf_folder *folder = &stream->store->folder;
	char name[CTF_NAME_SIZE];
	struct stat status;

	if (stream->fd < 0)
		stream->fd = evring_ctf_folder_open_file(folder,
							 evring_ctf_file_name(&stream->file, name),
							 O_WRONLY | O_NOFOLLOW);
	if (stream->fd >= 0 && !fstat(stream->fd, &status) && is_own_file(stream, &status))
		return true;
	if (stream->fd < 0 && errno != ENOENT) {
		stream_fail(stream);
		return false;
	}
	close_file(stream);
	stream->removed = true;
	stream->error = evring_fail(ENOENT, "%s/%s was removed or cut while it was being written",
				    folder->path, evring_ctf_file_name(&stream->file, name));
	evring_ctf_store_failed(stream->store, stream->error);
	return false;
}

static unsigned int write_to_file(struct evring_stream *stream,
				  const struct evring_outgoing *packets, unsigned int count)
{
	struct iovec parts[3 * BATCH], *part = parts;
	unsigned int i;
	size_t written;

	if (!count || !wake_file(stream))
		return 0;
	for (i = 0; i < count; i++) {
		const struct evring_outgoing *packet = &packets[i];
		size_t crc_size = packet->sealed || !packet->header.checksum_scheme ? 0 :
				  sizeof(packet->crc);

		*part++ = (struct iovec){ (void *)stored_header(packet), HEADER_SIZE };
		*part++ = (struct iovec){ (void *)stored_body(packet),
					  stored_size(packet) - HEADER_SIZE - crc_size };
		*part++ = (struct iovec){ (void *)&packet->crc, crc_size };
	}
	written = write_parts(stream->fd, parts, 3 * count, stream->now.size);
	ctf_store_mark_dirty(stream->store);
	for (i = 0; i < count && written >= stored_size(&packets[i]); i++) {
		written -= stored_size(&packets[i]);
		advance(stream, &packets[i]);
	}
	if (i < count) {
		stream_fail(stream);
		if (ftruncate(stream->fd, stream->now.size))
			stream_fail(stream);
	}
	rest_file(stream);
	return i;
}

static unsigned int send_to_relay(struct evring_stream *stream,
				  const struct evring_outgoing *packets, unsigned int count)
{
	struct evring_remote *remote = stream->store->remote;

	for (unsigned int i = 0; i < count; i++) {
		int err = remote->ops->send(remote, stored_header(&packets[i]),
					    stored_body(&packets[i]));

		if (err) {
			stream->error = evring_ctf_store_failed(stream->store, err);
			return i;
		}
		advance(stream, &packets[i]);
	}
	return count;
}

/* Version 1 has no columns. */
static void find_records(struct evring_stream *stream, struct evring_outgoing *packets,
			 unsigned int count)
{
	struct evring_store *store = stream->store;

	if (store->trace.version == 1 ||
	    store->trace.seal.schemes.of[EVRING_COMPRESSION] != EVRING_COMPRESS_ZSTD)
		return;
	pthread_mutex_lock(&store->lock);
	for (unsigned int i = 0; i < count; i++)
		packets[i].records = evring_ctf_find_records(&store->trace, &packets[i].header,
							     packets[i].body);
	pthread_mutex_unlock(&store->lock);
}

/* Append packets, and keep only those that arrive whole. Return how many did. */
static unsigned int append(struct evring_stream *stream, struct evring_outgoing *packets,
			   unsigned int count)
{
	struct evring_store *store = stream->store;
	const struct evring_schemes *schemes = &store->trace.seal.schemes;
	bool seals = count && evring_schemes_any(schemes) && !packets->sealed;
	unsigned int stored = 0;
	int err = 0;

	if (seals)
		find_records(stream, packets, count);
	if (seals && evring_schemes_only_crc(schemes) && !store->remote)
		for (unsigned int i = 0; i < count; i++)
			packets[i].crc = evring_seal_with_crc(&packets[i].header, packets[i].body);
	else if (seals)
		err = evring_pool_seal(store->pool, &store->trace.seal, packets, count);
	if (err)
		stream->error = evring_ctf_store_failed(store, err);
	else
		stored = (store->remote ? send_to_relay : write_to_file)(stream, packets, count);
	for (unsigned int i = 0; seals && i < count; i++) {
		free((void *)packets[i].sealed);
		free(packets[i].records.ends);
	}
	return stored;
}

/* Make the file, with the leading packet in it. */
static bool create_file(struct evring_stream *stream)
{
	struct evring_store *store = stream->store;
	struct evring_outgoing leading = { .header = stream->now.last, .body = "" };
	char name[CTF_NAME_SIZE];
	int fd = evring_ctf_folder_new_file(&store->folder,
					    evring_ctf_file_name(&stream->file, name));

	if (fd < 0) {
		stream->error = evring_ctf_store_failed(store, fd);
		return false;
	}
	evring_ctf_stream_attach(stream, fd);
	if (!append(stream, &leading, 1)) {
		close_file(stream);
		evring_ctf_folder_unlink(&store->folder, name);
	}
	publish_totals(stream, 0);
	return stream->now.size;
}

int evring_ctf_stream_start(struct evring_stream *stream)
{
	struct evring_store *store = stream->store;

	stream->fd = -1;
	stream->now.last = evring_ctf_leading_packet(&store->trace, &stream->file,
						     stream->base.time);
	/* A relay makes its own. */
	if (store->remote)
		return 0;
	if (!store->trace.relayed)
		return create_file(stream) ? 0 : stream->error;
	/* A relay meets streams as it goes. One that gets no file now counts, until the end. */
	stream->error = store->undescribed;
	if (!stream->error)
		create_file(stream);
	return 0;
}

/* A header of this stream's with the ring's counts so far, less the base. */
static struct evring_packet make_header(const struct evring_stream *stream, size_t body_size)
{
	struct evring_packet header = stream->now.last;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		header.lost[cause] = stream->next.lost[cause] - stream->base.lost[cause];
	header.events_discarded = ctf_sum_loss(&header);
	header.sequence = stream->next.sequence - stream->base.sequence;
	header.content_size = 8 * (sizeof(header) + body_size);
	header.packet_size = header.content_size;
	return header;
}

/* Note the ring's counts after @packet. Return whether it is to be stored, with @header. */
static bool accept_packet(struct evring_stream *stream, const struct evring_packet *packet,
			  struct evring_packet *header)
{
	size_t body_size = packet->content_size / 8 - sizeof(*packet);
	struct evring_stream_base *next = &stream->next;

	/* A base may hold counts that were read after this packet was closed. */
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		next->lost[cause] = MAX(next->lost[cause], packet->lost[cause]);
	next->events = packet->first_event + packet->nr_events;
	next->sequence = packet->sequence;
	next->time = packet->timestamp_end;
	/* Trace Compass would take an empty packet for the end of the file. */
	if (!body_size) {
		stream->base.sequence++;
		return false;
	}
	*header = make_header(stream, body_size);
	header->first_event = packet->first_event - stream->base.events;
	header->nr_events = packet->nr_events;
	header->timestamp_begin = packet->timestamp_begin;
	header->timestamp_end = packet->timestamp_end;
	return true;
}

int evring_ctf_stream_store(struct evring_stream *stream, struct evring_outgoing *packets,
			    unsigned int count)
{
	uint64_t lost = 0;

	/* Pairs with the release in evring_store_lacks_classes(). */
	if (!stream->error)
		stream->error = __atomic_load_n(&stream->store->undescribed, __ATOMIC_ACQUIRE);
	for (unsigned int i = stream->error ? 0 : append(stream, packets, count); i < count; i++)
		lost += packets[i].header.nr_events;
	publish_totals(stream, lost);
	return stream->error ? evring_fail(-stream->error, "%s", stream->store->error_text) : 0;
}

int evring_stream_write(struct evring_stream *stream, const struct evring_packet *const *packets,
			unsigned int count)
{
	int err;

	do {
		struct evring_outgoing batch[BATCH];
		unsigned int taken = 0;

		for (; count && taken < BATCH; packets++, count--)
			taken += evring_ctf_stream_accept(stream, *packets, NULL, &batch[taken]);
		err = evring_ctf_stream_store(stream, batch, taken);
	} while (count);
	return err;
}

bool evring_ctf_stream_accept(struct evring_stream *stream, const struct evring_packet *plain,
			      const struct evring_packet *sealed, struct evring_outgoing *packet)
{
	*packet = (struct evring_outgoing){ .body = plain + 1 };
	if (!accept_packet(stream, plain, &packet->header))
		return false;
	if (sealed && !memcmp(&packet->header, plain, HEADER_SIZE))
		packet->sealed = sealed;
	return true;
}

void evring_stream_end(struct evring_stream *stream, uint64_t time,
		       const uint64_t lost[EVRING_LOSS_SLOTS])
{
	struct evring_stream_base *next = &stream->next;

	/* Events that were overwritten after the last packet had entered the ring too. */
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++) {
		if (lost[cause] <= next->lost[cause])
			continue;
		if (cause == EVRING_LOSS_OVERWRITTEN)
			next->events += lost[cause] - next->lost[cause];
		next->lost[cause] = lost[cause];
	}
	stream->end_time = time;
	stream->ended = true;
}

void evring_stream_next_base(const struct evring_stream *stream, struct evring_stream_base *base)
{
	*base = stream->next;
}

/* Trace Compass misses loss that only an empty packet reports, hence the marker. */
static bool append_final(struct evring_stream *stream)
{
	struct evring_packet header = make_header(stream, EVRING_EXTENDED_SIZE +
						  stream->context_size);
	uint64_t time = MAX(stream->end_time, stream->next.time);
	uint8_t marker[EVRING_EXTENDED_SIZE + CTF_MAX_CONTEXT] = {};

	header.lost[EVRING_LOSS_IO] += stream->totals.lost_io;
	header.events_discarded += stream->totals.lost_io;
	header.first_event = stream->now.events + ctf_skipped_events(&header);
	header.nr_events = 0;
	header.flags = stream->ended ? EVRING_PACKET_LAST : 0;
	/* If the stream may yet go on, use the number of a packet that was not stored. */
	header.sequence += stream->ended;
	header.timestamp_begin = time;
	header.timestamp_end = time;
	ctf_put_extended(marker, EVRING_ID_MARKER, time);
	return append(stream, &(struct evring_outgoing){ .header = header, .body = marker }, 1);
}

int evring_ctf_stream_finish(struct evring_stream *stream)
{
	bool done;

	if (!stream->store->remote && !stream->now.size && !create_file(stream))
		return stream->error;
	/* Only opening it again shows that it still has its name. */
	close_file(stream);
	if (!stream->store->remote && !wake_file(stream) && stream->removed) {
		uint64_t lost = stream->now.events;

		stream->file.size = stream->now.size;
		stream->now = (struct ctf_position){};
		publish_totals(stream, lost);
		return stream->error;
	}
	/* A stream that was resumed may have ended before. */
	done = (!stream->ended && !stream->totals.lost_io) ||
	       stream->now.last.flags & EVRING_PACKET_LAST || append_final(stream);
	/* With no room even for the counts, the last packet makes way for them. */
	if (!done && !stream->store->remote && stream->before.size && wake_file(stream) &&
	    !ftruncate(stream->fd, stream->before.size)) {
		uint64_t lost = stream->now.last.nr_events;

		stream->now = stream->before;
		publish_totals(stream, lost);
		append_final(stream);
	}
	publish_totals(stream, 0);
	stream->file.size = stream->now.size;
	close_file(stream);
	return stream->error;
}
