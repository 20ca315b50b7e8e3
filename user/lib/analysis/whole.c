// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/pairing.h"
#include "analysis/whole.h"

struct selection {
	struct evring_buffer *kept;
	uint64_t index;			/* of the present event */
};

static void set(const struct selection *selection, uint64_t index, bool is_kept)
{
	uint8_t *byte = &selection->kept->data[index / 8];

	*byte = (*byte & ~(1 << index % 8)) | is_kept << index % 8;
}

static int start(void *user, struct evring_activity *activity)
{
	*(uint64_t *)activity->data = ((const struct selection *)user)->index;
	return 0;
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	const struct selection *selection = user;

	(void)class;
	(void)event;
	if (!evring_activity_is_loose(activity)) {
		set(selection, *(uint64_t *)activity->data, activity->is_selected);
		set(selection, selection->index, activity->is_selected);
	}
	return 0;
}

static int add(struct selection *selection, struct evring_pairing *pairing,
	       const struct evring_event *event)
{
	struct evring_pairing_class *class = evring_pairing_class(pairing, event);
	int error;

	if (!class)
		return -errno;
	class->owner = class->owner ?: evring_filter_eval_new(pairing->selection, event->class);
	evring_buffer_put(selection->kept, "", selection->index % 8 == 0);
	if (!class->owner || selection->kept->failed)
		return evring_no_memory();
	set(selection, selection->index,
	    evring_filter_eval_passes(class->owner, event, &pairing->keys_seen));
	error = evring_pairing_pair(pairing, class, event);
	selection->index++;
	return error;
}

int evring_select_whole(struct evring_buffer *kept, struct evring_reader *reader,
			const struct evring_rules *rules, const struct evring_span_spec *spans)
{
	static const struct evring_pairing_ops ops = {
		.data_size = sizeof(uint64_t), .start = start, .stop = stop, .release_class = free,
	};
	struct selection selection = { .kept = kept };
	const struct evring_event *event;
	struct evring_pairing pairing;
	int error = evring_pairing_init(&pairing, &ops, &selection, rules, spans), got;

	/* The second reading comes to any damage too, and tells of it. */
	while (!error && (got = evring_reader_next(reader, &event)))
		if (got > 0 && event->class)
			error = add(&selection, &pairing, event);
	error = error ?: evring_pairing_finish(&pairing, pairing.now);
	evring_pairing_clear(&pairing);
	return error;
}
