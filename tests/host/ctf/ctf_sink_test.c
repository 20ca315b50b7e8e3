// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A trace directory keeps all that an event of any format can have. */
#include "kselftest_harness.h"
#include "ctf_judge.h"
#include "model/source.h"

#define USUAL	(EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL)
#define OPTIONS	(EVRING_CONTEXT_TID | EVRING_CONTEXT_PID | EVRING_CONTEXT_COMM |	\
		 EVRING_CONTEXT_IRQ | EVRING_CONTEXT_PREEMPT | EVRING_CONTEXT_STACK |	\
		 EVRING_HAS_DURATION | EVRING_HAS_SUBSTREAM | EVRING_HAS_CPU | EVRING_HAS_LEVEL)

static const struct evring_source here = {
	.path = "here", .host = "here", .has_epoch = true, .epoch_offset = 1000,
};

static const struct evring_source there = {
	.path = "there", .host = "there", .has_epoch = true, .epoch_offset = 400,
};

#define new_class(text, ...)								\
	evring_class_new("Acme_L4K0", &(struct evring_raw){				\
		.header = { .flags = 7, .level = 4 }, .metadata = (const uint8_t *)(text),	\
		.metadata_size = sizeof(text) - 1, __VA_ARGS__ })

static struct evring_event event_of(const struct evring_class *class, uint64_t time,
				    const void *payload, size_t size)
{
	return (struct evring_event){
		.class = class, .source = &here, .has = USUAL, .time = time,
		.payload = payload, .payload_size = size,
	};
}

static int convert(const struct evring_event *events, size_t count)
{
	struct evring_sink *sink = evring_sink_open("t", "ctf", 0, NULL);
	int err = sink ? 0 : -EIO;

	for (size_t i = 0; i < count && !err; i++)
		err = evring_sink_write(sink, &events[i]);
	err = err ?: evring_sink_finish(sink) ?: evring_sink_dropped(sink, 0) ? -ERANGE : 0;
	evring_sink_free(sink);
	return err;
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
	return a_size == b_size && (!a_size || !memcmp(a, b, a_size));
}

static bool same_context(const struct evring_event *a, const struct evring_event *b)
{
	for (int property = 0; property <= EVRING_PROPERTY_LOST_SINCE; property++) {
		int64_t in_a = 0, in_b = 0;

		if (evring_event_get(a, property, &in_a) != evring_event_get(b, property, &in_b) ||
		    in_a != in_b)
			return false;
	}
	return a->has == b->has && !strcmp(a->source->host, b->source->host) &&
	       (!(a->has & EVRING_CONTEXT_COMM) || !strncmp(a->comm, b->comm, EVRING_COMM_SIZE)) &&
	       (!(a->has & EVRING_CONTEXT_STACK) ||
		same_bytes(a->stack, 8UL * a->stack_depth, b->stack, 8UL * b->stack_depth));
}

static bool same(const struct evring_event *a, const struct evring_event *b)
{
	static uint8_t wire[2][2 << 20];

	if (!same_context(a, b) || !a->class != !b->class)
		return false;
	if (!a->class)
		return same_bytes(a->lost, sizeof(a->lost), b->lost, sizeof(b->lost));
	return same_bytes(wire[0], evring_event_encode(a, wire[0], sizeof(wire[0])),
			  wire[1], evring_event_encode(b, wire[1], sizeof(wire[1])));
}

/* How many of @events the trace gives back, in their order, before it ends or differs. */
static size_t read_back(const struct evring_event *events, size_t count)
{
	struct evring_source *source = evring_source_open("t");
	const struct evring_event *event;
	size_t i = 0;

	while (source && source->ops->next(source, &event) > 0 && i++ < count)
		if (!same(&events[i - 1], event))
			count = --i;
	evring_source_close(source);
	return i;
}

TEST(every_mix_of_context_from_two_hosts)
{
	struct evring_class *class = new_class("E\0n\0\2");
	static const uint64_t stack[] = { 1, UINT64_MAX, 3 };
	struct evring_event events[400];

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct evring_event *event = &events[i];

		*event = event_of(class, 10 * i + i % 2 * 600, "x", 1);
		event->source = i % 2 ? &there : &here;
		event->has = EVRING_HAS_TIME | (random() & OPTIONS);
		event->cpu = i % 3 * 1000;
		event->channel = i % 5 == 0;
		event->tid = i % 7 ? -1 : 1LL << 40;
		event->pid = (int64_t)i;
		event->comm = i % 2 ? "sh" : "sixteen_letters_and_more";
		event->irq = 3;
		event->preempt = 4;
		event->stack = (const uint8_t *)stack;
		event->stack_depth = i % 4;
		event->duration = INT64_MAX - i;
		event->substream = 1ULL << 50 | i;
	}
	ASSERT_EQ(convert(events, ARRAY_SIZE(events)), 0);
	EXPECT_EQ(read_back(events, ARRAY_SIZE(events)), ARRAY_SIZE(events));
	EXPECT_TRUE(babeltrace_finds("t", ARRAY_SIZE(events), 0));
	free(class);
}

