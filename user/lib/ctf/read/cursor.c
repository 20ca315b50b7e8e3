// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A file is open only while it is being read from, and only a packet of it is in
 * memory, so that neither many CPUs nor a long trace meets a limit.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include "ctf/read/cursor.h"

#define HEADER_SIZE	sizeof(struct evring_packet)
#define AFTER_STACK	(EVRING_HAS_DURATION | EVRING_HAS_SUBSTREAM)
#define READ_AHEAD	(64 << 10)
/* Up to this many packets, going from header to header reads less than bisecting. */
#define WALK_PACKETS	256

static const char *file_name(const struct ctf_cursor *cursor, char name[CTF_NAME_SIZE])
{
	return evring_ctf_file_name(&cursor->stream->file, name);
}

/* Fail with the text of evring_error(), after the file and offset. */
static int locate(struct ctf_cursor *cursor, uint64_t offset, int err)
{
	char name[CTF_NAME_SIZE];

	cursor->damage_offset = offset;
	return evring_fail(-err, "%s/%s: offset %" PRIu64 ": %s", cursor->dir->folder.path,
			   file_name(cursor, name), offset, evring_error());
}

#define damage(cursor, offset, ...) locate(cursor, offset, evring_fail(EBADMSG, __VA_ARGS__))

static int tear(struct ctf_cursor *cursor, uint64_t offset)
{
	cursor->torn = true;
	return damage(cursor, offset, "the file is cut off inside a packet");
}

static void set_channel(struct ctf_cursor *cursor, const struct ctf_channel *channel)
{
	cursor->channel = channel;
	cursor->by_id = channel->by_id;
	cursor->nr_ids = channel->nr_ids;
	cursor->context_size = evring_ctf_context_size(channel->has);
	if (channel->has & EVRING_CONTEXT_STACK)
		cursor->stack_offset = evring_ctf_context_size(channel->has & ~AFTER_STACK);
}

void evring_ctf_cursor_init(struct ctf_cursor *cursor, const struct ctf_dir *dir,
			    const struct ctf_stream_file *stream)
{
	static const struct ctf_channel unknown;
	const struct ctf_channel *channel = stream->file.channel < dir->trace.nr_channels ?
					    &dir->trace.channels[stream->file.channel] : &unknown;

	*cursor = (struct ctf_cursor){
		.dir = dir,
		.stream = stream,
		.sealed = evring_schemes_any(&dir->trace.seal.schemes),
	};
	set_channel(cursor, channel);
}

void evring_ctf_cursor_release(struct ctf_cursor *cursor)
{
	free(cursor->plain.packet);
	free(cursor->buffer);
	cursor->plain = (struct evring_unsealed){};
	cursor->buffer = NULL;
	cursor->capacity = 0;
	cursor->buffered = 0;
}

/*
 * Point @data at the @size bytes at @offset, reading up to @wanted if they are
 * not at hand. Return how many of them the file has.
 */
static long fetch(struct ctf_cursor *cursor, uint64_t offset, size_t size, size_t wanted,
		  const uint8_t **data)
{
	const struct ctf_folder *folder = &cursor->dir->folder;
	uint64_t left = offset < cursor->stream->file.size ? cursor->stream->file.size - offset : 0;
	char name[CTF_NAME_SIZE];
	ssize_t got;
	int fd;

	size = size < left ? size : left;
	wanted = wanted < left ? wanted : left;
	*data = cursor->buffer;
	if (!size)
		return 0;
	if (offset >= cursor->buffer_offset &&
	    offset + size <= cursor->buffer_offset + cursor->buffered) {
		*data += offset - cursor->buffer_offset;
		return (long)size;
	}
	if (wanted > cursor->capacity) {
		evring_ctf_cursor_release(cursor);
		cursor->buffer = malloc(wanted);
		if (!cursor->buffer)
			return evring_no_memory();
		cursor->capacity = wanted;
		*data = cursor->buffer;
	}
	fd = evring_ctf_folder_open_file(folder, file_name(cursor, name), O_RDONLY);
	got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, cursor->buffer, wanted, offset));
	if (got < 0)
		got = evring_ctf_folder_fail(folder, name, "read");
	if (fd >= 0)
		close(fd);
	cursor->buffer_offset = offset;
	cursor->buffered = got < 0 ? 0 : got;
	return got < (ssize_t)size ? got : (long)size;
}

