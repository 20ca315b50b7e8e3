// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events as Heph packets. An activity's start is held back until its stop completes it. */
#include <sys/param.h>
#include "analysis/spans.h"
#include "base/spell.h"
#include "formats/foreign.h"
#include "formats/heph/attributes.h"
#include "formats/heph/heph.h"
#include "formats/lookahead.h"
#include "formats/output.h"
#include "model/class_map.h"
#include "model/value.h"

#define ID_SIZE		EVENTHEADER_ACTIVITY_ID_SIZE
#define KEPT_PARTS	(EVRING_HAS_TIME | EVRING_CONTEXT_TID | EVRING_HAS_DURATION | \
			 EVRING_HAS_SUBSTREAM | EVRING_DROPPED_HOST)
/* Past this, the oldest start is written without its stop. */
#define MAX_HELD	(32 << 20)
/* Heph's converter reads this much, and again only when less than the second is left. */
#define CONVERTER_BUFFER	4096
#define CONVERTER_REFILL	128

/* What goes into a packet's header. Times are on the wall clock. */
struct extent {
	uint32_t stream;
	uint64_t substream, start, end;
	bool is_pair, is_uncounted;
};

struct held_start {
	struct evring_span span;
	struct extent extent;
	size_t size;
	uint8_t body[];
};

struct heph_sink {
	struct evring_sink sink;
	struct evring_output output;
	struct heph_builder builder;
	struct evring_class_map names;	/* of spans */
	struct evring_table counters;	/* by stream */
	struct evring_spans held;
	struct evring_lookahead ahead;
	size_t held_size;
	bool wrote_lone_start;		/* to make room */

	bool begun, has_epoch, has_host;
	uint64_t epoch, time;
	uint64_t lost;			/* and not yet written as a gap */
	uint64_t nr_packets;
	size_t converter_left;
};

/* Follow how much of the converter's buffer is left once it has read @size more bytes. */
static void mirror_converter(struct heph_sink *heph, size_t size)
{
	size_t left = heph->converter_left < CONVERTER_REFILL ? CONVERTER_BUFFER :
								heph->converter_left;

	heph->begun = true;
	heph->converter_left = left > size ? left - size : 0;
}

static int write_parts(struct heph_sink *heph, const void *head, size_t head_size,
		       const void *body, size_t body_size)
{
	int err = evring_output_write(&heph->output, head, head_size);

	if (err)
		return err;
	err = evring_output_write(&heph->output, body, body_size);
	if (err)
		return err;
	return evring_output_end_packet(&heph->output);
}

static int write_epoch(struct heph_sink *heph, uint64_t epoch)
{
	struct {
		uint32_t magic, size;
		char name[sizeof(HEPH_EPOCH) - 1];
	} __attribute__((packed)) head = {
		.magic = htobe32(HEPH_OPTION_MAGIC), .size = htobe32(HEPH_EPOCH_SIZE),
	};
	uint64_t value = htobe64(epoch);

	memcpy(head.name, HEPH_EPOCH, sizeof(head.name));
	heph->has_epoch = true;
	heph->epoch = epoch;
	mirror_converter(heph, HEPH_EPOCH_SIZE);
	return write_parts(heph, &head, sizeof(head), &value, sizeof(value));
}

/* Write the packet that has been built, after a gap of @lost in its stream's counter. */
static int write_packet(struct heph_sink *heph, const struct extent *extent, uint32_t lost)
{
	const struct evring_buffer *body = &heph->builder.packet;
	size_t size = sizeof(struct heph_event) + body->size;
	uint64_t stream = extent->stream;
	struct heph_event head;
	uint32_t *counter;
	int err = 0;

	heph->sink.dropped |= heph->builder.dropped;
	if (body->failed || heph->builder.path.failed)
		return evring_no_memory();
	counter = evring_table_get(&heph->counters, &stream, sizeof(stream), sizeof(*counter),
				   "threads");
	if (!counter)
		return -errno;
	if (size > (heph->output.datagrams ? EVRING_MAX_DATAGRAM : HEPH_MAX_PACKET)) {
		heph->sink.dropped |= EVRING_DROPPED_OVERSIZE;
		heph->lost += 1 + extent->is_pair;
		return 0;
	}
	if (extent->start < heph->epoch)
		err = write_epoch(heph, extent->start);
	/* The converter aborts on a packet that its buffer cuts. A repeated epoch is padding. */
	while (!err && heph->has_epoch && size <= CONVERTER_BUFFER && size > heph->converter_left &&
	       heph->converter_left >= CONVERTER_REFILL)
		err = write_epoch(heph, heph->epoch);
	if (err)
		return err;
	mirror_converter(heph, size);
	head = (struct heph_event){
		htobe32(HEPH_EVENT_MAGIC), htobe32(size), htobe32(extent->stream),
		htobe32(*counter + lost), htobe64(extent->substream),
		htobe64(extent->start - heph->epoch), htobe64(extent->end - heph->epoch),
	};
	if (!extent->is_uncounted) {
		*counter += lost + 1;
		heph->nr_packets++;
	}
	return write_parts(heph, &head, sizeof(head), body->data, body->size);
}

