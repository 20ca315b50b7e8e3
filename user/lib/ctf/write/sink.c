// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Events of any format, written as a trace directory.
 *
 * All records of a CTF stream have the same context fields, so each combination
 * of channel, host and parts that the events come with gets a channel of its own.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <uuid.h>
#include "base/array.h"
#include "base/table.h"
#include "ctf/ctf.h"
#include "ctf/read/dir.h"
#include "ctf/read/series_source.h"
#include "ctf/write/packer.h"
#include "ctf/write/symbols.h"
#include "model/class_map.h"

#define MAX_LATENESS	64

struct channel {
	/* The key */
	const struct evring_source *source;
	uint32_t origin, has;
	uint32_t lateness;		/* how many such channels had passed its events' times */

	uint32_t number;
	struct ctf_packer **by_cpu;
	uint32_t nr_cpus;
	bool has_dates;			/* it has had an event with a time */
};

#define CHANNEL_KEY_SIZE offsetof(struct channel, number)

/* A source's class, as one channel knows it. */
struct binding {
	struct binding *next;
	const struct channel *channel;
	uint32_t id;
	bool recount;			/* it has terminated 16- or 32-bit strings */
};

struct ctf_sink {
	struct evring_sink sink;
	struct evring_store *store;
	struct channel *channels[CTF_MAX_CHANNELS], *last;
	struct evring_table by_key;
	uint32_t nr_channels;
	struct evring_class_map bindings;
	const struct evring_source *clock;	/* that of the first event with a time */
	uint64_t nr_timeless;
	struct evring_used_symbols symbols;
	bool finished;
};

/* What a source of our own format says beside its events, or NULL. */
static const struct ctf_trace *trace_of(const struct evring_source *source)
{
	const struct ctf_dir *dir = evring_ctf_dir_of(source);

	return dir ? &dir->trace : evring_series_source_trace(source);
}

static int describe_channel(struct ctf_sink *ctf, const struct channel *key)
{
	const struct ctf_trace *from = trace_of(key->source);
	struct ctf_trace *trace = &ctf->store->trace;
	const char *host = key->source->host;
	struct ctf_channel channel = {
		.name = (char *)evring_channel_name(key->source, key->origin),
		.has = key->has,
		.origin = key->origin,
		.packet_size = CTF_PACKER_SIZE,
		.converted = true,
	};

	if (!trace->nr_channels && (evring_ctf_set_text(&trace->host, host) ||
				    evring_ctf_set_text(&trace->kernel, key->source->kernel)))
		return -ENOMEM;
	if (host && (!trace->host || strcmp(host, trace->host) != 0))
		channel.host = (char *)host;
	for (uint32_t i = 0; from && !channel.name && i < from->nr_channels; i++)
		if (from->channels[i].origin == key->origin)
			channel.name = from->channels[i].name;
	return evring_ctf_add_channel(trace, &channel);
}

static struct channel *find_channel(struct ctf_sink *ctf, const struct evring_event *event,
				    uint32_t lateness)
{
	struct channel key = {
		.source = event->source,
		.origin = event->channel,
		.lateness = lateness,
	};
	struct channel *channel;

	key.has = event->class ? event->has : event->has & (EVRING_HAS_TIME | EVRING_HAS_CPU);
	if ((key.has & EVRING_CONTEXT_TID && event->tid != (int32_t)event->tid) ||
	    (key.has & EVRING_CONTEXT_PID && event->pid != (int32_t)event->pid))
		key.has |= CTF_WIDE_IDS;
	if (ctf->last && !memcmp(&key, ctf->last, CHANNEL_KEY_SIZE))
		return ctf->last;
	/* Loss keeps its place among events of the same time only within their stream. */
	for (uint32_t i = 0; !event->class && i < ctf->nr_channels; i++) {
		channel = ctf->channels[i];
		if (channel->source == key.source && channel->origin == key.origin &&
		    channel->lateness == lateness &&
		    (channel->has & (EVRING_HAS_TIME | EVRING_HAS_CPU)) == key.has)
			return channel;
	}
	channel = evring_table_find(&ctf->by_key, &key, CHANNEL_KEY_SIZE);
	if (channel)
		return ctf->last = channel;

	if (describe_channel(ctf, &key) < 0)
		return NULL;
	channel = evring_table_get(&ctf->by_key, &key, CHANNEL_KEY_SIZE, sizeof(key), "channels");
	if (!channel)
		return NULL;
	*channel = key;
	channel->number = ctf->nr_channels;
	return ctf->last = ctf->channels[ctf->nr_channels++] = channel;
}

