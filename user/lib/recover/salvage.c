// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A ring that stopped at any instruction has, in the order of their numbers:
 *
 *   published packets   whole, whether or not the consumer has had them
 *   closed packets      without their running counts
 *   the open packet     whose size and count are in the head
 *
 * All records before the settled head are complete. If a writer was inside, the
 * first one after it is taken to be that writer's, and is left out. The rest came
 * from interrupts, which finished unless they were caught inside as well.
 *
 * But if an interrupt came before that writer had reserved, its record is one of the
 * rest. It read the clock earlier, so the ring gave it the time of the record before
 * it. Unless the first is plainly unfinished, records with such a time are left out too.
 *
 * Nothing is trusted, since whatever brought the kernel down may have hit the ring.
 */
#include <stdlib.h>
#include <sys/param.h>
#include "ctf/read/cursor.h"
#include "recover/salvage.h"

#define HEADER_SIZE	((uint32_t)sizeof(struct evring_packet))
#define TIME_RANGE	(1ULL << EVRING_TIME_BITS)
#define MAX_COUNT	(1ULL << 56)	/* so that no sum overflows */
#define TRY_COST	64

struct buffer {
	uint64_t sequence;
	uint32_t index;
};

/* Some records of the packet at hand. */
struct run {
	uint32_t from, to;	/* offsets in the packet */
	uint32_t count;
	uint64_t begin, end;	/* their times lie within these */
};

struct ring {
	struct salvage *salvage;
	const struct evring_dump_channel *channel;
	const struct evring_dump_ring *described;
	struct evring_stream *stream;
	struct ctf_stream_file file;
	struct ctf_cursor cursor;

	uint64_t *blocks;
	size_t nr_blocks;
	struct buffer *buffers;		/* those with a sound header, by sequence */
	uint32_t nr_buffers;
	uint64_t words[EVRING_DUMP_WORDS];
	bool has_words;
	uint64_t open, settled;		/* the numbers of those heads' packets, or 0 */
	uint32_t inside;		/* writers whose records are still to be passed */
	bool may_be_late;		/* one of those records may lie behind the first */
	uint64_t late_time;		/* which it would have if it came next */

	struct evring_packet header;	/* of the packet at hand */
	uint8_t *packet;		/* its bytes */
	uint32_t room;			/* for them */
	uint32_t loaded;		/* how many of them the dump has */

	/* The account so far */
	uint64_t sequence, time;
	uint64_t next_event;		/* all before it are written or counted */
	uint64_t entered;		/* events before the next packet */
	uint64_t lost[EVRING_LOSS_SLOTS];
	uint64_t last_number;		/* of the last packet taken */
	int error;
};

static bool read_block(struct ring *ring, uint32_t buffer, uint32_t at, void *to, size_t size)
{
	size_t block = ((size_t)buffer * ring->channel->packet_size + at) / EVRING_DUMP_BLOCK;

	return block < ring->nr_blocks &&
	       evring_dump_read(ring->salvage->memory, ring->blocks[block], to, size);
}

static bool read_header(struct ring *ring, uint32_t buffer)
{
	const struct evring_packet *header = &ring->header;

	return read_block(ring, buffer, 0, &ring->header, HEADER_SIZE) &&
	       header->magic == EVRING_PACKET_MAGIC && header->cpu == ring->described->cpu &&
	       header->channel == ring->channel->id && header->sequence - 1 < MAX_COUNT &&
	       !memcmp(header->uuid, ring->channel->uuid, sizeof(header->uuid));
}

static void load_packet(struct ring *ring, uint32_t buffer, uint32_t size)
{
	size = MIN(size, ring->room);
	for (ring->loaded = 0; ring->loaded < size;) {
		uint32_t part = MIN(size - ring->loaded, EVRING_DUMP_BLOCK);

		if (!read_block(ring, buffer, ring->loaded, ring->packet + ring->loaded, part))
			break;
		ring->loaded += part;
	}
}

