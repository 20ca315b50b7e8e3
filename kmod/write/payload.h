/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event on its way to the rings, and how its bytes are copied. */
#ifndef _EVRING_PAYLOAD_H
#define _EVRING_PAYLOAD_H

#include <evring/private/site.h>
#include <shared/schema.h>

/* Code that lies on the stack between evring and where an event happened. */
struct evring_callers {
	unsigned long start;		/* of a function, or 0 */
	u32 size;
	u32 nr_beyond;			/* frames that are the tracer's too */
};

/* Where an event comes from, if that is not a call site. */
struct evring_origin {
	unsigned long ip;		/* about where its stack starts, or 0 */
	const struct evring_callers *callers;	/* or NULL */
	pid_t subject;			/* another task that it is about, or 0 */
	u8 extra_preempt;		/* levels that the tracer holds, beyond the usual one */
	u8 padding;			/* as in struct evring_raw */
	u8 channels;			/* that took a call's start, and so take its end */
	bool skip_own : 1;		/* not for a session whose consumer caused it */
	bool ends_call : 1;
	bool never_returns : 1;		/* it starts a call that cannot be too slow */

	/* For one that is written later than it happened */
	struct task_struct *task;
	u64 time;
};

/* Activity ids and fields, as struct evring_span describes them. */
struct evring_payload {
	const void *fixed;
	size_t fixed_size;
	u32 nr_spans;
	const struct evring_span *spans;
};

/* How much of a call site's packed struct, after the ids, and how many spans precede a field. */
struct evring_site_place {
	size_t offset;
	unsigned int span;
};

void evring_copy_long(u8 *to, const u8 *from, size_t size);
void evring_put_laid_out(u8 *to, const u8 *from, u32 size, const struct evring_layout *layout);
struct evring_site_place evring_site_place(const struct evring_field *fields, unsigned int index);

/* Two moves of @width bytes, which overlap as needed, cover up to twice that. */
#define EVRING_COPY_ENDS(to, from, size, width) do {					\
	__builtin_memcpy(to, from, width);					\
	__builtin_memcpy((to) + (size) - (width), (from) + (size) - (width), width); \
} while (0)

/*
 * Payloads are short, and a call to memcpy() would cost more than the copy. With
 * @is_short, a constant that promises at most 32 bytes, there is no call at all.
 */
static __always_inline u8 *evring_move(u8 *to, const u8 *from, size_t size, bool is_short)
{
	if (likely(size >= 8)) {
		if (likely(size <= 16))
			EVRING_COPY_ENDS(to, from, size, 8);
		else if (is_short || size <= 32)
			EVRING_COPY_ENDS(to, from, size, 16);
		else
			evring_copy_long(to, from, size);
	} else if (size >= 4) {
		EVRING_COPY_ENDS(to, from, size, 4);
	} else if (size >= 2) {
		EVRING_COPY_ENDS(to, from, size, 2);
	} else if (size) {
		*to = *from;
	}
	return to + size;
}

static __always_inline u8 *evring_copy(u8 *to, const u8 *from, size_t size)
{
	return evring_move(to, from, size, false);
}

static __always_inline u64 evring_payload_size(const struct evring_payload *payload)
{
	u64 size = payload->fixed_size;
	u32 i;

	for (i = 0; i < payload->nr_spans; i++)
		size += payload->spans[i].size;
	return size;
}

/* @is_short is a constant: whether the fixed part is a struct evring_short. */
static __always_inline void evring_put_payload(u8 *to, const struct evring_payload *payload,
					       bool is_short)
{
	size_t at = payload->nr_spans ? payload->spans[0].at : payload->fixed_size;
	u32 i;

	to = evring_move(to, payload->fixed, at, is_short);
	for (i = 0; i < payload->nr_spans; i++) {
		const struct evring_span span = payload->spans[i];
		u8 *next = to + span.size;

		/* What follows the span goes first, to leave less to keep across a call. */
		at = i + 1 < payload->nr_spans ? payload->spans[i + 1].at : payload->fixed_size;
		if (at != span.at)
			next = evring_move(next, payload->fixed + span.at, at - span.at, is_short);
		if (unlikely(span.layout))
			evring_put_laid_out(to, span.data, span.size, span.layout);
		else
			evring_copy(to, span.data, span.size);
		to = next;
	}
}

#endif
