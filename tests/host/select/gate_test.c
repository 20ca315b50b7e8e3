// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A gate turns events away before their filter runs, so it must agree with the filter's step. */
#include <stdlib.h>
#include <shared/filter.h>
#include "kselftest_harness.h"

#define ROUNDS	200000

/* Mostly the bytes at which signs and comparisons turn. */
static __u8 pick_byte(void)
{
	static const __u8 edges[] = { 0, 0, 0, 1, 0x7f, 0x80, 0xff, 0xff };

	return random() % 8 ? edges[random() % sizeof(edges)] : random();
}

static void pick_bytes(void *bytes, size_t size)
{
	while (size--)
		((__u8 *)bytes)[size] = pick_byte();
}

TEST(agrees_for_every_size_sign_order_and_place)
{
	unsigned int outcomes[2] = {};

	for (int round = 0; round < ROUNDS; round++) {
		struct evring_comparison test = { .op = random() % EVRING_FILTER_MATCH };
		struct evring_filter_step step = {
			.at = random() % 12, .size = 1 << random() % 4, .big_endian = random() % 2,
		};
		size_t skip = random() % 3 * EVENTHEADER_ACTIVITY_ID_SIZE;
		size_t end = skip + step.at + step.size;
		bool is_signed = random() % 2, expected;
		struct evring_filter_gate gate;
		__u8 bytes[64];

		pick_bytes(bytes, sizeof(bytes));
		pick_bytes(&test.value, 1 << random() % 4);
		if (random() % 2)
			test.value = ~test.value;
		if (test.value >> 63 && random() % 2)
			test.negative = true;
		step.sign_shift = is_signed ? 64 - 8 * step.size : 0;
		if (!evring_filter_range(&step, &test, is_signed))
			continue;

		evring_gate_init(&gate, &step, skip);
		ASSERT_EQ(end < 8 ? 8 : end, gate.step.at + 8);
		expected = evring_filter_number(&step, bytes + skip + step.at);
		ASSERT_EQ(expected, evring_gate_passes(&gate, bytes));
		outcomes[expected]++;
	}
	EXPECT_GT(outcomes[false], ROUNDS / 8);
	EXPECT_GT(outcomes[true], ROUNDS / 8);
}

TEST_HARNESS_MAIN
