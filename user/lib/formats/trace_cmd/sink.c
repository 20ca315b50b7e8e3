// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Events as ftrace's records. */
#include <sys/param.h>
#include "formats/foreign.h"
#include "formats/ftrace/declare.h"
#include "formats/trace_cmd/container.h"
#include "formats/trace_cmd/flat.h"
#include "formats/trace_cmd/layout.h"
#include "formats/trace_cmd/trace_cmd.h"
#include "linux/tracefs.h"
#include "model/class_map.h"

/* KernelShark keeps an id in 16 bits, with a sign. */
#define MAX_ID		INT16_MAX
#define UNWRITTEN	(EVRING_CONTEXT_PID | EVRING_HAS_SUBSTREAM | EVRING_DROPPED_CHANNELS)

/* How a class is written: as the tracepoint that it was, or else flat. */
struct binding {
	uint16_t native_id;			/* or 0 */
	struct form {
		struct trace_cmd_flat *flat;
		uint16_t id;
	} forms[2];				/* without a duration, and with */
};

struct trace_cmd_sink {
	struct evring_sink sink;
	struct trace_cmd_container container;
	struct evring_class_map bindings;
	struct evring_buffer payload;
	bool has_clock;
	/* Of the event at hand */
	uint64_t time;
	uint32_t cpu;
	struct ftrace_common common;
	uint8_t record[TRACE_CMD_MAX_RECORD];
};

/* Return the id, or an error. */
static int declare(struct trace_cmd_sink *out, const struct evring_class *class)
{
	struct evring_table *kinds = &out->container.kinds;
	struct trace_cmd_kind *kind = NULL;
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return evring_no_memory();
	fprintf(file, "%s%c%s%c", class->names.provider, '\0', class->names.event, '\0');
	evring_ftrace_declare(file, class, FTRACE_WITH_SYMBOLS);
	if (ferror(file) | fclose(file))
		evring_no_memory();
	else
		kind = evring_table_get(kinds, text, size, sizeof(*kind) + size + 1,
					"kinds of event");
	if (kind && !kind->id) {
		kind->id = TRACE_CMD_FIRST_ID + kinds->count - 1;
		memcpy(kind->text, text, size);
	}
	free(text);
	if (kind && kind->id > MAX_ID)
		return evring_fail(E2BIG, "trace.dat holds %d kinds of event; select fewer with -e",
				   MAX_ID - TRACE_CMD_FIRST_ID + 1);
	return kind ? kind->id : -errno;
}

static void free_binding(void *value)
{
	struct binding *binding = value;

	evring_trace_cmd_flat_free(binding->forms[0].flat);
	evring_trace_cmd_flat_free(binding->forms[1].flat);
	free(binding);
}

static struct binding *find_binding(struct trace_cmd_sink *out, const struct evring_event *event)
{
	void **slot = evring_class_map_slot(&out->bindings, event);
	const struct evring_class *class = event->class;
	struct binding *binding;
	int id = 0;

	if (slot && *slot)
		return *slot;
	binding = slot ? calloc(1, sizeof(*binding)) : NULL;
	if (!binding) {
		evring_no_memory();
		return NULL;
	}
	*slot = binding;
	out->sink.dropped |= evring_foreign_class_parts(class);
	if (evring_ftrace_is_native(class))
		id = declare(out, class);
	binding->native_id = MAX(id, 0);
	return id < 0 ? NULL : binding;
}

static int add_record(struct trace_cmd_sink *out, uint16_t id, int32_t missed, size_t size)
{
	out->common.type = id;
	memcpy(out->record, &out->common, sizeof(out->common));
	return evring_trace_cmd_add_record(&out->container.pages, out->cpu, out->time, missed,
					   out->record, size);
}

static int put_loss(struct trace_cmd_sink *out, enum evring_loss cause, uint64_t count,
		    uint64_t within_ns)
{
	struct trace_cmd_loss loss = { .count = count, .within_ns = within_ns, .cause = cause };

	memcpy(out->record, &loss, sizeof(loss));
	return add_record(out, TRACE_CMD_LOSS_ID, count && count <= INT32_MAX ? (int32_t)count : -1,
			  sizeof(loss));
}

