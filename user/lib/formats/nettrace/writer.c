// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <time.h>
#include "base/bytes.h"
#include "base/error.h"
#include "base/thread.h"
#include "formats/foreign.h"
#include "formats/nettrace/writer.h"

#define BLOCK_SIZE	(64 << 10)
/* Readers keep stacks, and may keep events, from one sequence point to the next. */
#define POINT_DISTANCE	(1 << 20)
#define MAX_HEADER	128		/* when compressed */
/* TraceEvent takes 8 bits of a CPU number. A pipe needs the count before any is known. */
#define MOST_CPUS	256
#define SIGNATURE	NETTRACE_MAGIC NETTRACE_SERIALIZER
#define TRACE_OFFSET	(sizeof(SIGNATURE) - 1 + sizeof(struct nettrace_object) + sizeof("Trace"))

/*
 * TraceEvent sees no gap in a thread that is new to it, or that stands at 0. So a
 * thread for loss is introduced at this number, which is too far on to be a gap
 * itself, and is replaced before it wraps.
 */
#define LOSS_BASE	(EVRING_MAX_GAP + 1)

struct loss_thread {
	uint32_t round, sequence;
};

/* After a failure this writes nothing and fails again, so only the last call needs a check. */
static int put(struct nettrace_writer *writer, const void *data, size_t size)
{
	writer->offset += size;
	if (!writer->err)
		writer->err = evring_output_write(&writer->output, data, size);
	return writer->err;
}

static int put_tag(struct nettrace_writer *writer, uint8_t tag)
{
	return put(writer, &tag, sizeof(tag));
}

static int put_object(struct nettrace_writer *writer, const char *name, uint32_t version)
{
	struct nettrace_object object = {
		NETTRACE_BEGIN, NETTRACE_BEGIN, NETTRACE_NULL, version, version, strlen(name),
	};

	put(writer, &object, sizeof(object));
	put(writer, name, object.name_size);
	return put_tag(writer, NETTRACE_END);
}

/* This empties @body. */
static int put_block(struct nettrace_writer *writer, const char *name, const void *head,
		     size_t head_size, struct evring_buffer *body)
{
	uint32_t size = head_size + body->size;

	if (body->failed)
		return evring_no_memory();
	body->size = 0;
	writer->since_point += size;
	put_object(writer, name, NETTRACE_BLOCK_VERSION);
	put(writer, &size, sizeof(size));
	put(writer, "\0\0", -writer->offset % 4);
	put(writer, head, head_size);
	put(writer, body->data, size - head_size);
	return put_tag(writer, NETTRACE_END);
}

static int put_records(struct nettrace_writer *writer, const char *name,
		       struct nettrace_records *records)
{
	if (!records->data.size && !records->data.failed)
		return 0;
	records->last = (struct nettrace_header){};
	return put_block(writer, name, &records->head, sizeof(records->head), &records->data);
}

static int flush(struct nettrace_writer *writer)
{
	uint32_t first = writer->nr_stacks_written + 1;
	uint32_t head[] = { first, writer->nr_stacks + 1 - first };
	int err = put_records(writer, "MetadataBlock", &writer->metadata);

	if (!err && head[1])
		err = put_block(writer, "StackBlock", head, sizeof(head), &writer->stacks);
	writer->nr_stacks_written = writer->nr_stacks;
	if (err)
		return err;
	return put_records(writer, "EventBlock", &writer->events);
}

/* Only a thread whose number has jumped needs listing, so @checkpoint may be NULL. */
static int put_sequence_point(struct nettrace_writer *writer,
			      const struct nettrace_checkpoint *checkpoint)
{
	struct {
		uint64_t ticks;
		uint32_t count;
	} __attribute__((packed)) head = { writer->time, !!checkpoint };
	struct evring_buffer body = {
		.data = (uint8_t *)checkpoint,
		.size = head.count * sizeof(*checkpoint),
	};
	int err = flush(writer);

	if (!err)
		err = put_block(writer, "SPBlock", &head, sizeof(head), &body);
	evring_table_clear(&writer->stack_ids, NULL);
	writer->nr_stacks = 0;
	writer->nr_stacks_written = 0;
	writer->since_point = 0;
	return err;
}

