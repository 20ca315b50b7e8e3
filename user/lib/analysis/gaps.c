// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "analysis/gaps.h"
#include "ctf/read/dir.h"

/* Past this many, neighbours are joined, which errs on the side of doubt. */
#define MAX_GAPS (1 << 16)

/* Whether no start or stop was lost. A complete recording can tell, as it counts loss by class. */
static bool vouches(const struct evring_source *source)
{
	const struct ctf_dir *dir = evring_ctf_dir_of(source);
	uint64_t others = 0;

	if (!dir || source->incomplete)
		return false;
	for (uint32_t i = 0; i < dir->trace.nr_classes; i++) {
		const struct evring_class_entry *entry = dir->trace.classes[i]->entry;
		uint8_t opcode = entry->header.opcode;
		uint64_t lost = 0;

		for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
			lost |= entry->lost[cause];
		if (dir->trace.channels[entry->channel].converted ||
		    (lost && (opcode == EVENTHEADER_OPCODE_START ||
			      opcode == EVENTHEADER_OPCODE_STOP)))
			return false;
		others |= lost;
	}
	return others;
}

static bool spares_activities(struct gaps *gaps, const struct evring_event *loss)
{
	for (int cause = EVRING_LOSS_BY_CLASS; cause < EVRING_LOSS_SLOTS; cause++)
		if (loss->lost[cause])
			return false;
	if (gaps->last_source != loss->source)
		gaps->last_vouches = vouches(loss->source);
	gaps->last_source = loss->source;
	return gaps->last_vouches;
}

static void join_neighbours(struct gaps *gaps)
{
	gaps->count /= 2;
	for (size_t i = 0; i < gaps->count; i++)
		gaps->spans[i] = (struct gap){ gaps->spans[2 * i].begin,
					       gaps->spans[2 * i + 1].end };
}

int evring_gaps_add(struct gaps *gaps, const struct evring_event *loss)
{
	struct gap gap = { evring_event_steady_time(loss, loss->lost_since),
			   evring_event_steady_time(loss, loss->time) };

	if (!(loss->has & EVRING_HAS_TIME) || spares_activities(gaps, loss))
		return 0;
	gaps->spans = gaps->spans ?: calloc(MAX_GAPS, sizeof(gap));
	if (!gaps->spans)
		return evring_no_memory();
	if (gaps->count == MAX_GAPS)
		join_neighbours(gaps);
	gap.begin = MIN(gap.begin, gap.end);
	while (gaps->count && gaps->spans[gaps->count - 1].end >= gap.begin) {
		const struct gap *last = &gaps->spans[--gaps->count];

		gap = (struct gap){ MIN(gap.begin, last->begin), MAX(gap.end, last->end) };
	}
	gaps->spans[gaps->count++] = gap;
	return 0;
}

bool evring_gaps_touch(const struct gaps *gaps, int64_t begin, int64_t end)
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
