// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/param.h>
#include "base/table.h"
#include "formats/foreign.h"
#include "formats/heph/index.h"

/* The window holds two such steps of the file. */
#define WINDOW_STEP	(64 << 10)
#define MAX_NOTES	(16 << 20)
#define MAX_RUNS	4
#define MAX_OPEN_GAPS	16

/* Threads that share a stream take counters and write in either order, so a gap may yet fill. */
struct gap {
	uint32_t first, width, missing;
	uint64_t since, time;
};

struct stream {
	/* A cloned log counts from 0 again, beside the original. */
	uint32_t expected[MAX_RUNS];
	unsigned int nr_restarts, nr_gaps;
	bool begun;
	uint64_t time;
	struct gap gaps[MAX_OPEN_GAPS];
	uint64_t last_offset;		/* of its last packet */
	struct stream *next;
};

struct census {
	struct heph_index *index;
	struct evring_table streams;
	struct stream *first;

	/* For files that were joined, each of which counts from 0 */
	uint64_t nr_epochs, nr_ends, epoch;	/* as the last packet found them */
	uint64_t file_start;			/* an offset */
	uint64_t new_epoch, same_epoch;		/* where another may have started, or 0 */
};

static int read_option(struct heph_index *index, struct heph_pass *pass,
		       struct evring_input *input, size_t size)
{
	const uint8_t *name = input->data + HEPH_FRAME_SIZE;
	size_t name_size = 2 + evring_get16(name, true);

	if (name_size != sizeof(HEPH_EPOCH) - 1 || memcmp(name, HEPH_EPOCH, name_size) != 0) {
		index->has_unknown_option = true;
		return 0;
	}
	if (size != HEPH_EPOCH_SIZE || name[name_size] & 0x80)
		return evring_input_fail(input, "the epoch is malformed");
	pass->epoch = evring_load(name + name_size, sizeof(uint64_t), true);
	if (!index->has_epoch)
		index->first_epoch = pass->epoch;
	if (!index->has_epoch || pass->epoch < index->least_epoch)
		index->least_epoch = pass->epoch;
	index->has_epoch = true;
	pass->nr_epochs++;
	return 0;
}

static bool is_mark(const struct heph_event *event, const char *name)
{
	const uint8_t *description = (const uint8_t *)(event + 1);

	return be32toh(event->stream) == HEPH_LOSS_STREAM &&
	       evring_get16(description, true) == strlen(name) &&
	       !memcmp(description + 2, name, strlen(name));
}

/* The value of a mark's first attribute, if it has that @name and @type, and @size bytes. */
static const uint8_t *mark_value(const struct heph_event *event, const char *name, uint8_t type,
				 size_t size)
{
	const uint8_t *at = (const uint8_t *)(event + 1);
	const uint8_t *end = (const uint8_t *)event + be32toh(event->size);
	size_t length = strlen(name);

	at += 2 + evring_get16(at, true);
	if ((size_t)(end - at) < 2 + length + 1 + size || evring_get16(at, true) != length ||
	    memcmp(at + 2, name, length) != 0 || at[2 + length] != type)
		return NULL;
	return at + 2 + length + 1;
}

static uint64_t mark_count(const struct heph_event *event)
{
	const uint8_t *count = mark_value(event, HEPH_COUNT, HEPH_UNSIGNED, sizeof(uint64_t));

	return count ? evring_load(count, sizeof(uint64_t), true) : 0;
}

/* Leave @text as it is if the mark has no such string. */
static void mark_text(const struct heph_event *event, const char *name, char *text, size_t room)
{
	const uint8_t *value = mark_value(event, name, HEPH_STRING, 2);
	int size = value ? evring_get16(value, true) : 0;

	if (size && mark_value(event, name, HEPH_STRING, 2 + size))
		snprintf(text, room, "%.*s", size, (const char *)value + 2);
}

static int read_host(struct heph_index *index, struct evring_input *input,
		     const struct heph_event *event)
{
	char host[sizeof(index->host)] = "";

	mark_text(event, HEPH_NAME, host, sizeof(host));
	if (!*index->host)
		memcpy(index->host, host, sizeof(host));
	if (!*host || !strcmp(host, index->host))
		return 0;
	return evring_input_fail(input, "a file of the host %s follows one of %s; %s", host,
				 index->host, "name each file by itself");
}

static void read_cut(struct heph_index *index, const struct heph_event *event)
{
	if (*index->cut)
		return;
	mark_text(event, HEPH_REASON, index->cut, sizeof(index->cut));
	if (!*index->cut)
		snprintf(index->cut, sizeof(index->cut), "the relay did not store its end");
}

/* The last packets of a stream leave no gap when they go missing. Only @count tells of them. */
static void read_end(struct heph_pass *pass, uint64_t count)
{
	pass->miscounted |= count != pass->nr_packets;
	pass->has_uncounted_loss |= count > pass->nr_packets + MAX(pass->nr_skipped, 0);
	pass->nr_packets = 0;
	pass->nr_skipped = 0;
	pass->nr_ends++;
}

