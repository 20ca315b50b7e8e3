// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The records of all instances and CPUs, merged by time, and the loss among them. */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <trace-cmd.h>
#include "base/child.h"
#include "base/heap.h"
#include "base/input.h"
#include "formats/foreign.h"
#include "formats/isolated/worker.h"
#include "formats/trace_cmd/events.h"
#include "formats/trace_cmd/worker.h"

#define MAX_INSTANCES		1024
/* The times are enough even under an emulator. */
#define OPENING_SECONDS		20
#define BATCH_SECONDS		5
#define BATCH			4096

#define DISORDER	"some of its events are out of time order"
#define MISSING		"it has fewer records than its statistics count"
#define UNKNOWN		"some of its events have no usable format, and show as ftrace:unknown"

/* One CPU of one instance. */
struct stream {
	uint32_t channel, cpu;		/* the key */
	struct tracecmd_input *input;
	struct tep_record *record;	/* the next, or NULL */
	uint64_t time;			/* of the last, or 0 */
	uint64_t nr_records, expected;
	uint64_t marked;		/* events that its marks of loss have counted */
	bool has_uncounted_mark;
};

struct reading {
	const struct evring_input *input;
	struct evring_worker worker;
	struct trace_cmd_header header;
	struct trace_cmd_events events;
	const char *names[MAX_INSTANCES + 1];	/* by channel */
	uint32_t nr_channels;
	struct evring_table streams;
	EVRING_DECLARE_HEAP(heap, struct stream *);
	uint64_t begin, time;
	uint32_t absent;			/* context that an export has only fillers for */
	bool has_sent_symbols, has_disorder;
	char damage[EVRING_ERROR_SIZE];		/* the first, which is reported last */
};

static void note_damage(struct reading *reading, const struct stream *stream, const char *what)
{
	char place[64] = "";

	if (*reading->damage)
		return;
	if (stream)
		snprintf(place, sizeof(place), "CPU %u, after %llu.%09llu s: ", stream->cpu,
			 stream->time / NS_PER_SECOND, stream->time % NS_PER_SECOND);
	snprintf(reading->damage, sizeof(reading->damage), "%s%s; copy or record the trace again",
		 place, what);
}

/* libtracecmd ends a CPU early at a page that it cannot use, and tells so only in these ways. */
static void advance(struct reading *reading, struct stream *stream)
{
	errno = 0;
	stream->record = tracecmd_read_data(stream->input, (int)stream->cpu);
	if (!stream->record && (errno || ferror_unlocked(stderr)))
		note_damage(reading, stream, "a page is damaged");
	stream->nr_records += !!stream->record;
	clearerr_unlocked(stderr);
}

static struct stream *find_stream(struct reading *reading, uint32_t channel, uint32_t cpu)
{
	uint32_t key[] = { channel, cpu };
	struct stream *stream = evring_table_get(&reading->streams, key, sizeof(key),
						 sizeof(*stream), "CPUs");

	if (stream)
		memcpy(stream, key, sizeof(key));
	return stream;
}

static int add_instance(struct reading *reading, struct tracecmd_input *input, const char *name)
{
	uint32_t channel = reading->nr_channels++;

	reading->names[channel] = name;
	evring_worker_tell(&reading->worker, ISOLATED_CHANNEL, name);
	if (!input)
		note_damage(reading, NULL, "an instance is cut short or damaged");
	for (uint32_t cpu = 0; input && cpu < TRACE_CMD_MAX_CPUS; cpu++) {
		struct stream first = { .channel = channel, .cpu = cpu, .input = input }, *stream;

		advance(reading, &first);
		if (!first.record)
			continue;
		stream = find_stream(reading, channel, cpu);
		if (!stream)
			return -errno;
		*stream = first;
	}
	return 0;
}

/* Of equal times, the first instance's and then the lowest CPU's comes first. */
static bool is_before(struct stream *const *left, struct stream *const *right)
{
	const struct stream *a = *left, *b = *right;

	if (a->record->ts != b->record->ts)
		return a->record->ts < b->record->ts;
	return a->channel != b->channel ? a->channel < b->channel : a->cpu < b->cpu;
}

static int open_instances(struct reading *reading, struct tracecmd_input *top)
{
	int count = tracecmd_buffer_instances(top), err;
	struct stream *stream;

	if (count > MAX_INSTANCES)
		return evring_fail(E2BIG, "it has over %d instances", MAX_INSTANCES);
	err = add_instance(reading, top, NULL);
	for (int i = 0; i < count && !err; i++)
		err = add_instance(reading, tracecmd_buffer_instance_handle(top, i),
				   tracecmd_buffer_instance_name(top, i));
	if (err)
		return err;
	reading->heap.items = calloc(reading->streams.count + 1, sizeof(struct stream *));
	if (!reading->heap.items)
		return evring_no_memory();
	evring_table_for_each(stream, &reading->streams)
		evring_heap_push(&reading->heap, stream, is_before);
	reading->begin = reading->heap.count ? reading->heap.items[0]->record->ts : 0;
	return 0;
}

