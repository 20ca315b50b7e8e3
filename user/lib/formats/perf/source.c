// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* perf's records, sorted by time and made into events. */
#include <stdlib.h>
#include "base/sorter.h"
#include "formats/ftrace/tracing_data.h"
#include "formats/perf/file.h"
#include "formats/perf/perf.h"
#include "linux/tasks.h"
#include "model/decoder.h"

/* user_events rounds a record up to 8 bytes, and then perf does so again with its size. */
#define MAX_PADDING		11
#define MISC_LOST_TO_FILTER	(1 << 15)
#define MAX_CPUS		8192

/* A record that waits for its turn. */
struct item {
	struct perf_record record;
	uint8_t body[];
};

struct perf_source {
	struct evring_source source;
	struct perf_file file;

	struct evring_sorter sorter;
	uint64_t due;			/* no record still to be read is earlier */
	uint64_t round_latest, latest;	/* of those read by the last round's end, and by now */
	bool started, read_all;
	int error;			/* for after the records before it */
	char error_text[EVRING_ERROR_SIZE];

	struct item *current;
	uint64_t time;			/* of the last event */
	uint64_t cpu_time[MAX_CPUS];	/* likewise, or 0 */
	uint64_t lost, lost_in_total;	/* so far, and by perf's count at its exit */
	struct evring_decoder decoder;
	struct evring_tasks tasks;
	struct evring_class *counter_class[2];	/* without a period, and with */
	uint32_t counter_index[2];
	struct evring_event event;
	uint64_t stack[(UINT16_MAX + 1) / sizeof(uint64_t)];
	uint8_t payload[256 << 10];
};

static int malformed(struct perf_source *perf, const struct perf_record *record, const char *why)
{
	return evring_input_fail_at(perf->file.input, record->offset, "%s", why);
}

static int enqueue(struct perf_source *perf, const struct perf_record *record)
{
	size_t size = record->body.left;
	struct perf_sample sample;
	uint64_t time = perf->latest;
	struct item *item;

	/* One that is malformed keeps its place in the file, and is reported in its turn. */
	if (evring_perf_parse_sample(&perf->file.description, record, &sample)) {
		if (sample.time || record->type != PERF_RECORD_LOST_SAMPLES)
			time = sample.time;
		if (record->type == PERF_RECORD_SAMPLE)
			size -= sample.unread;
	}
	if (time > perf->latest)
		perf->latest = time;
	item = malloc(sizeof(*item) + size);
	if (!item)
		return evring_no_memory();
	item->record = *record;
	item->record.body.at = memcpy(item->body, record->body.at, size);
	item->record.body.left = size;
	return evring_sorter_push(&perf->sorter, time, item, sizeof(*item) + size);
}

static void read_record(struct perf_source *perf)
{
	struct perf_record record;
	int result = evring_perf_file_next(&perf->file, &record);

	switch (result > 0 ? record.type : 0) {
	case PERF_TOOL_FINISHED_ROUND:
		perf->due = perf->round_latest;
		perf->round_latest = perf->latest;
		break;
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		result = enqueue(perf, &record) ?: 1;
	}
	if (result > 0)
		return;
	perf->read_all = true;
	perf->due = UINT64_MAX;
	perf->error = result;
	snprintf(perf->error_text, sizeof(perf->error_text), "%s", evring_error());
}

static void set_place(struct perf_source *perf, const struct perf_sample *sample)
{
	struct evring_event *event = &perf->event;

	event->has = (sample->fields & PERF_SAMPLE_TIME ? EVRING_HAS_TIME : 0) |
		     (sample->fields & PERF_SAMPLE_CPU ? EVRING_HAS_CPU : 0);
	if (sample->attr->from_evring)
		event->has &= sample->attr->evring_flags;
	event->time = sample->time;
	event->cpu = sample->cpu;
	if (!(event->has & EVRING_HAS_TIME))
		return;
	perf->cpu_time[sample->cpu % MAX_CPUS] = sample->time;
	if (sample->time < perf->time)
		perf->source.warning = "some events come too late in the file to be put in order";
	else
		perf->time = sample->time;
}

