// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events as perf's records. */
#include <stdlib.h>
#include "base/table.h"
#include "formats/ftrace/declare.h"
#include "formats/perf/container.h"
#include "formats/perf/perf.h"
#include "linux/tasks.h"
#include "linux/tracefs.h"
#include "model/class_map.h"

#define MAX_RECORD	(UINT16_MAX & ~7)
#define MAX_PADDING	8
#define MAX_KINDS	UINT16_MAX
/* perf refuses a file that claims more. */
#define MAX_CPUS	(1 << 20)
/* Readers sort a round at a time, so short rounds keep their memory small. */
#define ROUND_SIZE	(256 << 10)

#define UNWRITTEN (EVRING_HAS_DURATION | EVRING_HAS_SUBSTREAM)

/* The kind that a class had last: as EventHeader, and natively. */
struct binding {
	bool native;
	const struct perf_kind *kind[2];
};

struct perf_sink {
	struct evring_sink sink;
	struct perf_container container;
	struct evring_table kinds;
	struct evring_class_map bindings;
	struct evring_tasks tasks;
	bool has_clock, has_host;
	size_t round_size;
	uint8_t record[MAX_RECORD];
	uint8_t raw[MAX_RECORD];
};

/* What every record says of its event. */
struct origin {
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
};

static void release_kind(void *value)
{
	free(((struct perf_kind *)value)->system);
}

static void put_escaped(FILE *out, const struct evring_names *names)
{
	for (const char *at = names->provider; *at; at++) {
		bool plain = *at != 'X' && evring_ftrace_is_identifier((char[]){ *at, '\0' });

		fprintf(out, plain ? "%c" : "X%02x", (uint8_t)*at);
	}
	fputs(names->tracepoint + strlen(names->provider), out);
}

/* Its four strings are one allocation. */
static bool describe_kind(struct perf_kind *kind, const struct evring_class *class, bool native)
{
	size_t size;
	FILE *out = open_memstream(&kind->system, &size);
	bool failed;

	if (!out)
		return false;
	fprintf(out, "%s%c", !class ? "" : native ? class->names.provider : "user_events", '\0');
	if (class && kind->flags & PERF_EVRING_ESCAPED)
		put_escaped(out, &class->names);
	else if (class)
		fputs(native ? class->names.event : class->names.tracepoint, out);
	fputc('\0', out);
	if (class)
		evring_ftrace_declare(out, class, native ? FTRACE_NATIVE : FTRACE_EVENTHEADER);
	fputc('\0', out);
	for (size_t i = 0; native && class->has_meanings && i < class->metadata_size; i++)
		fprintf(out, "%02x", class->metadata[i]);
	failed = ferror(out);
	if (fclose(out) || failed)
		return false;
	kind->name = kind->system + strlen(kind->system) + 1;
	kind->format = kind->name + strlen(kind->name) + 1;
	kind->metadata = kind->format + strlen(kind->format) + 1;
	return true;
}

static const struct perf_kind *find_kind(struct perf_sink *perf, const struct evring_class *class,
					 bool native, uint32_t has)
{
	struct perf_container *container = &perf->container;
	struct perf_kind wanted = { .flags = has }, *kind = NULL;
	struct evring_buffer key = {};

	if (class && !native && !evring_ftrace_is_identifier(class->names.tracepoint))
		wanted.flags |= PERF_EVRING_ESCAPED;
	if (describe_kind(&wanted, class, native)) {
		evring_buffer_put(&key, &wanted.flags, sizeof(wanted.flags));
		evring_buffer_put(&key, wanted.system,
				  strchr(wanted.metadata, '\0') - wanted.system);
		kind = evring_table_get_built(&perf->kinds, &key, sizeof(*kind), "kinds of events");
		free(key.data);
	} else {
		evring_no_memory();
	}
	if (!kind || kind->id) {
		free(wanted.system);
		return kind;
	}
	if (container->nr_kinds == MAX_KINDS) {
		free(wanted.system);
		evring_fail(E2BIG, "perf.data holds %d tracepoints; select fewer with -e",
			    MAX_KINDS);
		return NULL;
	}
	*kind = wanted;
	container->kinds[container->nr_kinds++] = kind;
	kind->id = container->nr_kinds;
	return kind;
}

static int write_bytes(struct perf_sink *perf, const void *data, size_t size)
{
	if (fwrite_unlocked(data, size, 1, perf->container.records))
		return 0;
	return evring_fail(errno, "cannot write %s: %m", perf->container.output.path);
}

static int end_round(struct perf_sink *perf)
{
	struct perf_event_header header = { PERF_TOOL_FINISHED_ROUND, 0, sizeof(header) };

	perf->round_size = 0;
	return write_bytes(perf, &header, sizeof(header));
}

