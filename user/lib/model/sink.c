// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is the same for every sink. */
#include "base/error.h"
#include "model/source.h"

void evring_sink_set_reader(struct evring_sink *sink, const struct evring_reader *reader)
{
	sink->reader = reader;
}

static void note_incomplete(struct evring_sink *sink, const char *why)
{
	if (evring_graver_reason(sink->incomplete, why) == sink->incomplete)
		return;
	snprintf(sink->reason, sizeof(sink->reason), "%s", why);
	sink->incomplete = sink->reason;
}

static void note_source(struct evring_sink *sink, const struct evring_source *source)
{
	note_incomplete(sink, source->incomplete);
	sink->has_epoch |= source->has_epoch;
}

/* An input counts even if none of its events is written. */
static void note_reader(struct evring_sink *sink)
{
	const struct evring_source *source;

	for (unsigned int i = 0; sink->reader && (source = evring_reader_source(sink->reader, i));
	     i++)
		note_source(sink, source);
}

/* An event that names no host is taken to be from that of the others. */
static void note_host(struct evring_sink *sink, const char *host)
{
	if (!host || !sink->ops->one_host)
		return;
	if (!sink->host)
		sink->host = host;
	else if (strcmp(sink->host, host) != 0)
		sink->second_host = host;
}

static int refuse_hosts(const struct evring_sink *sink)
{
	return evring_fail(EXDEV, "this format cannot keep the hosts %s and %s apart; %s",
			   sink->host, sink->second_host,
			   "convert each alone with --host NAME, or use --to ctf");
}

int evring_sink_write(struct evring_sink *sink, const struct evring_event *event)
{
	if (sink->refuses_encrypted && event->source->encrypted)
		return evring_fail(EPERM, "%s is encrypted, and the output is not; %s",
				   event->source->path, "give --encrypt, or --decrypt");
	if (sink->has_one_clock && event->has & EVRING_HAS_TIME &&
	    evring_event_date(event, event->time) != evring_event_steady_time(event, event->time))
		sink->dropped |= EVRING_DROPPED_STEPS;
	if (event->source != sink->last_source) {
		if (!sink->last_source)
			note_reader(sink);
		note_source(sink, event->source);
		note_host(sink, event->source->host);
		sink->last_source = event->source;
	}
	if (sink->second_host)
		return refuse_hosts(sink);
	return sink->ops->write(sink, event);
}

int evring_sink_flush(struct evring_sink *sink)
{
	return sink->ops->flush ? sink->ops->flush(sink) : 0;
}

int evring_sink_finish(struct evring_sink *sink)
{
	if (sink->second_host)
		return refuse_hosts(sink);
	/* An input may have turned out incomplete only at its end. */
	note_reader(sink);
	if (sink->dropped & EVRING_DROPPED_LOSS)
		note_incomplete(sink, "a conversion had to leave out counts of loss");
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
		{ EVRING_DROPPED_PAIRS, "which stop ends which start, where too many were open" },
		{ EVRING_HAS_TIME, "times" },
		{ EVRING_DROPPED_WALL_CLOCK, "the wall clock" },
		{ EVRING_DROPPED_STEPS, "steps of the wall clock" },
		{ EVRING_DROPPED_HOST, "host names" },
		{ EVRING_HAS_CPU, "CPU numbers" },
		{ EVRING_HAS_LEVEL, "levels" },
		{ EVRING_CONTEXT_TID, "thread ids" },
		{ EVRING_CONTEXT_PID, "process ids" },
		{ EVRING_CONTEXT_COMM, "task names" },
		{ EVRING_DROPPED_OLD_NAMES, "the names that threads had before their last" },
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
