// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The uncommon ways to copy a payload. */
#include "payload.h"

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

/* Copy as many whole parts of @payload as fit in @room, and return their size. */
size_t evring_flatten(u8 *to, size_t room, const struct evring_payload *payload)
{
	struct evring_payload part = *payload;

	while (part.nr_spans && evring_payload_size(&part) > room)
		part.fixed_size = part.spans[--part.nr_spans].at;
	if (!part.nr_spans)
		part.fixed_size = min_t(size_t, part.fixed_size, room);
	evring_put_payload(to, &part, false);
	return evring_payload_size(&part);
}
