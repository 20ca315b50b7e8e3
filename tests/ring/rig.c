// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "rig.h"

#define START_TIME	BIT_ULL(40)

void (*rig_describe)(void);

void rig_fail(const char *claim, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, claim);
	if (rig_describe)
		rig_describe();
	_exit(1);
}

void evring_ring_wake(struct evring_ring *ring)
{
	uatomic_inc(&caa_container_of(ring, struct rig, ring)->wakes);
}

struct rig *rig_create(u32 packet_size, u32 nr_packets, bool overwrite, u64 first_packet)
{
	static const u32 ids[] = { EVRING_ID_WIDE - 1, EVRING_ID_WIDE, 0, EVRING_ID_MARKER - 1 };
	struct evring_packet header = {
		.magic = EVRING_PACKET_MAGIC,
		.sequence = first_packet,
		.timestamp_begin = START_TIME,
	};
	struct evring_ring_config config = { &header, packet_size, nr_packets, overwrite };
	size_t data_size = (size_t)evring_ring_nr_buffers(&config) * packet_size;
	size_t slots_size = roundup(nr_packets * sizeof(u64), CAA_CACHE_LINE_SIZE);
	size_t copies_size = (size_t)MIN(nr_packets, EVRING_TAKE_MAX) * packet_size;
	size_t size = sizeof(struct rig) + slots_size + copies_size + data_size;
	struct rig *rig = aligned_alloc(CAA_CACHE_LINE_SIZE, size);

	RIG_CHECK(rig);
	memset(rig, 0, size);
	rig->size = size;
	rig->copies = (u8 *)(rig + 1) + slots_size;
	/* The data comes last, where a sanitizer sees an overrun. */
	evring_ring_init(&rig->ring, &config, rig->copies + copies_size, (u64 *)(rig + 1));
	for (unsigned int kind = 0; kind < RIG_KINDS; kind++)
		evring_record_type_init(&rig->types[kind], ids[kind],
					kind >= RIG_URGENT ? EVRING_ERROR : EVRING_WARNING);
	rig->clock = START_TIME;
	rig->last.sequence = first_packet - 1;
	rig->last.timestamp_end = START_TIME;
	return rig;
}

void rig_preset(struct rig *rig, u64 count)
{
	rig->ring.events = count;
	rig->ring.next_event = count;
	rig->writers[0].accepted = count;
	rig->next_number[0] = count;
	rig->recorded = count;
	for (unsigned int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++) {
		rig->ring.lost[cause] = count;
		rig->writers[0].lost[cause] = count;
	}
	if (rig->ring.overwrite) {
		rig->ring.overwritten = count;
		rig->skipped = count;
		rig->recorded = 0;
	}
}

u32 rig_max_size(const struct rig *rig)
{
	return rig->ring.packet_size - sizeof(struct evring_packet) - EVRING_EXTENDED_SIZE - 1;
}

static u64 read_clock(struct rig *rig, s64 step)
{
	u64 now = READ_ONCE(rig->clock) + step, clock;

	do {
		clock = READ_ONCE(rig->clock);
	} while (now > clock && !try_cmpxchg_local(&rig->clock, &clock, now));
	return now;
}

static u8 filler(const struct rig_body *body)
{
	return body->number * 37 + body->depth * 101 + body->size;
}

bool rig_reserve(struct rig *rig, struct rig_event *event, enum rig_kind kind, u32 size, s64 step)
{
	const struct evring_record_type *type = &rig->types[kind];
	u64 now = read_clock(rig, step);
	u32 depth = READ_ONCE(rig->depth);

	/* Each depth has its own counters, so that no interrupt can spoil the account. */
	WRITE_ONCE(rig->depth, depth + 1);
	barrier();
	event->quick = evring_ring_try_reserve(&rig->ring, type, size, now, &event->claim);
	if (!event->quick && !evring_ring_reserve(&rig->ring, type, size, now, &event->claim)) {
		rig->writers[depth].lost[event->claim.cause]++;
		barrier();
		WRITE_ONCE(rig->depth, depth);
		return false;
	}
	event->body = (struct rig_body){ now, READ_ONCE(rig->clock), size,
					 rig->writers[depth].accepted++, depth, kind };
	return true;
}