static void set_context(struct perf_source *perf, const struct perf_sample *sample)
{
	struct evring_event *event = &perf->event;
	struct evring_bytes callchain = sample->callchain;
	uint32_t has = EVRING_HAS_LEVEL;

	if (sample->fields & PERF_SAMPLE_TID) {
		event->pid = sample->pid;
		event->tid = sample->tid;
		event->comm = evring_tasks_get(&perf->tasks, sample->tid);
		has |= EVRING_CONTEXT_PID | EVRING_CONTEXT_TID |
		       (event->comm ? EVRING_CONTEXT_COMM : 0);
	}
	if (sample->attr->type == PERF_TYPE_TRACEPOINT &&
	    sample->raw.left >= sizeof(struct ftrace_common)) {
		const uint8_t *raw = sample->raw.at;

		event->irq = evring_tracefs_irq(raw[offsetof(struct ftrace_common, flags)]);
		event->preempt = raw[offsetof(struct ftrace_common, preempt_count)];
		event->preempt &= sample->attr->from_evring ? UINT8_MAX : FTRACE_PREEMPT_MASK;
		has |= EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT;
	}
	if (sample->fields & PERF_SAMPLE_CALLCHAIN)
		has |= EVRING_CONTEXT_STACK;
	for (event->stack_depth = 0; callchain.left;) {
		uint64_t address = evring_take_number(&callchain, sizeof(address));

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			perf->stack[event->stack_depth++] = address;
	}
	event->has |= sample->attr->from_evring ? has & sample->attr->evring_flags : has;
}

static void set_payload(struct perf_source *perf, const struct evring_class *class, uint32_t index,
			size_t size)
{
	struct evring_event *event = &perf->event;

	event->class = class;
	event->class_index = index;
	event->payload = perf->payload;
	event->payload_size = size;
	event->walk_flags = EVRING_WALK_STORED |
			    (evring_is_big_endian(&class->header) ? EVRING_WALK_BIG_ENDIAN : 0);
	event->activity_ids = NULL;
	event->extensions_size = 0;
	event->trailer_size = 0;
}

/* A sample of a counter or a timer, which has no format in the file. */
static int decode_counter(struct perf_source *perf, const struct perf_sample *sample)
{
	/* Four 64-bit values, the middle two in hexadecimal */
	static const char metadata[] = "sample\0type\0\5config\0\205\3ip\0\205\3period\0\5";
	/* One that was taken at a frequency, with --no-period, does not know its own. */
	bool has_period = sample->fields & PERF_SAMPLE_PERIOD || sample->period;
	struct evring_class **class = &perf->counter_class[has_period];
	uint64_t values[] = {
		sample->attr->type, sample->attr->config, sample->ip, sample->period,
	};

	if (!*class) {
		*class = evring_class_new("perf_L4K0", &(struct evring_raw){
			.header.flags = EVENTHEADER_FLAG_POINTER64 | EVENTHEADER_FLAG_EXTENSION |
					EVENTHEADER_FLAG_LITTLE_ENDIAN,
			.header.level = EVRING_INFO,
			.metadata = (const uint8_t *)metadata,
			.metadata_size = sizeof(metadata) - (has_period ? 1 : sizeof("period\0\5")),
		});
		if (!*class)
			return -ENOMEM;
		perf->counter_index[has_period] = perf->decoder.nr_classes++;
	}
	memcpy(perf->payload, values, sizeof(values));
	set_payload(perf, *class, perf->counter_index[has_period],
		    (*class)->nr_fields * sizeof(values[0]));
	return 0;
}

