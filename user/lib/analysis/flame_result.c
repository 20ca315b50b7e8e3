// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* For a page: the frames of its flame graphs that are wide enough to see, even with some zoom. */
#include "analysis/analysis.h"
#include "analysis/flame.h"

#define MAX_FRAMES 6000

static int init(void *state, struct evring_report_context *context)
{
	return evring_flame_init(state, context->question.rules, context->question.spans);
}

static int add(void *state, const struct evring_event *event)
{
	return evring_flame_add(state, event);
}

static int end_pass(void *state)
{
	struct flame *flame = state;
	bool was_misled;

	/* The analysis of activities tells of mistakes in the question. */
	evring_flame_finish(flame);
	was_misled = evring_pairing_was_misled(&flame->pairing);
	evring_pairing_end_pass(&flame->pairing);
	if (!was_misled)
		return 0;
	evring_pairing_rewind(&flame->pairing);
	evring_table_clear(&flame->stacks, NULL);
	evring_table_clear(&flame->calls, NULL);
	return 1;
}

/* So a caller comes before what it calls. */
static int widest_first(const void *left, const void *right)
{
	const struct flame_frame *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->index > b->index) - (a->index < b->index);
}

static int describe_tree(const struct evring_table *tree, const char *key,
			 struct evring_result *result)
{
	struct flame_frame **sorted = (struct flame_frame **)evring_table_sort(tree, widest_first);
	size_t count = 0, listed;
	uint64_t total = 0;

	if (!sorted)
		return -ENOMEM;
	for (; sorted[count] && sorted[count]->total; count++)
		total = evring_add_capped(total, sorted[count]->self);
	listed = evring_result_room(result, count, MAX_FRAMES);
	evring_result_mark(result, RESULT_ROW, key);
	evring_result_number(result, RESULT_COUNT, "total", total);
	evring_result_number(result, RESULT_COUNT, "more_frames", count - listed);
	evring_result_mark(result, RESULT_LIST, "frames");
	for (struct flame_frame **at = sorted; at < sorted + listed; at++) {
		const struct flame_frame *caller = (*at)->caller;

		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_COUNT, "id", (*at)->index + 1);
		evring_result_number(result, RESULT_COUNT, "in", caller ? caller->index + 1 : 0);
		evring_result_text(result, "name", (*at)->name);
		evring_result_number(result, RESULT_COUNT, "total", (*at)->total);
		evring_result_number(result, RESULT_COUNT, "self", (*at)->self);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_mark(result, RESULT_ROW_END, NULL);
	free(sorted);
	return 0;
}

static int describe(const void *state, struct evring_result *result)
{
	const struct flame *flame = state;

	if (!result->detail)
		return 0;
	return describe_tree(&flame->stacks, "stacks", result) ?:
	       describe_tree(&flame->calls, "calls", result);
}

static void clear(void *state)
{
	evring_flame_clear(state);
}

const struct evring_analysis evring_flame_analysis = {
	.page_purposes = 1 << EVRING_PURPOSE_REPORT,
	.size = sizeof(struct flame),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = describe,
	.clear = clear,
};
