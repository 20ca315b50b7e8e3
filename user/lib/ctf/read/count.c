// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctf/read/count.h"

/* That of a whole record with a compact header. */
static struct ctf_shape record_shape(const struct ctf_cursor *cursor, uint32_t id)
{
	const struct ctf_class *class = id < cursor->nr_ids ? cursor->by_id[id] : NULL;
	size_t head = EVRING_COMPACT_SIZE + cursor->context_size;

	if (!class || !class->is_plain || !class->shape.fixed || cursor->stack_offset)
		return (struct ctf_shape){};
	return (struct ctf_shape){ head + class->shape.fixed, head + class->shape.count_at,
				   class->shape.unit };
}

static void end_packet(struct ctf_counter *counter)
{
	const struct ctf_cursor *cursor = counter->cursor;

	for (uint32_t id = 0; id < EVRING_ID_WIDE; id++) {
		if (counter->by_id[id])
			counter->by_class[cursor->by_id[id]->index] += counter->by_id[id];
		counter->by_id[id] = 0;
	}
	counter->tally.events += cursor->nr_events;
	memcpy(counter->tally.lost, cursor->packet.lost, sizeof(counter->tally.lost));
}

/* Count one event, and more until a record has a shape. Return false at the stream's end. */
static bool count_slowly(struct ctf_counter *counter, ctf_next_packet_fn *next, void *context)
{
	struct ctf_cursor *cursor = counter->cursor;
	struct ctf_record record = {};
	int err = 0;

	for (;;) {
		if (err || cursor->at == cursor->end) {
			if (counter->has_packet)
				end_packet(counter);
			counter->has_packet = next(context, cursor, err);
			if (!counter->has_packet)
				return false;
			for (uint32_t id = 0; id < EVRING_ID_WIDE; id++)
				counter->shapes[id] = record_shape(cursor, id);
			continue;
		}
		err = ctf_cursor_record(cursor, &record);
		if (err || !record.class)
			continue;
		if (!counter->tally.events && cursor->nr_events == 1)
			counter->tally.first = cursor->time;
		counter->tally.last = cursor->time;
		counter->by_class[record.class->index]++;
		if (cursor->at != cursor->end &&
		    counter->shapes[*cursor->at & EVRING_ID_MASK].fixed)
			return true;
	}
}

/* What changes with each record, apart so that it stays in registers. */
struct place {
	const uint8_t *at;
	uint64_t time;
	uint32_t nr_events;
};

static struct place place_of(const struct ctf_counter *counter)
{
	return (struct place){ counter->cursor->at, counter->cursor->time, 0 };
}

static void move_to(struct ctf_counter *counter, struct place place)
{
	counter->cursor->at = place.at;
	counter->cursor->time = place.time;
	counter->cursor->nr_events += place.nr_events;
	counter->tally.last = place.time;
}

/* Return false if the next record has no shape, or is not sound. No branch depends on its class. */
static __always_inline bool count_shaped(struct ctf_counter *counter, struct place *place)
{
	size_t left = counter->cursor->end - place->at, size;
	uint32_t word, id;
	uint64_t time;

	if (left < EVRING_COMPACT_SIZE)
		return false;
	word = ctf_get32(place->at);
	id = word & EVRING_ID_MASK;
	time = ctf_short_time(word, place->time);
	if ((size_t)counter->shapes[id].fixed - 1 >= left ||
	    time > counter->cursor->packet.timestamp_end)
		return false;
	size = ctf_shaped_size(&counter->shapes[id], place->at);
	if (size > left)
		return false;
	*place = (struct place){ place->at + size, time, place->nr_events + 1 };
	counter->by_id[id]++;
	return true;
}

void evring_ctf_count_pair(struct ctf_counter pair[2], ctf_next_packet_fn *next, void *context)
{
	bool goes_on[] = { count_slowly(&pair[0], next, context),
			   pair[1].cursor && count_slowly(&pair[1], next, context) };

	while (goes_on[0] && goes_on[1]) {
		struct place first = place_of(&pair[0]), second = place_of(&pair[1]);
		bool is_second;

		do {
			is_second = count_shaped(&pair[0], &first);
		} while (is_second && count_shaped(&pair[1], &second));
		move_to(&pair[0], first);
		move_to(&pair[1], second);
		goes_on[is_second] = count_slowly(&pair[is_second], next, context);
	}
	for (int i = 0; i < 2; i++) {
		while (goes_on[i]) {
			struct place place = place_of(&pair[i]);

			while (count_shaped(&pair[i], &place))
				;
			move_to(&pair[i], place);
			goes_on[i] = count_slowly(&pair[i], next, context);
		}
	}
}