static const char *unescape(char name[EVENTHEADER_NAME_MAX], const char *escaped)
{
	const char *suffix = strrchr(escaped, '_');
	size_t size = 0;

	for (const char *at = escaped; *at && size < EVENTHEADER_NAME_MAX - 1; at++) {
		name[size++] = *at;
		if (*at == 'X' && suffix && suffix - at > 2 &&
		    strspn(at + 1, "0123456789abcdef") >= 2) {
			name[size - 1] = strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
	}
	name[size] = '\0';
	return name;
}

static int decode_tracepoint(struct perf_source *perf, const struct perf_sample *sample)
{
	struct perf_attr *attr = sample->attr;
	const struct evring_tracefs_event *format;
	struct evring_bytes raw = sample->raw;
	char name[EVENTHEADER_NAME_MAX];
	long size;

	if (!attr->tracepoint)
		attr->tracepoint = evring_perf_find_tracepoint(&perf->file.description,
							       attr->config);
	if (!attr->tracepoint)
		return evring_fail(EBADMSG, "the format of tracepoint %llu is missing or malformed",
				   (unsigned long long)attr->config);
	format = attr->tracepoint->event;
	if (!raw.left)
		return evring_fail(EBADMSG, "a sample of %s has no raw data; record with -R",
				   format->name);
	if (attr->from_evring && raw.at[raw.left - 1] <= raw.left)
		raw.left -= raw.at[raw.left - 1];

	if (!format->class && evring_take(&raw, format->eventheader_offset))
		return evring_decode(&perf->decoder, attr->evring_flags & PERF_EVRING_ESCAPED ?
				     unescape(name, format->name) : format->name, raw.at, raw.left,
				     attr->from_evring ? 0 : MAX_PADDING, &perf->event);
	size = format->class ? evring_tracefs_payload(format, raw.at, raw.left, perf->payload,
						      sizeof(perf->payload)) : -1;
	if (size < 0)
		return evring_fail(EBADMSG, "a sample of %s does not fit its format", format->name);
	if (!attr->tracepoint->has_index)
		attr->tracepoint->class_index = perf->decoder.nr_classes++;
	attr->tracepoint->has_index = true;
	set_payload(perf, format->class, attr->tracepoint->class_index, size);
	return 0;
}

static int report_loss(struct perf_source *perf, uint64_t count, uint64_t since)
{
	struct evring_event *event = &perf->event;

	event->class = NULL;
	event->lost[EVRING_LOSS_FULL] = count;
	event->lost_since = since && since < event->time ? since : event->time;
	return count > 0;
}

static int take_loss(struct perf_source *perf, const struct perf_record *record,
		     const struct perf_sample *sample)
{
	struct evring_bytes body = record->body;
	uint64_t since = perf->cpu_time[sample->cpu % MAX_CPUS], count;

	if (record->type == PERF_RECORD_LOST)
		evring_take(&body, sizeof(uint64_t));
	count = evring_take_number(&body, sizeof(count));
	if (body.overrun)
		return malformed(perf, record, "malformed record of loss");
	if (record->type == PERF_RECORD_LOST) {
		perf->lost += count;
	} else if (record->misc & MISC_LOST_TO_FILTER) {
		return 0;
	} else if (!sample->time) {
		/* perf's own closing count, which includes what the kernel has reported. */
		perf->lost_in_total += count;
		return 0;
	}
	set_place(perf, sample);
	return report_loss(perf, count, since);
}

static int take_task(struct perf_source *perf, const struct perf_record *record)
{
	struct evring_bytes body = record->body;
	const char *comm;
	int32_t tid;
	int err = 0;

	evring_take(&body, record->type == PERF_RECORD_FORK ? 8 : 4);
	tid = evring_take_number(&body, sizeof(tid));
	if (record->type == PERF_RECORD_COMM) {
		if (!body.overrun)
			err = evring_tasks_set(&perf->tasks, tid, (const char *)body.at, body.left);
	} else {
		comm = evring_tasks_get(&perf->tasks, (int32_t)evring_take_number(&body, 4));
		if (comm && !body.overrun)
			err = evring_tasks_set(&perf->tasks, tid, comm, EVRING_COMM_SIZE);
	}
	return err < 0 ? err : 0;
}

/* Return 1 if @record makes an event, 0 if it does not, or an error. */
static int take(struct perf_source *perf, const struct perf_record *record)
{
	struct perf_sample sample;

	if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK)
		return take_task(perf, record);
	if (!evring_perf_parse_sample(&perf->file.description, record, &sample))
		return malformed(perf, record, "a record is too short, or has an unknown id");

	/* In pipe mode these are known only now, and they must not change later. */
	if (!perf->started) {
		perf->source.host = perf->file.description.host;
		perf->source.incomplete = perf->file.description.incomplete;
		perf->source.symbols = perf->file.description.symbols;
		perf->source.has_epoch = perf->file.description.has_epoch;
		perf->source.epoch_offset = perf->file.description.epoch_offset;
		perf->started = true;
	}
	if (record->type != PERF_RECORD_SAMPLE)
		return take_loss(perf, record, &sample);

	set_place(perf, &sample);
	set_context(perf, &sample);
	perf->event.lost[EVRING_LOSS_FULL] = 0;
	if (sample.attr->type == PERF_TYPE_TRACEPOINT ? decode_tracepoint(perf, &sample) :
							decode_counter(perf, &sample))
		return malformed(perf, record, evring_error());
	return 1;
}