int evring_nettrace_begin(struct nettrace_writer *writer, uint64_t time, uint32_t pid)
{
	int64_t ms = (int64_t)(time / NS_PER_MS);
	struct nettrace_trace trace;
	struct tm tm;

	gmtime_r(&(time_t){ ms / 1000 }, &tm);
	trace = (struct nettrace_trace){
		tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_wday, tm.tm_mday, tm.tm_hour, tm.tm_min,
		tm.tm_sec, ms % 1000, .ticks = ms * (int64_t)NS_PER_MS, .frequency = NS_PER_SECOND,
		.pointer_size = sizeof(uint64_t), .pid = pid, .nr_cpus = MOST_CPUS,
		.sampling_rate = NS_PER_MS,
	};
	writer->time = time;
	writer->nr_cpus = 1;
	/* TraceEvent refuses a file that calls itself version 5, yet reads its tags. */
	put(writer, SIGNATURE, sizeof(SIGNATURE) - 1);
	put_object(writer, "Trace", 4);
	put(writer, &trace, sizeof(trace));
	return put_tag(writer, NETTRACE_END);
}

static uint8_t changes(const struct nettrace_header *last, const struct nettrace_header *next)
{
	bool same_capture = next->sequence == last->sequence + !!next->type &&
			    next->capture_tid == last->capture_tid && next->cpu == last->cpu;

	return (next->type != last->type ? NETTRACE_HAS_TYPE : 0) |
	       (same_capture ? 0 : NETTRACE_HAS_CAPTURE) |
	       (next->tid != last->tid ? NETTRACE_HAS_TID : 0) |
	       (next->stack != last->stack ? NETTRACE_HAS_STACK : 0) |
	       (memcmp(next->activity, last->activity, 16) ? NETTRACE_HAS_ACTIVITY : 0) |
	       (memcmp(next->related, last->related, 16) ? NETTRACE_HAS_RELATED : 0) |
	       (next->payload_size != last->payload_size ? NETTRACE_HAS_SIZE : 0);
}

static void add_record(struct nettrace_records *records, const struct nettrace_header *header,
		       const uint8_t *payload)
{
	uint8_t *at = evring_buffer_room(&records->data, MAX_HEADER);
	uint8_t flags = changes(&records->last, header);
	struct nettrace_block *head = &records->head;
	int64_t ticks = (int64_t)header->ticks;

	if (!at)
		return;
	if (!records->data.size)
		*head = (struct nettrace_block){ sizeof(*head), NETTRACE_COMPRESSED, ticks, ticks };
	head->least_ticks = ticks < head->least_ticks ? ticks : head->least_ticks;
	head->most_ticks = ticks > head->most_ticks ? ticks : head->most_ticks;

	/* TraceEvent notices a change of thread only in a record that is marked as sorted. */
	*at++ = flags | NETTRACE_SORTED;
	if (flags & NETTRACE_HAS_TYPE)
		at = evring_put_varint(at, header->type);
	if (flags & NETTRACE_HAS_CAPTURE) {
		at = evring_put_varint(at,
				       (uint32_t)(header->sequence - records->last.sequence - 1));
		at = evring_put_varint(evring_put_varint(at, header->capture_tid), header->cpu);
	}
	if (flags & NETTRACE_HAS_TID)
		at = evring_put_varint(at, header->tid);
	if (flags & NETTRACE_HAS_STACK)
		at = evring_put_varint(at, header->stack);
	at = evring_put_varint(at, header->ticks - records->last.ticks);
	if (flags & NETTRACE_HAS_ACTIVITY)
		at = mempcpy(at, header->activity, sizeof(header->activity));
	if (flags & NETTRACE_HAS_RELATED)
		at = mempcpy(at, header->related, sizeof(header->related));
	if (flags & NETTRACE_HAS_SIZE)
		at = evring_put_varint(at, header->payload_size);
	records->data.size = at - records->data.data;
	evring_buffer_put(&records->data, payload, header->payload_size);
	records->last = *header;
}