static void put_string(struct heph_builder *builder, const char *text, size_t size)
{
	evring_buffer_put_be(&builder->packet, size, 2);
	evring_buffer_put(&builder->packet, text, size);
}

/* Start an attribute that is not a field. Its value comes next. */
static void put_name(struct heph_builder *builder, const char *name, uint8_t type)
{
	put_string(builder, name, strlen(name));
	evring_buffer_put_be(&builder->packet, type, 1);
}

static void put_number(struct heph_builder *builder, const char *name, uint64_t number)
{
	put_name(builder, name, HEPH_UNSIGNED);
	evring_buffer_put_be(&builder->packet, number, sizeof(number));
}

static void put_text(struct heph_builder *builder, const char *name, const char *text, size_t size)
{
	size_t start;

	put_name(builder, name, HEPH_STRING);
	start = evring_heph_open_string(builder);
	evring_buffer_put_text(&builder->packet, text, size, EVRING_UTF8);
	evring_heph_close_string(builder, start);
}

static void put_id(struct heph_builder *builder, const char *name, const uint8_t *id)
{
	char text[EVRING_SPELL_ROOM];

	put_name(builder, name, HEPH_STRING);
	put_string(builder, text, evring_spell_uuid(text, id) - text);
}

static bool has_attributes(const struct evring_class *class)
{
	for (unsigned int i = 0; i < class->nr_fields; i++)
		if (class->field_names[i].nr_attributes)
			return true;
	return class->name.nr_attributes;
}

static void put_description(struct heph_builder *builder, const struct evring_class *class)
{
	const char *provider = class->names.provider, *name;
	size_t start = evring_heph_open_string(builder);

	if (strcmp(provider, HEPH_PROVIDER) != 0) {
		evring_buffer_put_text(&builder->packet, provider, strlen(provider), EVRING_UTF8);
		evring_buffer_put(&builder->packet, ":", 1);
	}
	builder->annotated = has_attributes(class);
	name = heph_spelling(builder, &class->name);
	evring_buffer_put_text(&builder->packet, name, strlen(name), EVRING_UTF8);
	evring_heph_close_string(builder, start);
	if (builder->annotated)
		put_number(builder, HEPH_ANNOTATED, 1);
}

static int write_loss(struct heph_sink *heph)
{
	struct extent extent = { .stream = HEPH_LOSS_STREAM,
				 .start = heph->time,
				 .end = heph->time };
	int err = 0;

	while (heph->lost && !err) {
		uint32_t gap = heph->lost < EVRING_MAX_GAP ? heph->lost : EVRING_MAX_GAP;

		heph->builder.packet.size = 0;
		put_string(&heph->builder, HEPH_LOSS, strlen(HEPH_LOSS));
		put_number(&heph->builder, HEPH_COUNT, gap);
		err = write_packet(heph, &extent, gap);
		heph->lost -= gap;
	}
	return err;
}

static int write_host(struct heph_sink *heph, const char *host)
{
	uint64_t time = MAX(heph->time, heph->epoch);

	heph->has_host = true;
	heph->builder.packet.size = 0;
	put_string(&heph->builder, HEPH_HOST, strlen(HEPH_HOST));
	put_text(&heph->builder, HEPH_NAME, host, strnlen(host, EVRING_HOST_MAX));
	return write_packet(heph,
			    &(struct extent){
				    .stream = HEPH_LOSS_STREAM,
				    .start = time,
				    .end = time,
				    .is_uncounted = true,
			    },
			    0);
}

/* Make @start the packet that is being built, and give its extent. */
static struct extent take_start(struct heph_sink *heph, struct held_start *start)
{
	struct extent extent = start->extent;

	heph->builder.packet.size = 0;
	evring_buffer_put(&heph->builder.packet, start->body, start->size);
	heph->held_size -= sizeof(*start) + start->size;
	free(evring_spans_remove(&heph->held, &start->span));
	return extent;
}