static struct ctf_packer *find_packer(struct ctf_sink *ctf, struct channel *channel, uint32_t cpu,
				      uint64_t begin)
{
	struct ctf_trace *trace = &ctf->store->trace;
	struct evring_stream *stream;

	if (cpu < channel->nr_cpus && channel->by_cpu[cpu])
		return channel->by_cpu[cpu];
	if (!ctf->store->nr_streams || begin < trace->begin)
		trace->begin = begin;
	stream = evring_store_stream_from(ctf->store, channel->number, cpu,
					  &(struct evring_stream_base){ .time = begin });
	if (!stream)
		return NULL;
	for (; channel->nr_cpus <= cpu; channel->by_cpu[channel->nr_cpus++] = NULL)
		if (evring_array_grow(&channel->by_cpu, channel->nr_cpus, sizeof(void *)))
			return NULL;
	if (trace->nr_cpus <= cpu)
		trace->nr_cpus = cpu + 1;

	return channel->by_cpu[cpu] = evring_ctf_packer_new(stream, channel->has, begin);
}

static int declare(struct ctf_trace *trace, const struct evring_class *class, uint32_t channel,
		   uint32_t id)
{
	size_t name_size = strlen(class->names.tracepoint) + 1;
	size_t size = (sizeof(struct evring_class_entry) + name_size + class->metadata_size + 7) &
		      ~7UL;
	struct evring_class_entry *entry = calloc(1, size);
	int err;

	if (!entry)
		return evring_no_memory();
	*entry = (struct evring_class_entry){
		.size = size,
		.flags = class->flags,
		.channel = channel,
		.id = id,
		.header = class->header,
		.name_size = name_size,
		.metadata_size = class->metadata_size,
		.nr_activity_ids = class->nr_activity_ids,
	};
	memcpy(mempcpy(entry + 1, class->names.tracepoint, name_size), class->metadata,
	       class->metadata_size);
	err = evring_ctf_add_class(trace, entry, size);
	free(entry);
	return err;
}

/* Declare @class under the channel's next id. */
static int bind_class(struct ctf_trace *trace, const struct evring_class *class, uint32_t channel)
{
	uint32_t id = trace->channels[channel].nr_ids;
	int err;

	if (id == CTF_ID_LOSS)
		id = EVRING_ID_MARKER + 1;
	err = declare(trace, class, channel, id);
	return err ? err : (int)id;
}

static const struct binding *find_binding(struct ctf_sink *ctf, const struct channel *channel,
					  const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&ctf->bindings, event);
	const struct evring_class *class = event->class;
	struct binding *binding;
	int id;

	for (binding = slot ? *slot : NULL; binding; binding = binding->next)
		if (binding->channel == channel)
			return binding;
	binding = slot ? calloc(1, sizeof(*binding)) : NULL;
	if (!binding) {
		evring_no_memory();
		return NULL;
	}
	id = bind_class(&ctf->store->trace, class, channel->number);
	if (id < 0) {
		free(binding);
		return NULL;
	}
	*binding = (struct binding){ *slot, channel, id, false };
	for (unsigned int i = 0; i < class->nr_fields; i++)
		binding->recount |= evring_is_terminated(class->fields[i].encoding) &&
				    evring_unit_size(class->fields[i].encoding) > 1;
	return *slot = binding;
}

static int write_event(struct ctf_sink *ctf, const struct channel *channel,
		       struct ctf_packer *packer, const struct evring_event *event, uint64_t time)
{
	const struct binding *binding = find_binding(ctf, channel, event);

	if (!binding)
		return -errno;
	/* A trace holds the symbols of one host. */
	if (event->source->symbols && !ctf->store->trace.channels[channel->number].host &&
	    evring_used_symbols_add(&ctf->symbols, event, time))
		return -ENOMEM;
	return evring_ctf_pack_event(packer, event, time, binding->id, binding->recount);
}

/* The trace's time for @time on the clock of @event, or a negative one if there is none. */
static int64_t trace_time(struct ctf_sink *ctf, const struct evring_event *event, uint64_t time)
{
	struct ctf_trace *trace = &ctf->store->trace;
	const struct evring_source *source = event->source;
	__int128 wall = (__int128)time + evring_source_steady_offset(source);

	if (!ctf->clock) {
		ctf->clock = source;
		trace->has_epoch = source->has_epoch;
		trace->epoch_offset = evring_source_steady_offset(source);
	}
	if (source->has_epoch && !trace->has_epoch)
		ctf->sink.dropped |= EVRING_DROPPED_WALL_CLOCK;
	if (wall > INT64_MAX || wall < trace->epoch_offset ||
	    wall - trace->epoch_offset > INT64_MAX)
		return -1;
	return (int64_t)(wall - trace->epoch_offset);
}

