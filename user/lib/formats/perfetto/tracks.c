// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "formats/perfetto/tracks.h"
#include "model/value.h"

/* Keys of tracks. A thread's is its id, which is above these. */
#define KEY_OTHER	0
#define KEY_CPU(cpu)	(-1 - (int64_t)(cpu))

void evring_perfetto_tracks_init(struct perfetto_tracks *tracks, struct perfetto_writer *writer)
{
	*tracks = (struct perfetto_tracks){ .writer = writer, .loss.subtrack_name = "Lost events" };
	evring_spans_init(&tracks->spans);
}

static uint64_t add_named(struct perfetto_tracks *tracks, const char *name, uint64_t parent)
{
	struct evring_buffer *out = perfetto_begin(tracks->writer);
	size_t track = wire_open(out, PACKET_TRACK);

	wire_number(out, TRACK_UUID, ++tracks->last_uuid);
	wire_text(out, TRACK_NAME, name, strlen(name));
	if (parent)
		wire_number(out, TRACK_PARENT, parent);
	wire_close(out, track);
	evring_perfetto_end(tracks->writer);
	return tracks->last_uuid;
}

/* The track of a thread, or else of the process that it leads. */
static void describe_task(struct perfetto_tracks *tracks, const struct perfetto_track *track,
			  int32_t pid, int64_t tid, bool is_process)
{
	struct evring_buffer *out = perfetto_begin(tracks->writer);
	size_t outer = wire_open(out, PACKET_TRACK), task;

	wire_number(out, TRACK_UUID, track->uuid + is_process);
	task = wire_open(out, is_process ? TRACK_PROCESS : TRACK_THREAD);
	wire_number(out, is_process ? PROCESS_PID : THREAD_PID, pid);
	if (!is_process)
		wire_number(out, THREAD_TID, tid);
	if (*track->comm)
		wire_text(out, is_process ? PROCESS_NAME : THREAD_NAME, track->comm,
			  EVRING_COMM_SIZE);
	wire_close(out, task);
	wire_close(out, outer);
	evring_perfetto_end(tracks->writer);
}

static void describe_thread(struct perfetto_tracks *tracks, const struct perfetto_track *track,
			    int64_t tid)
{
	/* Perfetto refuses a thread without a process. */
	int32_t pid = track->pid ?: (int32_t)tid;

	describe_task(tracks, track, pid, tid, false);
	if (pid == tid && *track->comm)
		describe_task(tracks, track, pid, tid, true);
}

static void update_thread(struct perfetto_tracks *tracks, struct perfetto_track *track,
			  const struct evring_event *event)
{
	int32_t pid = event->has & EVRING_CONTEXT_PID && event->pid > 0 ? event->pid : track->pid;
	bool renamed = event->has & EVRING_CONTEXT_COMM &&
		       strncmp(track->comm, event->comm, EVRING_COMM_SIZE);

	if (track->uuid && pid == track->pid && !renamed)
		return;
	/* A track cannot move to another process. */
	if (!track->uuid || pid != track->pid) {
		evring_sorter_clear(&track->subtracks);
		track->uuid = tracks->last_uuid + 1;
		tracks->last_uuid += 2;
		track->pid = pid;
	}
	if (renamed) {
		memset(track->comm, 0, EVRING_COMM_SIZE);
		memcpy(track->comm, event->comm, strnlen(event->comm, EVRING_COMM_SIZE));
	}
	describe_thread(tracks, track, event->tid);
}

/* Each CPU has a thread 0. */
static int64_t key_of(const struct evring_event *event)
{
	if (event->has & EVRING_CONTEXT_TID && event->tid > 0)
		return event->tid;
	return event->has & EVRING_HAS_CPU ? KEY_CPU(event->cpu) : KEY_OTHER;
}

