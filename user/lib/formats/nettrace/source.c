// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A NetTrace file's events in the order of time, with their stacks and the loss between them. */
#include <time.h>
#include "base/sorter.h"
#include "base/thread.h"
#include "formats/foreign.h"
#include "formats/nettrace/blocks.h"
#include "formats/nettrace/nettrace.h"
#include "formats/nettrace/stacks.h"
#include "formats/nettrace/types.h"

#define ID_SIZE		EVENTHEADER_ACTIVITY_ID_SIZE

/* An event or loss. One that has to wait holds its stack, and is followed by its payload. */
struct item {
	uint64_t time, offset;
	uint64_t since;
	uint32_t lost;
	struct nettrace_stack *stack;
	const uint8_t *payload;
	struct nettrace_header header;
};

struct thread {
	uint32_t sequence;
	bool known;
	uint64_t time;		/* of its last event or loss */
};

struct nettrace_source {
	struct evring_source source;
	struct evring_source named;	/* of the events after a host that is named late */
	struct nettrace_trace trace;
	int64_t sync_time;		/* ns since 1970 */
	struct nettrace_blocks blocks;
	struct nettrace_types types;
	struct evring_table threads;
	struct nettrace_stacks stacks;

	struct evring_sorter sorter;
	uint64_t due;			/* nothing that is unread is earlier */
	uint64_t time;			/* of what was last given */
	bool ended;
	int error;			/* held back until the sorter is empty */
	char error_text[EVRING_ERROR_SIZE];

	struct item direct, *popped;
	uint8_t ids[2 * ID_SIZE];
	struct evring_event event, loss;
};

static int fail_at(const struct nettrace_source *net, uint64_t offset)
{
	return evring_input_fail_at(net->blocks.input, offset, "%s", evring_error());
}

static int wall_time(const struct nettrace_source *net, uint64_t ticks, uint64_t *time)
{
	__int128 ns = (int64_t)(ticks - net->trace.ticks);

	if ((uint64_t)net->trace.frequency != NS_PER_SECOND)
		ns = ns * NS_PER_SECOND / net->trace.frequency;
	ns += net->sync_time;
	*time = ns;
	if (ns >= 0 && ns <= INT64_MAX)
		return 0;
	return evring_input_fail_at(net->blocks.input, net->blocks.offset,
				    "a time lies outside the years 1970 to 2262");
}

static int hold(struct nettrace_source *net, const struct item *item)
{
	size_t size = item->header.payload_size;
	struct item *copy = malloc(sizeof(*item) + size);
	int err;

	if (!copy)
		return evring_no_memory();
	*copy = *item;
	copy->payload = (const uint8_t *)(copy + 1);
	if (size)
		memcpy(copy + 1, item->payload, size);
	err = evring_sorter_push(&net->sorter, item->time, copy, sizeof(*item) + size);
	if (!err && item->stack)
		item->stack->users++;
	return err;
}

static void release(struct item *item)
{
	if (item)
		evring_nettrace_put_stack(item->stack);
	free(item);
}

static struct thread *find_thread(struct nettrace_source *net, uint64_t tid)
{
	struct thread *thread = evring_table_get(&net->threads, &tid, sizeof(tid), sizeof(*thread),
						 "threads");

	if (!thread)
		fail_at(net, net->blocks.offset);
	else if (!thread->known)
		thread->time = net->sync_time;
	return thread;
}

/* Account for the events of @thread up to @sequence, which have not come and will not. */
static int skip_to(struct nettrace_source *net, struct thread *thread, uint32_t sequence,
		   uint64_t time, uint32_t cpu)
{
	uint32_t lost = sequence - thread->sequence;
	uint64_t since = thread->time < time ? thread->time : time;

	if (lost <= EVRING_MAX_GAP || !thread->known)
		thread->sequence = sequence;
	thread->known = true;
	if (!lost || lost > EVRING_MAX_GAP)
		return 0;
	thread->time = time;
	return hold(net, &(struct item){
		.time = time, .since = since, .lost = lost, .header.cpu = cpu,
	});
}

