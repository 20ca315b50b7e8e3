// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/error.h"
#include "record/cap.h"

/* Until one has been measured */
#define STAND_IN_SIZE(nr_taps) ((16 << 10) + 512ULL * (nr_taps))

/* The counts are those of the whole recording up to the piece's end. */
struct cap_piece {
	struct cap_piece *next;
	uint64_t size, stream_bytes;
	bool is_earlier;		/* than this run; then it has only the next */
	struct evring_piece_totals totals;	/* with the loss of all pieces up to it */
	size_t entries_size;		/* of the classes with loss, which follow @bases */
	struct evring_stream_base bases[];
};

static bool has_loss(const struct evring_class_entry *entry)
{
	static const uint64_t none[EVRING_LOSS_BY_CLASS];

	return memcmp(entry->lost, none, sizeof(none)) != 0;
}

static void append(struct evring_cap *cap, struct cap_piece *piece)
{
	*(cap->oldest ? &cap->newest->next : &cap->oldest) = piece;
	cap->newest = piece;
	cap->size += piece->size;
}

int evring_cap_adopt(struct evring_cap *cap, struct evring_series *series)
{
	cap->nr_deleted = evring_series_nr_deleted(series);
	if (cap->nr_deleted)
		evring_series_totals(series, cap->nr_deleted, &cap->earlier);
	for (unsigned int number = cap->nr_deleted + 1; number <= evring_series_nr_earlier(series);
	     number++) {
		struct cap_piece *piece = calloc(1, sizeof(*piece));

		if (!piece)
			return evring_no_memory();
		piece->is_earlier = true;
		evring_series_totals(series, number, &piece->totals);
		piece->size = piece->totals.size;
		/* One that cannot be read has no clock. */
		if (!piece->totals.epoch_offset)
			piece->totals = cap->earlier;
		else
			for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
				piece->totals.lost[cause] += cap->earlier.lost[cause];
		cap->earlier = piece->totals;
		append(cap, piece);
	}
	return 0;
}

int evring_cap_add(struct evring_cap *cap, const struct evring_session *session,
		   const struct evring_handover *handover, uint64_t size, uint64_t stream_bytes)
{
	size_t bases_size = session->nr_taps * sizeof(handover->bases[0]), entries_size = 0;
	struct cap_piece *piece;
	char *at;

	evring_for_each_entry(entry, &handover->entries)
		entries_size += has_loss(entry) ? entry->size : 0;
	piece = malloc(sizeof(*piece) + bases_size + entries_size);
	if (!piece)
		return evring_no_memory();
	*piece = (struct cap_piece){
		.size = size, .stream_bytes = stream_bytes, .entries_size = entries_size,
	};
	at = mempcpy(piece->bases, handover->bases, bases_size);
	evring_for_each_entry(entry, &handover->entries)
		if (has_loss(entry))
			at = mempcpy(at, entry, entry->size);
	append(cap, piece);
	return 0;
}

/* Return the events of this run up to @last, or an error. */
static int64_t end_streams(const struct evring_cap *cap, const struct evring_session *session,
			   struct evring_store *store, const struct cap_piece *last)
{
	const uint64_t *earlier = last->is_earlier ? last->totals.lost : cap->earlier.lost;
	int64_t events = 0;

	for (unsigned int i = 0; i < session->nr_taps; i++) {
		const struct evring_tap *tap = &session->taps[i];
		struct evring_stream *stream = evring_store_stream(store, tap->channel, tap->cpu);
		struct evring_stream_base end = { .time = last->totals.end };

		if (!stream)
			return -errno;
		if (!last->is_earlier)
			end = last->bases[i];
		end.lost[EVRING_LOSS_DELETED] = end.events - end.lost[EVRING_LOSS_OVERWRITTEN];
		events += (int64_t)end.lost[EVRING_LOSS_DELETED];
		/* Earlier runs may have had other streams, so the first gets all their loss. */
		for (int cause = 0; !i && cause < EVRING_LOSS_SLOTS; cause++)
			end.lost[cause] += earlier[cause];
		evring_stream_end(stream, end.time, end.lost);
	}
	return events;
}

/* Stand in for the first @count pieces, up to @last. Return as end_streams() does. */
static int64_t write_stand_in(struct evring_cap *cap, struct evring_session *session,
			      struct evring_series *series, const struct cap_piece *last,
			      unsigned int count)
{
	struct evring_trace_desc desc = session->desc;
	struct evring_store *store;
	int64_t events;
	int error;

	if (last->is_earlier && last->totals.epoch_offset) {
		desc.epoch_offset = last->totals.epoch_offset;
		desc.begin = last->totals.begin;
		memcpy(desc.boot, last->totals.boot, sizeof(desc.boot));
	}
	store = evring_series_add_stand_in(series, &desc);
	if (!store)
		return -errno;
	events = end_streams(cap, session, store, last);
	if (events < 0) {
		evring_store_discard(store);
		return events;
	}
	evring_store_set_continued(store);
	/* Only the steps that date its end, since it stands for ever more time. */
	if (!last->is_earlier)
		evring_clock_store(&session->clock, store, last->bases[0].time, &(uint32_t){ 0 });
	error = evring_store_finish(store, last->is_earlier ? NULL : last->bases + session->nr_taps,
				    last->entries_size, NULL);
	if (!error)
		error = evring_series_stand_in(series, count);
	if (error) {
		evring_store_discard(store);
		return error;
	}
	cap->stand_in_size = evring_store_disk_size(store);
	if (desc.syncer)
		return evring_store_retire(store) ?: events;
	error = evring_store_commit(store);
	evring_store_free(store);
	return error ?: events;
}

static void forget_oldest(struct evring_cap *cap)
{
	struct cap_piece *piece = cap->oldest;

	cap->oldest = piece->next;
	cap->size -= piece->size;
	free(piece);
}

int evring_cap_trim(struct evring_cap *cap, struct evring_session *session,
		    struct evring_series *series, uint64_t room)
{
	uint64_t size = cap->size + MAX(cap->stand_in_size, STAND_IN_SIZE(session->nr_taps));
	const struct cap_piece *last = NULL;
	unsigned int first = cap->nr_deleted, count = 0;
	int64_t events;

	for (const struct cap_piece *piece = cap->oldest; piece && size > room;
	     piece = piece->next, count++) {
		size -= piece->size;
		last = piece;
	}
	if (!last)
		return 0;
	events = write_stand_in(cap, session, series, last, first + count);
	if (events < 0)
		return (int)events;
	cap->deleted_events = events;
	for (; count; count--, cap->nr_deleted++) {
		cap->deleted_bytes += cap->oldest->stream_bytes;
		forget_oldest(cap);
	}
	return evring_series_delete(series, first, cap->nr_deleted);
}

void evring_cap_release(struct evring_cap *cap)
{
	while (cap->oldest)
		forget_oldest(cap);
}