static uint32_t head_buffer(const struct ring *ring, enum evring_dump_word head)
{
	return EVRING_DUMP_HEAD_OFFSET(ring->words[head]) / ring->channel->packet_size;
}

static uint32_t head_size(const struct ring *ring, enum evring_dump_word head)
{
	return EVRING_DUMP_HEAD_OFFSET(ring->words[head]) % ring->channel->packet_size;
}

static bool read_words(struct ring *ring)
{
	const struct evring_dump_ring *described = ring->described;
	uint64_t *words = ring->words;

	for (int i = 0; i < EVRING_DUMP_WORDS; i++) {
		if (!evring_dump_read(ring->salvage->memory, described->words[i], &words[i],
				      i == EVRING_DUMP_NEST ? sizeof(uint32_t) : sizeof(uint64_t)))
			return false;
		if (i >= EVRING_DUMP_PUBLISHED && words[i] > MAX_COUNT)
			return false;
	}
	if (words[EVRING_DUMP_DATA] != described->data ||
	    words[EVRING_DUMP_FLOOR] > ring->salvage->latest)
		return false;
	words[EVRING_DUMP_LOST + EVRING_LOSS_CONTEXT] += words[EVRING_DUMP_LOST_ELSEWHERE];
	return !described->nr_buffers || (head_size(ring, EVRING_DUMP_HEAD) >= HEADER_SIZE &&
					  head_size(ring, EVRING_DUMP_SETTLED) >= HEADER_SIZE);
}

