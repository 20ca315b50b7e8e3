// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The reading and writing interface, under the sanitizers. */
#include <stdlib.h>
#include <unistd.h>
#include "base/sorter.h"
#include "base/spell.h"
#include "kselftest_harness.h"
#include "model/decoder.h"
#include "model/value.h"

#define NR_EVENTS 300
#define ALL_PARTS (EVRING_HAS_TIME | EVRING_HAS_CPU | EVRING_HAS_LEVEL | 0x3f)

struct wire {
	uint8_t data[1 << 16], *end;
	bool big_endian;
};

static unsigned int below(unsigned int limit)
{
	return random() % limit;
}

static void put_random(struct wire *wire, size_t size, unsigned int least)
{
	while (size--)
		*wire->end++ = least + below(256 - least);
}

static void put16(struct wire *wire, uint16_t value)
{
	evring_put16(wire->end, value, wire->big_endian);
	wire->end += 2;
}

static void put_definition(struct wire *wire, unsigned int depth)
{
	uint8_t encoding = depth < 3 ? 1 + below(13) : 2 + below(12), array = below(3) << 5;
	uint8_t format = encoding == EVENTHEADER_ENCODING_STRUCT ? 1 + below(3) : below(20);

	put_random(wire, below(3), 1);
	*wire->end++ = 0;
	*wire->end++ = encoding | array | EVENTHEADER_HAS_FORMAT;
	*wire->end++ = format | EVENTHEADER_HAS_TAG;
	put16(wire, below(2));
	if (array == EVENTHEADER_CONST_ARRAY)
		put16(wire, 1 + below(2));
	while (encoding == EVENTHEADER_ENCODING_STRUCT && format--)
		put_definition(wire, depth + 1);
}

static void put_values(struct wire *wire, const struct evring_field *fields, int from, int to)
{
	for (int i = from; i < to; i = fields[i].end) {
		uint8_t encoding = fields[i].encoding, unit = evring_unit_size(encoding);
		unsigned int count = fields[i].array ? fields[i].count ?: below(3) : 1;

		if (fields[i].array == EVENTHEADER_VAR_ARRAY)
			put16(wire, count);
		while (count--) {
			unsigned int units = evring_is_fixed(encoding) ? 1 : below(6);

			put_values(wire, fields, i + 1, fields[i].end);
			if (encoding >= EVENTHEADER_ENCODING_STRING8)
				put16(wire, units);
			put_random(wire, units * unit, evring_is_terminated(encoding));
			if (evring_is_terminated(encoding))
				wire->end = mempcpy(wire->end, "\0\0\0", unit);
		}
	}
}

/* Blocks of all kinds in any order, or none; values; and sometimes a trailer. */
static void make_wire(struct wire *wire)
{
	unsigned int nr_blocks = below(4), first = below(3);
	struct evring_field fields[256];
	int nr_fields = 0;

	wire->big_endian = below(2);
	wire->end = wire->data;
	put_random(wire, sizeof(struct eventheader), 0);
	wire->data[0] = below(2) | !wire->big_endian << 1 | !!nr_blocks << 2;
	wire->data[7] = EVRING_INFO;
	for (unsigned int i = 0; i < nr_blocks; i++) {
		unsigned int kind = 1 + (first + i) % 3;
		uint8_t *block = wire->end + 4;

		wire->end += 2;
		put16(wire, kind | (i + 1 < nr_blocks ? EVENTHEADER_EXTENSION_CHAIN : 0));
		put_random(wire, kind == EVENTHEADER_EXTENSION_ACTIVITY ? 16 << below(2) : 3, 1);
		if (kind == EVENTHEADER_EXTENSION_METADATA) {
			*wire->end++ = 0;
			for (unsigned int count = below(6); count; count--)
				put_definition(wire, 0);
			nr_fields = evring_schema_parse(block, wire->end - block, wire->big_endian,
							fields);
		}
		evring_put16(block - 4, wire->end - block, wire->big_endian);
	}
	put_values(wire, fields, 0, nr_fields);
	put_random(wire, below(2) * below(20), 0);
}

