// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sink that prints activities with their durations, and indents what is inside them. */
#include "analysis/pairing.h"
#include "text/printer.h"

struct tree {
	struct evring_sink sink;
	struct evring_sink *printer;
	struct evring_pairing pairing;
	struct evring_table depths;	/* of the threads that are inside something */
	/* A start is held back until the next event shows whether anything is inside it. */
	struct evring_activity *held;
	const struct evring_event *event;
	bool is_shown;
	int error;
};

static unsigned int *depth_of(struct evring_activity *activity)
{
	return (unsigned int *)activity->data;
}

static unsigned int thread_depth(const struct tree *tree, uint32_t host,
				 const struct evring_event *event)
{
	const int64_t key[] = { host, evring_thread_of(event) };
	const unsigned int *depth = evring_table_find(&tree->depths, key, sizeof(key));

	return depth ? *depth : 0;
}

static int set_thread_depth(struct tree *tree, const struct evring_activity *activity,
			    unsigned int depth)
{
	const int64_t key[] = { activity->class->host, evring_thread_of(&activity->start) };
	unsigned int *place;

	if (!evring_activity_nests(activity))
		return 0;
	place = evring_table_get(&tree->depths, key, sizeof(key), sizeof(*place), "threads");
	if (!place)
		return -errno;
	*place = depth;
	if (!depth)
		evring_table_remove(&tree->depths, place);
	return 0;
}

static int show_held(struct tree *tree)
{
	struct evring_activity *held = tree->held;

	tree->held = NULL;
	if (!held)
		return 0;
	return evring_print_tree_line(tree->printer, &(struct evring_tree_line){
		*depth_of(held), .start = &held->start });
}

static int start(void *user, struct evring_activity *activity)
{
	struct tree *tree = user;
	const struct evring_event *event = tree->event;
	unsigned int depth = thread_depth(tree, activity->class->host, event);
	int error;

	if (evring_activity_is_loose(activity))
		return 0;
	if (activity->parent)
		depth = *depth_of(activity->parent) + 1;
	*depth_of(activity) = depth;
	tree->is_shown = true;
	error = show_held(tree) ?: set_thread_depth(tree, activity, depth + 1);
	if (error)
		return error;
	/* The activity's copy of its start has neither of these. */
	if (!(event->has & EVRING_HAS_DURATION) &&
	    (evring_event_is_stepped(event) || evring_event_trailer_size(event)))
		return evring_print_tree_line(tree->printer,
					      &(struct evring_tree_line){ depth, .start = event });
	tree->held = activity;
	return 0;
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	struct tree *tree = user;
	struct evring_tree_line line = {
		*depth_of(activity), .stop = event, .duration = evring_activity_duration(activity)
	};

	(void)class;
	if (evring_activity_is_loose(activity))
		return 0;
	if (tree->held == activity) {
		line.start = event->has & EVRING_HAS_DURATION ? event : &activity->start;
		tree->held = NULL;
	}
	tree->is_shown = true;
	return show_held(tree) ?: set_thread_depth(tree, activity, line.depth) ?:
	       evring_print_tree_line(tree->printer, &line);
}

static void give_up(void *user, struct evring_activity *activity, enum unpaired why)
{
	struct tree *tree = user;

	(void)why;
	if (tree->held == activity)
		tree->error = show_held(tree);
	if (!tree->error)
		tree->error = set_thread_depth(tree, activity, *depth_of(activity));
}

static int show_other(struct tree *tree, const struct evring_pairing_class *class,
		      const struct evring_event *event)
{
	struct evring_tree_line line = { thread_depth(tree, class->host, event), .other = event };

	for (unsigned int i = event->class->nr_activity_ids; i--;) {
		const uint8_t *id = event->activity_ids + (size_t)i * EVENTHEADER_ACTIVITY_ID_SIZE;
		struct evring_activity *owner = evring_pairing_find(&tree->pairing, class, id);

		if (owner)
			line.depth = *depth_of(owner) + 1;
	}
	return show_held(tree) ?: evring_print_tree_line(tree->printer, &line);
}

static int tree_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct tree *tree = (struct tree *)sink;
	struct evring_pairing_class *class;
	int error;

	if (!event->class) {
		/* A thread whose outermost stop was lost would stay indented for ever. */
		evring_table_clear(&tree->depths, NULL);
		return show_held(tree) ?: evring_pairing_note_loss(&tree->pairing, event) ?:
		       evring_sink_write(tree->printer, event);
	}
	class = evring_pairing_class(&tree->pairing, event);
	if (!class)
		return -errno;
	tree->event = event;
	tree->is_shown = false;
	error = evring_pairing_pair(&tree->pairing, class, event) ?: tree->error;
	return error || tree->is_shown ? error : show_other(tree, class, event);
}

static int tree_flush(struct evring_sink *sink)
{
	return evring_sink_flush(((struct tree *)sink)->printer);
}

static int tree_finish(struct evring_sink *sink)
{
	struct tree *tree = (struct tree *)sink;

	return show_held(tree) ?: evring_sink_finish(tree->printer) ?:
	       evring_pairing_finish(&tree->pairing, tree->pairing.now);
}

static void tree_close(struct evring_sink *sink)
{
	struct tree *tree = (struct tree *)sink;

	evring_pairing_clear(&tree->pairing);
	evring_table_clear(&tree->depths, NULL);
	evring_sink_free(tree->printer);
	free(tree);
}

struct evring_sink *evring_sink_tree(FILE *file, unsigned int flags,
				     const struct evring_span_spec *spans)
{
	static const struct evring_pairing_ops pairing_ops = {
		.data_size = sizeof(unsigned int), .start = start, .stop = stop, .give_up = give_up,
	};
	static const struct evring_sink_ops ops = {
		.write = tree_write,
		.flush = tree_flush,
		.finish = tree_finish,
		.close = tree_close,
	};
	struct tree *tree = calloc(1, sizeof(*tree));

	if (!tree) {
		evring_no_memory();
		return NULL;
	}
	tree->sink.ops = &ops;
	if (!evring_pairing_init(&tree->pairing, &pairing_ops, tree, NULL, spans))
		tree->printer = evring_printer_new(file, flags | EVRING_PRINT_BRIEF, false);
	if (tree->printer)
		return &tree->sink;
	tree_close(&tree->sink);
	return NULL;
}
