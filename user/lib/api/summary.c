// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a trace holds and what it lost, by event and by CPU; for a relay, by host. */
#include <stdlib.h>
#include <sys/param.h>
#include "base/array.h"
#include "base/table.h"
#include "ctf/ctf.h"
#include "ctf/read/dir.h"
#include "ctf/read/series_source.h"
#include "model/class_map.h"
#include "model/format.h"
#include "net/relay/trace_dir.h"

struct rows {
	struct evring_table by_key;
	void **list;
	unsigned int count;
};

struct summary {
	struct evring_summary public;
	struct evring_source *source;
	struct rows events, streams, hosts;
	struct evring_table texts;	/* copies, since a series closes its pieces */
	int64_t first, last;		/* as add_time() orders them */
	char error[EVRING_ERROR_SIZE];
};

static int compare_events(const void *left, const void *right)
{
	const struct evring_event_summary *a = *(void *const *)left, *b = *(void *const *)right;
	int order = strcmp(a->provider, b->provider);

	return order ? order : strcmp(a->event, b->event);
}

static int compare_streams(const void *left, const void *right)
{
	const struct evring_stream_summary *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->channel != b->channel)
		return a->channel < b->channel ? -1 : 1;
	return (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

/* The row for @key, which starts as @size zeros. */
static void *find_row(struct rows *rows, const void *key, size_t key_size, size_t size)
{
	void *row = evring_table_find(&rows->by_key, key, key_size);

	if (row || evring_array_grow(&rows->list, rows->count, sizeof(row)))
		return row;
	row = evring_table_get(&rows->by_key, key, key_size, size, "kinds of events or CPUs");
	if (row)
		rows->list[rows->count++] = row;
	return row;
}

static void sort_rows(struct rows *rows, int (*compare)(const void *, const void *))
{
	if (rows->count)
		qsort(rows->list, rows->count, sizeof(void *), compare);
}

static void free_rows(struct rows *rows)
{
	evring_table_clear(&rows->by_key, NULL);
	free(rows->list);
}

static struct evring_event_summary *event_row(struct summary *summary, const char *provider,
					      const char *event)
{
	struct evring_event_summary *row;
	const char *names[2];

	names[0] = evring_table_keep_text(&summary->texts, provider);
	names[1] = evring_table_keep_text(&summary->texts, event);
	if (!names[0] || !names[1])
		return NULL;
	row = find_row(&summary->events, names, sizeof(names), sizeof(*row));
	if (row) {
		row->provider = names[0];
		row->event = names[1];
	}
	return row;
}

static struct evring_stream_summary *stream_row(struct summary *summary, uint32_t channel,
						uint32_t has, uint32_t cpu)
{
	int64_t key[] = { channel, has & EVRING_HAS_CPU ? (int64_t)cpu : -1 };
	struct evring_stream_summary *row;

	row = find_row(&summary->streams, key, sizeof(key), sizeof(*row));
	if (row) {
		row->channel = channel;
		row->cpu = key[1];
	}
	return row;
}

static void add(struct evring_counts *counts, uint64_t recorded, const uint64_t *lost,
		unsigned int nr_causes)
{
	counts->recorded += recorded;
	for (unsigned int cause = 0; cause < nr_causes; cause++) {
		counts->lost += lost[cause];
		counts->lost_by_cause[cause] += lost[cause];
	}
}

/* @order, not the date, decides which is first and last, since the wall clock may be stepped. */
static void add_time(struct summary *summary, const struct evring_event *event, uint64_t time,
		     int64_t order)
{
	struct evring_summary *public = &summary->public;

	if (!public->has_time || order < summary->first) {
		summary->first = order;
		public->first_time = evring_event_date(event, time);
	}
	if (!public->has_time || order > summary->last) {
		summary->last = order;
		public->last_time = evring_event_date(event, time);
	}
	public->has_time = true;
	public->span = (uint64_t)summary->last - summary->first;
}

static void keep_error(struct summary *summary)
{
	if (!summary->public.error)
		snprintf(summary->error, sizeof(summary->error), "%s", evring_error());
	summary->public.error = summary->error;
}

static int add_tallies(struct summary *summary, const struct evring_source *source,
		       const struct ctf_counts *tallies, const uint64_t *by_class)
{
	static const uint64_t no_loss[EVRING_LOSS_BY_CLASS];
	const struct ctf_dir *dir = evring_ctf_dir_of(source);

	for (uint32_t i = 0; i < dir->trace.nr_classes; i++) {
		const struct ctf_class *class = dir->trace.classes[i];
		struct evring_event_summary *row;

		if (!by_class[i] && !memcmp(class->entry->lost, no_loss, sizeof(no_loss)))
			continue;
		row = event_row(summary, class->class->names.provider, class->class->names.event);
		if (!row)
			return -ENOMEM;
		add(&row->counts, by_class[i], (const uint64_t *)class->entry->lost,
		    EVRING_LOSS_BY_CLASS);
	}
	for (uint32_t i = 0; i < dir->nr_streams; i++) {
		const struct ctf_file *file = &dir->streams[i].file;
		const struct ctf_channel *channel;
		struct evring_stream_summary *row;

		summary->public.bytes += file->size;
		if (file->channel >= dir->trace.nr_channels)
			continue;
		channel = &dir->trace.channels[file->channel];
		row = stream_row(summary, channel->origin, channel->has, file->cpu);
		if (!row)
			return -ENOMEM;
		row->channel_name = *channel->name ?
					    evring_table_keep_text(&summary->texts, channel->name) :
					    NULL;
		add(&row->counts, tallies[i].events, tallies[i].lost, EVRING_LOSS_SLOTS);
		if (tallies[i].events && channel->has & EVRING_HAS_TIME) {
			struct evring_event any = { .source = source };
			/* Unlike the source's, this is the same for all pieces of a series. */
			uint64_t offset = dir->trace.epoch_offset;

			any.wall_clock = &channel->wall_clock;
			add_time(summary, &any, tallies[i].first, tallies[i].first + offset);
			add_time(summary, &any, tallies[i].last, tallies[i].last + offset);
		}
	}
	return 0;
}

/* Our own traces need no merging to be counted, and know their loss by class. */
static int count_dir(struct evring_source *source, void *context)
{
	const struct ctf_dir *dir = evring_ctf_dir_of(source);
	struct ctf_counts *tallies = calloc(dir->nr_streams + 1, sizeof(*tallies));
	uint64_t *by_class = calloc(dir->trace.nr_classes + 1, sizeof(*by_class));
	struct summary *summary = context;
	int err = -ENOMEM;

	if (dir->trace.kernel)
		summary->public.kernel = evring_table_keep_text(&summary->texts, dir->trace.kernel);
	if (tallies && by_class) {
		if (evring_ctf_count(source, tallies, by_class))
			keep_error(summary);
		err = add_tallies(summary, source, tallies, by_class);
	}
	free(tallies);
	free(by_class);
	return err;
}

static int count_event(struct summary *summary, struct evring_class_map *rows,
		       const struct evring_event *event)
{
	struct evring_stream_summary *stream = stream_row(summary, event->channel, event->has,
							  event->cpu);
	void **row;

	if (!stream)
		return -ENOMEM;
	stream->channel_name = evring_channel_name(event->source, event->channel);
	if (!event->class) {
		add(&stream->counts, 0, event->lost, EVRING_LOSS_SLOTS);
		return 0;
	}
	row = evring_class_map_slot(rows, event);
	if (row && !*row)
		*row = event_row(summary, event->class->names.provider, event->class->names.event);
	if (!row || !*row)
		return -ENOMEM;
	((struct evring_event_summary *)*row)->counts.recorded++;
	stream->counts.recorded++;
	if (event->has & EVRING_HAS_TIME)
		add_time(summary, event, event->time, evring_event_steady_time(event, event->time));
	return 0;
}

static int count_source(struct summary *summary)
{
	struct evring_source *source = summary->source;
	struct evring_class_map rows = {};
	const struct evring_event *event;
	int got, err = 0;

	do {
		got = source->ops->next(source, &event);
		if (got > 0)
			err = count_event(summary, &rows, event);
		else if (got)
			keep_error(summary);
	} while (!err && (got > 0 || (got && source->resumes)));
	evring_class_map_clear(&rows, NULL);
	summary->public.kernel = source->kernel;
	summary->public.bytes = MAX(source->input->size, source->input->offset);
	return err;
}

static int count(struct summary *summary)
{
	struct evring_source *source = summary->source;
	int err, damage = 0;

	if (evring_ctf_dir_of(source))
		return count_dir(source, summary);
	if (!evring_series_source_trace(source))
		return count_source(summary);
	err = evring_series_source_each(source, count_dir, summary, &damage);
	if (damage)
		keep_error(summary);
	return err;
}

static const struct evring_summary *read_trace(const char *path)
{
	struct evring_source *source = evring_source_open(path);
	struct summary *summary = source ? calloc(1, sizeof(*summary)) : NULL;
	struct evring_summary *public;

	if (!summary) {
		if (source)
			evring_no_memory();
		evring_source_close(source);
		return NULL;
	}
	summary->source = source;
	public = &summary->public;
	if (count(summary)) {
		evring_summary_free(public);
		evring_no_memory();
		return NULL;
	}
	sort_rows(&summary->events, compare_events);
	sort_rows(&summary->streams, compare_streams);
	for (unsigned int i = 0; i < summary->streams.count; i++) {
		const struct evring_stream_summary *row = summary->streams.list[i];

		add(&public->counts, row->counts.recorded, row->counts.lost_by_cause,
		    EVRING_LOSS_SLOTS);
	}
	public->format = source->format->name;
	public->host = source->host;
	public->warning = source->warning;
	public->wall_clock = source->has_epoch;
	public->incomplete = evring_graver_reason(source->incomplete,
						  public->error ? "it is damaged" : NULL);
	public->unsure = evring_is_unsure(public->incomplete);
	return public;
}

static int compare_hosts(const void *left, const void *right)
{
	const struct evring_summary *a = *(void *const *)left, *b = *(void *const *)right;

	return strverscmp(a->host ?: "", b->host ?: "");
}

static const char *keep(struct summary *summary, const char *text)
{
	return text ? evring_table_keep_text(&summary->texts, text) ?: "(out of memory)" : NULL;
}

static void add_totals(struct summary *relay, struct evring_summary *sum,
		       const struct evring_summary *trace)
{
	add(&sum->counts, trace->counts.recorded, trace->counts.lost_by_cause, EVRING_LOSS_SLOTS);
	sum->format = "ctf";
	sum->nr_traces++;
	sum->bytes += trace->bytes;
	sum->error = sum->error ?: keep(relay, trace->error);
	sum->incomplete = evring_graver_reason(sum->incomplete, keep(relay, trace->incomplete));
	sum->unsure = evring_is_unsure(sum->incomplete);
	if (!trace->has_time)
		return;
	sum->first_time = sum->has_time ? MIN(sum->first_time, trace->first_time) :
					  trace->first_time;
	sum->last_time = sum->has_time ? MAX(sum->last_time, trace->last_time) : trace->last_time;
	sum->span = (uint64_t)MAX(sum->last_time, sum->first_time) - sum->first_time;
	sum->has_time = true;
	sum->wall_clock |= trace->wall_clock;
}

static int add_to_host(struct summary *relay, const struct evring_summary *trace)
{
	const char *name = trace->host ?: "";
	struct summary *host = find_row(&relay->hosts, name, strlen(name) + 1, sizeof(*host));

	if (!host)
		return -ENOMEM;
	host->public.host = keep(relay, trace->host);
	host->public.kernel = keep(relay, trace->kernel) ?: host->public.kernel;
	add_totals(relay, &host->public, trace);
	add_totals(relay, &relay->public, trace);
	return 0;
}

/* One trace that cannot be opened must not hide the others. */
static int add_relayed(const char *path, void *context)
{
	const struct evring_summary *trace = read_trace(path);
	const struct evring_event_summary *event;
	struct summary *relay = context;
	int err;

	if (!trace)
		return add_to_host(relay, &(struct evring_summary){
			.error = evring_error(), .incomplete = "a trace could not be read",
		});
	err = add_to_host(relay, trace);
	for (unsigned int i = 0; !err && (event = evring_summary_event(trace, i)); i++) {
		struct evring_event_summary *row = event_row(relay, event->provider, event->event);

		if (row)
			add(&row->counts, event->counts.recorded, event->counts.lost_by_cause,
			    EVRING_LOSS_SLOTS);
		else
			err = evring_no_memory();
	}
	evring_summary_free(trace);
	return err;
}

const struct evring_summary *evring_summary_read(const char *path)
{
	struct summary *relay;
	int err;

	if (!evring_is_relay_folder(path))
		return read_trace(path);
	relay = calloc(1, sizeof(*relay));
	if (!relay) {
		evring_no_memory();
		return NULL;
	}
	err = evring_trace_dir_each(path, add_relayed, relay);
	if (err) {
		evring_summary_free(&relay->public);
		errno = -err;
		return NULL;
	}
	sort_rows(&relay->events, compare_events);
	sort_rows(&relay->hosts, compare_hosts);
	return &relay->public;
}

const struct evring_event_summary *evring_summary_event(const struct evring_summary *public,
							unsigned int index)
{
	const struct rows *rows = &((const struct summary *)public)->events;

	return index < rows->count ? rows->list[index] : NULL;
}

const struct evring_stream_summary *evring_summary_stream(const struct evring_summary *public,
							  unsigned int index)
{
	const struct rows *rows = &((const struct summary *)public)->streams;

	return index < rows->count ? rows->list[index] : NULL;
}

const struct evring_summary *evring_summary_host(const struct evring_summary *public,
						 unsigned int index)
{
	const struct rows *rows = &((const struct summary *)public)->hosts;

	return index < rows->count ? rows->list[index] : NULL;
}

void evring_summary_free(const struct evring_summary *public)
{
	struct summary *summary = (struct summary *)public;

	if (!summary)
		return;
	free_rows(&summary->events);
	free_rows(&summary->streams);
	free_rows(&summary->hosts);
	evring_table_clear(&summary->texts, NULL);
	evring_source_close(summary->source);
	free(summary);
}