static int by_sequence(const void *a, const void *b)
{
	const struct buffer *left = a, *right = b;

	return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

/* The sizes come from the dump, so no more is allocated than it could fill. */
static int read_blocks(struct ring *ring)
{
	uint64_t size = (uint64_t)ring->described->nr_buffers * ring->channel->packet_size;
	uint64_t listed = MIN(ring->described->blocks.size, ring->salvage->memory->capacity);
	size_t nr_blocks = MIN(size / EVRING_DUMP_BLOCK, listed / sizeof(uint64_t));
	struct dump_list_reader list;

	ring->blocks = reallocarray(NULL, nr_blocks + 1, sizeof(*ring->blocks));
	if (!ring->blocks)
		return evring_no_memory();
	evring_dump_list_start(&list, ring->salvage->memory, &ring->described->blocks);
	while (ring->nr_blocks < nr_blocks &&
	       evring_dump_list_read(&list, &ring->blocks[ring->nr_blocks], sizeof(uint64_t)))
		ring->nr_blocks++;
	return 0;
}

static int find_buffers(struct ring *ring)
{
	uint32_t count = ring->described->nr_buffers;
	int err = read_blocks(ring);

	if (err)
		return err;
	ring->room = MIN(ring->channel->packet_size, ring->salvage->memory->capacity);
	ring->packet = malloc(MAX(ring->room, HEADER_SIZE));
	ring->buffers = reallocarray(NULL, MIN(count, ring->nr_blocks) + 1, sizeof(*ring->buffers));
	if (!ring->buffers || !ring->packet)
		return evring_no_memory();
	for (uint32_t i = 0; i < MIN(count, ring->nr_blocks); i++) {
		if (!read_header(ring, i))
			continue;
		ring->buffers[ring->nr_buffers++] = (struct buffer){ ring->header.sequence, i };
		if (ring->has_words && i == head_buffer(ring, EVRING_DUMP_HEAD))
			ring->open = ring->header.sequence;
		if (ring->has_words && i == head_buffer(ring, EVRING_DUMP_SETTLED))
			ring->settled = ring->header.sequence;
	}
	ring->salvage->damaged |= ring->nr_buffers < count;
	qsort(ring->buffers, ring->nr_buffers, sizeof(*ring->buffers), by_sequence);
	return 0;
}

/* Return the sound records that @run starts with, and the times of their first and last. */
static struct run check_run(struct ring *ring, const struct run *run)
{
	struct run sound = { run->from, run->from, 0, run->begin, run->begin };
	struct ctf_cursor *cursor = &ring->cursor;
	struct ctf_record record;

	if (run->from >= ring->loaded)
		return sound;
	cursor->buffer = ring->packet;
	cursor->at = ring->packet + run->from;
	cursor->end = ring->packet + MIN(run->to, ring->loaded);
	cursor->time = run->begin;
	cursor->packet.timestamp_end = run->end;
	while (cursor->at < cursor->end && sound.count < run->count &&
	       !ctf_cursor_record(cursor, &record) && record.class) {
		if (!sound.count++)
			sound.begin = cursor->time;
		sound.end = cursor->time;
		sound.to = cursor->at - ring->packet;
	}
	return sound;
}

static bool is_whole(const struct run *sound, const struct run *run)
{
	return sound->to == run->to && sound->count == run->count;
}

/* Count the events before @event that are not written. */
static void skip_to(struct ring *ring, uint64_t event, enum evring_loss cause)
{
	if (event <= ring->next_event)
		return;
	ring->lost[cause] += event - ring->next_event;
	ring->next_event = event;
}

/* This spoils the packet at hand, up to the end of @run. */
static void write_run(struct ring *ring, const struct run *run)
{
	/* The store wants the header aligned, and right before the records. */
	struct evring_packet *packet = (struct evring_packet *)ring->packet;
	const struct evring_packet *batch[] = { packet };

	if (!run->count)
		return;
	memmove(packet + 1, ring->packet + run->from, run->to - run->from);
	*packet = (struct evring_packet){
		.first_event = ring->next_event,
		.nr_events = run->count,
		.timestamp_begin = run->begin,
		.timestamp_end = run->end,
		.content_size = 8ULL * (HEADER_SIZE + run->to - run->from),
		.sequence = ++ring->sequence,
	};
	memcpy(packet->lost, ring->lost, sizeof(ring->lost));
	if (!ring->error)
		ring->error = evring_stream_write(ring->stream, batch, 1);
	ring->next_event += run->count;
	ring->time = run->end;
	ring->salvage->result.events += run->count;
}

/* Write the sound @run, but for the records that may be a late writer's. */
static void write_finished(struct ring *ring, const struct run *run)
{
	struct run rest = *run, part = { run->from, run->from, 0, run->begin, run->begin };

	if (!ring->may_be_late) {
		write_run(ring, run);
		return;
	}
	rest.count = 1;
	for (uint32_t i = 0; i < run->count; i++) {
		struct run record = check_run(ring, &rest);

		if (record.end == ring->late_time) {
			write_run(ring, &part);
			skip_to(ring, ring->next_event + 1, EVRING_LOSS_IO);
			ring->salvage->result.unfinished++;
			part = (struct run){ record.to, record.to, 0, record.end, record.end };
		} else {
			part.to = record.to;
			part.end = record.end;
			part.count++;
		}
		ring->late_time = record.end;
		rest.from = record.to;
		rest.begin = record.end;
	}
	write_run(ring, &part);
}

/* Write what is sound of a run that should be complete, and count the rest. */
static void take_run(struct ring *ring, const struct run *run)
{
	struct run sound = { .from = run->from, .to = run->from };

	if (run->begin >= ring->time && run->from <= run->to)
		sound = check_run(ring, run);
	ring->salvage->damaged |= !is_whole(&sound, run);
	write_finished(ring, &sound);
	ring->entered += run->count;
	skip_to(ring, ring->entered, EVRING_LOSS_IO);
}

/* A packet's end time is an earlier lap's until the packet is closed. */
static bool is_closed(const struct ring *ring, struct run *run)
{
	const struct evring_packet *header = &ring->header;

	*run = (struct run){ HEADER_SIZE, header->content_size / 8, header->nr_events,
			     header->timestamp_begin, header->timestamp_end };
	return header->content_size >= 8ULL * HEADER_SIZE &&
	       header->content_size <= 8ULL * ring->channel->packet_size &&
	       run->count <= run->to && run->begin <= run->end && run->end >= ring->time &&
	       run->end <= ring->salvage->latest;
}

/* Go on to the packet @number, which @first_event events came before. */
static void enter_packet(struct ring *ring, uint64_t number, uint64_t first_event)
{
	uint32_t nr_missing = ring->described->nr_buffers - ring->nr_buffers;
	bool unreadable = ring->last_number ? nr_missing && number - ring->last_number - 1 <=
					      nr_missing : number - 1 <= nr_missing;

	skip_to(ring, first_event, unreadable ? EVRING_LOSS_IO : EVRING_LOSS_OVERWRITTEN);
	ring->entered = ring->next_event;
	ring->last_number = number;
}

static void take_published(struct ring *ring, uint32_t buffer)
{
	const struct evring_packet *header = &ring->header;
	uint64_t most = ring->has_words ? ring->words[EVRING_DUMP_EVENTS] : MAX_COUNT;
	struct run run;

	if (!is_closed(ring, &run) || run.begin < ring->time ||
	    header->first_event < ring->next_event || header->first_event > most ||
	    run.count > most - header->first_event) {
		/* Buffers that were never used have the first packet's number. */
		ring->salvage->damaged |= header->sequence != 1 || header->content_size;
		return;
	}
	enter_packet(ring, header->sequence, header->first_event);
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++) {
		most = ring->has_words ? ring->words[EVRING_DUMP_LOST + cause] : MAX_COUNT;
		ring->lost[cause] = MAX(ring->lost[cause], MIN(header->lost[cause], most));
	}
	load_packet(ring, buffer, run.to);
	take_run(ring, &run);
}

