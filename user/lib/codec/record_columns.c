// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <zstd.h>
#include <evring/abi.h>
#include "base/bytes.h"
#include "base/table.h"
#include "codec/compress.h"
#include "codec/record_columns.h"

/* With fewer, the columns' own tables cost more than they save. */
#define MIN_RECORDS	64
#define NR_PLANES	4
#define MAX_VARINT	5
#define WORD		sizeof(uint32_t)

/* A skippable frame of zstd's. */
struct prefix {
	uint32_t magic, size;
	uint32_t nr_records, forms_size, choices_size;
};

#define MAGIC		0x184d2a5e

/* A record with zeros for its time. */
struct form {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t next;		/* its count of records; then where the next one's time is */
};

struct columns {
	struct form *forms;
	uint32_t nr_forms;
	uint32_t *chosen;	/* each record's form */
	uint8_t *data;		/* the forms, the choices and the planes */
};

static bool make_columns(struct columns *columns, size_t nr_records, size_t size)
{
	*columns = (struct columns){
		.forms = malloc(nr_records * sizeof(struct form)),
		.chosen = malloc(nr_records * sizeof(uint32_t)),
		.data = malloc(size),
	};
	return columns->forms && columns->chosen && columns->data;
}

static void free_columns(struct columns *columns)
{
	free(columns->forms);
	free(columns->chosen);
	free(columns->data);
}

/* The times are grouped by form, since like events follow like pauses. */
static void place_times(struct columns *columns)
{
	uint32_t total = 0;

	for (uint32_t i = 0; i < columns->nr_forms; i++) {
		uint32_t count = columns->forms[i].next;

		columns->forms[i].next = total;
		total += count;
	}
}

/* The bits of a record's first word that are its time. An extended header has none there. */
static uint32_t time_mask(uint8_t first)
{
	return (first & EVRING_ID_MASK) == EVRING_ID_EXTENDED ? 0 : ~EVRING_ID_MASK;
}

