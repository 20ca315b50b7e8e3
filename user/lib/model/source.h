/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The event iterator, as the readers and writers of each format see it. */
#ifndef EVRING_LIB_MODEL_SOURCE_H
#define EVRING_LIB_MODEL_SOURCE_H

#include <limits.h>
#include "base/error.h"
#include "model/class.h"
#include "model/wall_clock.h"

/* Which parts an event has, beside the EVRING_CONTEXT_* ones. */
#define EVRING_HAS_TIME		0x0100
#define EVRING_HAS_CPU		0x0200
#define EVRING_HAS_LEVEL	0x0400
#define EVRING_HAS_DURATION	0x0800
#define EVRING_HAS_SUBSTREAM	0x1000

struct evring_format;
struct evring_input;
struct evring_source;
struct evring_symbols;

/* An event, or, with no @class, a report of loss. Valid until its source's next call. */
struct evring_event {
	const struct evring_class *class;	/* lives as long as @source */
	const struct evring_source *source;
	uint32_t class_index;			/* dense, within @source */
	uint32_t has;
	uint64_t time;				/* ns on the source's clock */
	const struct evring_wall_clock *wall_clock;	/* or NULL */
	uint32_t cpu;
	uint32_t channel;

	const uint8_t *activity_ids;
	const uint8_t *payload;			/* known to walk to its exact end */
	size_t payload_size;
	unsigned int walk_flags;		/* EVRING_WALK_* */
	const uint8_t *extensions, *trailer;	/* as EVRING_CLASS_* describes them */
	size_t extensions_size, trailer_size;

	int64_t tid, pid;
	const char *comm;			/* at most EVRING_COMM_SIZE bytes */
	uint8_t irq, preempt;
	const uint8_t *stack;			/* unaligned little-endian u64s */
	unsigned int stack_depth;
	uint64_t duration, substream;

	/* Lost between @lost_since and @time. */
	uint64_t lost[EVRING_LOSS_SLOTS];
	uint64_t lost_since;
};

struct evring_source_ops {
	/* Return 1 and the next event in time order, 0 at the end, or an error. */
	int (*next)(struct evring_source *source, const struct evring_event **event);
	/* Optional, before next(): events before @time need not be given. */
	int (*seek)(struct evring_source *source, uint64_t time);
	/* Optional, at any point: the same, and it may pass over reports of loss as well. */
	void (*skip)(struct evring_source *source, uint64_t time);
	/*
	 * Optional: each class that it can give, and NULL past the last. Set *@lost to how many
	 * events of the class were lost on their way into a ring, or to UINT64_MAX if unknown.
	 */
	const struct evring_class *(*class_at)(const struct evring_source *source,
					       unsigned int index, uint64_t *lost);
	/* Optional: end soon, but not before reporting the loss that began until now. */
	void (*wind_down)(struct evring_source *source);
	/* Optional: whether it can tell, without reading the events, that none were lost. */
	bool (*is_lossless)(const struct evring_source *source);
	void (*close)(struct evring_source *source);
};

/* One input. A reader embeds it in its own state. */
struct evring_source {
	const struct evring_source_ops *ops;
	const char *path;
	const char *host;		/* or NULL */
	const char *kernel;		/* its release, or NULL */
	const char **channel_names;	/* a trace directory keeps its own */
	uint32_t nr_channel_names;
	bool has_epoch;
	int64_t epoch_offset;		/* add to a time for ns since 1970, before any step */
	bool stepped;			/* then any time's date has an offset between these two */
	int64_t least_offset, most_offset;
	const uint8_t *boot;		/* a UUID, the same for all that share its clock; or NULL */
	uint64_t steady_shift;		/* set by the reader: see evring_source_steady_offset() */
	bool encrypted;
	const char *incomplete;		/* why, or NULL; final once next() has ended */
	const char *warning;		/* anything else that the user should know, or NULL */
	bool resumes;			/* next() may be called again after an error */
	struct evring_symbols *symbols;	/* for the last event's addresses, or NULL */
	uint64_t shift;			/* how far times are ahead of those in symbols and steps */

	/* Set by evring_source_open() */
	const struct evring_format *format;
	struct evring_input *input;
};

/*
 * The @incomplete of a source that may well be whole, but has no way to show it. It is stored
 * like any other reason, so the doubt outlasts a conversion, but it earns no warning.
 */
#define EVRING_UNSURE "its original format cannot tell whether events are missing"

static inline bool evring_is_unsure(const char *incomplete)
{
	return incomplete && !strcmp(incomplete, EVRING_UNSURE);
}

/* Of two reasons for being incomplete, either of which may be NULL, the one to pass on. */
static inline const char *evring_graver_reason(const char *first, const char *second)
{
	return !first || (second && evring_is_unsure(first)) ? second : first;
}

static inline const char *evring_channel_name(const struct evring_source *source, uint32_t channel)
{
	return channel < source->nr_channel_names ? source->channel_names[channel] : NULL;
}

/* The inputs of @reader; NULL past the last. */
const struct evring_source *evring_reader_source(const struct evring_reader *reader,
						 unsigned int index);
