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

static void describe(struct perfetto_tracks *tracks, Evring__Pb__Track *descriptor)
{
	Evring__Pb__Packet packet = PERFETTO_PACKET;

	packet.track_descriptor = descriptor;
	evring_perfetto_put(tracks->writer, &packet, 0);
}

static uint64_t add_named(struct perfetto_tracks *tracks, const char *name, uint64_t parent)
{
	Evring__Pb__Track descriptor = EVRING__PB__TRACK__INIT;

	descriptor.uuid = ++tracks->last_uuid;
	descriptor.name = (char *)name;
	descriptor.has_parent_uuid = parent != 0;
	descriptor.parent_uuid = parent;
	describe(tracks, &descriptor);
	return descriptor.uuid;
}

static void describe_thread(struct perfetto_tracks *tracks, const struct perfetto_track *track,
			    int64_t tid)
{
	Evring__Pb__Track descriptor = EVRING__PB__TRACK__INIT;
	Evring__Pb__Process process = EVRING__PB__PROCESS__INIT;
	Evring__Pb__Thread thread = EVRING__PB__THREAD__INIT;
	char name[PERFETTO_COMM_ROOM];

	/* Perfetto refuses a thread without a process. */
	thread.pid = track->pid ?: (int32_t)tid;
	thread.tid = tid;
	if (*track->comm)
		thread.thread_name = evring_perfetto_comm(name, track->comm, EVRING_COMM_SIZE);
	descriptor.uuid = track->uuid;
	descriptor.thread = &thread;
	describe(tracks, &descriptor);
	if (thread.pid != tid || !thread.thread_name)
		return;

	process.pid = thread.pid;
	process.process_name = thread.thread_name;
	descriptor.uuid = track->uuid + 1;
	descriptor.thread = NULL;
	descriptor.process = &process;
	describe(tracks, &descriptor);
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
	struct perfetto_track *track = evring_table_get(&tracks->tracks, &key, sizeof(key),
							sizeof(*track), "threads");
	char name[sizeof("Events on CPU 4294967295")];

	if (!track) {
		tracks->writer->err = -ENOMEM;
		return NULL;
	}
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