static uint32_t take_varint(struct evring_bytes *bytes)
{
	uint32_t value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 7 * MAX_VARINT; shift += 7) {
		byte = evring_take_number(bytes, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* Return the end of the forms, or NULL. */
static uint8_t *put_forms(struct columns *columns, const uint8_t *in,
			  const struct evring_records *records)
{
	size_t mask = (4UL << (31 - __builtin_clz(records->count))) - 1;
	uint32_t *slots = calloc(mask + 1, sizeof(*slots));	/* 1 + the number of a form */
	uint8_t *end = columns->data;

	for (uint32_t i = 0, start = 0; slots && i < records->count; start = records->ends[i++]) {
		uint32_t size = records->ends[i] - start;
		uint32_t word = evring_load(in + start, WORD, false) & ~time_mask(in[start]);
		uint8_t *bytes = memcpy(evring_put_varint(end, size), in + start, size);
		size_t at = evring_hash(memcpy(bytes, &word, WORD), size) & mask;

		while (slots[at] && (columns->forms[slots[at] - 1].size != size ||
				     memcmp(columns->forms[slots[at] - 1].bytes, bytes, size) != 0))
			at = (at + 1) & mask;
		if (!slots[at]) {
			columns->forms[columns->nr_forms] = (struct form){ bytes, size, 0 };
			slots[at] = ++columns->nr_forms;
			end = bytes + size;
		}
		columns->chosen[i] = slots[at] - 1;
		columns->forms[slots[at] - 1].next++;
	}
	if (!slots)
		return NULL;
	free(slots);
	return end;
}

static uint8_t *put_choices(const struct columns *columns, uint8_t *at, uint32_t nr_records)
{
	for (uint32_t i = 0, nr_seen = 0; i < nr_records; i++) {
		bool is_new = columns->chosen[i] == nr_seen;

		at = evring_put_varint(at, is_new ? 0 : columns->chosen[i] + 1);
		nr_seen += is_new;
	}
	return at;
}

static void put_times(struct columns *columns, uint8_t *planes, const uint8_t *in,
		      const struct evring_records *records)
{
	uint32_t last = 0;

	place_times(columns);
	for (uint32_t i = 0, start = 0; i < records->count; start = records->ends[i++]) {
		uint32_t mask = time_mask(in[start]);
		uint32_t at = columns->forms[columns->chosen[i]].next++;
		uint32_t step = ((evring_load(in + start, WORD, false) & mask) - last) & mask;

		last += step;
		for (int plane = 0; plane < NR_PLANES; plane++)
			planes[(size_t)plane * records->count + at] =
				step >> EVRING_ID_BITS >> 8 * plane;
	}
}

/* Each column starts a block, which gives it its own statistics. */
static long compress(uint8_t *out, size_t room, const uint8_t *data, const struct prefix *prefix)
{
	size_t planes = (size_t)prefix->forms_size + prefix->choices_size, left = 0;
	ZSTD_outBuffer to = { out, room, sizeof(*prefix) };
	ZSTD_CCtx *context = evring_zstd_context();
	ZSTD_inBuffer from = { data, 0, 0 };

	if (!context)
		return -1;
	memcpy(out, prefix, sizeof(*prefix));
	ZSTD_CCtx_setPledgedSrcSize(context, planes + (size_t)NR_PLANES * prefix->nr_records);
	for (int column = -1; column <= NR_PLANES && !left; column++) {
		from.size = column < 0 ? prefix->forms_size :
					 planes + (size_t)column * prefix->nr_records;
		left = ZSTD_compressStream2(context, &to, &from,
					    column < NR_PLANES ? ZSTD_e_flush : ZSTD_e_end);
	}
	ZSTD_freeCCtx(context);
	return left ? -1 : (long)to.pos;
}

long evring_pack_columns(uint8_t *out, size_t room, const uint8_t *in,
			 const struct evring_records *records)
{
	struct prefix prefix = { MAGIC, sizeof(prefix) - 2 * WORD, records->count, 0, 0 };
	size_t count = records->count;
	struct columns columns;
	uint8_t *choices, *planes;
	long size = -1;

	if (count < MIN_RECORDS)
		return -1;
	choices = make_columns(&columns, count, records->ends[count - 1] +
			       count * (2 * MAX_VARINT + NR_PLANES)) ?
		  put_forms(&columns, in, records) : NULL;
	if (choices) {
		planes = put_choices(&columns, choices, count);
		put_times(&columns, planes, in, records);
		prefix.forms_size = choices - columns.data;
		prefix.choices_size = planes - choices;
		size = compress(out, room, columns.data, &prefix);
	}
	free_columns(&columns);
	return size;
}

bool evring_is_columns(const uint8_t *in, size_t size)
{
	return size >= sizeof(struct prefix) && evring_load(in, WORD, false) == MAGIC;
}

/* Return the size of all the records, or -1. */
static long take_choices(struct columns *columns, const struct prefix *prefix)
{
	struct evring_bytes forms = { .at = columns->data, .left = prefix->forms_size };
	struct evring_bytes choices = { .at = forms.at + forms.left, .left = prefix->choices_size };
	long total = 0;

	for (uint32_t i = 0; i < prefix->nr_records; i++) {
		uint32_t choice = take_varint(&choices);

		if (!choice) {
			uint32_t size = take_varint(&forms);

			columns->forms[columns->nr_forms] =
				(struct form){ evring_take(&forms, size), size, 0 };
			choice = ++columns->nr_forms;
		}
		if (forms.overrun || choices.overrun || choice > columns->nr_forms ||
		    columns->forms[choice - 1].size < WORD)
			return -1;
		columns->chosen[i] = choice - 1;
		columns->forms[choice - 1].next++;
		total += columns->forms[choice - 1].size;
	}
	return total;
}

static void put_records(struct columns *columns, uint8_t *out, const uint8_t *planes, size_t count)
{
	uint32_t last = 0;

	place_times(columns);
	for (size_t i = 0; i < count; i++) {
		struct form *form = &columns->forms[columns->chosen[i]];
		uint32_t step = 0, word;

		for (int plane = 0; plane < NR_PLANES; plane++)
			step |= (uint32_t)planes[plane * count + form->next] << 8 * plane;
		form->next++;
		last += step << EVRING_ID_BITS;
		word = evring_load(form->bytes, WORD, false) | (last & time_mask(*form->bytes));
		memcpy(memcpy(out, form->bytes, form->size), &word, WORD);
		out += form->size;
	}
}

long evring_unpack_columns(uint8_t *out, size_t room, const uint8_t *in, size_t size)
{
	size_t count, planes, whole;
	struct columns columns;
	struct prefix prefix;
	long total = -1;

	memcpy(&prefix, in, sizeof(prefix));
	count = prefix.nr_records;
	planes = (size_t)prefix.forms_size + prefix.choices_size;
	whole = planes + NR_PLANES * count;
	if (!count || count > room / WORD || planes > room + count * 2 * MAX_VARINT)
		return -1;
	if (make_columns(&columns, count, whole) &&
	    ZSTD_decompress(columns.data, whole, in, size) == whole)
		total = take_choices(&columns, &prefix);
	if (total > (long)room)
		total = -1;
	if (total >= 0)
		put_records(&columns, out, columns.data + planes, count);
	free_columns(&columns);
	return total;
}