static int write_loss(struct trace_cmd_sink *out, const struct evring_event *event)
{
	uint64_t within_ns = event->time - MIN(event->lost_since, event->time);
	bool is_counted = false;
	int err = 0;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS && !err; cause++) {
		if (event->lost[cause])
			err = put_loss(out, cause, event->lost[cause], within_ns);
		is_counted |= event->lost[cause] != 0;
	}
	return is_counted ? err : put_loss(out, EVRING_LOSS_FULL, 0, within_ns);
}

/* Return 1 if it was written, 0 if it is too large, or an error. */
static int write_flat(struct trace_cmd_sink *out, struct binding *binding,
		      const struct evring_event *event)
{
	struct form *form = &binding->forms[!!(event->has & EVRING_HAS_DURATION)];
	struct evring_event flat = { .walk_flags = EVRING_WALK_STORED };
	size_t size;

	if (!form->flat) {
		int id;

		form->flat = evring_trace_cmd_flat_new(event);
		if (!form->flat)
			return -errno;
		id = declare(out, form->flat->class);
		if (id < 0)
			return id;
		form->id = id;
	}
	out->payload.size = 0;
	if (!evring_trace_cmd_flatten(form->flat, event, &out->payload))
		out->sink.dropped |= EVRING_DROPPED_VALUES;
	if (!evring_buffer_room(&out->payload, 0) || out->payload.failed)
		return evring_no_memory();
	if (event->class->nr_fields)
		out->sink.dropped |= EVRING_DROPPED_TYPES;
	if (evring_event_trailer_size(event) || form->flat->is_cut)
		out->sink.dropped |= EVRING_DROPPED_VALUES;
	flat.class = form->flat->class;
	flat.payload = out->payload.data;
	flat.payload_size = out->payload.size;
	size = evring_ftrace_native_record(&flat, out->record, sizeof(out->record));
	return size ? add_record(out, form->id, 0, size) ?: 1 : 0;
}

static int write_stack(struct trace_cmd_sink *out, const struct evring_event *event)
{
	const size_t start = sizeof(out->common) + sizeof(uint64_t);
	uint64_t depth = MIN(event->stack_depth, (sizeof(out->record) - start) / sizeof(uint64_t));

	memcpy(out->record + sizeof(out->common), &depth, sizeof(depth));
	if (depth)
		memcpy(out->record + start, event->stack, depth * sizeof(uint64_t));
	return add_record(out, TRACE_CMD_STACK_ID, 0, start + depth * sizeof(uint64_t));
}

/* The file has one name for each thread: its last. */
static int note_task(struct trace_cmd_sink *out, const struct evring_event *event)
{
	struct trace_cmd_task *task;

	if (!(event->has & EVRING_CONTEXT_COMM) || out->common.pid <= 0)
		return 0;
	task = evring_table_get(&out->container.tasks, &out->common.pid, sizeof(task->tid),
				sizeof(*task), "threads");
	if (!task)
		return -errno;
	if (task->tid && strncmp(task->comm, event->comm, EVRING_COMM_SIZE) != 0)
		out->sink.dropped |= EVRING_DROPPED_OLD_NAMES;
	task->tid = out->common.pid;
	strncpy(task->comm, event->comm, EVRING_COMM_SIZE);
	return 0;
}

static int write_event(struct trace_cmd_sink *out, const struct evring_event *event)
{
	struct binding *binding = find_binding(out, event);
	size_t size = 0;
	int result;

	if (!binding || note_task(out, event))
		return -errno;
	if (binding->native_id && !(event->has & EVRING_HAS_DURATION))
		size = evring_ftrace_native_record(event, out->record, sizeof(out->record));
	result = size ? add_record(out, binding->native_id, 0, size) ?: 1 :
			write_flat(out, binding, event);
	if (!result) {
		out->sink.dropped |= EVRING_DROPPED_OVERSIZE;
		return put_loss(out, EVRING_LOSS_TOO_BIG, 1, 0);
	}
	if (result < 0)
		return result;
	if (event->source->symbols &&
	    evring_used_symbols_add(&out->container.symbols, event, out->time))
		return -ENOMEM;
	return event->has & EVRING_CONTEXT_STACK ? write_stack(out, event) : 0;
}