/*
 * The unfinished record may lack even its header, so its size is unknown. But the
 * others must parse, in their known number, up to the known end and its time.
 */
static bool find_after_hole(struct ring *ring, const struct run *rest, bool is_open,
			    struct run *found)
{
	uint64_t *allowance = &ring->salvage->memory->search_allowance;
	struct run run = *rest;

	run.count--;
	for (run.from += EVRING_COMPACT_SIZE; run.from < run.to; run.from++) {
		*found = check_run(ring, &run);
		if (is_whole(found, &run) && (!is_open || found->end == run.end ||
					      found->end == ring->words[EVRING_DUMP_STAMP]))
			return true;
		if (!dump_spend(allowance, TRY_COST + found->to - run.from +
				(run.to - found->to) / TRY_COST))
			break;
	}
	return false;
}

/* The first record of @rest is whole if it parses up to where the next begins. */
static void watch_for_late_writer(struct ring *ring, const struct run *rest, uint32_t next)
{
	struct run first = *rest;

	first.count = 1;
	first.begin = MAX(ring->time, ring->header.timestamp_begin);
	first = check_run(ring, &first);
	ring->may_be_late = first.count && first.to == next;
	ring->late_time = first.end;
}

static void take_unsettled(struct ring *ring, struct run *rest, bool is_open)
{
	struct run recent = *rest, found = {};

	if (!rest->count)
		return;
	/* Short times count from the unfinished record's, which is most likely near the end. */
	rest->begin = ring->time;
	recent.begin = MAX(ring->time, rest->end - MIN(rest->end, TIME_RANGE - 1));
	if (ring->inside == 1) {
		ring->inside = 0;
		if (rest->count > 1 && !find_after_hole(ring, &recent, is_open, &found) &&
		    !find_after_hole(ring, rest, is_open, &found))
			found.count = 0;
		watch_for_late_writer(ring, rest, found.count ? found.from : rest->to);
	}
	ring->salvage->result.unfinished += rest->count - found.count;
	ring->entered += rest->count;
	skip_to(ring, ring->entered - found.count, EVRING_LOSS_IO);
	write_finished(ring, &found);
}