void rig_commit(struct rig *rig, struct rig_event *event)
{
	memcpy(event->claim.body, &event->body, RIG_MIN_SIZE);
	memset(event->claim.body + RIG_MIN_SIZE, filler(&event->body),
	       event->body.size - RIG_MIN_SIZE);
	if (event->quick)
		evring_ring_commit_quickly(&rig->ring, &event->claim);
	else
		evring_ring_commit(&rig->ring);
	barrier();
	WRITE_ONCE(rig->depth, event->body.depth);
}

bool rig_write(struct rig *rig, enum rig_kind kind, u32 size, s64 step)
{
	struct rig_event event;

	if (!rig_reserve(rig, &event, kind, size, step))
		return false;
	rig_commit(rig, &event);
	return true;
}

void rig_flush(struct rig *rig, s64 step)
{
	evring_ring_flush(&rig->ring, read_clock(rig, step));
}

void rig_check_idle(struct rig *rig)
{
	struct evring_ring *ring = &rig->ring;
	const struct evring_packet *open = (void *)ring->data +
					   ((u32)ring->head & ~(ring->packet_size - 1));

	RIG_CHECK(!ring->nest);
	RIG_CHECK(ring->published == open->sequence);
	RIG_CHECK(ring->settled == ring->head);
}

/* Decode as a CTF reader does, with nothing but the previous time to go on. */
static const u8 *read_header(struct rig *rig, const u8 *at, u32 *id)
{
	u64 low, mask = RIG_GAP - 1;
	u32 word;
	u16 wide;

	memcpy(&word, at, sizeof(word));
	*id = word % BIT_ULL(EVRING_ID_BITS);
	if (*id == EVRING_ID_EXTENDED) {
		memcpy(id, at + 1, sizeof(*id));
		memcpy(&rig->time, at + 1 + sizeof(*id), sizeof(rig->time));
		rig->extended++;
		return at + EVRING_EXTENDED_SIZE;
	}
	low = word >> EVRING_ID_BITS;
	rig->time += (low - rig->time) & mask;
	if (*id != EVRING_ID_WIDE)
		return at + EVRING_COMPACT_SIZE;
	memcpy(&wide, at + sizeof(word), sizeof(wide));
	*id = wide;
	return at + EVRING_WIDE_SIZE;
}

static const u8 *check_event(struct rig *rig, const u8 *at, const u8 *end, bool may_skip)
{
	u64 previous = rig->time;
	struct rig_body body;
	u32 id, skipped;

	RIG_CHECK(end - at >= EVRING_COMPACT_SIZE + RIG_MIN_SIZE);
	at = read_header(rig, at, &id);
	RIG_CHECK(end - at >= RIG_MIN_SIZE);
	memcpy(&body, at, sizeof(body));
	RIG_CHECK(body.size >= RIG_MIN_SIZE && body.size <= end - at);
	RIG_CHECK(body.depth < RIG_MAX_DEPTH);
	RIG_CHECK(body.kind < RIG_KINDS && id == rig->types[body.kind].id);
	if (body.size > RIG_MIN_SIZE) {
		const u8 *rest = at + RIG_MIN_SIZE;

		RIG_CHECK(*rest == filler(&body));
		RIG_CHECK(!memcmp(rest, rest + 1, body.size - RIG_MIN_SIZE - 1));
	}

	RIG_CHECK(rig->time >= previous);
	RIG_CHECK(rig->time >= rig->watermark);
	RIG_CHECK(rig->time >= body.earliest && rig->time <= body.latest);

	skipped = body.number - rig->next_number[body.depth];
	RIG_CHECK(!skipped || (may_skip && skipped < BIT_ULL(31)));
	rig->next_number[body.depth] = body.number + 1;
	rig->recorded_by_kind[body.kind]++;
	return at + body.size;
}

static void check_counts(struct rig *rig, const struct evring_packet *packet)
{
	u64 missing = packet->sequence - rig->last.sequence - 1, discarded = 0;
	u64 skipped = packet->first_event - rig->recorded - rig->skipped;

	RIG_CHECK(!missing || (rig->ring.overwrite && (s64)missing > 0));
	RIG_CHECK(missing ? (s64)skipped >= (s64)missing : !skipped);
	RIG_CHECK(missing || packet->timestamp_begin == rig->last.timestamp_end);
	rig->skipped += skipped;
	RIG_CHECK(packet->lost[EVRING_LOSS_OVERWRITTEN] == rig->skipped);
	for (unsigned int cause = 0; cause < EVRING_LOSS_SLOTS; cause++) {
		RIG_CHECK(packet->lost[cause] >= rig->last.lost[cause]);
		RIG_CHECK(packet->lost[cause] <= rig->lost[cause]);
		discarded += packet->lost[cause];
	}
	RIG_CHECK(packet->events_discarded == discarded);
}