/* The file has the clock of the first event with a time. One without any follows the last. */
static int set_time(struct trace_cmd_sink *out, const struct evring_event *event)
{
	struct trace_cmd_container *container = &out->container;
	const struct evring_source *source = event->source;
	int64_t offset = evring_source_steady_offset(source);
	__int128 time;

	if (!(event->has & EVRING_HAS_TIME))
		return 0;
	if (!out->has_clock) {
		container->has_date = source->has_epoch;
		container->date_us = offset / 1000 - (offset % 1000 < 0);
		out->has_clock = true;
	}
	if (source->has_epoch != container->has_date)
		out->sink.dropped |= EVRING_DROPPED_WALL_CLOCK;
	time = (__int128)event->time + offset - (__int128)container->date_us * 1000;
	if (time < 0 || time > INT64_MAX)
		return evring_fail(ERANGE, "%s: an event's time is out of range", source->path);
	out->time = time;
	return 0;
}

static void set_context(struct trace_cmd_sink *out, const struct evring_event *event)
{
	uint32_t has = event->has;

	if (event->cpu >= TRACE_CMD_MAX_CPUS)
		has &= ~EVRING_HAS_CPU;
	if (event->tid != (int32_t)event->tid)
		has &= ~EVRING_CONTEXT_TID;
	out->cpu = has & EVRING_HAS_CPU ? event->cpu : 0;
	out->common = (struct ftrace_common){
		.flags = has & EVRING_CONTEXT_IRQ ? evring_tracefs_common_flags(event->irq) : 0,
		.preempt_count = has & EVRING_CONTEXT_PREEMPT ?
				 MIN(event->preempt, FTRACE_PREEMPT_MASK) : 0,
		.pid = has & EVRING_CONTEXT_TID ? (int32_t)event->tid : -1,
	};
	out->container.has |= has;
	out->sink.dropped |= (event->has & ~has) | (evring_event_parts(event) & UNWRITTEN);
	if (!out->container.host) {
		out->container.host = event->source->host;
		out->container.kernel = event->source->kernel;
	}
}

static int trace_cmd_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct trace_cmd_sink *out = (struct trace_cmd_sink *)sink;
	int err = set_time(out, event);

	if (err)
		return err;
	set_context(out, event);
	return event->class ? write_event(out, event) : write_loss(out, event);
}

static int trace_cmd_finish(struct evring_sink *sink)
{
	struct trace_cmd_sink *out = (struct trace_cmd_sink *)sink;

	out->container.incomplete = sink->incomplete;
	return evring_trace_cmd_container_finish(&out->container);
}

static void trace_cmd_close(struct evring_sink *sink)
{
	struct trace_cmd_sink *out = (struct trace_cmd_sink *)sink;

	evring_trace_cmd_container_close(&out->container);
	evring_class_map_clear(&out->bindings, free_binding);
	free(out->payload.data);
	free(out);
}

static struct evring_sink *trace_cmd_open_sink(const char *path,
					       const struct evring_sink_options *options)
{
	static const struct evring_sink_ops ops = {
		.write = trace_cmd_write,
		.finish = trace_cmd_finish,
		.close = trace_cmd_close,
		.one_host = true,
	};
	struct trace_cmd_sink *out =
		evring_file_sink_new(struct trace_cmd_sink, container.output, &ops, path,
				     options->force);

	return out ? &out->sink : NULL;
}

const struct evring_format evring_trace_cmd_format = {
	.name = "trace-cmd",
	.suffixes = "trace.dat",
	.probe = evring_trace_cmd_probe,
	.open_source = evring_trace_cmd_open_source,
	.open_sink = trace_cmd_open_sink,
	.traits = EVRING_FORMAT_NAMES_TASKS,
};