/* Give @channel the steps of the wall clock that @event knows of and it lacks. */
static int copy_steps(struct ctf_trace *trace, const struct channel *channel,
		      const struct evring_event *event, uint64_t time)
{
	const struct evring_wall_clock *from = event->wall_clock;
	const struct evring_wall_clock *to = &trace->channels[channel->number].wall_clock;
	/* How far the trace's times are ahead of those in the steps */
	int64_t shift = (int64_t)(time - (event->time - event->source->shift));
	uint32_t next = from->count;

	/* A first step also holds for earlier events, so those must keep their dates. */
	if (!to->count && channel->has_dates &&
	    evring_ctf_add_step(trace, channel->number,
				(struct evring_clock_step){ 0, trace->epoch_offset }))
		return -errno;
	while (next && (!to->count || (int64_t)(from->steps[next - 1].time + shift) >
				      (int64_t)to->steps[to->count - 1].time))
		next--;
	for (; next < from->count; next++) {
		struct evring_clock_step step = {
			MAX((int64_t)(from->steps[next].time + shift), 0),
			(int64_t)((uint64_t)from->steps[next].epoch_offset - shift),
		};

		if (evring_ctf_add_step(trace, channel->number, step))
			return -errno;
	}
	return 0;
}

static int keep_date(struct ctf_trace *trace, const struct channel *channel,
		     const struct evring_event *event, uint64_t time)
{
	if (evring_event_is_stepped(event))
		return copy_steps(trace, channel, event, time);
	/* It began after a step that another input of the same boot has. */
	if (channel->has_dates || !event->source->steady_shift)
		return 0;
	return evring_ctf_add_step(trace, channel->number, (struct evring_clock_step){
		0, (int64_t)(evring_event_date(event, event->time) - time) });
}

static int ctf_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct ctf_sink *ctf = (struct ctf_sink *)sink;
	uint32_t cpu = event->has & EVRING_HAS_CPU ? event->cpu : 0;
	bool timed = event->has & EVRING_HAS_TIME;
	/* Numbering events that have no time keeps them in order across streams. */
	int64_t time = timed ? trace_time(ctf, event, event->time) : (int64_t)ctf->nr_timeless++;
	int64_t since = timed && !event->class ? trace_time(ctf, event, event->lost_since) : time;

	if (time < 0)
		return evring_fail(ERANGE, "%s: an event's time is out of range",
				   event->source->path);
	since = since < 0 ? 0 : since > time ? time : since;
	/* Time cannot fall within a stream, so an event that comes late takes another. */
	for (uint32_t lateness = 0; lateness < MAX_LATENESS; lateness++) {
		struct channel *channel = find_channel(ctf, event, lateness);
		struct ctf_packer *packer = channel ? find_packer(ctf, channel, cpu, since) : NULL;

		if (!packer)
			return -errno;
		if ((uint64_t)time < packer->time)
			continue;
		if (timed && keep_date(&ctf->store->trace, channel, event, time))
			return -errno;
		channel->has_dates = timed;
		return event->class ? write_event(ctf, channel, packer, event, time) :
				      evring_ctf_pack_loss(packer, event, time, since);
	}
	return evring_fail(ERANGE, "%s: its events are too far out of time order for CTF",
			   event->source->path);
}

/* Only now is a series' loss known. A class may have lost all its events, and not been seen. */
static int keep_class_loss(struct ctf_sink *ctf, const struct channel *channel)
{
	static const uint64_t no_loss[EVRING_LOSS_BY_CLASS];
	const struct ctf_trace *from = trace_of(channel->source);

	for (uint32_t i = 0; from && i < from->nr_classes; i++) {
		const struct ctf_class *class = from->classes[i];
		const struct ctf_channel *home = &from->channels[class->entry->channel];
		struct evring_event event = {
			.class = class->class,
			.source = channel->source,
			.class_index = i,
		};
		const struct binding *binding;
		struct ctf_class *copy;
		void **slot;

		if (home->origin != channel->origin ||
		    (home->host ?: from->host) != channel->source->host ||
		    !memcmp(class->entry->lost, no_loss, sizeof(no_loss)))
			continue;
		slot = evring_class_map_slot(&ctf->bindings, &event);
		if (!slot)
			return evring_no_memory();
		binding = *slot ?: find_binding(ctf, channel, &event);
		if (!binding)
			return -errno;
		copy = ctf_find_class(&ctf->store->trace, binding->channel->number, binding->id);
		memcpy(copy->entry->lost, class->entry->lost, sizeof(no_loss));
	}
	return 0;
}

static int finish_channel(struct ctf_sink *ctf, const struct channel *channel)
{
	for (uint32_t cpu = 0; cpu < channel->nr_cpus; cpu++) {
		int err = channel->by_cpu[cpu] ? evring_ctf_packer_finish(channel->by_cpu[cpu]) : 0;

		if (err)
			return err;
	}
	return keep_class_loss(ctf, channel);
}

