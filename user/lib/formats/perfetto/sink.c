// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events as Perfetto's instants and slices. Nothing is held back: Perfetto sorts what it loads. */
#include "formats/foreign.h"
#include "formats/perfetto/annotations.h"
#include "formats/perfetto/ftrace.h"
#include "formats/perfetto/perfetto.h"
#include "formats/perfetto/tracks.h"
#include "model/class_map.h"
#include "model/keys.h"

#define THREAD_PARTS	(EVRING_CONTEXT_TID | EVRING_CONTEXT_PID | EVRING_CONTEXT_COMM)
#define UNWRITTEN	(EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT | EVRING_DROPPED_HOST | \
			 EVRING_DROPPED_CHANNELS)

enum type { SLICE_BEGIN = 1, SLICE_END, INSTANT };

/* The interned names of a class. */
struct kind {
	uint64_t category, name;
	struct evring_span_name *span_name;
	struct perfetto_sched sched;
	uint64_t fields[];
};

struct perfetto_sink {
	struct evring_sink sink;
	struct perfetto_writer writer;
	struct perfetto_annotations annotations;
	struct perfetto_tracks tracks;
	struct evring_class_map kinds;
	uint64_t time;
	bool has_clock;
};

/* The end of a slice has no @kind. */
static void put_event(struct perfetto_sink *perfetto, enum type type, const struct kind *kind,
		      uint64_t track, uint64_t time)
{
	struct evring_buffer *annotations = &perfetto->annotations.bytes;
	struct evring_buffer *out = perfetto_begin(&perfetto->writer);
	size_t event;

	wire_number(out, PACKET_TIME, time);
	event = wire_open(out, PACKET_EVENT);
	if (kind) {
		wire_number(out, EVENT_CATEGORY, kind->category);
		wire_number(out, EVENT_NAME, kind->name);
	}
	wire_number(out, EVENT_TYPE, type);
	wire_number(out, EVENT_TRACK, track);
	evring_buffer_put(out, annotations->data, annotations->size);
	out->failed |= annotations->failed;
	annotations->size = 0;
	wire_close(out, event);
	evring_perfetto_end(&perfetto->writer);
}

static void put_span(struct perfetto_sink *perfetto, const struct kind *kind,
		     struct perfetto_track *track, uint64_t begin, uint64_t end)
{
	struct perfetto_subtrack *subtrack = evring_perfetto_take_subtrack(&perfetto->tracks, track,
									   begin);

	if (!subtrack)
		return;
	put_event(perfetto, begin < end ? SLICE_BEGIN : INSTANT, kind, subtrack->uuid,
		  begin);
	if (begin < end)
		put_event(perfetto, SLICE_END, NULL, subtrack->uuid, end);
	evring_perfetto_release_subtrack(&perfetto->tracks, subtrack, end);
}

static void put_loss(struct perfetto_sink *perfetto, const struct evring_event *event)
{
	int64_t since = evring_event_steady_time(event, event->lost_since);
	struct perfetto_writer *writer = &perfetto->writer;
	uint64_t begin = perfetto->time;
	struct kind kind = {};

	if (event->has & EVRING_HAS_TIME && event->lost_since && (uint64_t)since < begin)
		begin = since;
	kind.category = evring_perfetto_intern(writer, PERFETTO_CATEGORY, "evring");
	kind.name = evring_perfetto_intern(writer, PERFETTO_EVENT, "lost");
	evring_perfetto_annotate_loss(&perfetto->annotations, event);
	put_span(perfetto, &kind, &perfetto->tracks.loss, begin, perfetto->time);
	evring_perfetto_put_cpu_loss(writer, event);
}

static void put_incomplete(struct perfetto_sink *perfetto, const char *reason)
{
	struct kind kind = {};

	kind.category = evring_perfetto_intern(&perfetto->writer, PERFETTO_CATEGORY, "evring");
	kind.name = evring_perfetto_intern(&perfetto->writer, PERFETTO_EVENT, "incomplete");
	evring_perfetto_annotate_reason(&perfetto->annotations, reason);
	put_span(perfetto, &kind, &perfetto->tracks.loss, perfetto->time, perfetto->time);
}

static struct kind *make_kind(struct perfetto_sink *perfetto, const struct evring_event *event)
{
	const struct evring_class *class = event->class;
	struct kind *kind = malloc(sizeof(*kind) + class->nr_fields * sizeof(kind->fields[0]));
	struct perfetto_writer *writer = &perfetto->writer;
	char **keys = evring_class_keys(class);

	if (kind)
		kind->span_name = evring_spans_name(&perfetto->tracks.spans, class);
	if (!kind || !keys || !kind->span_name) {
		free(kind);
		free(keys);
		return NULL;
	}
	kind->category = evring_perfetto_intern(writer, PERFETTO_CATEGORY, class->names.provider);
	kind->name = evring_perfetto_intern(writer, PERFETTO_EVENT, class->names.event);
	for (unsigned int i = 0; i < class->nr_fields; i++)
		kind->fields[i] = evring_perfetto_intern(writer, PERFETTO_FIELD, keys[i]);
	free(keys);
	evring_perfetto_sched_init(writer, &kind->sched, class);
	perfetto->sink.dropped |=
		evring_foreign_class_parts(class) | (class->nr_fields ? EVRING_DROPPED_TYPES : 0);
	return kind;
}