TEST(events_without_a_time_keep_their_order)
{
	struct evring_class *class = new_class("E\0n\0\2");
	static const char numbers[] = "0123456789";
	struct evring_event events[10];

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		events[i] = event_of(class, 0, &numbers[i], 1);
		events[i].has = i % 3 ? EVRING_HAS_LEVEL : EVRING_CONTEXT_TID;
	}
	ASSERT_EQ(convert(events, ARRAY_SIZE(events)), 0);
	EXPECT_EQ(read_back(events, ARRAY_SIZE(events)), ARRAY_SIZE(events));
	EXPECT_TRUE(babeltrace_finds("t", ARRAY_SIZE(events), 0));
	free(class);
}

TEST(late_events_keep_their_times)
{
	struct evring_class *class = new_class("E\0");
	struct evring_event sorted[4], late[4];

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < ARRAY_SIZE(sorted); i++) {
		sorted[i] = event_of(class, i, "", 0);
		late[ARRAY_SIZE(late) - 1 - i] = sorted[i];
	}
	ASSERT_EQ(convert(late, ARRAY_SIZE(late)), 0);
	EXPECT_EQ(read_back(sorted, ARRAY_SIZE(sorted)), ARRAY_SIZE(sorted));
	EXPECT_TRUE(babeltrace_finds("t", ARRAY_SIZE(sorted), 0));
	free(class);
}

TEST(wide_strings_activities_trailers_and_loss)
{
	struct evring_class *class = new_class("E\0a\0\10b\0\11", .nr_activity_ids = 2,
					       .class_flags = EVRING_CLASS_TRAILER);
	static const char payload[] = "h\0i\0\0\0!\0\0\0\0\0\0\0";
	struct evring_event events[2 * EVRING_LOSS_NETWORK + 2];
	uint64_t lost = 0;

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < ARRAY_SIZE(events); i += 2) {
		events[i] = event_of(NULL, 100 * i + 50, NULL, 0);
		events[i].has = EVRING_HAS_TIME | EVRING_HAS_CPU;
		events[i].lost[i / 2] = 1ULL << (5 * i / 2 + 3);
		events[i].lost_since = 10 * i;
		lost += events[i].lost[i / 2];

		events[i + 1] = event_of(class, 100 * i + 60, payload, sizeof(payload) - 1);
		events[i + 1].activity_ids = (const uint8_t *)"0123456789abcdefFEDCBA9876543210";
		events[i + 1].trailer = (const uint8_t *)"rest";
		events[i + 1].trailer_size = i % 5;
	}
	ASSERT_EQ(convert(events, ARRAY_SIZE(events)), 0);
	EXPECT_EQ(read_back(events, ARRAY_SIZE(events)), ARRAY_SIZE(events));
	EXPECT_TRUE(babeltrace_finds("t", ARRAY_SIZE(events) / 2, lost));
	free(class);
}

TEST(events_larger_than_a_packet_up_to_the_limit)
{
	struct evring_class *class = new_class("E\0text\0\7");
	const size_t sizes[] = { 1, 270000, 2, 5000, EVRING_MAX_PACKET_SIZE };
	char *text = calloc(1, EVRING_MAX_PACKET_SIZE);
	struct evring_event events[ARRAY_SIZE(sizes)];

	ASSERT_TRUE(enter_new_folder());
	memset(text, 'x', EVRING_MAX_PACKET_SIZE - 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		events[i] = event_of(class, i, text + EVRING_MAX_PACKET_SIZE - sizes[i], sizes[i]);
	EXPECT_EQ(convert(events, ARRAY_SIZE(events)), -E2BIG);
	EXPECT_NE(strstr(evring_error(), "16 MiB"), NULL);
	EXPECT_NE(access("t", F_OK), 0);

	ASSERT_EQ(convert(events, ARRAY_SIZE(events) - 1), 0);
	EXPECT_EQ(read_back(events, ARRAY_SIZE(events) - 1), ARRAY_SIZE(events) - 1);
	EXPECT_TRUE(babeltrace_finds("t", ARRAY_SIZE(events) - 1, 0));
	free(text);
	free(class);
}

TEST(more_classes_than_16_bits_can_number)
{
	const size_t count = 66000;
	struct evring_event *events = calloc(count, sizeof(*events));

	ASSERT_TRUE(enter_new_folder());
	for (size_t i = 0; i < count; i++) {
		char name[8] = "";

		snprintf(name, sizeof(name), "%zu", i + 100000);
		events[i] = event_of(new_class(name), i, "", 0);
		events[i].class_index = i;
	}
	ASSERT_EQ(convert(events, count), 0);
	EXPECT_EQ(read_back(events, count), count);
	EXPECT_EQ(evring_check("t", 0, NULL, NULL), 0);
	for (size_t i = 0; i < count; i++)
		free((void *)events[i].class);
	free(events);
}

TEST_HARNESS_MAIN