static int read_event(struct heph_index *index, struct heph_pass *pass, struct evring_input *input,
		      size_t size, struct heph_packet *packet)
{
	const struct heph_event *event = (const struct heph_event *)input->data;
	uint64_t start = be64toh(event->start), end = be64toh(event->end);

	if (is_mark(event, HEPH_HOST))
		return read_host(index, input, event);
	if (is_mark(event, HEPH_CUT)) {
		read_cut(index, event);
		pass->nr_ends++;
		return 0;
	}
	if (is_mark(event, HEPH_END)) {
		read_end(pass, mark_count(event));
		return 0;
	}
	if (start > INT64_MAX - pass->epoch || end > INT64_MAX - pass->epoch)
		return evring_input_fail(input, "an event lies after the year 2262");
	*packet = (struct heph_packet){
		.event = event,
		.offset = input->offset,
		.start = pass->epoch + start,
		.end = pass->epoch + end,
		.size = size,
		.late = pass->epoch + start < pass->floor,
		.is_loss = is_mark(event, HEPH_LOSS),
	};
	if (packet->is_loss)
		packet->lost = mark_count(event);
	pass->nr_packets++;
	if (packet->start > pass->highest)
		pass->highest = packet->start;
	pass->since_floor += size;
	if (pass->since_floor >= WINDOW_STEP) {
		pass->floor = pass->next_floor;
		pass->next_floor = pass->highest;
		pass->since_floor = 0;
	}
	return 1;
}

int evring_heph_next_packet(struct heph_index *index, struct heph_pass *pass,
			    struct evring_input *input, struct heph_packet *packet)
{
	int result = 0;

	while (!result && input->offset < index->end) {
		size_t size, head;
		uint32_t magic;

		result = evring_input_need(input, HEPH_FRAME_SIZE, "a packet");
		if (result < 0)
			return result;
		magic = evring_load(input->data, 4, true);
		size = evring_load(input->data + 4, 4, true);
		if (magic != HEPH_EVENT_MAGIC && magic != HEPH_OPTION_MAGIC)
			return evring_input_fail(input, "no Heph packet starts here");
		head = magic == HEPH_EVENT_MAGIC ? sizeof(struct heph_event) : HEPH_FRAME_SIZE;
		if (size < head + 2 || size > HEPH_MAX_PACKET)
			return evring_input_fail(input,
						 "a packet cannot have %zu bytes (at most %d MiB)",
						 size, HEPH_MAX_PACKET >> 20);
		result = evring_input_need(input, size, "a packet");
		if (result < 0)
			return result;
		if (head + 2 + evring_get16(input->data + head, true) > size)
			return evring_input_fail(input, "a packet ends inside its name");
		result = magic == HEPH_EVENT_MAGIC ? read_event(index, pass, input, size, packet) :
						     read_option(index, pass, input, size);
		if (result >= 0)
			evring_input_consume(input, size);
	}
	return result;
}

static void close_gap(struct heph_index *index, const struct gap *gap)
{
	struct heph_entry note = { .time = gap->time, .since = gap->since, .lost = gap->missing };

	if (gap->missing)
		evring_buffer_put(&index->notes, &note, sizeof(note));
}

static void end_stream(struct heph_index *index, struct stream *stream)
{
	for (int i = 0; i < MAX_OPEN_GAPS; i++)
		close_gap(index, &stream->gaps[i]);
	*stream = (struct stream){ .next = stream->next };
}

static struct gap *find_gap(struct stream *stream, uint32_t counter)
{
	for (struct gap *gap = stream->gaps; gap < stream->gaps + MAX_OPEN_GAPS; gap++)
		if (gap->missing && counter - gap->first < gap->width)
			return gap;
	return NULL;
}

static void count(struct heph_index *index, struct heph_pass *pass, struct stream *stream,
		  const struct heph_packet *packet)
{
	uint32_t counter = be32toh(packet->event->counter), *run = stream->expected, width;
	struct gap *gap;

	for (unsigned int i = 1; i <= stream->nr_restarts && i < MAX_RUNS; i++)
		if (counter - stream->expected[i] < counter - *run)
			run = &stream->expected[i];
	width = counter - *run;
	gap = width && !packet->is_loss ? find_gap(stream, counter) : NULL;
	if (gap) {
		gap->missing--;
		pass->nr_skipped--;
		return;
	}
	if (width && !counter && !packet->is_loss && width > MAX_OPEN_GAPS) {
		run = &stream->expected[++stream->nr_restarts % MAX_RUNS];
	} else if (width > EVRING_MAX_GAP) {
		if (stream->begun)
			return;
	} else if (width) {
		gap = &stream->gaps[stream->nr_gaps++ % MAX_OPEN_GAPS];
		close_gap(index, gap);
		*gap = (struct gap){ *run, width, width, stream->time, packet->end };
		/* What a report of loss stands for was never written. */
		pass->nr_skipped += width - (uint32_t)MIN(packet->lost, width);
	}
	*run = counter + 1;
	stream->time = packet->end;
	stream->begun = true;
}