static void check_packet(struct rig *rig, const struct evring_packet *packet)
{
	const u8 *at = (const u8 *)(packet + 1), *end;
	u32 nr_events = 0;

	RIG_CHECK(packet->magic == EVRING_PACKET_MAGIC);
	RIG_CHECK(packet->content_size == packet->packet_size && packet->content_size % 8 == 0);
	RIG_CHECK(packet->content_size / 8 > sizeof(*packet));
	RIG_CHECK(packet->content_size / 8 < rig->ring.packet_size);
	check_counts(rig, packet);

	RIG_CHECK(packet->timestamp_begin >= rig->last.timestamp_end);
	rig->time = packet->timestamp_begin;
	for (end = (const u8 *)packet + packet->content_size / 8; at != end; nr_events++)
		at = check_event(rig, at, end, rig->skipped);
	RIG_CHECK(rig->time <= packet->timestamp_end);
	RIG_CHECK(packet->timestamp_end <= READ_ONCE(rig->clock));
	RIG_CHECK(nr_events == packet->nr_events);
	rig->recorded += nr_events;
	rig->last = *packet;
}

static void *copy_of(struct rig *rig, unsigned int index)
{
	return rig->copies + (size_t)index * rig->ring.packet_size;
}

void rig_check_held(struct rig *rig)
{
	for (unsigned int i = 0; i < rig->nr_held; i++)
		RIG_CHECK(!memcmp(copy_of(rig, i), rig->ring.data + rig->offsets[i],
				  rig->ring.packet_size));
}

void rig_take(struct rig *rig, unsigned int max)
{
	rig->nr_held = evring_ring_take(&rig->ring, rig->offsets, max);
	evring_ring_counters(&rig->ring, &rig->events, rig->lost);
}

void rig_check_taken(struct rig *rig)
{
	RIG_CHECK(rig->nr_held < rig->ring.nr_packets);
	for (unsigned int i = 0; i < rig->nr_held; i++)
		check_packet(rig, memcpy(copy_of(rig, i), rig->ring.data + rig->offsets[i],
					 rig->ring.packet_size));
	for (unsigned int cause = 0; cause < EVRING_LOSS_SLOTS; cause++) {
		RIG_CHECK(rig->lost[cause] >= rig->lost_before[cause]);
		rig->lost_before[cause] = rig->lost[cause];
	}
	RIG_CHECK(rig->ring.watermark >= rig->watermark);
	rig->watermark = rig->ring.watermark;
}

unsigned int rig_read(struct rig *rig, unsigned int max)
{
	rig_check_held(rig);
	rig_take(rig, max);
	rig_check_taken(rig);
	return rig->nr_held;
}

void rig_drain(struct rig *rig)
{
	while (rig_read(rig, EVRING_TAKE_MAX))
		;
}

static u64 accepted(const struct rig *rig)
{
	u64 total = 0;

	for (unsigned int depth = 0; depth < RIG_MAX_DEPTH; depth++)
		total += rig->writers[depth].accepted;
	return total;
}

static u64 refused(const struct rig *rig, enum evring_loss cause)
{
	u64 total = 0;

	for (unsigned int depth = 0; depth < RIG_MAX_DEPTH; depth++)
		total += rig->writers[depth].lost[cause];
	return total;
}

u64 rig_emitted(const struct rig *rig)
{
	u64 total = accepted(rig);

	for (unsigned int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		total += refused(rig, cause);
	return total;
}

void rig_finish(struct rig *rig)
{
	u64 lost = 0;

	/* The counters are exact before the ring is drained, too. */
	rig_check_idle(rig);
	rig_read(rig, 0);
	RIG_CHECK(rig->events == accepted(rig));
	for (unsigned int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		RIG_CHECK(rig->lost[cause] == refused(rig, cause));
	for (unsigned int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		lost += rig->lost[cause];

	rig_drain(rig);
	rig_flush(rig, 1);
	rig_drain(rig);
	RIG_CHECK(rig->watermark == rig->clock);
	RIG_CHECK(rig->lost[EVRING_LOSS_OVERWRITTEN] == rig->skipped);
	RIG_CHECK(rig_emitted(rig) == rig->recorded + lost);
}