static const char *header_fault(const struct ctf_cursor *cursor, const struct evring_packet *packet)
{
	const struct ctf_file *file = &cursor->stream->file;
	const char *fault = evring_ctf_header_fault(&cursor->dir->trace, packet);

	if (!fault && (packet->channel != file->channel || packet->cpu != file->cpu))
		return "the packet belongs to another channel or CPU";
	return fault;
}

static const char *order_fault(const struct ctf_cursor *cursor, const struct evring_packet *packet)
{
	return evring_ctf_order_fault(&cursor->dir->trace, &cursor->packet, packet);
}

/* Return 1 if a whole header was there. */
static int read_header(struct ctf_cursor *cursor, uint64_t offset, size_t wanted,
		       struct evring_packet *packet)
{
	const uint8_t *data;
	long got = fetch(cursor, offset, HEADER_SIZE, wanted, &data);

	if (got != HEADER_SIZE)
		return got < 0 ? (int)got : 0;
	memcpy(packet, data, HEADER_SIZE);
	return 1;
}

static void enter(struct ctf_cursor *cursor, uint64_t offset, const struct evring_packet *packet)
{
	cursor->previous = cursor->packet;
	cursor->packet = *packet;
	cursor->offset = offset;
	cursor->next_offset = offset + packet->packet_size / 8;
	cursor->time = packet->timestamp_begin;
	cursor->lost_since = cursor->previous.timestamp_end;
	cursor->has_loss_record = false;
}

/* A payload could hold a copy of a header, but hardly one that the next packet follows. */
static bool is_packet(struct ctf_cursor *cursor, uint64_t offset, struct evring_packet *packet)
{
	struct evring_packet next;

	return read_header(cursor, offset, HEADER_SIZE, packet) > 0 &&
	       !header_fault(cursor, packet) &&
	       read_header(cursor, offset + packet->packet_size / 8, HEADER_SIZE, &next) > 0 &&
	       !header_fault(cursor, &next) && next.sequence > packet->sequence;
}

/* The first offset from @offset on and before @limit where a packet seems to start, or 0. */
static uint64_t find_start(struct ctf_cursor *cursor, uint64_t offset, uint64_t limit)
{
	struct evring_packet start = { .magic = EVRING_PACKET_MAGIC };
	const size_t start_size = offsetof(struct evring_packet, channel), window = 8192;

	memcpy(start.uuid, cursor->dir->trace.uuid, sizeof(start.uuid));
	while (offset < limit) {
		const uint8_t *data, *found;
		long got = fetch(cursor, offset, window, window, &data);

		if (got < (long)HEADER_SIZE)
			break;
		found = memmem(data, got, &start, start_size);
		if (!found) {
			offset += got - start_size;
			continue;
		}
		offset += found - data;
		return offset < limit ? offset : 0;
	}
	return 0;
}

/* Step over the packets that end before @time, reading only their headers. */
static int skip_packets(struct ctf_cursor *cursor, uint64_t time)
{
	uint64_t near = WALK_PACKETS * (uint64_t)(cursor->channel->packet_size ?: 1);
	uint64_t high = cursor->stream->file.size, offset;
	struct evring_packet packet;
	int got;

	while (high > cursor->next_offset + near) {
		uint64_t middle = cursor->next_offset + (high - cursor->next_offset) / 2;

		offset = find_start(cursor, middle, high);
		if (offset && is_packet(cursor, offset, &packet) && packet.timestamp_end < time)
			enter(cursor, offset, &packet);
		else
			high = middle;
	}
	/* Whatever is wrong is left for evring_ctf_cursor_packet() to report. */
	for (;;) {
		offset = cursor->next_offset;
		got = read_header(cursor, offset, HEADER_SIZE, &packet);
		if (got <= 0 || header_fault(cursor, &packet) || order_fault(cursor, &packet) ||
		    packet.timestamp_end >= time ||
		    offset + packet.packet_size / 8 > cursor->stream->file.size)
			return got < 0 ? got : 0;
		enter(cursor, offset, &packet);
	}
}