/* Before the first event: make the range of dates no wider than this. */
void evring_reader_narrow(struct evring_reader *reader, int64_t begin, int64_t end);
/* From now on, @reader may pass over all that comes before the steady @time. */
void evring_reader_skip(struct evring_reader *reader, int64_t time);

/* Open a trace of any format. "-" is stdin. */
struct evring_source *evring_source_open(const char *path);
void evring_source_close(struct evring_source *source);

/*
 * One offset to the wall clock for all of a source's times, so that they keep their order
 * and their distances. It dates rightly the first event that is read from the source's boot.
 */
static inline int64_t evring_source_steady_offset(const struct evring_source *source)
{
	return source->has_epoch ? (int64_t)(source->epoch_offset + source->steady_shift) : 0;
}

/* Nanoseconds since 1970 as if the wall clock had not been stepped since then. */
static inline int64_t evring_event_steady_time(const struct evring_event *event, uint64_t time)
{
	return (int64_t)(time + evring_source_steady_offset(event->source));
}

static inline bool evring_event_is_stepped(const struct evring_event *event)
{
	return event->wall_clock && event->wall_clock->count;
}

/* What the wall clock said at @time. The public interface gives this. */
static inline int64_t evring_event_date(const struct evring_event *event, uint64_t time)
{
	const struct evring_source *source = event->source;

	if (!evring_event_is_stepped(event))
		return (int64_t)(time + (source->has_epoch ? source->epoch_offset : 0));
	time -= source->shift;
	return (int64_t)(time + evring_wall_clock_offset(event->wall_clock, time));
}

static inline uint64_t evring_event_total_lost(const struct evring_event *event)
{
	uint64_t total = 0;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		total += event->lost[cause];
	return total;
}

static inline size_t evring_event_trailer_size(const struct evring_event *event)
{
	return event->class->flags & EVRING_CLASS_TRAILER ? event->trailer_size : 0;
}

static inline void evring_event_walk_init(const struct evring_event *event,
					  struct evring_walk *walk)
{
	evring_walk_init(walk, event->class->fields, event->class->nr_fields, event->payload,
			 event->payload_size, event->walk_flags);
}

struct evring_sink;

struct evring_sink_ops {
	int (*write)(struct evring_sink *sink, const struct evring_event *event);
	/* Optional: pass on what is held back. */
	int (*flush)(struct evring_sink *sink);
	/* Complete the output, while the sources are still open. */
	int (*finish)(struct evring_sink *sink);
	/* Free the sink, and remove its output unless finish() succeeded. */
	void (*close)(struct evring_sink *sink);
	/* The format would mix up the CPUs, threads and activities of several hosts. */
	bool one_host;
};

/* One output. A writer embeds it in its own state. */
struct evring_sink {
	const struct evring_sink_ops *ops;
	/* The writer sets the EVRING_CONTEXT_*, _HAS_* and _DROPPED_* that it left out. */
	uint32_t dropped;
	bool encrypts;				/* the writer sets this too */
	bool has_one_clock;			/* so it cannot tell of steps */
	bool refuses_encrypted;			/* events, since it would store them plain */

	/* What evring_sink_write() and evring_sink_finish() know of the inputs, for the writer */
	const char *incomplete;		/* why, or NULL; final in finish() */
	bool has_epoch;			/* some input has a wall clock */

	const struct evring_reader *reader;
	const struct evring_source *last_source;
	const char *host, *second_host;
	char reason[EVRING_ERROR_SIZE];
};

#define EVRING_DROPPED_LOSS		0x00010000
#define EVRING_DROPPED_LOSS_CAUSE	0x00020000
#define EVRING_DROPPED_HOST		0x00040000
#define EVRING_DROPPED_WALL_CLOCK	0x00080000
#define EVRING_DROPPED_OVERSIZE		0x00100000	/* whole events */
#define EVRING_DROPPED_VALUES		0x00200000	/* what was cut from a value, or replaced */
#define EVRING_DROPPED_TYPES		0x00400000
#define EVRING_DROPPED_KEYWORDS		0x00800000
#define EVRING_DROPPED_IDS		0x01000000
#define EVRING_DROPPED_TAGS		0x02000000
#define EVRING_DROPPED_CHANNELS		0x04000000
#define EVRING_DROPPED_SYMBOLS		0x08000000
#define EVRING_DROPPED_PAIRS		0x10000000	/* a start and its stop stand apart */
#define EVRING_DROPPED_STEPS		0x20000000	/* of the wall clock */
#define EVRING_DROPPED_OLD_NAMES	0x40000000

/* All that @event has beside its class and payload, as bits of evring_sink's @dropped. */
static inline uint32_t evring_event_parts(const struct evring_event *event)
{
	const struct evring_source *source = event->source;
	bool has_addresses = event->has & EVRING_CONTEXT_STACK ||
			     (event->class && event->class->has_addresses);

	return event->has | (source->host ? EVRING_DROPPED_HOST : 0) |
	       (event->channel ? EVRING_DROPPED_CHANNELS : 0) |
	       (source->symbols && has_addresses ? EVRING_DROPPED_SYMBOLS : 0);
}

#endif
