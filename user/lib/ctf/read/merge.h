/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a stream's records to events, and the order of streams, stored or live, in a merge. */
#ifndef EVRING_LIB_CTF_READ_MERGE_H
#define EVRING_LIB_CTF_READ_MERGE_H

#include "base/heap.h"
#include "ctf/read/cursor.h"

/* Events that were lost after entering the ring are missing between packets. */
#define CTF_CAUSES_BEFORE_PACKET	(~0U << EVRING_LOSS_BY_CLASS)

/* A stream, and what it has ready. */
struct ctf_merge_input {
	struct ctf_cursor cursor;
	const struct evring_event *ready;
	struct evring_event event, loss;
	bool loss_due;			/* at the end of the packet */
	bool frozen_due;		/* after that */
	int error;			/* to be dealt with after that */
};

struct ctf_slot {
	uint64_t time;
	struct ctf_merge_input *input;
};

static inline void ctf_merge_input_init(struct ctf_merge_input *input, const struct ctf_dir *dir,
					const struct ctf_stream_file *stream,
					const struct evring_source *source)
{
	evring_ctf_cursor_init(&input->cursor, dir, stream);
	input->event = (struct evring_event){
		.source = source,
		.has = input->cursor.channel->has & ~CTF_WIDE_IDS,
		.wall_clock = &input->cursor.channel->wall_clock,
		.cpu = stream->file.cpu,
		.channel = input->cursor.channel->origin,
	};
	input->loss = input->event;
	input->loss.has &= EVRING_HAS_TIME | EVRING_HAS_CPU;
}

static inline int64_t ctf_take_id(const uint8_t **at, uint32_t has)
{
	const uint8_t *id = *at;

	*at += has & CTF_WIDE_IDS ? 8 : 4;
	return has & CTF_WIDE_IDS ? (int64_t)ctf_get64(id) : (int32_t)ctf_get32(id);
}

static inline void ctf_fill_context(struct evring_event *event, const uint8_t *at, uint32_t has)
{
	if (has & EVRING_CONTEXT_TID)
		event->tid = ctf_take_id(&at, has);
	if (!(has & ~(CTF_HAS_USUAL | EVRING_CONTEXT_TID)))
		return;
	if (has & EVRING_CONTEXT_PID)
		event->pid = ctf_take_id(&at, has);
	if (has & EVRING_CONTEXT_COMM) {
		event->comm = (const char *)at;
		at += EVRING_COMM_SIZE;
	}
	if (has & EVRING_CONTEXT_IRQ)
		event->irq = *at++;
	if (has & EVRING_CONTEXT_PREEMPT)
		event->preempt = *at++;
	if (has & EVRING_CONTEXT_STACK) {
		event->stack_depth = evring_get16(at, false);
		event->stack = at + 2;
		at = event->stack + event->stack_depth * sizeof(uint64_t);
	}
	if (has & EVRING_HAS_DURATION) {
		event->duration = ctf_get64(at);
		at += sizeof(uint64_t);
	}
	if (has & EVRING_HAS_SUBSTREAM)
		event->substream = ctf_get64(at);
}

static inline const uint8_t *ctf_take_counted(const uint8_t **at, bool present, size_t *size)
{
	const uint8_t *data = present ? *at + 2 : NULL;

	*size = present ? evring_get16(*at, false) : 0;
	if (present)
		*at = data + *size;
	return data;
}

/* Make the event in @record the one that is ready. */
static __always_inline void ctf_offer_record(struct ctf_slot *slot, const struct ctf_record *record)
{
	struct ctf_merge_input *input = slot->input;
	const struct ctf_class *class = record->class;
	struct evring_event *event = &input->event;
	const uint8_t *at = record->payload_end;

	event->class = class->class;
	event->class_index = class->index;
	event->time = event->has & EVRING_HAS_TIME ? input->cursor.time : 0;
	event->activity_ids = class->ids_size ? record->body : NULL;
	event->payload = record->body + class->ids_size;
	event->payload_size = at - event->payload;
	event->walk_flags = ctf_walk_flags(class);
	event->extensions_size = 0;
	event->trailer_size = 0;
	if (!class->is_plain) {
		event->extensions = ctf_take_counted(&at,
						     class->class->flags & EVRING_CLASS_EXTENSIONS,
						     &event->extensions_size);
		event->trailer = ctf_take_counted(&at, class->class->flags & EVRING_CLASS_TRAILER,
						  &event->trailer_size);
	}
	ctf_fill_context(event, record->context, input->cursor.channel->has);
	slot->time = input->cursor.time;
	input->ready = event;
}

/* Make a report of the packet's new loss by @causes, if there is any. */
static inline bool ctf_report_loss(struct ctf_slot *slot, unsigned int causes, uint64_t time)
{
	const struct ctf_cursor *cursor = &slot->input->cursor;
	struct evring_event *loss = &slot->input->loss;
	uint64_t any = 0;

	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++) {
		loss->lost[cause] = causes >> cause & 1 ?
				    cursor->packet.lost[cause] - cursor->previous.lost[cause] : 0;
		any |= loss->lost[cause];
	}
	loss->time = loss->has & EVRING_HAS_TIME ? time : 0;
	loss->lost_since = loss->has & EVRING_HAS_TIME ? cursor->lost_since : 0;
	slot->time = time;
	slot->input->ready = loss;
	return any;
}

/*
 * Of equal times, the earlier input's comes first. Which CPU is next cannot be predicted,
 * so this has no branch. Times have 63 bits, so the sum does not overflow.
 */
static inline bool ctf_is_before(const struct ctf_slot *a, const struct ctf_slot *b)
{
	return a->time < b->time + (a->input < b->input);
}

/* Up to this many slots, looking at them all costs less than a heap's mispredicted branches. */
#define CTF_FEW_SLOTS 8

/* In place of evring_heap_update(), for slots that will not be many again. */
static inline void ctf_bring_first(struct ctf_slot *slots, size_t count)
{
	struct ctf_slot moving = slots[0];
	uint64_t time = moving.time;
	uintptr_t input = (uintptr_t)moving.input;
	size_t first = 0;

	for (size_t i = 1; i < count; i++) {
		uint64_t earlier = -(uint64_t)(slots[i].time <
					       time + ((uintptr_t)slots[i].input < input));

		time ^= (time ^ slots[i].time) & earlier;
		input ^= (input ^ (uintptr_t)slots[i].input) & earlier;
		first ^= (first ^ i) & earlier;
	}
	slots[first] = moving;
	slots[0] = (struct ctf_slot){ time, (struct ctf_merge_input *)input };
}

#endif