static uint64_t position(const struct ctf_cursor *cursor)
{
	return cursor->sealed ? cursor->offset :
				cursor->buffer_offset + (cursor->at - cursor->buffer);
}

static int end_of_file(struct ctf_cursor *cursor)
{
	const struct ctf_stream_file *stream = cursor->stream;

	cursor->torn = cursor->dir->trace.closed && stream->file.size < stream->listed_size &&
		       cursor->dir->unsynced;
	if (stream->missing)
		return damage(cursor, 0, "the file is missing");
	if (cursor->dir->trace.closed && stream->file.size != stream->listed_size)
		return damage(cursor, stream->file.size, "the file was written with %" PRIu64
			      " bytes, but ends here", stream->listed_size);
	return 0;
}

static int open_packet(struct ctf_cursor *cursor, uint64_t offset,
		       const struct evring_packet *packet, const uint8_t *data, size_t size)
{
	enter(cursor, offset, packet);
	cursor->start = data + HEADER_SIZE;
	cursor->size = size - HEADER_SIZE;
	cursor->at = cursor->start;
	cursor->end = data + size;
	cursor->nr_events = 0;
	cursor->in_packet = true;
	cursor->cut_off = cursor->next_offset > cursor->stream->file.size;
	return 1;
}

static bool is_zeros(const uint8_t *data, size_t size)
{
	return !size || (!*data && !memcmp(data, data + 1, size - 1));
}

/*
 * Zeros parse as events of class 0, the first of which leaps to a multiple of 2^27 ns.
 * Return whether the @size bytes at @at start such a run.
 */
static bool starts_zeros(const uint8_t *at, size_t size, uint64_t time_before)
{
	return size >= EVRING_COMPACT_SIZE && is_zeros(at, size) &&
	       ctf_short_time(0, time_before) != time_before;
}

/* Walk all records in a copy of the cursor. Leave the place of the last in *@last. */
static int try_records(struct ctf_cursor *trial, const uint8_t **last)
{
	struct ctf_record record;

	while (trial->at != trial->end) {
		const uint8_t *at = trial->at;
		uint64_t time = trial->time;
		int err = ctf_cursor_record(trial, &record);

		/* One record of zeros may be real, if another follows it that is not. */
		if (!*at && starts_zeros(at, err ? trial->end - at :
					     MIN(trial->end - at, trial->at - at + 4), time)) {
			trial->at = at;
			trial->torn = is_zeros(at, trial->end - at);
			return damage(trial, position(trial), "the packet has a run of zeros");
		}
		if (err)
			return trial->torn ? 0 : err;
		*last = at;
	}
	return 0;
}

/*
 * Nothing but itself vouches for a packet without a checksum. If it contradicts itself
 * anywhere, there is no telling where the damage began, so none of its events count.
 * @next is what follows it in the file, or NULL.
 */
static int vouch_for_plain(struct ctf_cursor *cursor, const uint8_t *next)
{
	struct ctf_cursor trial = *cursor;
	const uint8_t *last = NULL;
	int err = try_records(&trial, &last);

	if (!err && (cursor->cut_off ? trial.nr_events > trial.packet.nr_events :
				       trial.nr_events != trial.packet.nr_events))
		err = damage(&trial, position(&trial), "the packet that ends here has %u events, "
			     "not %u", trial.nr_events, trial.packet.nr_events);
	if (err) {
		cursor->torn = trial.torn;
		cursor->damage_offset = cursor->offset;
		cursor->next_offset = cursor->offset;
		cursor->packet = cursor->previous;
		cursor->end = cursor->at;
		cursor->in_packet = false;
		return err;
	}
	/* Zeros in place of the next packet may have begun inside the last event. */
	if (next && last && !cursor->end[-1] && !ctf_get32(next)) {
		cursor->end = last;
		cursor->cut_off = true;
	}
	return 1;
}