/* Return 1 if the event needs no sorting, and is in @direct. */
static int read_event(struct nettrace_source *net)
{
	const struct nettrace_blocks *blocks = &net->blocks;
	const struct nettrace_header *header = &blocks->header;
	struct thread *thread = find_thread(net, header->capture_tid);
	struct item *item = &net->direct;
	int err = thread ? wall_time(net, header->ticks, &item->time) : -EBADMSG;

	/* A new thread with the id of an old one counts from 1 again. */
	if (!err && header->sequence != 1)
		err = skip_to(net, thread, header->sequence - 1, item->time, header->cpu);
	if (err)
		return err;
	*thread = (struct thread){ header->sequence, true, item->time };
	item->offset = blocks->offset;
	item->header = *header;
	item->payload = blocks->payload.at;
	item->stack = evring_nettrace_find_stack(&net->stacks, header->stack);
	if (blocks->sorted)
		net->due = item->time;
	return blocks->sorted && !net->sorter.heap.count ? 1 : hold(net, item);
}

static int read_stacks(struct nettrace_source *net)
{
	struct nettrace_cursor *rest = &net->blocks.rest;
	uint64_t id = nettrace_number(rest, 4);

	for (uint32_t left = nettrace_number(rest, 4); left && !rest->failed; left--, id++) {
		struct nettrace_cursor frames = nettrace_take(rest, nettrace_number(rest, 4));

		if (evring_nettrace_define_stack(&net->stacks, id, frames, net->trace.pointer_size))
			return fail_at(net, net->blocks.offset);
	}
	return rest->failed ? evring_nettrace_fail_short(&net->blocks, "a list of stacks") : 0;
}

static int read_sequence_point(struct nettrace_source *net)
{
	struct nettrace_cursor *rest = &net->blocks.rest;
	uint64_t ticks = nettrace_number(rest, 8), time;
	struct nettrace_cursor list =
		nettrace_take(rest, nettrace_number(rest, 4) * sizeof(struct nettrace_checkpoint));
	int err;

	if (list.failed)
		return evring_nettrace_fail_short(&net->blocks, "a sequence point");
	err = wall_time(net, ticks, &time);
	while (!err && nettrace_left(&list)) {
		uint64_t tid = nettrace_number(&list, 8);
		struct thread *thread = find_thread(net, tid);
		bool is_cpu = tid >> NETTRACE_LOSS_SHIFT == NETTRACE_LOSS_MARK;

		err = thread ? skip_to(net, thread, nettrace_number(&list, 4), time,
				       is_cpu ? (uint32_t)tid : NETTRACE_NO_CPU) : -EBADMSG;
	}
	evring_nettrace_clear_stacks(&net->stacks);
	net->due = time;
	return err;
}

/* Those who have had an event of a source do not look at its host again. */
static void take_host(struct nettrace_source *net)
{
	if (!net->threads.count) {
		net->source.host = net->types.host;
		return;
	}
	net->named = net->source;
	net->named.host = net->types.host;
	net->event.source = &net->named;
	net->loss.source = &net->named;
}

static int read_metadata(struct nettrace_source *net)
{
	if (evring_nettrace_define(&net->types, net->blocks.payload))
		return fail_at(net, net->blocks.offset);
	net->source.incomplete = net->types.incomplete;
	/* The clock must not change under events that have been given. */
	if (!net->threads.count)
		net->source.has_epoch = !net->types.no_wall_clock;
	if (net->types.host && !net->event.source->host)
		take_host(net);
	return 0;
}

/* Take one step through the file. Return 1 if that gave an event in @direct. */
static int advance(struct nettrace_source *net)
{
	struct nettrace_blocks *blocks = &net->blocks;
	int got = 0;

	if (blocks->kind == NETTRACE_EVENTS || blocks->kind == NETTRACE_METADATA)
		got = evring_nettrace_next_record(blocks);
	if (got > 0 && blocks->kind == NETTRACE_EVENTS)
		return read_event(net);
	if (got > 0)
		return read_metadata(net);
	if (!got)
		got = evring_nettrace_next_block(blocks);
	if (got)
		return got;
	net->ended = blocks->kind == NETTRACE_FILE_END;
	if (net->ended && blocks->input->available)
		return evring_input_fail(blocks->input, "more follows the end of the trace; %s",
					 "split the file here, and name each part");
	if (blocks->kind == NETTRACE_STACKS)
		return read_stacks(net);
	return blocks->kind == NETTRACE_SEQUENCE_POINT ? read_sequence_point(net) : 0;
}

