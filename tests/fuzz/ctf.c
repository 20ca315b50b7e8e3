// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The reader of trace directories. An input is the contents of the files below,
 * with SEPARATOR between them. Beyond not crashing, counting, reading, repairing
 * and converting must agree on how many events are sound.
 */
#include <assert.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include "scratch.h"
#include "model/source.h"

static const char *const files[] = {
	"evring/trace.json", "evring/classes", "channel0_cpu0", "channel0_cpu1", "channel1_cpu0",
	NULL
};

static char trace[64], copy[64];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void unpack(const uint8_t *data, size_t size)
{
	char path[128];

	snprintf(trace, sizeof(trace), "%s/trace", empty_scratch());
	snprintf(copy, sizeof(copy), "%s/copy", scratch);
	snprintf(path, sizeof(path), "%s/evring", trace);
	assert(!mkdir(trace, 0700) && !mkdir(path, 0700));
	unpack_files(trace, files, data, size);
}

/* Return -1 if the trace does not open. */
static int64_t count(const char *path)
{
	const struct evring_summary *summary = evring_summary_read(path);
	int64_t recorded = summary ? (int64_t)summary->counts.recorded : -1;

	evring_summary_free(summary);
	return recorded;
}

static int64_t read_from(uint64_t time, struct evring_sink *sink, bool *converted)
{
	struct evring_source *source = evring_source_open(trace);
	const struct evring_event *event;
	int64_t recorded = 0;

	if (time)
		source->ops->seek(source, time);
	*converted = sink;
	while (source->ops->next(source, &event) > 0) {
		struct evring_walk walk;

		*converted = *converted && !evring_sink_write(sink, event);
		if (!event->class)
			continue;
		evring_event_walk_init(event, &walk);
		assert(evring_walk_finish(&walk) && walk.at == walk.end);
		recorded++;
	}
	*converted = *converted && !evring_sink_finish(sink);
	evring_sink_free(sink);
	evring_source_close(source);
	return recorded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int64_t recorded;
	bool converted;

	unpack(data, size);
	recorded = count(trace);
	if (recorded < 0)
		return 0;
	read_from(1ULL << size % 40, NULL, &converted);
	assert(read_from(0, evring_sink_open(copy, "ctf", EVRING_SINK_FORCE, NULL), &converted) ==
	       recorded);
	assert(!converted || count(copy) == recorded);
	assert(evring_check(trace, EVRING_CHECK_REPAIR, NULL, NULL) >= 0);
	assert(evring_check(trace, 0, NULL, NULL) == 0);
	assert(count(trace) == recorded);
	return 0;
}