/* What the file has of a plain packet is read, even if that is not all. */
static int next_plain(struct ctf_cursor *cursor, const struct evring_packet *packet)
{
	const char *fault = header_fault(cursor, packet);
	size_t size = packet->content_size / 8, wanted = size + sizeof(packet->magic);
	uint64_t offset = cursor->next_offset;
	const uint8_t *data;
	long got;

	if (!fault)
		fault = order_fault(cursor, packet);
	if (fault)
		return damage(cursor, offset, "%s", fault);
	got = fetch(cursor, offset, wanted, MAX(READ_AHEAD, size + HEADER_SIZE), &data);
	if (got < (long)HEADER_SIZE)
		return got < 0 ? (int)got : tear(cursor, offset);
	open_packet(cursor, offset, packet, data, MIN((size_t)got, size));
	if (packet->packet_size != packet->content_size || (size_t)got < wanted)
		return vouch_for_plain(cursor, NULL);
	return vouch_for_plain(cursor, data + size);
}

/* Report evring_error() of the packet at the cursor, and go on at @next, unless that is 0. */
static int pass_over(struct ctf_cursor *cursor, uint64_t next)
{
	uint64_t number = cursor->packet.magic ? cursor->packet.sequence + 1 : 0;
	int err = damage(cursor, cursor->next_offset, "packet %" PRIu64 " is damaged: %s",
			 number + cursor->nr_passed, evring_error());

	cursor->goes_on = next;
	cursor->next_offset = next ?: cursor->next_offset;
	cursor->nr_passed++;
	return err;
}

static void add_io_loss(struct evring_packet *packet, uint64_t count)
{
	packet->lost[EVRING_LOSS_IO] += count;
	packet->events_discarded += count;
}

/* Count what was passed over as I/O loss. Return what keeps @packet from following, or NULL. */
static const char *bridge(struct ctf_cursor *cursor, struct evring_packet *packet)
{
	struct evring_packet before = cursor->packet;
	uint64_t gap;

	add_io_loss(packet, cursor->missing);
	if (!cursor->nr_passed || (!before.magic && !packet->sequence))
		return order_fault(cursor, packet);
	gap = packet->first_event - ctf_skipped_events(packet) -
	      (before.first_event + before.nr_events - ctf_skipped_events(&before));
	if ((int64_t)gap < 0 || packet->sequence <= before.sequence)
		return "it comes a second time, or too late";
	add_io_loss(packet, gap);
	before.magic = packet->magic;
	before.instance = packet->instance;
	before.sequence = packet->sequence - 1;
	return evring_ctf_order_fault(&cursor->dir->trace, &before, packet);
}

/* Point *@data, which is a whole sealed packet, at the plain one. Return its size. */
static long unseal(struct ctf_cursor *cursor, const struct evring_packet *packet,
		   const uint8_t **data)
{
	const struct evring_seal *seal = &cursor->dir->trace.seal;
	int err;

	if (!evring_schemes_hide(&seal->schemes)) {
		err = evring_check_packet_sum(packet, *data + HEADER_SIZE);
		return err ?: (long)(packet->content_size / 8);
	}
	err = evring_unseal(seal, packet, *data + HEADER_SIZE, &cursor->plain);
	if (err)
		return err;
	*data = (const uint8_t *)cursor->plain.packet;
	return (long)(cursor->plain.packet->content_size / 8);
}

void evring_ctf_cursor_skip(struct ctf_cursor *cursor, uint64_t time)
{
	if (cursor->cut_off)
		return;
	cursor->in_packet = false;
	/* Reading the next packet meets any error again. */
	skip_packets(cursor, time);
}

int evring_ctf_cursor_seek(struct ctf_cursor *cursor, uint64_t time)
{
	long got = skip_packets(cursor, time);
	size_t size = cursor->packet.packet_size / 8;
	const uint8_t *data;

	if (got || !cursor->sealed || !cursor->next_offset)
		return (int)got;
	/* Times never fall, so a sound last header vouches for all that were skipped. */
	got = fetch(cursor, cursor->offset, size, size, &data);
	if (got == (long)size && unseal(cursor, &cursor->packet, &data) >= 0)
		return 0;
	evring_ctf_cursor_release(cursor);
	evring_ctf_cursor_init(cursor, cursor->dir, cursor->stream);
	return 0;
}