static int write_random(const char *path, const char *format, unsigned int seed, int count,
			FILE *json)
{
	static const uint64_t stack[] = { 0xffffffff81000010, 0xffffffffc0000020 };
	static struct wire wire;
	struct evring_source source = { .host = "box", .has_epoch = true, .epoch_offset = -7 };
	struct evring_sink *sink = evring_sink_open(path, format, EVRING_SINK_FORCE, NULL);
	struct evring_sink *printer = evring_sink_print(json, EVRING_PRINT_JSON);
	bool bare = !strcmp(format, "dat");
	struct evring_decoder decoder = {};
	int err = !sink || !printer;

	srandom(seed);
	source.host = bare ? NULL : source.host;
	for (int i = 0; i < count && !err; i++) {
		struct evring_event event = {
			.source = &source,
			.has = bare ? EVRING_HAS_LEVEL :
			       (ALL_PARTS & (i % 4 * 0x1e5 + seed)) | EVRING_HAS_TIME,
			.time = 1000 + i * 99999999ULL, .cpu = i % 3, .tid = i % 5, .pid = -i,
			.comm = i % 2 ? "sixteen bytes ok" : "", .irq = i % 16, .preempt = i,
			.stack = (const uint8_t *)stack, .stack_depth = i % 3,
		};

		make_wire(&wire);
		err = evring_decode(&decoder, i % 2 ? "Test_L4K0" : "Odd-X_L4KffGx", wire.data,
				    wire.end - wire.data, 0, &event) ?:
		      evring_sink_write(sink, &event) ?: evring_sink_write(printer, &event);
	}
	err = err ?: evring_sink_finish(sink) ?: evring_sink_finish(printer);
	evring_sink_free(sink);
	evring_sink_free(printer);
	evring_decoder_clear(&decoder);
	return err;
}

static const char *format_of(const char *path)
{
	struct evring_format_info info;

	return evring_format_find(path, NULL, &info) ? NULL : info.name;
}

TEST(a_name_tells_its_format)
{
	EXPECT_STREQ("csv", format_of("a.dat/OUT.CSV"));
	EXPECT_STREQ("parquet", format_of("out.parquet//"));
	EXPECT_STREQ("dat", format_of("out.dat"));
	EXPECT_STREQ("trace-cmd", format_of("old-trace.dat"));
	EXPECT_STREQ("ctf", format_of("tcp://localhost:5/out.csv"));
	EXPECT_EQ(NULL, format_of("csv"));
	EXPECT_EQ(NULL, format_of(""));
}

TEST(random_events_survive_each_format)
{
	static struct wire wire, got;
	static const char *const formats[] = { "dat", "perf", "ctf" };

	for (unsigned int n = 0; n < 30; n++) {
		struct evring_reader *reader = evring_reader_new();
		const char *format = formats[n % 3];
		char *before, *after, path[32];
		const struct evring_event *event;
		struct evring_sink *printer;
		size_t size;
		FILE *json = open_memstream(&before, &size);

		snprintf(path, sizeof(path), "random.%s", format);
		ASSERT_EQ(0, write_random(path, format, n, NR_EVENTS, json))
			TH_LOG("seed %u: %s", n, evring_error());
		fclose(json);

		json = open_memstream(&after, &size);
		printer = evring_sink_print(json, EVRING_PRINT_JSON);
		ASSERT_EQ(0, evring_reader_add(reader, path));
		srandom(n);
		for (int i = 0; i < NR_EVENTS; i++) {
			size_t length;

			make_wire(&wire);
			ASSERT_EQ(1, evring_reader_next(reader, &event));
			length = evring_event_encode(event, got.data, sizeof(got.data));
			ASSERT_EQ((size_t)(wire.end - wire.data), length);
			ASSERT_EQ(0, memcmp(wire.data, got.data, length))
				TH_LOG("seed %u, event %d", n, i);
			ASSERT_EQ(0, evring_sink_write(printer, event));
		}
		ASSERT_EQ(0, evring_reader_next(reader, &event));
		ASSERT_EQ(0, evring_sink_finish(printer));
		fclose(json);
		ASSERT_EQ(0, strcmp(before, after))
			TH_LOG("seed %u", n);
		evring_sink_free(printer);
		evring_reader_free(reader);
		free(before);
		free(after);
	}
}

/* Return how many events come before the first error, or -1 if an error names no file. */
static int read_damaged(const uint8_t *data, size_t size, bool *failed)
{
	struct evring_reader *reader = evring_reader_new();
	FILE *file = fopen("damaged", "w");
	const struct evring_event *event;
	int count = 0, got;

	fwrite(data, 1, size, file);
	fclose(file);
	got = evring_reader_add(reader, "damaged");
	if (!got)
		while ((got = evring_reader_next(reader, &event)) > 0)
			count++;
	evring_reader_free(reader);
	*failed = got;
	return got && strncmp(evring_error(), "damaged: offset ", 16) &&
	       strncmp(evring_error(), "damaged is ", 11) ? -1 : count;
}