static int check_arrival(const struct evring_store *store)
{
	struct evring_store_totals totals = {};

	evring_store_totals(store, &totals);
	if (totals.lost[EVRING_LOSS_NETWORK] || totals.lost[EVRING_LOSS_IO])
		return evring_fail(EIO, "the relay's trace counts %" PRIu64 " events as lost on %s",
				   totals.lost[EVRING_LOSS_NETWORK] + totals.lost[EVRING_LOSS_IO],
				   totals.lost[EVRING_LOSS_IO] ?
				   "its disk; give it more room there, and send it again" :
				   "their way to its disk; send it again, over tcp://");
	return 0;
}

static int ctf_finish(struct evring_sink *sink)
{
	struct ctf_sink *ctf = (struct ctf_sink *)sink;
	const char *incomplete = NULL;
	int err = 0;

	for (uint32_t i = 0; i < ctf->nr_channels && !err; i++) {
		const struct evring_source *source = ctf->channels[i]->source;

		err = finish_channel(ctf, ctf->channels[i]);
		incomplete = evring_graver_reason(incomplete, source->incomplete);
	}
	incomplete = evring_graver_reason(incomplete, sink->incomplete);
	if (!err)
		err = evring_store_used_symbols(ctf->store, &ctf->symbols);
	if (!err)
		err = evring_store_finish(ctf->store, NULL, 0, incomplete);
	if (!err)
		err = evring_store_commit(ctf->store);
	ctf->finished = !err;
	if (err)
		return err;
	return check_arrival(ctf->store);
}

static void free_bindings(void *first)
{
	for (struct binding *binding = first, *next; binding; binding = next) {
		next = binding->next;
		free(binding);
	}
}

static void release_channel(void *data)
{
	struct channel *channel = data;

	for (uint32_t cpu = 0; cpu < channel->nr_cpus; cpu++)
		evring_ctf_packer_free(channel->by_cpu[cpu]);
	free(channel->by_cpu);
}

static void ctf_close(struct evring_sink *sink)
{
	struct ctf_sink *ctf = (struct ctf_sink *)sink;

	if (ctf->finished)
		evring_store_free(ctf->store);
	else if (ctf->store)
		evring_store_discard(ctf->store);
	evring_class_map_clear(&ctf->bindings, free_bindings);
	evring_used_symbols_clear(&ctf->symbols);
	evring_table_clear(&ctf->by_key, release_channel);
	free(ctf);
}

static const struct evring_sink_ops ctf_sink_ops = {
	.write = ctf_write,
	.finish = ctf_finish,
	.close = ctf_close,
};

static struct evring_sink *ctf_open_sink(const char *path,
					 const struct evring_sink_options *options)
{
	/* An old trace, which may even be the input, stays until the new one is whole. */
	struct evring_trace_desc desc = {
		.schemes = *options->schemes,
		.remote = options->remote,
		.draft = true,
	};
	struct ctf_sink *ctf;

	if (!strcmp(path, "-")) {
		evring_fail(EINVAL, "a CTF trace is a folder, and cannot go to stdout; name one");
		return NULL;
	}
	ctf = calloc(1, sizeof(*ctf));
	if (!ctf) {
		evring_no_memory();
		return NULL;
	}
	ctf->sink.ops = &ctf_sink_ops;
	ctf->sink.encrypts = options->schemes->of[EVRING_ENCRYPTION];
	uuid_generate(desc.uuid);
	ctf->store = evring_ctf_store_new(path, &desc, options->force);
	if (!ctf->store || evring_ctf_store_add_pool(ctf->store)) {
		ctf_close(&ctf->sink);
		return NULL;
	}
	return &ctf->sink;
}

static struct evring_sink *ctf2_open_sink(const char *path,
					  const struct evring_sink_options *options)
{
	struct ctf_sink *ctf = (struct ctf_sink *)ctf_open_sink(path, options);

	if (ctf)
		ctf->store->trace.is_ctf2 = true;
	return ctf ? &ctf->sink : NULL;
}

static bool probe_ctf1(const struct evring_input *input)
{
	return evring_ctf_probe(input) && !evring_ctf2_probe(input);
}

const struct evring_format evring_ctf_format = {
	.name = "ctf",
	.suffixes = ".ctf .trace",
	.probe = probe_ctf1,
	.open_source = evring_ctf_open_source,
	.open_sink = ctf_open_sink,
	.traits = EVRING_FORMAT_HAS_SCHEMES | EVRING_FORMAT_CAN_BE_SENT | EVRING_FORMAT_HAS_STEPS,
};

const struct evring_format evring_ctf2_format = {
	.name = "ctf2",
	.suffixes = ".ctf2",
	.probe = evring_ctf2_probe,
	.open_source = evring_ctf_open_source,
	.open_sink = ctf2_open_sink,
	.traits = EVRING_FORMAT_HAS_STEPS,
};