static int give(struct nettrace_source *net, const struct item *item,
		const struct evring_event **result)
{
	static const uint8_t none[ID_SIZE];
	const struct nettrace_header *header = &item->header;
	struct evring_event *event = item->lost ? &net->loss : &net->event;
	unsigned int nr_ids = memcmp(header->related, none, ID_SIZE) ? 2 :
			      memcmp(header->activity, none, ID_SIZE) != 0;

	if (item->time < net->time)
		net->source.warning = "some events are too far out of order to be sorted";
	net->time = item->time;
	*result = event;
	event->time = item->time;
	event->cpu = header->cpu;
	event->has = EVRING_HAS_TIME | (header->cpu != NETTRACE_NO_CPU ? EVRING_HAS_CPU : 0);
	if (item->lost) {
		event->lost[EVRING_LOSS_FULL] = item->lost;
		event->lost_since = item->since;
		return 1;
	}
	event->has |= EVRING_CONTEXT_TID | (net->trace.pid ? EVRING_CONTEXT_PID : 0) |
		      (item->stack ? EVRING_CONTEXT_STACK : 0);
	event->tid = (int64_t)header->tid;
	event->pid = (int32_t)net->trace.pid;
	event->stack = item->stack ? (const uint8_t *)item->stack->frames : NULL;
	event->stack_depth = item->stack ? item->stack->depth : 0;
	if (nr_ids) {
		nettrace_swap_guid(net->ids, header->activity);
		nettrace_swap_guid(net->ids + ID_SIZE, header->related);
	}
	net->source.resumes = true;
	if (evring_nettrace_decode(&net->types, header->type, nr_ids, item->payload,
				   header->payload_size, event))
		return fail_at(net, item->offset);
	return 1;
}

static int nettrace_next(struct evring_source *source, const struct evring_event **event)
{
	struct nettrace_source *net = (struct nettrace_source *)source;

	source->resumes = false;
	release(net->popped);
	for (;;) {
		int got;

		net->popped = evring_sorter_pop(&net->sorter, net->ended ? UINT64_MAX : net->due);
		if (net->popped)
			return give(net, net->popped, event);
		if (net->ended)
			return net->error ? evring_fail(-net->error, "%s", net->error_text) : 0;
		got = advance(net);
		if (got > 0)
			return give(net, &net->direct, event);
		if (got < 0) {
			net->ended = true;
			net->error = got;
			snprintf(net->error_text, sizeof(net->error_text), "%s", evring_error());
		}
	}
}

static void nettrace_close(struct evring_source *source)
{
	struct nettrace_source *net = (struct nettrace_source *)source;

	release(net->popped);
	while (net->sorter.heap.count)
		release(evring_sorter_pop(&net->sorter, UINT64_MAX));
	evring_sorter_clear(&net->sorter);
	evring_table_clear(&net->threads, NULL);
	evring_nettrace_clear_stacks(&net->stacks);
	evring_nettrace_types_clear(&net->types);
	free(net);
}

static int set_clock(struct nettrace_source *net)
{
	const struct nettrace_trace *trace = &net->trace;
	int64_t seconds = timegm(&(struct tm){
		.tm_year = trace->year - 1900, .tm_mon = trace->month - 1, .tm_mday = trace->day,
		.tm_hour = trace->hour, .tm_min = trace->minute, .tm_sec = trace->second,
	});
	__int128 ns = ((__int128)seconds * 1000 + trace->millisecond) * NS_PER_MS;

	if (ns < 0 || ns > INT64_MAX)
		return evring_fail(ERANGE, "%s starts outside the years 1970 to 2262",
				   net->blocks.input->path);
	net->sync_time = (int64_t)ns;
	return 0;
}

struct evring_source *evring_nettrace_open_source(struct evring_input *input)
{
	static const struct evring_source_ops ops = {
		.next = nettrace_next,
		.close = nettrace_close,
	};
	struct nettrace_source *net = calloc(1, sizeof(*net));

	if (!net) {
		evring_no_memory();
		return NULL;
	}
	net->blocks.input = input;
	if (evring_nettrace_read_trace(input, &net->trace) || set_clock(net)) {
		free(net);
		return NULL;
	}
	net->source = (struct evring_source){ .ops = &ops, .has_epoch = true };
	net->event = (struct evring_event){ .source = &net->source, .activity_ids = net->ids };
	net->loss.source = &net->source;
	return &net->source;
}
