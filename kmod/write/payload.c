// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The uncommon ways to copy a payload, and how to find a field in one. */
#include "write/payload.h"

const struct evring_layout __evring_terminated;
EXPORT_SYMBOL_GPL(__evring_terminated);

/* Up to here, plain moves are done before a string instruction has got going. */
#define MAX_MOVED	512

/* More than 32 bytes. Larger pieces would let the compiler choose a string instruction. */
void evring_copy_long(u8 *to, const u8 *from, size_t size)
{
	const u8 *last = from + size - 64;
	u8 *end = to + size;

	if (size <= 64) {
		EVRING_COPY_ENDS(to, from, size, 32);
	} else if (size <= MAX_MOVED) {
		do {
			EVRING_COPY_ENDS(to, from, 64, 32);
			to += 64;
			from += 64;
		} while (from < last);
		EVRING_COPY_ENDS(end - 64, last, 64, 32);
	} else {
		memcpy(to, from, size);
	}
}

void evring_put_laid_out(u8 *to, const u8 *from, u32 size, const struct evring_layout *layout)
{
	u32 i, unit = 0;

	if (layout == &__evring_terminated) {
		for (i = 0; i < size; i++)
			to[i] = READ_ONCE(from[i]) ?: '?';
		return;
	}
	for (i = 0; i < layout->nr_members; i++)
		unit += layout->members[i].size;
	__evring_gather(to, from, size / unit, layout);
}

/* The members of a call site's array of structs are all single values. */
static size_t element_size(const struct evring_field *fields, unsigned int index)
{
	size_t size = 0;
	unsigned int i;

	for (i = index; i < fields[index].end; i++)
		size += evring_unit_size(fields[i].encoding);
	return size;
}

/* This follows the MEMBER and SPANS of each kind of item in <evring/private/fields.h>. */
struct evring_site_place evring_site_place(const struct evring_field *fields, unsigned int index)
{
	struct evring_site_place place = {};
	unsigned int i = 0;

	while (i < index) {
		const struct evring_field *field = &fields[i];

		/* A plain struct is no more than its members, which come next. */
		if (!field->array && field->encoding == EVENTHEADER_ENCODING_STRUCT) {
			i++;
			continue;
		}
		if (field->array == EVENTHEADER_CONST_ARRAY) {
			place.offset += field->count * element_size(fields, i);
		} else if (!field->array && evring_is_fixed(field->encoding)) {
			place.offset += evring_unit_size(field->encoding);
		} else {
			/* The struct has the span's terminator or its count. */
			place.offset += field->encoding == EVENTHEADER_ENCODING_ZSTRING8 ? 1 : 2;
			place.span++;
		}
		i = field->end;
	}
	return place;
}