static uint8_t *body_of(struct perf_sink *perf)
{
	return perf->record + sizeof(struct perf_event_header);
}

static int write_record(struct perf_sink *perf, uint32_t type, const uint8_t *end)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_KERNEL, end - perf->record };
	int err;

	memcpy(perf->record, &header, sizeof(header));
	err = write_bytes(perf, perf->record, header.size);
	perf->round_size += header.size;
	return err || perf->round_size < ROUND_SIZE ? err : end_round(perf);
}

static uint8_t *put64(uint8_t *at, uint64_t value)
{
	return mempcpy(at, &value, sizeof(value));
}

static int write_loss(struct perf_sink *perf, const struct evring_event *event,
		      const struct origin *origin, uint64_t count)
{
	uint32_t has = event->has & (EVRING_HAS_TIME | EVRING_HAS_CPU);
	const struct perf_kind *kind = find_kind(perf, NULL, false, has);
	uint8_t *at;

	if (!kind)
		return -errno;
	at = mempcpy(put64(put64(body_of(perf), kind->id), count), origin, sizeof(*origin));
	return write_record(perf, PERF_RECORD_LOST, put64(at, kind->id));
}

static int write_comm(struct perf_sink *perf, const struct evring_event *event,
		      const struct origin *origin, const struct perf_kind *kind)
{
	int changed = evring_tasks_set(&perf->tasks, origin->tid, event->comm, EVRING_COMM_SIZE);
	uint8_t *at = mempcpy(body_of(perf), origin, offsetof(struct origin, time));
	size_t length = strnlen(event->comm, EVRING_COMM_SIZE), size = (length + 8) & ~7UL;

	if (changed <= 0)
		return changed;
	memcpy(memset(at, 0, size), event->comm, length);
	at = mempcpy(at + size, origin, sizeof(*origin));
	return write_record(perf, PERF_RECORD_COMM, put64(at, kind->id));
}

static int write_sample(struct perf_sink *perf, const struct evring_event *event,
			const struct origin *origin, const struct perf_kind *kind, size_t size)
{
	uint8_t *at = mempcpy(put64(body_of(perf), kind->id), origin, sizeof(*origin));
	uint32_t padding = MAX_PADDING - (sizeof(uint32_t) + size) % 8, raw_size = size + padding;
	struct ftrace_common common = {
		.type = kind->id,
		.flags = event->has & EVRING_CONTEXT_IRQ ? evring_tracefs_common_flags(event->irq) :
							   0,
		.preempt_count = event->has & EVRING_CONTEXT_PREEMPT ? event->preempt : 0,
		.pid = origin->tid,
	};

	if (event->has & EVRING_CONTEXT_STACK) {
		at = put64(put64(at, event->stack_depth + 1), PERF_CONTEXT_KERNEL);
		if (event->stack_depth)
			at = mempcpy(at, event->stack, event->stack_depth * sizeof(uint64_t));
	}
	memcpy(perf->raw, &common, sizeof(common));
	at = mempcpy(mempcpy(at, &raw_size, sizeof(raw_size)), perf->raw, size);
	memset(at, 0, padding);
	at[padding - 1] = padding;
	return write_record(perf, PERF_RECORD_SAMPLE, at + padding);
}

/* How many bytes of raw data a sample of @event has room for. */
static size_t raw_capacity(const struct evring_event *event)
{
	size_t used = sizeof(struct perf_event_header) + sizeof(uint64_t) + sizeof(struct origin) +
		      sizeof(uint32_t) + 1;

	if (event->has & EVRING_CONTEXT_STACK)
		used += (event->stack_depth + 2UL) * sizeof(uint64_t);
	return used < MAX_RECORD ? MAX_RECORD - used : 0;
}

static struct binding *find_binding(struct perf_sink *perf, const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&perf->bindings, event);

	if (slot && !*slot) {
		*slot = calloc(1, sizeof(struct binding));
		if (*slot)
			((struct binding *)*slot)->native = evring_ftrace_is_native(event->class);
	}
	return slot ? *slot : NULL;
}

static int write_event(struct perf_sink *perf, const struct evring_event *event,
		       const struct origin *origin, uint32_t has)
{
	size_t capacity = raw_capacity(event), common = sizeof(struct ftrace_common), size;
	struct binding *binding = find_binding(perf, event);
	const struct perf_kind **kind;
	bool native;

	if (!binding)
		return evring_no_memory();
	size = binding->native ? evring_ftrace_native_record(event, perf->raw, capacity) : 0;
	native = size;
	if (!native)
		size = common + evring_event_encode(event, perf->raw + common, MAX_RECORD - common);
	if (size > capacity) {
		perf->sink.dropped |= EVRING_DROPPED_OVERSIZE;
		return write_loss(perf, event, origin, 1);
	}
	kind = &binding->kind[native];
	if (!*kind || (uint32_t)(*kind)->flags != has)
		*kind = find_kind(perf, event->class, native, has);
	if (!*kind)
		return -errno;
	if (has & EVRING_CONTEXT_COMM) {
		int err = write_comm(perf, event, origin, *kind);

		if (err)
			return err;
	}
	if (event->source->symbols &&
	    evring_used_symbols_add(&perf->container.symbols, event, origin->time))
		return -ENOMEM;
	return write_sample(perf, event, origin, *kind, size);
}