struct perfetto_track *evring_perfetto_track(struct perfetto_tracks *tracks,
					     const struct evring_event *event)
{
	int64_t key = key_of(event);
	struct perfetto_track **recent = &tracks->recent[(uint64_t)key % PERFETTO_RECENT];
	struct perfetto_track *track = *recent;
	char name[sizeof("Events on CPU 4294967295")];

	if (!track || track->key != key)
		track = evring_table_get(&tracks->tracks, &key, sizeof(key), sizeof(*track),
					 "threads");
	if (!track) {
		tracks->writer->err = -ENOMEM;
		return NULL;
	}
	*recent = track;
	track->key = key;
	track->subtrack_name = "Activities";
	if (key > 0) {
		update_thread(tracks, track, event);
	} else if (!track->uuid) {
		snprintf(name, sizeof(name), "Events on CPU %u", event->cpu);
		track->uuid = add_named(tracks, key == KEY_OTHER ? "Events" : name, 0);
	}
	return track;
}

struct perfetto_subtrack *evring_perfetto_take_subtrack(struct perfetto_tracks *tracks,
							struct perfetto_track *track, uint64_t time)
{
	struct perfetto_subtrack *subtrack = evring_sorter_pop(&track->subtracks, time);

	if (subtrack)
		return subtrack;
	subtrack = calloc(1, sizeof(*subtrack));
	if (!subtrack) {
		tracks->writer->err = evring_no_memory();
		return NULL;
	}
	subtrack->uuid = add_named(tracks, track->subtrack_name, track->uuid);
	subtrack->track = track;
	return subtrack;
}

void evring_perfetto_release_subtrack(struct perfetto_tracks *tracks,
				      struct perfetto_subtrack *subtrack, uint64_t time)
{
	/* If it is older than its track, it belongs to an earlier thread with that id. */
	if (subtrack->uuid < subtrack->track->uuid)
		free(subtrack);
	else if (evring_sorter_push(&subtrack->track->subtracks, time, subtrack, 0))
		tracks->writer->err = -ENOMEM;
}

struct perfetto_subtrack *evring_perfetto_start(struct perfetto_tracks *tracks,
						struct perfetto_track *track,
						const struct evring_event *event,
						const struct evring_span_name *name, uint64_t time)
{
	struct evring_span_key key = evring_span_key(event, name, 0);
	bool is_sure = evring_lookahead_is_sure(&tracks->ahead, time, time);
	struct perfetto_subtrack *subtrack;
	struct evring_span *excess;

	/* A broken start gets no track, but must stay open so that its stop ends no other. */
	subtrack = is_sure ? evring_perfetto_take_subtrack(tracks, track, time) :
			     calloc(1, sizeof(*subtrack));
	if (!subtrack || evring_spans_start(&tracks->spans, &subtrack->span, &key, name)) {
		tracks->writer->err = subtrack ? -errno : evring_no_memory();
		free(subtrack);
		return NULL;
	}
	subtrack->begin = time;
	/* The stop of a forgotten start becomes an instant. */
	excess = evring_spans_excess(&tracks->spans, &subtrack->span);
	if (excess) {
		free(evring_spans_remove(&tracks->spans, excess));
		tracks->forgot_starts = true;
	}
	return is_sure ? subtrack : NULL;
}

struct perfetto_subtrack *evring_perfetto_stop(struct perfetto_tracks *tracks,
					       const struct evring_event *event,
					       struct evring_span_name *name, uint64_t time)
{
	struct evring_span_key key = evring_span_key(event, name, 0);
	struct perfetto_subtrack *subtrack = evring_spans_find(&tracks->spans, &key, name);
	bool is_sure;

	if (!subtrack)
		return NULL;
	is_sure = subtrack->track &&
		  evring_lookahead_is_sure(&tracks->ahead, subtrack->begin, time);
	evring_spans_learn(name, &subtrack->span, is_sure);
	evring_spans_remove(&tracks->spans, &subtrack->span);
	if (is_sure)
		return subtrack;
	free(subtrack);
	return NULL;
}

static void clear_track(void *track)
{
	evring_sorter_clear(&((struct perfetto_track *)track)->subtracks);
}

void evring_perfetto_tracks_clear(struct perfetto_tracks *tracks)
{
	evring_spans_clear(&tracks->spans);
	evring_lookahead_clear(&tracks->ahead);
	evring_table_clear(&tracks->tracks, clear_track);
	clear_track(&tracks->loss);
}