/* After a power cut, a file may be longer than what reached the disk. */
static bool ends_in_zeros(struct ctf_cursor *cursor)
{
	const size_t size = sizeof(uint32_t);
	const uint8_t *data;
	long got = fetch(cursor, cursor->stream->file.size - size, size, size, &data);

	return got == (long)size && data && !ctf_get32(data);
}

/* The packet at the cursor fails for the reason in evring_error(), and may be @cut_off. */
static int skip_damage(struct ctf_cursor *cursor, bool cut_off)
{
	uint64_t next = find_start(cursor, cursor->next_offset + 1, cursor->stream->file.size);

	if (!next && (cut_off || (cursor->dir->unsynced && ends_in_zeros(cursor))))
		return tear(cursor, cursor->next_offset);
	return pass_over(cursor, next);
}

/* A sealed packet vouches for itself, so damage to one does not cost those after it. */
static int next_sealed(struct ctf_cursor *cursor, struct evring_packet *packet)
{
	uint64_t offset = cursor->next_offset, stored_io = packet->lost[EVRING_LOSS_IO];
	const char *fault = header_fault(cursor, packet);
	size_t size = packet->packet_size / 8;
	const uint8_t *data;
	long got;

	if (fault) {
		evring_set_error("%s", fault);
		return skip_damage(cursor, false);
	}
	got = fetch(cursor, offset, size, MAX(READ_AHEAD, size + HEADER_SIZE), &data);
	if (got >= 0 && (size_t)got < size) {
		evring_set_error("the packet's size is impossible");
		return skip_damage(cursor, true);
	}
	if (got >= 0)
		got = unseal(cursor, packet, &data);
	if (got < 0)
		return got == -EBADMSG ? skip_damage(cursor, false) : (int)got;
	fault = bridge(cursor, packet);
	if (fault) {
		evring_set_error("%s", fault);
		/* The first time, whole packets may be missing before a sound one. */
		return pass_over(cursor, cursor->nr_passed ? offset + size : offset);
	}
	cursor->missing = packet->lost[EVRING_LOSS_IO] - stored_io;
	cursor->nr_passed = 0;
	return open_packet(cursor, offset, packet, data, got);
}

int evring_ctf_cursor_packet(struct ctf_cursor *cursor)
{
	static const struct evring_packet zeros;
	uint64_t offset = cursor->next_offset;
	struct evring_packet packet;
	int got;

	cursor->goes_on = false;
	if (cursor->in_packet && cursor->cut_off)
		return tear(cursor, position(cursor));
	if (cursor->in_packet && cursor->nr_events != cursor->packet.nr_events)
		return damage(cursor, position(cursor), "the packet that ends here has %u events, "
			      "not %u", cursor->nr_events, cursor->packet.nr_events);
	cursor->in_packet = false;
	if (offset == cursor->stream->file.size)
		return end_of_file(cursor);

	got = read_header(cursor, offset, offset ? READ_AHEAD : 2 * HEADER_SIZE, &packet);
	if (got < 0)
		return got;
	/* As in ends_in_zeros(). */
	if (!got || (!memcmp(&packet, &zeros, sizeof(packet)) &&
		     !(cursor->sealed && find_start(cursor, offset + 1, UINT64_MAX))))
		return tear(cursor, offset);
	return cursor->sealed ? next_sealed(cursor, &packet) : next_plain(cursor, &packet);
}

/* Each of these passes on a NULL @at, and gives NULL if the bytes are not there. */
static const uint8_t *skip(const uint8_t *at, const uint8_t *end, size_t size)
{
	return at && size <= (size_t)(end - at) ? at + size : NULL;
}

static const uint8_t *skip_counted(const uint8_t *at, const uint8_t *end)
{
	return skip(at, end, 2) ? skip(at + 2, end, evring_get16(at, false)) : NULL;
}

static const uint8_t *skip_context(const struct ctf_cursor *cursor, const uint8_t *at)
{
	const uint8_t *after = skip(at, cursor->end, cursor->context_size);

	if (!after || !cursor->stack_offset)
		return after;
	return skip(after, cursor->end,
		    sizeof(uint64_t) * evring_get16(at + cursor->stack_offset - 2, false));
}