static void note_seams(struct census *census, const struct heph_pass *pass, uint64_t offset)
{
	if (pass->nr_ends != census->nr_ends)
		census->file_start = offset;
	else if (pass->epoch != census->epoch)
		census->new_epoch = offset;
	else if (pass->nr_epochs != census->nr_epochs)
		census->same_epoch = offset;
	census->nr_ends = pass->nr_ends;
	census->nr_epochs = pass->nr_epochs;
	census->epoch = pass->epoch;
}

/*
 * A file starts with an epoch, but an epoch may also come within one, as evring's padding does.
 * The first stream that has packets on both sides tells which, by whether its counter goes on.
 */
static void find_file_start(struct census *census, struct stream *stream,
			    const struct heph_packet *packet)
{
	uint32_t counter = be32toh(packet->event->counter);
	uint32_t step = counter - packet->lost - stream->expected[0];

	if (!stream->begun || stream->last_offset < census->file_start)
		return;
	if (stream->last_offset < census->new_epoch) {
		if (step)
			census->file_start = census->new_epoch;
		census->new_epoch = 0;
	} else if (stream->last_offset < census->same_epoch) {
		/* Padding is common, so here a step forward is taken for a gap. */
		if (step > EVRING_MAX_GAP && !find_gap(stream, counter))
			census->file_start = census->same_epoch;
		census->same_epoch = 0;
	}
}

static bool starts_afresh(const struct census *census, const struct stream *stream,
			  const struct heph_packet *packet)
{
	/* A file's first report of loss shows as such, even where there is no epoch. */
	if (packet->lost && packet->lost == be32toh(packet->event->counter))
		return true;
	return stream->last_offset < census->file_start;
}

static int note_packet(struct census *census, struct heph_pass *pass,
		       const struct heph_packet *packet)
{
	struct heph_entry note = { packet->start, { packet->offset }, packet->size, 0 };
	struct evring_buffer *notes = &census->index->notes;
	size_t nr_streams = census->streams.count;
	uint64_t id = packet->event->stream;
	struct stream *stream;

	if (notes->size >= MAX_NOTES * sizeof(note))
		return evring_fail(E2BIG, "over %d packets are far out of order or follow loss",
				   MAX_NOTES);
	stream = evring_table_get(&census->streams, &id, sizeof(id), sizeof(*stream), "streams");
	if (!stream)
		return -errno;
	if (census->streams.count != nr_streams) {
		stream->next = census->first;
		census->first = stream;
	}
	note_seams(census, pass, packet->offset);
	find_file_start(census, stream, packet);
	if (starts_afresh(census, stream, packet))
		end_stream(census->index, stream);
	stream->last_offset = packet->offset;
	count(census->index, pass, stream, packet);
	if (packet->late && !packet->is_loss)
		evring_buffer_put(notes, &note, sizeof(note));
	return 0;
}

/* Return 1 if the first epoch came after events, to which it then applies as well. */
static int take_census(struct heph_index *index, struct evring_input *input)
{
	struct heph_pass pass = { .epoch = index->first_epoch };
	struct census census = { .index = index };
	bool early_events = false;
	struct heph_packet packet;
	int got;

	index->notes.size = 0;
	index->end = input->size;
	while ((got = evring_heph_next_packet(index, &pass, input, &packet)) > 0) {
		early_events |= !index->has_epoch;
		if (note_packet(&census, &pass, &packet)) {
			index->end = packet.offset;
			got = evring_input_fail_at(input, packet.offset, "%s", evring_error());
			break;
		}
	}
	if (input->offset < index->end)
		index->end = input->offset;
	index->is_whole = pass.nr_ends && !pass.nr_packets && !pass.miscounted;
	index->has_uncounted_loss = pass.has_uncounted_loss;
	index->error = got;
	snprintf(index->error_text, sizeof(index->error_text), "%s", got ? evring_error() : "");
	for (struct stream *stream = census.first; stream; stream = stream->next)
		end_stream(index, stream);
	evring_table_clear(&census.streams, NULL);
	got = evring_input_seek(input, 0);
	if (got)
		return got;
	return early_events && index->has_epoch;
}

static int compare_notes(const void *left, const void *right)
{
	const struct heph_entry *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

int evring_heph_index(struct heph_index *index, struct evring_input *input)
{
	int result = take_census(index, input);

	if (result > 0)
		result = take_census(index, input);
	if (index->notes.failed)
		return evring_no_memory();
	if (index->notes.size)
		qsort(index->notes.data, index->notes.size / sizeof(struct heph_entry),
		      sizeof(struct heph_entry), compare_notes);
	return result;
}