void evring_nettrace_add_metadata(struct nettrace_writer *writer, const uint8_t *data, size_t size)
{
	add_record(&writer->metadata,
		   &(struct nettrace_header){ .ticks = writer->time, .payload_size = size }, data);
}

static int intern_stack(struct nettrace_writer *writer, const uint8_t *stack, size_t size)
{
	uint32_t *id = evring_table_get(&writer->stack_ids, stack, size, sizeof(*id), "stacks");

	if (!id)
		return -errno;
	if (!*id) {
		*id = ++writer->nr_stacks;
		evring_buffer_put_le(&writer->stacks, size, 4);
		evring_buffer_put(&writer->stacks, stack, size);
	}
	return (int)*id;
}

int evring_nettrace_add_event(struct nettrace_writer *writer, struct nettrace_header *header,
			      const uint8_t *payload, const uint8_t *stack, unsigned int depth)
{
	uint32_t *sequence = evring_table_get(&writer->sequences, &(uint64_t){ header->tid },
					      sizeof(uint64_t), sizeof(*sequence), "threads");
	int id = depth ? intern_stack(writer, stack, depth * sizeof(uint64_t)) : 0;

	if (!sequence || id < 0)
		return -errno;
	header->sequence = ++*sequence;
	header->capture_tid = header->tid;
	header->stack = id;
	add_record(&writer->events, header, payload);
	if (header->ticks > writer->time)
		writer->time = header->ticks;
	if (header->cpu != NETTRACE_NO_CPU && header->cpu >= writer->nr_cpus)
		writer->nr_cpus = header->cpu + 1;
	if (writer->events.data.size + writer->stacks.size + writer->metadata.data.size <
	    BLOCK_SIZE)
		return 0;
	return writer->since_point < POINT_DISTANCE ? flush(writer) :
						      put_sequence_point(writer, NULL);
}

int evring_nettrace_add_loss(struct nettrace_writer *writer, uint64_t time, uint32_t cpu,
			     uint64_t count)
{
	struct loss_thread *thread = evring_table_get(&writer->losses, &cpu, sizeof(cpu),
						      sizeof(*thread), "CPUs");
	uint64_t tid = NETTRACE_LOSS_MARK << NETTRACE_LOSS_SHIFT | cpu;
	int err = thread ? 0 : -errno;

	if (time > writer->time)
		writer->time = time;
	while (thread && count && !err) {
		uint32_t room = UINT32_MAX - thread->sequence, gap = count < room ? count : room;

		if (!thread->sequence || !room) {
			*thread = (struct loss_thread){ thread->round + 1, LOSS_BASE };
		} else {
			thread->sequence += gap;
			count -= gap;
		}
		err = put_sequence_point(writer, &(struct nettrace_checkpoint){
			tid | (uint64_t)thread->round << 32, thread->sequence,
		});
	}
	return err;
}

int evring_nettrace_end(struct nettrace_writer *writer)
{
	struct evring_output *output = &writer->output;
	int err = put_sequence_point(writer, NULL);

	if (!err)
		err = put_tag(writer, NETTRACE_NULL);
	if (!err && output->seekable) {
		if (fseek(output->file, TRACE_OFFSET + offsetof(struct nettrace_trace, nr_cpus),
			  SEEK_SET))
			return evring_fail(errno, "cannot write %s: %m", output->path);
		err = evring_output_write(output, &writer->nr_cpus, sizeof(writer->nr_cpus));
	}
	if (err)
		return err;
	return evring_output_commit(output);
}

void evring_nettrace_writer_close(struct nettrace_writer *writer)
{
	evring_output_close(&writer->output);
	evring_table_clear(&writer->stack_ids, NULL);
	evring_table_clear(&writer->sequences, NULL);
	evring_table_clear(&writer->losses, NULL);
	free(writer->metadata.data.data);
	free(writer->events.data.data);
	free(writer->stacks.data);
}