static void put_on_track(struct perfetto_sink *perfetto, const struct kind *kind,
			 struct perfetto_track *track, const struct evring_event *event)
{
	uint64_t duration = event->has & EVRING_HAS_DURATION ? event->duration : 0;
	uint8_t opcode = duration ? EVENTHEADER_OPCODE_INFO : event->class->header.opcode;
	struct perfetto_tracks *tracks = &perfetto->tracks;
	struct perfetto_subtrack *subtrack = NULL;
	uint64_t time = perfetto->time;

	if (opcode == EVENTHEADER_OPCODE_START)
		subtrack = evring_perfetto_start(tracks, track, event, kind->span_name, time);
	else if (opcode == EVENTHEADER_OPCODE_STOP)
		subtrack = evring_perfetto_stop(tracks, event, kind->span_name, time);
	if (opcode == EVENTHEADER_OPCODE_STOP && !subtrack && tracks->forgot_starts)
		perfetto->sink.dropped |= EVRING_DROPPED_PAIRS;
	if (opcode == EVENTHEADER_OPCODE_STOP && subtrack)
		evring_perfetto_annotate_stop(&perfetto->annotations, event, kind->fields,
					      subtrack->track != track);
	else
		evring_perfetto_annotate_event(&perfetto->annotations, event, kind->fields,
					       !subtrack);

	if (duration) {
		put_span(perfetto, kind, track, time, time + duration);
	} else if (!subtrack) {
		put_event(perfetto, INSTANT, kind, track->uuid, time);
	} else if (opcode == EVENTHEADER_OPCODE_START) {
		put_event(perfetto, SLICE_BEGIN, kind, subtrack->uuid, time);
	} else {
		put_event(perfetto, SLICE_END, NULL, subtrack->uuid, time);
		evring_perfetto_release_subtrack(tracks, subtrack, time);
	}
}

static int write_event(struct perfetto_sink *perfetto, const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&perfetto->kinds, event);
	uint32_t *dropped = &perfetto->sink.dropped;
	struct perfetto_track *track;
	const struct kind *kind;

	if (slot && !*slot)
		*slot = make_kind(perfetto, event);
	if (!slot || !*slot)
		return evring_no_memory();
	kind = *slot;
	*dropped |= evring_event_parts(event) & UNWRITTEN;
	if (!(event->has & EVRING_CONTEXT_TID))
		*dropped |= event->has & THREAD_PARTS;

	if (kind->sched.kind &&
	    evring_perfetto_put_sched(&perfetto->writer, &kind->sched, event, perfetto->time)) {
		*dropped |= event->has & EVRING_CONTEXT_STACK;
		/* The event tells of a thread, but only a track can tell its process. */
		if (event->has & EVRING_CONTEXT_PID && event->has & EVRING_CONTEXT_TID &&
		    event->tid > 0)
			evring_perfetto_track(&perfetto->tracks, event);
	} else {
		track = evring_perfetto_track(&perfetto->tracks, event);
		if (track)
			put_on_track(perfetto, kind, track, event);
	}
	*dropped |= perfetto->annotations.dropped;
	return perfetto->writer.err;
}

static int perfetto_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct perfetto_sink *perfetto = (struct perfetto_sink *)sink;
	int err = evring_foreign_time(event, &perfetto->time);

	if (!err)
		err = evring_lookahead_note(&perfetto->tracks.ahead, sink, event);
	if (err)
		return err;
	if (!perfetto->has_clock && event->source->has_epoch && event->has & EVRING_HAS_TIME) {
		evring_perfetto_put_clock(&perfetto->writer, perfetto->time);
		perfetto->has_clock = true;
	}
	if (event->class)
		return write_event(perfetto, event);
	put_loss(perfetto, event);
	return perfetto->writer.err;
}

static int perfetto_finish(struct evring_sink *sink)
{
	struct perfetto_sink *perfetto = (struct perfetto_sink *)sink;

	/* Nothing in the format calls a trace complete, so a mere doubt needs no mark. */
	if (sink->incomplete && !evring_is_unsure(sink->incomplete))
		put_incomplete(perfetto, sink->incomplete);
	return evring_perfetto_commit(&perfetto->writer);
}

static void perfetto_close(struct evring_sink *sink)
{
	struct perfetto_sink *perfetto = (struct perfetto_sink *)sink;

	evring_class_map_clear(&perfetto->kinds, free);
	evring_perfetto_tracks_clear(&perfetto->tracks);
	free(perfetto->annotations.bytes.data);
	evring_perfetto_close(&perfetto->writer);
	free(perfetto);
}

static struct evring_sink *perfetto_open_sink(const char *path,
					      const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = perfetto_write,
		.finish = perfetto_finish,
		.close = perfetto_close,
		.one_host = true,
	};
	struct perfetto_sink *perfetto =
		evring_file_sink_new(struct perfetto_sink, writer.output, &ops, path,
				     options->force);

	if (!perfetto)
		return NULL;
	evring_perfetto_writer_init(&perfetto->writer);
	perfetto->annotations.writer = &perfetto->writer;
	evring_perfetto_tracks_init(&perfetto->tracks, &perfetto->writer);
	return &perfetto->sink;
}

const struct evring_format evring_perfetto_format = {
	.name = "perfetto",
	.suffixes = ".pftrace .perfetto-trace .perfetto",
	.probe = evring_perfetto_probe,
	.open_source = evring_perfetto_open_source,
	.open_sink = perfetto_open_sink,
};
