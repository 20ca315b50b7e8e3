// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ring's core at its edges. Besides what each case asserts, the rig checks every packet. */
#include "rig.h"
#include "kselftest_harness.h"

#define PACKET_SIZE	EVRING_MIN_PACKET_SIZE
#define NR_PACKETS	16
#define SMALL		RIG_MIN_SIZE
#define HALF		(PACKET_SIZE / 2)	/* a packet holds only one */

static unsigned int write_many(struct rig *rig, enum rig_kind kind, u32 size, unsigned int count)
{
	unsigned int accepted = 0;

	while (count--)
		accepted += rig_write(rig, kind, size, 1);
	return accepted;
}

FIXTURE(ring) {
	struct rig *rig;
};

FIXTURE_VARIANT(ring) {
	bool overwrite;
};

FIXTURE_VARIANT_ADD(ring, discard) { false };
FIXTURE_VARIANT_ADD(ring, overwrite) { true };

FIXTURE_SETUP(ring)
{
	self->rig = rig_create(PACKET_SIZE, NR_PACKETS, variant->overwrite, 1);
}

FIXTURE_TEARDOWN(ring)
{
	free(self->rig);
}

TEST_F(ring, stalled_writer_while_interrupts_overfill)
{
	struct rig *rig = self->rig;
	struct rig_event outer, inner;

	for (u32 size = SMALL; size < HALF * 3 / 2; size += 97) {
		u64 published = rig->ring.published, full = rig->lost[EVRING_LOSS_FULL];

		ASSERT_TRUE(rig_reserve(rig, &outer, RIG_COMPACT, size, 1));
		ASSERT_TRUE(rig_reserve(rig, &inner, RIG_COMPACT, HALF, 1));
		for (int i = 0; i < 3 * NR_PACKETS; i++) {
			write_many(rig, RIG_URGENT, HALF, 1);
			rig_read(rig, 1);
		}
		rig_commit(rig, &inner);
		EXPECT_EQ(published, rig->ring.published);
		EXPECT_GE(rig->lost[EVRING_LOSS_FULL] - full, 2 * NR_PACKETS);
		rig_commit(rig, &outer);
		rig_check_idle(rig);
		rig_drain(rig);
		EXPECT_EQ(rig->lost[EVRING_LOSS_FULL], rig->last.events_discarded);
	}
	rig_finish(rig);
	EXPECT_EQ(0, rig->skipped);
}

static void overfill_and_read(struct rig *rig)
{
	for (int lap = 0; lap < 4; lap++) {
		write_many(rig, RIG_URGENT, HALF, 3 * NR_PACKETS);
		write_many(rig, RIG_COMPACT, PACKET_SIZE, 10);
		rig_drain(rig);
	}
	rig_finish(rig);
}

TEST_F(ring, counters_cross_32_bits)
{
	u64 start = BIT_ULL(32) - 20, beyond = variant->overwrite ? EVRING_LOSS_OVERWRITTEN :
								    EVRING_LOSS_FULL;
	struct rig *rig = self->rig;

	rig_preset(rig, start);
	overfill_and_read(rig);
	EXPECT_GT(rig->events, BIT_ULL(32));
	EXPECT_GT(rig->last.lost[beyond], BIT_ULL(32));
	EXPECT_EQ(start + 40, rig->last.lost[EVRING_LOSS_TOO_BIG]);
}

TEST_F(ring, packet_numbers_wrap)
{
	static const u64 wraps[] = { BIT_ULL(16), BIT_ULL(32), BIT_ULL(48), BIT_ULL(63), 0 };

	for (size_t i = 0; i < ARRAY_SIZE(wraps); i++) {
		for (u64 before = 0; before < 3 * NR_PACKETS; before++) {
			struct rig *rig = rig_create(PACKET_SIZE, NR_PACKETS, variant->overwrite,
						     wraps[i] - before);

			overfill_and_read(rig);
			EXPECT_GT((s64)(rig->last.sequence - wraps[i]), 0);
			EXPECT_GE(rig->recorded, 4 * (NR_PACKETS - 1));
			free(rig);
		}
	}
}

TEST_F(ring, each_size_arrives_whole_or_is_too_big)
{
	struct rig *rig = self->rig;
	u32 limit = rig_max_size(rig);

	for (u32 size = SMALL; size < PACKET_SIZE + 64; size++) {
		for (int form = 0; form < 3; form++) {
			u64 too_big = rig->lost[EVRING_LOSS_TOO_BIG];
			bool written;

			ASSERT_TRUE(rig_write(rig, RIG_COMPACT, SMALL, 1));
			written = rig_write(rig, form % 2, size, form == 2 ? RIG_GAP : 1);
			rig_flush(rig, 1);
			rig_drain(rig);
			ASSERT_EQ(size <= limit, written);
			ASSERT_EQ(too_big + !written, rig->lost[EVRING_LOSS_TOO_BIG]);
		}
	}
	rig_finish(rig);
}

