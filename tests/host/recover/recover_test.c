// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recovery of the real ring, stopped at chosen points, from a dump that is made here. */
#include <elf.h>
#include <stdlib.h>
#include <unistd.h>
#include <evring/evring.h>
#include <shared/dump.h>
#include "ring/ring.h"
#include "kselftest_harness.h"

#define BASE		0x40000000
#define PACKET_SIZE	EVRING_MIN_PACKET_SIZE
#define NR_PACKETS	4
#define NAME		"Test_L4K0"
#define METADATA	"E\0n\0\4d\0\15"	/* a u32, and counted bytes */
#define DUMP		"recover.dump"
#define TRACE		"recover.trace"

/* The machine's memory. */
static struct {
	union {
		struct evring_dump_channel channel;
		u8 block[EVRING_DUMP_BLOCK];
	};
	struct evring_dump_block rings, blocks, classes;
	union {
		struct evring_dump_clock clock;
		u8 clock_block[EVRING_DUMP_BLOCK];
	};
	union {
		struct {
			struct evring_ring ring;
			u64 slots[NR_PACKETS];
			u64 class_lost[EVRING_LOSS_BY_CLASS];
		};
		u8 other_block[EVRING_DUMP_BLOCK];
	};
	u8 data[(NR_PACKETS + 1) * PACKET_SIZE];
} ram;

static struct evring_record_type type;
static u64 now, emitted, times[1 << 14];

/* What the last recovery gave. */
static struct {
	struct evring_recovered result;
	u64 lost;
	u32 first, last, count;
} got;

void evring_ring_wake(struct evring_ring *ring __attribute__((unused)))
{
}

static u64 address_of(const void *object)
{
	return BASE + ((u8 *)object - (u8 *)&ram);
}

static struct evring_dump_list make_list(struct evring_dump_block *block, const void *data,
					 size_t size)
{
	block->address = address_of(block);
	memcpy(block->data, data, size);
	return (struct evring_dump_list){ block->address, size };
}

static void boot(bool overwrite)
{
	struct evring_packet header = { EVRING_PACKET_MAGIC, .sequence = 1, .timestamp_begin = 9 };
	struct evring_ring *ring = &ram.ring;
	struct evring_dump_ring described = {
		.nr_buffers = NR_PACKETS + overwrite,
		.data = (uintptr_t)ram.data,
		.words = {
			address_of(&ring->data), address_of(&ring->head),
			address_of(&ring->settled), address_of(&ring->nest),
			address_of(&ring->floor), address_of(&ring->stamp),
			address_of(&ring->published), address_of(&ring->events),
			address_of(&ring->lost_elsewhere),
		},
	};
	struct {
		struct evring_class_entry entry;
		char text[24];
		u64 lost[2];
	} class = {
		{ sizeof(class.entry) + sizeof(class.text), .name_size = sizeof(NAME),
		  .header = { EVENTHEADER_FLAG_LITTLE_ENDIAN, .level = EVRING_INFO },
		  .metadata_size = sizeof(METADATA) - 1 },
		NAME "\0" METADATA, { 0, address_of(ram.class_lost) },
	};
	u64 blocks[NR_PACKETS + 1];

	memset(&ram, 0, sizeof(ram));
	evring_ring_init(ring, &(struct evring_ring_config){
		.header = &header, .packet_size = PACKET_SIZE, .nr_packets = NR_PACKETS,
		.overwrite = overwrite }, ram.data, ram.slots);
	evring_record_type_init(&type, 0, EVRING_INFO);
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		described.words[EVRING_DUMP_LOST + cause] = address_of(&ring->lost[cause]);
	for (u32 i = 0; i < described.nr_buffers; i++)
		blocks[i] = address_of(ram.data + (size_t)i * PACKET_SIZE);
	described.blocks = make_list(&ram.blocks, blocks, described.nr_buffers * sizeof(u64));
	ram.channel = (struct evring_dump_channel){
		EVRING_DUMP_MAGIC, BASE, EVRING_DUMP_VERSION, .flags = overwrite,
		.packet_size = PACKET_SIZE, .nr_packets = NR_PACKETS, .nr_cpus = 1, .begin = 9,
		.rings = make_list(&ram.rings, &described, sizeof(described)),
		.classes = make_list(&ram.classes, &class, sizeof(class)),
	};
	now = 1000;
	emitted = 0;
}