static struct run run_before(const struct ring *ring, enum evring_dump_word head)
{
	return (struct run){ HEADER_SIZE, head_size(ring, head),
			     EVRING_DUMP_HEAD_EVENTS(ring->words[head]),
			     ring->header.timestamp_begin, ring->words[EVRING_DUMP_FLOOR] };
}

static void take_unpublished(struct ring *ring, uint32_t buffer)
{
	bool is_open = buffer == head_buffer(ring, EVRING_DUMP_HEAD);
	bool has_settled = buffer == head_buffer(ring, EVRING_DUMP_SETTLED);
	struct run run, settled = run_before(ring, EVRING_DUMP_SETTLED);
	uint64_t number = ring->header.sequence;

	if (is_open) {
		run = run_before(ring, EVRING_DUMP_HEAD);
	} else if (!is_closed(ring, &run) || (has_settled && run.to < settled.to)) {
		/* Unless its writer stopped while closing it, this one was never opened. */
		if (!has_settled) {
			ring->salvage->damaged |= number > 1 && number < ring->open;
			return;
		}
		run = settled;
	}
	/* A writer that stopped while publishing may have counted this packet already. */
	enter_packet(ring, number, ring->last_number && number == ring->last_number + 1 ?
				   ring->entered : ring->words[EVRING_DUMP_EVENTS]);
	load_packet(ring, buffer, run.to);
	if (!ring->inside) {
		take_run(ring, &run);
		return;
	}
	if (has_settled && settled.to <= run.to && settled.count <= run.count) {
		take_run(ring, &settled);
		run.from = settled.to;
		run.count -= settled.count;
	}
	take_unsettled(ring, &run, is_open);
}

static void take_packets(struct ring *ring)
{
	uint64_t published = ring->has_words ? ring->words[EVRING_DUMP_PUBLISHED] : UINT64_MAX;

	/* A writer that has published is done with its record. */
	ring->inside = ring->words[EVRING_DUMP_NEST];
	if (ring->inside && ring->settled && ring->settled < published)
		ring->inside--;
	for (uint32_t i = 0; i < ring->nr_buffers && !ring->error; i++) {
		const struct buffer *buffer = &ring->buffers[i];

		if (buffer->sequence <= ring->last_number || !read_header(ring, buffer->index))
			continue;
		if (buffer->sequence < published)
			take_published(ring, buffer->index);
		else if (!ring->open || buffer->sequence <= ring->open)
			take_unpublished(ring, buffer->index);
	}
}

static void end_stream(struct ring *ring)
{
	const uint64_t *words = ring->words;

	if (!ring->open)
		skip_to(ring, MAX(ring->entered, words[EVRING_DUMP_EVENTS]) +
			EVRING_DUMP_HEAD_EVENTS(words[EVRING_DUMP_HEAD]), EVRING_LOSS_IO);
	memcpy(ring->lost, &words[EVRING_DUMP_LOST], EVRING_LOSS_BY_CLASS * sizeof(*words));
	evring_stream_end(ring->stream, words[EVRING_DUMP_FLOOR], ring->lost);
}

int evring_salvage_ring(struct salvage *salvage, const struct evring_dump_channel *channel,
			const struct evring_dump_ring *described)
{
	struct ring ring = {
		.salvage = salvage,
		.channel = channel,
		.described = described,
		.stream = evring_store_stream(salvage->store, channel->id, described->cpu),
		.file = { .file = { channel->id, described->cpu, 0 } },
		.time = salvage->begin,
	};

	if (!ring.stream)
		return -(errno ?: EIO);
	evring_ctf_cursor_init(&ring.cursor, &salvage->dir, &ring.file);
	ring.has_words = read_words(&ring);
	salvage->damaged |= !ring.has_words;
	salvage->has_uncounted_loss |= !ring.has_words;
	ring.error = find_buffers(&ring);
	take_packets(&ring);
	if (ring.has_words)
		end_stream(&ring);
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		salvage->result.lost_by_cause[cause] += ring.lost[cause];
	free(ring.blocks);
	free(ring.buffers);
	free(ring.packet);
	return ring.error;
}