/* An empty packet may take a few bytes more than the limit, under a short header. */
TEST_F(ring, sizes_around_the_limit_in_an_empty_packet)
{
	struct rig *rig = self->rig;
	u32 limit = rig_max_size(rig);

	for (u32 size = limit - 32; size < limit + 32; size++) {
		bool written = rig_write(rig, RIG_COMPACT, size, 1);

		EXPECT_EQ(size <= limit + EVRING_EXTENDED_SIZE - EVRING_COMPACT_SIZE, written);
		rig_flush(rig, 1);
		rig_drain(rig);
	}
	EXPECT_FALSE(rig_write(rig, RIG_COMPACT, -1U, 1));
	rig_finish(rig);
	EXPECT_EQ(rig->last.events_discarded, rig->last.lost[EVRING_LOSS_TOO_BIG]);
}

TEST_F(ring, clock_steps_back)
{
	static const s64 steps[] = { 100, -1, 0, -RIG_GAP, 5, -3 * RIG_GAP, -1 };
	struct rig *rig = self->rig;

	for (u32 size = SMALL; size <= HALF; size += HALF - SMALL) {
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			ASSERT_TRUE(rig_write(rig, RIG_COMPACT, size, steps[i]));
			if (i % 3 == 2)
				rig_flush(rig, steps[i - 1]);
		}
	}
	rig_finish(rig);
	EXPECT_EQ(2 * ARRAY_SIZE(steps), rig->recorded);
	EXPECT_EQ(0, rig->extended);
}

TEST_F(ring, gaps_around_27_bits)
{
	struct rig *rig = self->rig;

	for (s64 gap = RIG_GAP - 3; gap < RIG_GAP + 3; gap++) {
		for (int kind = 0; kind < RIG_KINDS; kind++) {
			u64 extended = rig->extended;

			ASSERT_TRUE(rig_write(rig, kind, SMALL, 12345));
			ASSERT_TRUE(rig_write(rig, kind, SMALL, gap));
			rig_flush(rig, 0);
			rig_drain(rig);
			EXPECT_EQ(rig->clock, rig->time);
			EXPECT_EQ(extended + (gap >= RIG_GAP), rig->extended);
		}
	}
	rig_finish(rig);
}

/* Lost events and flushes of an empty packet move time on, but leave no record to count from. */
TEST_F(ring, gap_made_of_steps_without_records)
{
	struct rig *rig = self->rig;

	for (int i = 0; i < 5; i++)
		rig_flush(rig, RIG_GAP / 2);
	ASSERT_TRUE(rig_write(rig, RIG_COMPACT, SMALL, 1));
	for (int i = 0; i < 5; i++)
		ASSERT_FALSE(rig_write(rig, RIG_COMPACT, PACKET_SIZE, RIG_GAP / 2));
	ASSERT_TRUE(rig_write(rig, RIG_COMPACT, SMALL, 1));
	rig_finish(rig);
	EXPECT_EQ(2, rig->extended);
}

TEST_F(ring, nesting_is_limited)
{
	struct rig_event events[EVRING_MAX_NEST];
	struct rig *rig = self->rig;

	for (int i = 0; i < EVRING_MAX_NEST; i++)
		ASSERT_TRUE(rig_reserve(rig, &events[i], RIG_COMPACT, SMALL, 1));
	EXPECT_EQ(0, write_many(rig, RIG_URGENT, SMALL, 3));
	rig_flush(rig, 1);
	for (int i = EVRING_MAX_NEST; i--;) {
		EXPECT_EQ(0, rig_read(rig, 1));
		rig_commit(rig, &events[i]);
	}
	EXPECT_EQ(1, rig->wakes);
	EXPECT_EQ(1, rig_read(rig, 1));
	EXPECT_EQ(EVRING_MAX_NEST, rig->recorded);
	EXPECT_EQ(3, rig->last.lost[EVRING_LOSS_CONTEXT]);
	rig_finish(rig);
}

TEST_F(ring, freezing_keeps_what_is_there)
{
	struct rig *rig = self->rig;
	struct rig_event begun;

	write_many(rig, RIG_COMPACT, HALF, 5);
	ASSERT_TRUE(rig_reserve(rig, &begun, RIG_COMPACT, SMALL, 1));
	evring_ring_set_frozen(&rig->ring, true);
	rig_commit(rig, &begun);
	EXPECT_EQ(0, write_many(rig, RIG_URGENT, HALF, 100));
	EXPECT_EQ(0, write_many(rig, RIG_COMPACT, SMALL, 100));
	rig_flush(rig, 1);
	rig_drain(rig);
	EXPECT_EQ(6, rig->recorded);
	EXPECT_EQ(200, rig->last.lost[EVRING_LOSS_FROZEN]);

	evring_ring_set_frozen(&rig->ring, false);
	EXPECT_EQ(3, write_many(rig, RIG_COMPACT, SMALL, 3));
	rig_finish(rig);
}

