// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/flame.h"
#include "model/symbols.h"

static struct flame_frame *find_frame(struct flame *flame, struct evring_table *tree,
				      struct flame_frame *caller, const char *name)
{
	size_t size = strlen(name) + 1;
	struct flame_frame *frame;

	if (caller && caller->depth == FLAME_MAX_DEPTH)
		return caller;
	evring_buffer_put(&flame->key, &caller, sizeof(caller));
	evring_buffer_put(&flame->key, name, size);
	frame = evring_table_get_built(tree, &flame->key, sizeof(*frame) + size,
				       "different stacks");
	if (frame && !frame->depth) {
		frame->caller = caller;
		frame->depth = caller ? caller->depth + 1 : 1;
		frame->index = tree->count - 1;
		memcpy(frame->name, name, size);
	}
	return frame;
}

static struct flame_frame **frame_of(struct evring_activity *activity)
{
	return (struct flame_frame **)activity->data;
}

static int start(void *user, struct evring_activity *activity)
{
	const struct evring_kind *kind = activity->kind;
	bool is_function = kind->is_call && !strcmp(kind->name->provider, EVRING_FUNCTIONS);
	struct flame *flame = user;

	*frame_of(activity) = find_frame(flame, &flame->calls,
					 activity->parent ? *frame_of(activity->parent) : NULL,
					 is_function ? kind->name->event : kind->label);
	return *frame_of(activity) ? 0 : -errno;
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	struct flame_frame *frame = *frame_of(activity);

	(void)user;
	(void)class;
	(void)event;
	if (activity->is_selected)
		frame->self = evring_add_capped(frame->self, evring_activity_duration(activity) -
						activity->children_ns);
	return 0;
}

int evring_flame_init(struct flame *flame, const struct evring_rules *selection,
		      const struct evring_span_spec *specs)
{
	static const struct evring_pairing_ops ops = {
		.data_size = sizeof(struct flame_frame *), .start = start, .stop = stop,
	};

	*flame = (struct flame){};
	return evring_pairing_init(&flame->pairing, &ops, flame, selection, specs);
}

static int add_stack(struct flame *flame, const struct evring_event *event)
{
	struct flame_frame *frame = NULL;
	char text[EVRING_SPELL_ROOM];

	if (evring_event_comm(event, text) && *text) {
		frame = find_frame(flame, &flame->stacks, NULL, text);
		if (!frame)
			return -errno;
	}
	for (unsigned int i = event->stack_depth; i--;) {
		uint64_t address, offset;
		const struct evring_symbol *symbol = evring_frame_symbol(event, i, &offset);

		if (!symbol && evring_event_frame(event, i, &address))
			*evring_spell_hex(text, address) = '\0';
		frame = find_frame(flame, &flame->stacks, frame, symbol ? symbol->name : text);
		if (!frame)
			return -errno;
	}
	if (frame)
		frame->self++;
	return 0;
}

int evring_flame_add(struct flame *flame, const struct evring_event *event)
{
	const struct evring_rules *selection = flame->pairing.selection;

	if (event->class && event->has & EVRING_CONTEXT_STACK && event->stack_depth &&
	    (!selection || evring_rules_select(selection, event->class)) && add_stack(flame, event))
		return -errno;
	return evring_pairing_add(&flame->pairing, event);
}

static void add_up(struct evring_table *tree)
{
	struct flame_frame *frame;

	evring_table_for_each(frame, tree)
		for (struct flame_frame *at = frame; at && frame->self; at = at->caller)
			at->total = evring_add_capped(at->total, frame->self);
}

int evring_flame_finish(struct flame *flame)
{
	add_up(&flame->stacks);
	add_up(&flame->calls);
	return evring_pairing_finish(&flame->pairing, flame->pairing.now);
}

void evring_flame_clear(struct flame *flame)
{
	evring_pairing_clear(&flame->pairing);
	evring_table_clear(&flame->stacks, NULL);
	evring_table_clear(&flame->calls, NULL);
	free(flame->key.data);
}
