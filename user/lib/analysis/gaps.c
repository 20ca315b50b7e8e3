// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/gaps.h"

/* Past this many, neighbours are joined, which errs on the side of doubt. */
#define MAX_GAPS (1 << 16)

static uint64_t count_lost(const struct evring_source *source,
			   bool (*matters)(const struct evring_class *class, const void *context),
			   const void *context)
{
	const struct evring_class *class;
	uint64_t lost, total = 0, any = 0;

	for (unsigned int i = 0;
	     source->ops->class_at && (class = source->ops->class_at(source, i, &lost)); i++) {
		if (lost == UINT64_MAX || (lost && matters(class, context)))
			total = evring_add_capped(total, lost);
		any |= lost;
	}
	return any ? total : UINT64_MAX;
}

static bool is_counted_by_class(const struct evring_event *loss)
{
	for (int cause = EVRING_LOSS_BY_CLASS; cause < EVRING_LOSS_SLOTS; cause++)
		if (loss->lost[cause])
			return false;
	return true;
}

static void join_neighbours(struct gaps *gaps)
{
	gaps->count /= 2;
	for (size_t i = 0; i < gaps->count; i++)
		gaps->spans[i] = (struct gap){ gaps->spans[2 * i].begin,
					       gaps->spans[2 * i + 1].end };
}

static int make_room(struct gaps *gaps)
{
	struct gap *spans;

	if (gaps->count == MAX_GAPS)
		join_neighbours(gaps);
	if (gaps->count < gaps->capacity)
		return 0;
	spans = reallocarray(gaps->spans, 2 * gaps->capacity ?: 16, sizeof(*spans));
	if (!spans)
		return evring_no_memory();
	gaps->spans = spans;
	gaps->capacity = 2 * gaps->capacity ?: 16;
	return 0;
}

/* Reports come in order of time. */
int evring_gaps_add(struct gaps *gaps, const struct evring_event *loss,
		    bool (*matters)(const struct evring_class *class, const void *context),
		    const void *context)
{
	struct gap gap = { evring_event_steady_time(loss, loss->lost_since),
			   evring_event_steady_time(loss, loss->time) };
	uint64_t lost = evring_event_total_lost(loss) ?: UINT64_MAX;

	if (gaps->last_source != loss->source) {
		gaps->last_source = loss->source;
		gaps->last_lost = count_lost(loss->source, matters, context);
		gaps->last_has_any = gaps->last_lost;
	}
	if (is_counted_by_class(loss) && gaps->last_lost != UINT64_MAX) {
		if (!gaps->last_has_any)
			return 0;
		lost = MIN(lost, gaps->last_lost);
		gaps->last_lost -= lost;
	}
	gaps->lost = evring_add_capped(gaps->lost, lost);
	if (!(loss->has & EVRING_HAS_TIME))
		return 0;
	if (make_room(gaps))
		return -ENOMEM;
	gap.begin = MIN(gap.begin, gap.end);
	while (gaps->count && gaps->spans[gaps->count - 1].end >= gap.begin) {
		const struct gap *last = &gaps->spans[--gaps->count];

		gap = (struct gap){ MIN(gap.begin, last->begin), MAX(gap.end, last->end) };
	}
	gaps->spans[gaps->count++] = gap;
	return 0;
}

bool evring_gaps_search(const struct gaps *gaps, int64_t begin, int64_t end)
{
	size_t low = 0, high = gaps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (gaps->spans[middle].end < begin)
			low = middle + 1;
		else
			high = middle;
	}
	return low < gaps->count && gaps->spans[low].begin <= end;
}