static int write_lone_start(struct heph_sink *heph, struct evring_span *span)
{
	struct extent extent = take_start(heph, (struct held_start *)span);

	put_number(&heph->builder, HEPH_OPCODE, EVENTHEADER_OPCODE_START);
	return write_packet(heph, &extent, 0);
}

static int hold_start(struct heph_sink *heph, const struct evring_event *event,
		      const struct evring_span_name *name, const struct extent *extent)
{
	const struct evring_buffer *packet = &heph->builder.packet;
	struct held_start *start = packet->failed ? NULL : malloc(sizeof(*start) + packet->size);
	struct evring_span_key key = evring_span_key(event, name, 0);
	struct evring_span *excess;
	int err;

	if (!start)
		return evring_no_memory();
	err = evring_spans_start(&heph->held, &start->span, &key, name);
	if (err) {
		free(start);
		return err;
	}
	start->extent = *extent;
	start->size = packet->size;
	memcpy(start->body, packet->data, packet->size);
	heph->held_size += sizeof(*start) + start->size;
	excess = evring_spans_excess(&heph->held, &start->span);
	while (!err && (excess || heph->held_size > MAX_HELD)) {
		err = write_lone_start(heph, excess ?: TAILQ_FIRST(&heph->held.by_age));
		heph->wrote_lone_start = true;
		excess = NULL;
	}
	return err;
}

static int write_activity(struct heph_sink *heph, struct held_start *start,
			  const struct evring_event *stop, const struct extent *stop_extent)
{
	struct heph_builder *builder = &heph->builder;
	struct extent extent = take_start(heph, start);

	extent.end = stop_extent->end;
	extent.is_pair = true;
	/* Without an id before it, the next attribute would be read as a field. */
	if (!stop->class->nr_activity_ids)
		put_number(builder, HEPH_OPCODE, EVENTHEADER_OPCODE_START);
	put_name(builder, HEPH_STOP, HEPH_STRING);
	put_description(builder, stop->class);
	if (stop_extent->stream != extent.stream)
		put_number(builder, HEPH_STOP_STREAM, stop_extent->stream);
	if (stop_extent->substream != extent.substream)
		heph->sink.dropped |= EVRING_HAS_SUBSTREAM;
	if (stop->class->nr_activity_ids > 1)
		put_id(builder, HEPH_RELATED, stop->activity_ids + ID_SIZE);
	evring_heph_put_fields(builder, stop, HEPH_STOP_PREFIX);
	return write_packet(heph, &extent, 0);
}

static int write_event(struct heph_sink *heph, const struct evring_event *event,
		       struct evring_span_name *name, const struct extent *extent)
{
	const struct evring_class *class = event->class;
	struct heph_builder *builder = &heph->builder;
	uint8_t opcode = class->header.opcode;
	bool pairs = extent->start == extent->end &&
		     (opcode == EVENTHEADER_OPCODE_START || opcode == EVENTHEADER_OPCODE_STOP);
	struct held_start *start = NULL;

	if (pairs && opcode == EVENTHEADER_OPCODE_STOP) {
		struct evring_span_key key = evring_span_key(event, name, 0);

		start = evring_spans_find(&heph->held, &key, name);
	}
	if (start) {
		bool is_sure = evring_lookahead_is_sure(&heph->ahead, start->extent.start,
							extent->end);
		int err;

		evring_spans_learn(name, &start->span, is_sure);
		if (is_sure)
			return write_activity(heph, start, event, extent);
		err = write_lone_start(heph, &start->span);
		if (err)
			return err;
	} else if (pairs && opcode == EVENTHEADER_OPCODE_STOP && heph->wrote_lone_start) {
		heph->sink.dropped |= EVRING_DROPPED_PAIRS;
	}

	builder->packet.size = 0;
	put_description(builder, class);
	evring_heph_put_fields(builder, event, "");
	if (class->nr_activity_ids)
		put_id(builder, HEPH_ACTIVITY, event->activity_ids);
	if (class->nr_activity_ids > 1)
		put_id(builder, HEPH_RELATED, event->activity_ids + ID_SIZE);
	if (pairs && opcode == EVENTHEADER_OPCODE_START)
		return hold_start(heph, event, name, extent);
	if (opcode)
		put_number(builder, HEPH_OPCODE, opcode);
	return write_packet(heph, extent, 0);
}

