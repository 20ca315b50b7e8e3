// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * From a tracepoint's record to a payload, which must then walk to its very end.
 * An input is a struct start, its fields and the record.
 */
#include <stdint.h>
#include <stdlib.h>
#include <shared/tracepoint.h>
#include <shared/walk.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct start {
	uint8_t nr_fields;
	uint8_t big_endian;
	uint16_t capacity;
};

/* Bend @from to what callers guarantee, and return the field that it yields. */
static struct evring_field declare(struct evring_tracepoint_field *from, unsigned int index)
{
	struct evring_field field = { .end = index + 1 };
	unsigned int order = from->unit ? __builtin_ctz(from->unit) % 4 : 0;

	from->unit = 1 << order;
	from->text %= 2;
	from->swap = !from->text && from->swap % 2;
	from->place %= EVRING_PLACE_REST + 1;
	if (from->place == EVRING_PLACE_DATA_LOC || from->place == EVRING_PLACE_REL_LOC)
		from->size = sizeof(uint32_t);
	field.encoding = from->text ? EVENTHEADER_ENCODING_ZSTRING8 :
				      EVENTHEADER_ENCODING_VALUE8 + order;
	if (!from->text && from->place != EVRING_PLACE_FIXED) {
		field.array = EVENTHEADER_VAR_ARRAY;
	} else if (!from->text) {
		field.array = EVENTHEADER_CONST_ARRAY;
		field.count = (uint16_t)(from->size / from->unit) ?: 1;
		from->size = field.count * from->unit;
	}
	return field;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct evring_tracepoint_field from[UINT8_MAX];
	struct evring_field fields[UINT8_MAX];
	struct evring_walk walk;
	struct start start;
	uint8_t *payload;
	size_t used;
	long length;

	if (size < sizeof(start))
		return 0;
	memcpy(&start, data, sizeof(start));
	used = sizeof(start) + start.nr_fields * sizeof(*from);
	if (size < used)
		return 0;
	memcpy(from, data + sizeof(start), used - sizeof(start));
	for (unsigned int i = 0; i < start.nr_fields; i++)
		fields[i] = declare(&from[i], i);

	payload = malloc(start.capacity);
	length = evring_tracepoint_payload(from, start.nr_fields, start.big_endian, data + used,
					   size - used, payload, start.capacity);
	if (length >= 0) {
		evring_walk_init(&walk, fields, start.nr_fields, payload, length,
				 start.big_endian ? EVRING_WALK_BIG_ENDIAN : 0);
		if (length > start.capacity || !evring_walk_finish(&walk) || walk.at != walk.end)
			abort();
	}
	free(payload);
	return 0;
}