TEST(every_cut_and_every_changed_byte_is_survived)
{
	FILE *null = fopen("/dev/null", "w");
	static uint8_t data[1 << 16];

	for (int perf = 0; perf < 2; perf++) {
		int most = 0, clean_cuts = 0;
		bool failed;
		size_t size;
		FILE *file;

		ASSERT_EQ(0, write_random("whole", perf ? "perf" : "dat", 1, perf ? 1 : 8, null));
		file = fopen("whole", "r");
		size = fread(data, 1, sizeof(data), file);
		fclose(file);
		for (size_t at = 0; at < size; at++) {
			int count = read_damaged(data, at, &failed);

			ASSERT_GE(count, most)
				TH_LOG("cut at %zu: %s", at, evring_error());
			most = count;
			clean_cuts += !failed;
			data[at] ^= 0x81;
			ASSERT_GE(read_damaged(data, size, &failed), 0)
				TH_LOG("changed at %zu: %s", at, evring_error());
			data[at] ^= 0x81;
		}
		/* Nothing shows that a .dat file was cut between records. */
		EXPECT_EQ(perf ? 0 : 7, clean_cuts);
	}
	fclose(null);
}

static int log_item(const struct evring_item *item, void *out)
{
	fprintf(out, "%s:%c", item->name, "0usftb[]{}"[item->type]);
	if (item->type == EVRING_ITEM_TEXT)
		fputs(item->data, out);
	else if (item->type == EVRING_ITEM_FLOAT)
		fprintf(out, "%g", item->f);
	else if (item->type == EVRING_ITEM_SIGNED || item->type == EVRING_ITEM_UNSIGNED)
		fprintf(out, "%lld", (long long)item->s);
	else
		fprintf(out, "%zu", item->size);
	return fputc(' ', out) == EOF;
}

TEST(fields_are_walked_and_described)
{
	static const uint8_t data[] = {
		5, 0, 1, 2, 0, 0, 0, 4,		/* a big-endian header */
		0, 25, 0, 1, 'E', 0,		/* metadata */
		'l', 0, 0xc1, 2, 's', 0, 0x83, 2, 't', 0, 8,
		'n', 0, 0x8d, 1, 'f', 0, 0x84, 8, 'i', 0, 0x8d, 17,
		0, 1, 0xff, 0xfe, 0, 0xe9, 0, 0,	/* values */
		0, 0, 0x3f, 0xc0, 0, 0, 0, 4, 127, 0, 0, 1,
	};
	struct evring_decoder decoder = {};
	struct evring_event event = {};
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ASSERT_EQ(0, evring_decode(&decoder, "A_L4K0", data, sizeof(data), 0, &event));
	EXPECT_EQ(0x102, evring_class_header(event.class).id);
	EXPECT_EQ(0, evring_event_walk(&event, log_item, out));
	fclose(out);
	EXPECT_STREQ("l:[1 l:{0 s:s-2 t:t\xc3\xa9 l:}0 l:]0 n:00 f:f1.5 i:b4 ", text);
	free(text);
	text = evring_class_describe(event.class);
	EXPECT_STREQ("l:{s:s16 t:str16}[] n:u? f:f32 i:ip?", text);
	free(text);
	evring_decoder_clear(&decoder);
}

TEST(numbers_are_spelled_as_printf_does)
{
	char ours[EVRING_SPELL_ROOM], theirs[EVRING_SPELL_ROOM];

	/* Each half of eight digits takes every value. */
	for (uint64_t n = 0, power = 1; n < 10000; n++, power = n % 20 ? power * 10 : 1) {
		uint64_t values[] = { n, n * 10001, power, power - 1, -n, n << 50 };

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			*evring_spell_signed(evring_spell_unsigned(ours, values[i]), values[i]) = 0;
			sprintf(theirs, "%llu%lld", (unsigned long long)values[i],
				(long long)values[i]);
			ASSERT_STREQ(theirs, ours);
		}
	}
}

TEST(the_sorter_lets_go_at_its_limit)
{
	struct evring_sorter sorter = {};
	void *early = malloc(1);

	ASSERT_EQ(0, evring_sorter_push(&sorter, 9, malloc(1), EVRING_SORTER_LIMIT / 2));
	EXPECT_EQ(NULL, evring_sorter_pop(&sorter, 0));
	ASSERT_EQ(0, evring_sorter_push(&sorter, 5, early, EVRING_SORTER_LIMIT / 2));
	EXPECT_EQ(early, evring_sorter_pop(&sorter, 0));
	EXPECT_EQ(NULL, evring_sorter_pop(&sorter, 8));
	free(early);
	evring_sorter_clear(&sorter);
}

TEST_HARNESS_MAIN
