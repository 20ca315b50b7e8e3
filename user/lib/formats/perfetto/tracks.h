/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The tracks that events are shown on.
 *
 * Slices of one track must nest, and a stream cannot know whether two will. So each
 * slice gets a subtrack to itself: a child track, which is used again once the slice has
 * ended. Perfetto shows subtracks of one name and parent as one track.
 */
#ifndef EVRING_LIB_FORMATS_PERFETTO_TRACKS_H
#define EVRING_LIB_FORMATS_PERFETTO_TRACKS_H

#include "analysis/spans.h"
#include "base/sorter.h"
#include "formats/lookahead.h"
#include "formats/perfetto/writer.h"
#include "model/source.h"

#define PERFETTO_RECENT 256

struct perfetto_track {
	int64_t key;
	uint64_t uuid;			/* 0 for the top level, which has only subtracks */
	const char *subtrack_name;
	struct evring_sorter subtracks;	/* those without an open slice, by when they are free */
	int32_t pid;			/* of a thread; 0 if unknown */
	char comm[EVRING_COMM_SIZE];
};

/* For free(). */
struct perfetto_subtrack {
	struct evring_span span;	/* while an activity is open on it */
	uint64_t begin;			/* of that activity */
	uint64_t uuid;
	struct perfetto_track *track;
};

struct perfetto_tracks {
	struct perfetto_writer *writer;
	uint64_t last_uuid;
	struct evring_table tracks;
	struct perfetto_track *recent[PERFETTO_RECENT];	/* by the low bits of their keys */
	struct evring_spans spans;
	struct evring_lookahead ahead;
	bool forgot_starts;
	struct perfetto_track loss;
};

void evring_perfetto_tracks_init(struct perfetto_tracks *tracks, struct perfetto_writer *writer);
void evring_perfetto_tracks_clear(struct perfetto_tracks *tracks);

/* Those that return a pointer give NULL after setting the writer's error. */
struct perfetto_track *evring_perfetto_track(struct perfetto_tracks *tracks,
					     const struct evring_event *event);
struct perfetto_subtrack *evring_perfetto_take_subtrack(struct perfetto_tracks *tracks,
							struct perfetto_track *track,
							uint64_t time);
void evring_perfetto_release_subtrack(struct perfetto_tracks *tracks,
				      struct perfetto_subtrack *subtrack, uint64_t time);

/* The subtrack for the slice that @event starts, or NULL if it is known that loss breaks it. */
struct perfetto_subtrack *evring_perfetto_start(struct perfetto_tracks *tracks,
						struct perfetto_track *track,
						const struct evring_event *event,
						const struct evring_span_name *name, uint64_t time);
/* The subtrack of the activity that @event stops, or NULL if none is open or loss broke it. */
struct perfetto_subtrack *evring_perfetto_stop(struct perfetto_tracks *tracks,
					       const struct evring_event *event,
					       struct evring_span_name *name, uint64_t time);

#endif