static const uint8_t *skip_body(struct ctf_record *record, const uint8_t *end)
{
	const struct evring_class *class = record->class->class;
	const uint8_t *at = skip(record->body, end, record->class->ids_size);
	struct evring_walk walk;

	if (at && record->class->hops) {
		at = ctf_hop_payload(record->class, at, end);
	} else if (at) {
		evring_walk_init(&walk, class->fields, class->nr_fields, at, end - at,
				 ctf_walk_flags(record->class));
		at = evring_walk_finish(&walk) ? walk.at : NULL;
	}
	record->payload_end = at;
	if (class->flags & EVRING_CLASS_EXTENSIONS)
		at = skip_counted(at, end);
	if (class->flags & EVRING_CLASS_TRAILER)
		at = skip_counted(at, end);
	return at;
}

static const uint8_t *skip_header(const struct ctf_cursor *cursor, uint32_t *id, uint64_t *time)
{
	const uint8_t *at = cursor->at, *after;
	unsigned int form = *at & EVRING_ID_MASK;

	after = skip(at, cursor->end, form == EVRING_ID_EXTENDED ? EVRING_EXTENDED_SIZE :
		     form == EVRING_ID_WIDE ? EVRING_WIDE_SIZE : EVRING_COMPACT_SIZE);
	if (after && form == EVRING_ID_EXTENDED) {
		*id = ctf_get32(at + 1);
		*time = ctf_get64(at + 1 + sizeof(*id));
	} else if (after) {
		*id = form == EVRING_ID_WIDE ? evring_get16(at + EVRING_COMPACT_SIZE, false) : form;
		*time = ctf_short_time(ctf_get32(at), cursor->time);
	}
	return after;
}

static int overrun(struct ctf_cursor *cursor)
{
	if (cursor->cut_off)
		return tear(cursor, position(cursor));
	return damage(cursor, position(cursor), "the event runs past the end of its packet");
}

int evring_ctf_cursor_any_record(struct ctf_cursor *cursor, struct ctf_record *record)
{
	const uint8_t *at;
	uint64_t time;
	uint32_t id;

	record->context = skip_header(cursor, &id, &time);
	if (!record->context)
		return overrun(cursor);
	if (time < cursor->time || time > cursor->packet.timestamp_end)
		return damage(cursor, position(cursor), "the event's time is out of order");
	record->class = id < cursor->nr_ids ? cursor->by_id[id] : NULL;
	record->body = skip_context(cursor, record->context);
	if (record->class) {
		at = skip_body(record, cursor->end);
	} else if (id == EVRING_ID_MARKER) {
		at = record->body;
	} else if (id == CTF_ID_LOSS && cursor->channel->converted) {
		at = skip(record->body, cursor->end, sizeof(uint64_t));
		if (at && ctf_get64(record->body) <= time)
			cursor->lost_since = ctf_get64(record->body);
		cursor->has_loss_record = at;
	} else {
		/* A packet with a checksum may have reached the disk before its class. */
		cursor->torn = cursor->sealed && cursor->dir->unsynced;
		return damage(cursor, position(cursor), "no class has the event's id, %u", id);
	}
	if (!at)
		return overrun(cursor);
	cursor->at = at;
	cursor->time = time;
	cursor->nr_events += !!record->class;
	return 0;
}

struct evring_records evring_ctf_find_records(const struct ctf_trace *trace,
					      const struct evring_packet *header,
					      const uint8_t *body)
{
	static const struct ctf_dir nowhere = { .folder.path = "" };
	static const struct ctf_stream_file nameless;
	size_t size = header->content_size / 8 - HEADER_SIZE;
	struct evring_records records = {
		malloc((size / EVRING_COMPACT_SIZE + 1) * sizeof(uint32_t)), 0
	};
	struct ctf_cursor cursor = {
		.at = body, .end = body + size, .time = header->timestamp_begin, .packet = *header,
		.dir = &nowhere, .stream = &nameless, .sealed = true,
	};
	struct ctf_record record;

	set_channel(&cursor, &trace->channels[header->channel]);
	while (records.ends && cursor.at != cursor.end) {
		if (ctf_cursor_record(&cursor, &record))
			return (struct evring_records){ records.ends, 0 };
		records.ends[records.count++] = cursor.at - body;
	}
	return records;
}