static const char *why_incomplete(const struct perf_file *file)
{
	if (file->description.incomplete)
		return file->description.incomplete;
	/* In pipe mode, a perf that was killed leaves what one that finished does. */
	return file->data_end == UINT64_MAX && !file->description.has_end ? EVRING_UNSURE : NULL;
}

/* The kernel reports loss with the next record, so the last is only in perf's total. */
static int finish(struct perf_source *perf)
{
	uint64_t lost = perf->lost, since = perf->time;

	if (perf->lost_in_total > lost) {
		for (int cpu = 0; cpu < MAX_CPUS; cpu++)
			if (perf->cpu_time[cpu] && perf->cpu_time[cpu] < since)
				since = perf->cpu_time[cpu];
		perf->lost = perf->lost_in_total;
		perf->event.has &= EVRING_HAS_TIME;
		perf->event.time = perf->time;
		return report_loss(perf, perf->lost - lost, since);
	}
	perf->source.incomplete = why_incomplete(&perf->file);
	perf->source.resumes = false;
	return perf->error ? evring_fail(-perf->error, "%s", perf->error_text) : 0;
}

/* Compressed records could fill any memory, so the earliest goes once they take too much. */
static struct item *next_item(struct perf_source *perf)
{
	bool crowded = perf->sorter.memory > evring_input_allowance(perf->file.input);

	return evring_sorter_pop(&perf->sorter, crowded ? UINT64_MAX : perf->due);
}

/* Classes stay to the end, and those who take the events keep several times as much for each. */
static bool has_too_many_classes(const struct perf_source *perf)
{
	return perf->decoder.memory > evring_input_allowance(perf->file.input) / 4;
}

static int perf_next(struct evring_source *source, const struct evring_event **event)
{
	struct perf_source *perf = (struct perf_source *)source;
	int result = 0;

	if (has_too_many_classes(perf)) {
		source->resumes = false;
		return evring_input_fail(perf->file.input, "%s; record without -z",
					 "the file unpacks into too many kinds of event");
	}
	*event = &perf->event;
	while (!result) {
		free(perf->current);
		perf->current = next_item(perf);
		if (!perf->current && perf->read_all)
			return finish(perf);
		if (perf->current)
			result = take(perf, &perf->current->record);
		else
			read_record(perf);
	}
	return result;
}

static void perf_close(struct evring_source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	evring_perf_file_close(&perf->file);
	evring_sorter_clear(&perf->sorter);
	evring_decoder_clear(&perf->decoder);
	evring_tasks_clear(&perf->tasks);
	free(perf->counter_class[0]);
	free(perf->counter_class[1]);
	free(perf->current);
	free(perf);
}

struct evring_source *evring_perf_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = { .next = perf_next, .close = perf_close };
	struct perf_source *perf = calloc(1, sizeof(*perf));

	if (!perf) {
		evring_no_memory();
		return NULL;
	}
	perf->source = (struct evring_source){ .ops = &ops, .path = input->path, .resumes = true };
	perf->event.source = &perf->source;
	perf->event.stack = (const uint8_t *)perf->stack;
	if (!evring_perf_file_open(&perf->file, input))
		return &perf->source;
	perf_close(&perf->source);
	return NULL;
}