/* Return the body of a new event, which is not filled, or NULL. */
static u8 *reserve(u16 size)
{
	struct evring_claim claim;

	now += 100;
	times[emitted++] = now;
	if (evring_ring_reserve(&ram.ring, &type, sizeof(u32) + sizeof(size) + size, now, &claim))
		return claim.body;
	ram.class_lost[claim.cause]++;
	return NULL;
}

static void write_events(unsigned int count, bool drain)
{
	while (count--) {
		u32 number = emitted, offsets[EVRING_TAKE_MAX];
		u16 size = number * 7 % 61;
		u8 *body = reserve(size);

		if (body) {
			body = mempcpy(mempcpy(body, &number, sizeof(number)), &size, sizeof(size));
			memset(body, (u8)number, size);
			evring_ring_commit(&ram.ring);
		}
		if (drain)
			evring_ring_take(&ram.ring, offsets, 1);
	}
}

/* Write a dump that claims all of the memory, and has @size bytes of it. */
static bool save(size_t size)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} headers = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_CORE, EM_X86_64, EV_CURRENT, .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1 },
		{ PT_LOAD, .p_offset = sizeof(headers), .p_paddr = BASE, .p_filesz = sizeof(ram),
		  .p_memsz = sizeof(ram) },
	};
	FILE *file = fopen(DUMP, "w");

	return file && fwrite(&headers, sizeof(headers), 1, file) && fwrite(&ram, size, 1, file) &&
	       !fclose(file);
}

static void keep_result(const struct evring_recovered *trace, void *context)
{
	*(struct evring_recovered *)context = *trace;
}

static int check_item(const struct evring_item *item, void *context)
{
	u32 *number = context;

	if (item->type == EVRING_ITEM_UNSIGNED) {
		*number = item->u;
		return *number >= emitted;
	}
	for (size_t i = 0; i < item->size; i++)
		if (((const u8 *)item->data)[i] != (u8)*number)
			return 1;
	return item->size != *number * 7 % 61;
}

static int run_recovery(void)
{
	memset(&got, 0, sizeof(got));
	return evring_recover(DUMP, TRACE, EVRING_RECOVER_FORCE, keep_result, &got.result);
}

/* Whatever else holds, the trace is sound and each event in it is as it was written. */
static void recover(struct __test_metadata *_metadata, size_t size)
{
	struct evring_reader *reader = evring_reader_new();
	const struct evring_event *event;
	int64_t time;
	u32 number;

	ASSERT_TRUE(save(size));
	ASSERT_EQ(1, run_recovery()) TH_LOG("%s", evring_error());
	ASSERT_EQ(0, evring_check(TRACE, 0, NULL, NULL));
	ASSERT_EQ(0, evring_reader_add(reader, TRACE));
	while (evring_reader_next(reader, &event) > 0) {
		if (!evring_event_class(event)) {
			for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
				got.lost += evring_event_lost(event, cause);
			continue;
		}
		ASSERT_EQ(0, evring_event_walk(event, check_item, &number));
		ASSERT_TRUE(evring_event_get(event, EVRING_PROPERTY_TIME, &time));
		ASSERT_EQ(times[number], (u64)time);
		ASSERT_TRUE(!got.count || number > got.last);
		got.first = got.count++ ? got.first : number;
		got.last = number;
	}
	ASSERT_EQ(got.result.events, got.count);
	evring_reader_free(reader);
}

/* The run reaches the last event, and lacks only @holes events. */
static void expect_run(struct __test_metadata *_metadata, u32 holes)
{
	recover(_metadata, sizeof(ram));
	ASSERT_FALSE(got.result.damaged);
	ASSERT_EQ(emitted, got.count + got.lost);
	ASSERT_EQ(emitted - 1, got.last);
	ASSERT_EQ(holes, got.result.unfinished);
	ASSERT_EQ(got.last - got.first + 1, got.count + holes);
	ASSERT_EQ(got.first, got.result.lost_by_cause[EVRING_LOSS_OVERWRITTEN]);
}