TEST_F(ring, watermark)
{
	struct rig *rig = self->rig;
	struct rig_event stalled;
	u64 time;

	/* An empty ring gives one without using a packet, and later events respect it. */
	rig_flush(rig, 1000);
	EXPECT_EQ(0, rig_read(rig, 1));
	EXPECT_EQ(rig->clock, rig->watermark);
	ASSERT_TRUE(rig_write(rig, RIG_COMPACT, SMALL, -500));

	/* It does not pass packets that are still to be taken. */
	rig_flush(rig, 10);
	time = rig->clock;
	ASSERT_TRUE(rig_write(rig, RIG_COMPACT, SMALL, 10));
	rig_flush(rig, 10);
	EXPECT_EQ(1, rig_read(rig, 1));
	EXPECT_EQ(time, rig->watermark);
	EXPECT_EQ(1, rig_read(rig, 1));
	EXPECT_EQ(rig->clock, rig->watermark);

	/* Nor an event that is still being written. */
	time = rig->clock;
	ASSERT_TRUE(rig_reserve(rig, &stalled, RIG_COMPACT, SMALL, 10));
	rig_flush(rig, 10);
	EXPECT_EQ(0, rig_read(rig, 1));
	EXPECT_EQ(time, rig->watermark);
	rig_commit(rig, &stalled);
	rig_finish(rig);
}

TEST_F(ring, one_wake_for_each_packet)
{
	struct rig *rig = self->rig;

	write_many(rig, RIG_COMPACT, SMALL, 1000);
	EXPECT_EQ(rig->ring.published - 1, rig->wakes);
	EXPECT_GT(rig->wakes, 5);
	rig_finish(rig);
}

TEST(urgent_events_have_room_of_their_own)
{
	for (u32 nr_packets = EVRING_MIN_PACKETS; nr_packets <= 64; nr_packets *= 2) {
		struct rig *rig = rig_create(PACKET_SIZE, nr_packets, false, 1);
		u32 kept = MAX(nr_packets / 8, 1);

		EXPECT_EQ(nr_packets - kept, write_many(rig, RIG_COMPACT, HALF, 1000));
		/* Neither flushes nor ordinary events, however small, get any of it. */
		rig_flush(rig, 1);
		for (u32 i = 0; i < kept; i++) {
			EXPECT_TRUE(rig_write(rig, RIG_URGENT, HALF, 1));
			EXPECT_EQ(0, write_many(rig, RIG_COMPACT, SMALL, 1000));
			rig_flush(rig, 1);
		}
		EXPECT_TRUE(rig_write(rig, RIG_URGENT_WIDE, SMALL, 1));
		EXPECT_FALSE(rig_write(rig, RIG_URGENT, HALF, 1));

		rig_drain(rig);
		EXPECT_EQ(10, write_many(rig, RIG_COMPACT, SMALL, 10));
		rig_finish(rig);
		EXPECT_EQ(kept, rig->recorded_by_kind[RIG_URGENT]);
		free(rig);
	}
}

TEST(overwritten_events_are_counted_exactly)
{
	for (u32 count = 0; count < 5 * NR_PACKETS; count++) {
		struct rig *rig = rig_create(PACKET_SIZE, NR_PACKETS, true, 1);
		u64 expected = count > NR_PACKETS ? count - NR_PACKETS : 0;

		/* The packet that the reader holds is out of the writers' reach. */
		write_many(rig, RIG_COMPACT, SMALL, 7);
		rig_flush(rig, 1);
		EXPECT_EQ(1, rig_read(rig, 1));
		EXPECT_EQ(count, write_many(rig, RIG_COMPACT, HALF, count));
		rig_read(rig, 0);
		EXPECT_EQ(expected, rig->lost[EVRING_LOSS_OVERWRITTEN]);
		rig_finish(rig);
		EXPECT_EQ(expected, rig->last.events_discarded);
		free(rig);
	}
}

TEST(overwritten_count_does_not_fall_when_no_packet_is_left)
{
	struct rig *rig = rig_create(PACKET_SIZE, NR_PACKETS, true, 1);
	struct rig_event stalled;

	write_many(rig, RIG_COMPACT, HALF, NR_PACKETS + 10);
	rig_read(rig, 0);
	ASSERT_TRUE(rig_reserve(rig, &stalled, RIG_COMPACT, SMALL, 1));
	write_many(rig, RIG_COMPACT, HALF, 2 * NR_PACKETS);
	EXPECT_EQ(0, rig_read(rig, 1));
	EXPECT_GE(rig->lost[EVRING_LOSS_OVERWRITTEN], 10);
	rig_commit(rig, &stalled);
	rig_finish(rig);
	free(rig);
}

TEST(ring_without_memory_counts_its_events)
{
	struct evring_record_type type;
	u64 events, lost[EVRING_LOSS_SLOTS];
	struct evring_ring ring = {};
	struct evring_claim claim;
	u32 offset;

	evring_record_type_init(&type, 0, EVRING_CRITICAL);
	EXPECT_FALSE(evring_ring_try_reserve(&ring, &type, 0, 1, &claim));
	EXPECT_FALSE(evring_ring_reserve(&ring, &type, 0, 1, &claim));
	evring_ring_flush(&ring, 2);
	EXPECT_EQ(0, evring_ring_take(&ring, &offset, 1));
	evring_ring_counters(&ring, &events, lost);
	EXPECT_EQ(0, events);
	EXPECT_EQ(1, lost[EVRING_LOSS_FULL]);
}

TEST_HARNESS_MAIN
