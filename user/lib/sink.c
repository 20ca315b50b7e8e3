// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is the same for every sink. */
#include "error.h"
#include "source.h"

static void note_host(struct evring_sink *sink, const char *host)
{
	if (!*sink->first_host)
		snprintf(sink->first_host, sizeof(sink->first_host), "%s", host);
	else if (strncmp(sink->first_host, host, HOST_NAME_MAX) != 0)
		sink->dropped |= EVRING_DROPPED_MACHINES;
}

int evring_sink_write(struct evring_sink *sink, const struct evring_event *event)
{
	int err;

	if (sink->refuses_encrypted && event->source->encrypted)
		return evring_fail(EPERM, "%s is encrypted, and the output is not; %s",
				   event->source->path, "give --encrypt, or --decrypt");
	if (sink->has_one_clock && evring_event_is_stepped(event) &&
	    evring_event_date(event, event->time) != evring_event_wall_time(event, event->time))
		sink->dropped |= EVRING_DROPPED_STEPS;
	err = sink->ops->write(sink, event);
	if (sink->dropped & EVRING_DROPPED_HOST && event->source->host)
		note_host(sink, event->source->host);
	return err;
}

int evring_sink_flush(struct evring_sink *sink)
{
	return sink->ops->flush ? sink->ops->flush(sink) : 0;
}

int evring_sink_finish(struct evring_sink *sink)
{
	return sink->ops->finish(sink);
}

const char *evring_sink_dropped(const struct evring_sink *sink, unsigned int index)
{
	static const struct {
		uint32_t bit;
		const char *name;
	} parts[] = {
		{ EVRING_DROPPED_OVERSIZE, "events too large for the format" },
		{ EVRING_DROPPED_VALUES, "parts of values that the format cannot hold" },
		{ EVRING_DROPPED_LOSS, "loss counts" },
		{ EVRING_DROPPED_LOSS_CAUSE, "causes of loss" },
		{ EVRING_HAS_TIME, "times" },
		{ EVRING_DROPPED_WALL_CLOCK, "the wall clock" },
		{ EVRING_DROPPED_STEPS, "steps of the wall clock" },
		{ EVRING_DROPPED_HOST, "host names" },
		{ EVRING_DROPPED_MACHINES,
		  "which host each CPU and thread belongs to (convert each host alone)" },
		{ EVRING_HAS_CPU, "CPU numbers" },
		{ EVRING_HAS_LEVEL, "levels" },
		{ EVRING_CONTEXT_TID, "thread ids" },
		{ EVRING_CONTEXT_PID, "process ids" },
		{ EVRING_CONTEXT_COMM, "task names" },
		{ EVRING_CONTEXT_IRQ, "interrupt states" },
		{ EVRING_CONTEXT_PREEMPT, "preemption depths" },
		{ EVRING_CONTEXT_STACK, "stacks" },
		{ EVRING_DROPPED_SYMBOLS, "function names" },
		{ EVRING_HAS_DURATION, "durations" },
		{ EVRING_HAS_SUBSTREAM, "substreams" },
		{ EVRING_DROPPED_CHANNELS, "channels" },
		{ EVRING_DROPPED_KEYWORDS, "keywords" },
		{ EVRING_DROPPED_IDS, "event ids" },
		{ EVRING_DROPPED_TAGS, "tags and options" },
		{ EVRING_DROPPED_TYPES, "exact field types" },
	};

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
		if (sink->dropped & parts[i].bit && !index--)
			return parts[i].name;
	return NULL;
}

void evring_sink_free(struct evring_sink *sink)
{
	if (sink)
		sink->ops->close(sink);
}