FIXTURE(dump) {
	bool drain;
};

FIXTURE_VARIANT(dump) {
	bool overwrite;
};

FIXTURE_VARIANT_ADD(dump, discard) { false };
FIXTURE_VARIANT_ADD(dump, overwrite) { true };

FIXTURE_SETUP(dump)
{
	boot(variant->overwrite);
	self->drain = !variant->overwrite;
}

FIXTURE_TEARDOWN(dump)
{
	self->drain = false;
	unlink(DUMP);
}

TEST_F(dump, stopped_between_events)
{
	recover(_metadata, sizeof(ram));
	EXPECT_EQ(0, got.count + got.lost + got.result.damaged);
	while (emitted < 700) {
		write_events(23, self->drain);
		expect_run(_metadata, 0);
	}
	/* Consumed packets are among them. */
	EXPECT_GT(got.count, 300);
}

TEST_F(dump, packet_that_the_reader_holds)
{
	write_events(1000, true);
	write_events(150, false);
	expect_run(_metadata, 0);
}

TEST_F(dump, loss_before_the_ring)
{
	const struct evring_summary *summary;

	reserve(PACKET_SIZE);
	write_events(1000, false);
	reserve(PACKET_SIZE);
	recover(_metadata, sizeof(ram));
	EXPECT_EQ(emitted, got.count + got.lost);
	summary = evring_summary_read(TRACE);
	EXPECT_EQ(2, summary->counts.lost_by_cause[EVRING_LOSS_TOO_BIG]);
	EXPECT_EQ(2 + ram.ring.lost[EVRING_LOSS_FULL],
		  evring_summary_event(summary, 0)->counts.lost);
	EXPECT_NE(NULL, strstr(summary->incomplete, "memory dump"));
	evring_summary_free(summary);
}

/* The sweep has the hole, and then the interrupt, start a new packet. */
TEST_F(dump, interrupt_inside_a_writer)
{
	for (unsigned int before = 500; before < 620; before += 3) {
		u8 *body;

		boot(variant->overwrite);
		write_events(before, self->drain);
		now += before % 2 * 3 * BIT_ULL(EVRING_TIME_BITS);
		body = reserve(300);
		/* It may not have got as far as its header. */
		if (before % 4 < 2)
			memset(body - EVRING_COMPACT_SIZE, 0xfe, EVRING_COMPACT_SIZE);
		write_events(1, false);
		expect_run(_metadata, 1);
		write_events(110, false);
		expect_run(_metadata, 1);
	}
}

TEST_F(dump, writer_stopped_while_closing_a_packet)
{
	struct evring_packet *old, *new, old_header;
	u64 begins[NR_PACKETS + 1];

	write_events(650, self->drain);
	old = (void *)(ram.data + ((u32)ram.ring.head & -PACKET_SIZE));
	old_header = *old;
	for (size_t i = 0; i <= NR_PACKETS; i++)
		begins[i] = ((struct evring_packet *)&ram.data[i * PACKET_SIZE])->timestamp_begin;
	reserve(PACKET_SIZE - 300);
	new = (void *)(ram.data + ((u32)ram.ring.head & -PACKET_SIZE));
	ASSERT_NE(old, new);
	*old = old_header;
	new->timestamp_begin = begins[(u32)ram.ring.head / PACKET_SIZE];
	write_events(1, false);
	expect_run(_metadata, 1);
}

/* The sweep has the interrupt, and then the writer, start a new packet. */
TEST_F(dump, writer_that_reserves_after_an_interrupt)
{
	for (unsigned int before = 500; before < 620; before += 3) {
		const u32 stale[2] = { before };
		u8 *body;

		boot(variant->overwrite);
		write_events(before, self->drain);
		ram.ring.nest++;
		write_events(3, false);
		ram.ring.nest--;
		/* It read the clock before the interrupt, and what lies in its record parses. */
		now -= 350;
		body = reserve(0);
		memcpy(body, stale, sizeof(u32) + sizeof(u16));
		now += 350;
		write_events(4, false);
		expect_run(_metadata, 2);
	}
}