static int open_file(struct reading *reading)
{
	const struct evring_input *input = reading->input;
	const void *file = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	struct tracecmd_input *top;
	FILE *copy;
	int err;

	if (file == MAP_FAILED)
		return evring_fail(errno, "cannot read it: %m");
	err = evring_trace_cmd_read_header(&reading->header, file, input->size);
	if (!err)
		err = evring_trace_cmd_salvage(&reading->header, &copy);
	if (err)
		return err;
	if (copy)
		note_damage(reading, NULL, "it is cut short");

	/* A stream that takes no writes turns each of the library's warnings into ferror(). */
	if (!freopen("/dev/null", "r", stderr))
		return evring_fail(errno, "cannot open /dev/null: %m");
	tracecmd_set_loglevel(TEP_LOG_WARNING);
	lseek(copy ? fileno(copy) : input->fd, 0, SEEK_SET);
	top = tracecmd_open_fd(copy ? fileno(copy) : input->fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	if (!top)
		return evring_fail(EBADMSG, "it is cut short or damaged, and libtracecmd refuses "
				   "it; copy or record the trace again");
	clearerr(stderr);
	reading->events.header = &reading->header;
	reading->events.tep = tracecmd_get_tep(top);
	return open_instances(reading, top);
}

static void tell_of_clock(struct reading *reading)
{
	static const char *const tickers[] = { "counter", "uptime", "x86-tsc", "ppc-tb" };
	const struct trace_cmd_header *header = &reading->header;
	char text[128];

	for (size_t i = 0; !header->has_tsc_rate && i < sizeof(tickers) / sizeof(tickers[0]); i++) {
		if (strcmp(header->clock, tickers[i]) != 0)
			continue;
		snprintf(text, sizeof(text), "each tick of its clock, %s, shows as a nanosecond",
			 tickers[i]);
		evring_worker_tell(&reading->worker, ISOLATED_WARNING, text);
	}
}

static const char *why_incomplete(struct reading *reading)
{
	const struct evring_bytes *extras = &reading->header.extras;
	static char text[EVRING_ERROR_SIZE];
	char *reason;

	/* Without the statistics, nothing shows what a full ring turned away. */
	if (!extras->at)
		return reading->header.stats.size ? NULL : EVRING_UNSURE;
	memcpy(text, extras->at, MIN(extras->left, sizeof(text) - 1));
	reading->absent = ~strtoul(text, &reason, 16) &
			  (EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT);
	return *reason && reason[1] ? reason + 1 : NULL;
}

static void describe(struct reading *reading)
{
	const struct evring_bytes *uname = &reading->header.uname;
	char text[1024] = "", host[EVRING_HOST_MAX + 1] = "", release[256] = "";

	if (uname->left)
		memcpy(text, uname->at, MIN(uname->left, sizeof(text) - 1));
	if (sscanf(text, "%*s %255s %255s", host, release) == 2 && strcmp(release, "unknown") != 0)
		evring_worker_tell(&reading->worker, ISOLATED_KERNEL, release);
	evring_worker_tell(&reading->worker, ISOLATED_INCOMPLETE, why_incomplete(reading));
	tell_of_clock(reading);
	evring_worker_opened(&reading->worker, *host ? host : NULL, reading->header.has_date, 0);
}

static struct evring_event event_at(const struct reading *reading, const struct stream *stream)
{
	return (struct evring_event){
		.has = EVRING_HAS_TIME | EVRING_HAS_CPU,
		.time = reading->time,
		.cpu = stream->cpu,
		.channel = stream->channel,
	};
}

static void put_loss(struct reading *reading, const struct stream *stream, enum evring_loss cause,
		     uint64_t count, uint64_t since)
{
	struct evring_event loss = event_at(reading, stream);

	loss.lost[cause] = count;
	loss.lost_since = MIN(since ?: reading->begin, loss.time);
	evring_worker_put(&reading->worker, &loss, NULL);
}

/* A page that is full has no room for the count. The statistics give it at the end. */
static void put_mark(struct reading *reading, struct stream *stream, long long missed)
{
	stream->has_uncounted_mark |= missed < 0;
	stream->marked += MAX(missed, 0);
	put_loss(reading, stream, EVRING_LOSS_OVERWRITTEN, MAX(missed, 0), stream->time);
}

static int put_event(struct reading *reading, struct evring_event *event)
{
	struct trace_cmd_events *events = &reading->events;

	if (!reading->has_sent_symbols &&
	    (event->has & EVRING_CONTEXT_STACK || (event->class && event->class->has_addresses))) {
		int err = evring_trace_cmd_list_symbols(events);

		if (err)
			return err;
		evring_worker_symbols(&reading->worker, events->symbols_text, events->symbols_size);
		reading->has_sent_symbols = true;
	}
	event->has &= ~reading->absent;
	evring_worker_put(&reading->worker, event, NULL);
	return 0;
}

static int put_record(struct reading *reading, struct stream *stream)
{
	struct tep_record *record = stream->record;
	struct evring_event event;
	int err;

	reading->has_disorder |= record->ts < reading->time;
	reading->time = record->ts;
	if (record->missed_events && !reading->header.extras.at)
		put_mark(reading, stream, record->missed_events);
	event = event_at(reading, stream);
	err = evring_trace_cmd_convert(&reading->events, record, &event);
	if (err == -EBADMSG) {
		note_damage(reading, stream, "a record does not fit its format");
		put_loss(reading, stream, EVRING_LOSS_IO, 1, record->ts);
	}
	stream->time = record->ts;
	advance(reading, stream);
	if (!err && stream->record &&
	    evring_trace_cmd_add_stack(&reading->events, record, stream->record, &event)) {
		tracecmd_free_record(stream->record);
		advance(reading, stream);
	}
	if (!err)
		err = put_event(reading, &event);
	tracecmd_free_record(record);
	return err == -EBADMSG ? 0 : err;
}

static bool is_count(const char *line, const char *key, uint64_t *count)
{
	if (strncmp(line, key, strlen(key)) != 0)
		return false;
	*count = strtoull(line + strlen(key), NULL, 10);
	return true;
}

static uint32_t channel_named(const struct reading *reading, const char *name)
{
	uint32_t channel = reading->nr_channels - 1;

	while (channel && strcmp(reading->names[channel] ?: "", name) != 0)
		channel--;
	return channel;
}

/* What a CPU's statistics count, and no mark did. */
static void take_statistic(struct reading *reading, struct stream *stream, const char *line)
{
	uint64_t count;

	if (is_count(line, "overrun: ", &count) && count > stream->marked) {
		put_loss(reading, stream, EVRING_LOSS_OVERWRITTEN, count - stream->marked,
			 stream->has_uncounted_mark ? reading->time : stream->time);
		stream->has_uncounted_mark = false;
	}
	if ((is_count(line, "commit overrun: ", &count) ||
	     is_count(line, "dropped events: ", &count)) && count)
		put_loss(reading, stream, EVRING_LOSS_FULL, count, stream->time);
	/* 'record' takes them after it has read the rings, and 'extract' before. */
	if (is_count(line, "entries: ", &count))
		stream->expected = count;
	if (is_count(line, "read events: ", &count) && count)
		stream->expected = count;
}

static int put_statistics(struct reading *reading)
{
	struct evring_buffer *stats = &reading->header.stats;
	struct stream *stream = NULL;
	uint32_t channel = 0;
	char *rest, *line;
	uint64_t cpu;

	evring_buffer_put(stats, "", 1);
	if (stats->failed)
		return evring_no_memory();
	for (rest = (char *)stats->data; (line = strsep(&rest, "\n"));) {
		if (!strncmp(line, "Buffer: ", strlen("Buffer: ")))
			channel = channel_named(reading, line + strlen("Buffer: "));
		else if (is_count(line, "CPU: ", &cpu))
			stream = find_stream(reading, channel, cpu);
		else if (stream)
			take_statistic(reading, stream, line);
	}
	evring_table_for_each(stream, &reading->streams) {
		if (stream->has_uncounted_mark)
			evring_worker_tell(&reading->worker, ISOLATED_INCOMPLETE, EVRING_UNCOUNTED);
		else if (stream->nr_records < stream->expected && !*reading->damage)
			evring_worker_tell(&reading->worker, ISOLATED_INCOMPLETE, MISSING);
	}
	return 0;
}

static int put_all(struct reading *reading)
{
	int err = 0;

	for (uint64_t count = 0; reading->heap.count && !err; count++) {
		if (count % BATCH == 0)
			evring_child_watchdog(count ? BATCH_SECONDS : OPENING_SECONDS);
		err = put_record(reading, reading->heap.items[0]);
		if (reading->heap.items[0]->record)
			evring_heap_update(&reading->heap, is_before);
		else if (reading->heap.count > 1)
			evring_heap_pop(&reading->heap, is_before);
		else
			break;
	}
	if (!err)
		err = put_statistics(reading);
	if (reading->has_disorder)
		evring_worker_tell(&reading->worker, ISOLATED_WARNING, DISORDER);
	if (reading->events.has_unknown)
		evring_worker_tell(&reading->worker, ISOLATED_WARNING, UNKNOWN);
	return err ?: *reading->damage ? evring_fail(EBADMSG, "%s", reading->damage) : 0;
}

void evring_trace_cmd_work(int socket, void *argument)
{
	struct reading *reading = calloc(1, sizeof(*reading));
	int err;

	if (!reading)
		return;
	reading->input = argument;
	reading->worker.socket = socket;
	evring_child_watchdog(OPENING_SECONDS);
	err = open_file(reading);
	if (!err) {
		describe(reading);
		err = put_all(reading);
	}
	if (err)
		evring_fail(-err, "%s: %s", reading->input->path, evring_error());
	evring_worker_end(&reading->worker, err);
	free(reading);
}