/* The file has the clock and the host of the first event. */
static int set_time_and_host(struct perf_sink *perf, const struct evring_event *event,
			     struct origin *origin)
{
	struct perf_container *container = &perf->container;
	const struct evring_source *source = event->source;
	__int128 time = event->time;

	if (!perf->has_host)
		container->host = source->host;
	perf->has_host = true;
	if (source->host != container->host && strcmp(source->host ?: "", container->host ?: ""))
		perf->sink.dropped |= EVRING_DROPPED_HOST;
	if (!(event->has & EVRING_HAS_TIME))
		return 0;

	if (!perf->has_clock && source->has_epoch) {
		container->has_epoch = true;
		container->epoch_offset = evring_source_steady_offset(source);
	}
	perf->has_clock = true;
	if (source->has_epoch != container->has_epoch)
		perf->sink.dropped |= EVRING_DROPPED_WALL_CLOCK;
	time += (__int128)evring_source_steady_offset(source) - container->epoch_offset;
	if (time < 0 || time > UINT64_MAX)
		return evring_fail(ERANGE, "%s: an event's time is out of range", source->path);
	origin->time = time;
	return 0;
}

static int perf_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct perf_sink *perf = (struct perf_sink *)sink;
	uint32_t has = event->has & ~UNWRITTEN;
	struct origin origin = { .cpu = has & EVRING_HAS_CPU ? event->cpu : 0 };
	int err = set_time_and_host(perf, event, &origin);
	uint64_t lost;

	if (err)
		return err;
	if (origin.cpu >= perf->container.nr_cpus && origin.cpu < MAX_CPUS)
		perf->container.nr_cpus = origin.cpu + 1;
	if (has & EVRING_CONTEXT_TID && event->tid != (int32_t)event->tid)
		has &= ~EVRING_CONTEXT_TID;
	if (has & EVRING_CONTEXT_PID && event->pid != (int32_t)event->pid)
		has &= ~EVRING_CONTEXT_PID;
	origin.tid = has & EVRING_CONTEXT_TID ? event->tid : -1;
	origin.pid = has & EVRING_CONTEXT_PID ? event->pid : origin.tid;
	sink->dropped |= evring_event_parts(event) & ~(has | EVRING_DROPPED_HOST |
						       EVRING_DROPPED_SYMBOLS);
	if (event->class)
		return write_event(perf, event, &origin, has);

	lost = evring_event_total_lost(event);
	if (lost != event->lost[EVRING_LOSS_FULL])
		sink->dropped |= EVRING_DROPPED_LOSS_CAUSE;
	return write_loss(perf, event, &origin, lost);
}

static int perf_finish(struct evring_sink *sink)
{
	struct perf_sink *perf = (struct perf_sink *)sink;
	int err;

	/* perf refuses a file with no attribute, or with no data. */
	if (!perf->container.nr_kinds && !find_kind(perf, NULL, false, 0))
		return -errno;
	perf->container.incomplete = sink->incomplete;
	err = end_round(perf);
	if (err)
		return err;
	return evring_perf_container_finish(&perf->container);
}

static void perf_close(struct evring_sink *sink)
{
	struct perf_sink *perf = (struct perf_sink *)sink;

	evring_perf_container_close(&perf->container);
	evring_class_map_clear(&perf->bindings, free);
	evring_tasks_clear(&perf->tasks);
	evring_table_clear(&perf->kinds, release_kind);
	free(perf->container.kinds);
	free(perf);
}

static struct evring_sink *perf_open_sink(const char *path,
					  const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = perf_write,
		.finish = perf_finish,
		.close = perf_close,
		.one_host = true,
	};
	struct perf_sink *perf =
		evring_file_sink_new(struct perf_sink, container.output, &ops, path,
				     options->force);

	if (!perf)
		return NULL;
	perf->container.kinds = calloc(MAX_KINDS, sizeof(struct perf_kind *));
	if (!perf->container.kinds)
		evring_no_memory();
	else if (!evring_perf_container_start(&perf->container))
		return &perf->sink;
	perf_close(&perf->sink);
	return NULL;
}

const struct evring_format evring_perf_format = {
	.name = "perf",
	.suffixes = ".data .perf",
	.probe = evring_perf_probe,
	.open_source = evring_perf_open_source,
	.open_sink = perf_open_sink,
};