TEST_F(dump, two_writers_inside)
{
	write_events(500, self->drain);
	reserve(10);
	write_events(5, false);
	reserve(10);
	recover(_metadata, sizeof(ram));
	EXPECT_EQ(499, got.last);
	EXPECT_EQ(7, got.result.unfinished);
	EXPECT_EQ(emitted, got.count + got.lost);
}

TEST_F(dump, events_after_a_step_of_the_wall_clock_get_its_dates)
{
	const u64 step = 5000000000;

	write_events(10, self->drain);
	/* The log has wrapped, and all but its last two steps came before the recording. */
	ram.channel.clock = address_of(&ram.clock);
	ram.clock.count = EVRING_MAX_CLOCK_STEPS + 1;
	for (int i = 1; i < EVRING_MAX_CLOCK_STEPS - 1; i++)
		ram.clock.steps[i] = (struct evring_clock_step){ 1, 77 };
	ram.clock.steps[EVRING_MAX_CLOCK_STEPS - 1] = (struct evring_clock_step){ 2, 0 };
	ram.clock.steps[0] = (struct evring_clock_step){ now + 1, step };
	write_events(10, self->drain);
	for (int i = 10; i < 20; i++)
		times[i] += step;
	recover(_metadata, sizeof(ram));
	EXPECT_EQ(20, got.count);
}

TEST_F(dump, cut)
{
	const size_t data = offsetof(typeof(ram), data);
	u32 before = 0;

	write_events(650, self->drain);
	for (size_t size = EVRING_DUMP_BLOCK; size < data + 4UL * PACKET_SIZE; size += 1000) {
		recover(_metadata, size);
		ASSERT_TRUE(got.result.dump_cut);
		ASSERT_GE(got.count, before);
		ASSERT_TRUE(size < data || got.count + got.lost == emitted);
		before = got.count;
	}
	EXPECT_GT(before, 200);
}

TEST_F(dump, stray_write_costs_one_packet)
{
	write_events(650, self->drain);
	memset(ram.data + 1000, 0xff, 100);
	ASSERT_TRUE(save(sizeof(ram)));
	ASSERT_EQ(1, run_recovery());
	EXPECT_EQ(0, evring_check(TRACE, 0, NULL, NULL));
	EXPECT_TRUE(got.result.damaged);
	EXPECT_GT(got.result.events, 200);
	EXPECT_EQ(emitted, got.result.events + got.result.lost_by_cause[EVRING_LOSS_IO] +
		  got.result.lost_by_cause[EVRING_LOSS_OVERWRITTEN]);
}

TEST(descriptors_that_are_not_ours)
{
	boot(false);
	ram.channel.address += EVRING_DUMP_ALIGN;
	ASSERT_TRUE(save(sizeof(ram)));
	EXPECT_EQ(-ENODATA, run_recovery());
	boot(false);
	ram.channel.version++;
	ASSERT_TRUE(save(sizeof(ram)));
	EXPECT_EQ(-ENOTSUP, run_recovery());
}

static void keep_first_begin(const struct evring_recovered *trace, void *context)
{
	int64_t *begin = context;

	if (!*begin)
		*begin = trace->begin;
}

TEST(recording_of_an_earlier_boot_comes_first)
{
	struct evring_dump_channel *earlier = (void *)((u8 *)&ram + EVRING_DUMP_ALIGN);
	int64_t begin = 0;

	boot(false);
	*earlier = ram.channel;
	earlier->address = address_of(earlier);
	earlier->uuid[0]++;
	earlier->begin = 500;
	ram.channel.epoch_offset = 1000;
	ASSERT_TRUE(save(sizeof(ram)));
	ASSERT_EQ(2, evring_recover(DUMP, "recover.boots", EVRING_RECOVER_FORCE, keep_first_begin,
				    &begin));
	EXPECT_EQ(500, begin);
}

TEST(list_that_goes_in_a_circle)
{
	boot(false);
	ram.classes.next = ram.classes.address;
	ram.channel.classes.size = UINT64_MAX;
	/* One entry, with its addresses, fills the block. */
	((struct evring_class_entry *)ram.classes.data)->size = sizeof(ram.classes.data) - 16;
	recover(_metadata, sizeof(ram));
	EXPECT_TRUE(got.result.damaged);
}

TEST_HARNESS_MAIN