/* Note what the format drops of @event, and write it. */
static int add_event(struct heph_sink *heph, const struct evring_event *event)
{
	void **name = evring_class_map_slot(&heph->names, event);
	const struct evring_class *class = event->class;
	uint32_t *dropped = &heph->sink.dropped, has = event->has;
	struct extent extent = {
		.stream = has & EVRING_HAS_CPU ? event->cpu : 0,
		.substream = has & EVRING_HAS_SUBSTREAM ? event->substream : 0,
		.start = heph->time,
		.end = heph->time + (has & EVRING_HAS_DURATION ? event->duration : 0),
	};

	if (!name)
		return -ENOMEM;
	if (!*name) {
		*name = evring_spans_name(&heph->held, class);
		if (!*name)
			return -errno;
		*dropped |= evring_foreign_class_parts(class) | evring_heph_dropped_types(class);
	}
	*dropped |= evring_event_parts(event) & ~KEPT_PARTS;
	if (has & EVRING_CONTEXT_TID) {
		extent.stream = event->tid;
		if (extent.stream != event->tid)
			*dropped |= EVRING_CONTEXT_TID;
	}
	return write_event(heph, event, *name, &extent);
}

static int heph_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct heph_sink *heph = (struct heph_sink *)sink;
	const struct evring_source *source = event->source;
	int err = evring_foreign_time(event, &heph->time);

	/* A first epoch would also move the packets before it. */
	if (!err && !heph->has_epoch && source->has_epoch)
		err = write_epoch(heph,
				  heph->begun ? 0 : MAX(evring_source_steady_offset(source), 0));
	if (!err && !heph->has_host && sink->host)
		err = write_host(heph, sink->host);
	if (!err)
		err = evring_lookahead_note(&heph->ahead, sink, event);
	if (err)
		return err;
	if (event->class)
		err = add_event(heph, event);
	else
		heph->lost += evring_foreign_loss(sink, event);
	if (err)
		return err;
	return write_loss(heph);
}

static int write_ending(struct heph_sink *heph, const char *incomplete)
{
	uint64_t time = MAX(heph->time, heph->epoch);
	struct extent extent = { .stream = HEPH_LOSS_STREAM, .start = time, .end = time };
	struct heph_builder *builder = &heph->builder;

	/* A file with neither mark is read back as unsure, so none is written. */
	if (evring_is_unsure(incomplete))
		return 0;
	builder->packet.size = 0;
	if (!incomplete) {
		put_string(builder, HEPH_END, strlen(HEPH_END));
		put_number(builder, HEPH_COUNT, heph->nr_packets);
		return write_packet(heph, &extent, 0);
	}
	put_string(builder, HEPH_CUT, strlen(HEPH_CUT));
	put_text(builder, HEPH_REASON, incomplete, strlen(incomplete));
	return write_packet(heph, &extent, 0);
}

static int heph_finish(struct evring_sink *sink)
{
	struct heph_sink *heph = (struct heph_sink *)sink;
	/* An empty file would be of no format. */
	int err = heph->begun ? 0 : write_epoch(heph, 0);

	while (!err && heph->held.count)
		err = write_lone_start(heph, TAILQ_FIRST(&heph->held.by_age));
	if (!err)
		err = write_loss(heph);
	if (!err)
		err = write_ending(heph, sink->incomplete);
	if (err)
		return err;
	return evring_output_commit(&heph->output);
}

static void heph_close(struct evring_sink *sink)
{
	struct heph_sink *heph = (struct heph_sink *)sink;

	evring_output_close(&heph->output);
	evring_class_map_clear(&heph->names, NULL);
	evring_table_clear(&heph->counters, NULL);
	evring_spans_clear(&heph->held);
	evring_lookahead_clear(&heph->ahead);
	free(heph->builder.packet.data);
	free(heph->builder.path.data);
	free(heph);
}

static struct evring_sink *heph_open_sink(const char *path,
					  const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = heph_write,
		.finish = heph_finish,
		.close = heph_close,
		.one_host = true,
	};
	struct heph_sink *heph =
		evring_file_sink_new(struct heph_sink, output, &ops, path, options->force);

	if (!heph)
		return NULL;
	evring_spans_init(&heph->held);
	return &heph->sink;
}

const struct evring_format evring_heph_format = {
	.name = "heph",
	.suffixes = ".heph",
	.probe = evring_heph_probe,
	.open_source = evring_heph_open_source,
	.open_sink = heph_open_sink,
	.traits = EVRING_FORMAT_CAN_BE_SENT,
};
