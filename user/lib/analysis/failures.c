// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "analysis/failures.h"

#define MAX_LISTED	20	/* in text */
#define MAX_ON_PAGE	200
#define MAX_PATH	64	/* callers that are named */

/* An errno on its way up: the call that returned it, and the callee that it came from. */
struct failure {
	const struct evring_kind *kind, *origin;
	struct failure *callee;
	int code;
	unsigned int depth;
	uint64_t count;		/* of selected calls, less those that a selected one passed on */
	size_t index;
};

static struct failure *find_failure(struct evring_table *failures, const struct evring_kind *kind,
				    int code, struct failure *callee)
{
	uintptr_t key[] = { (uintptr_t)kind, (uintptr_t)callee, code };
	struct failure *failure;

	if (callee && callee->kind == kind)
		return callee;
	/* On a path that is too long, each caller takes the place of the one before. */
	if (callee && callee->depth == MAX_PATH) {
		callee = callee->callee;
		key[1] = (uintptr_t)callee;
	}
	failure = evring_table_get(failures, key, sizeof(key), sizeof(*failure), "failing calls");
	if (failure && !failure->kind)
		*failure = (struct failure){
			.kind = kind,
			.origin = callee ? callee->origin : kind,
			.callee = callee,
			.code = code,
			.depth = callee ? callee->depth + 1 : 0,
			.index = failures->count,
		};
	return failure;
}

int evring_failures_add(struct evring_table *failures, const struct evring_kind *kind,
			bool is_selected, int code, const struct failed_callees *own,
			struct failed_callees *caller)
{
	struct failed_callee callee = {};
	struct failure *failure;
	unsigned int at = 0;

	for (unsigned int i = MAX_FAILED_CALLEES; i--;)
		if (own->latest[i].failure && own->latest[i].failure->code == code)
			callee = own->latest[i];
	failure = find_failure(failures, kind, code, callee.failure);
	if (!failure)
		return -errno;
	if (is_selected) {
		if (callee.counted)
			callee.counted->count--;
		callee.counted = failure;
		failure->count++;
	}
	if (!caller)
		return 0;
	while (at < MAX_FAILED_CALLEES - 1 && caller->latest[at].failure &&
	       caller->latest[at].failure->code != code)
		at++;
	memmove(caller->latest + 1, caller->latest, at * sizeof(callee));
	caller->latest[0] = (struct failed_callee){ failure, callee.counted };
	return 0;
}

/* What went furthest is likeliest to be what the user saw. */
static int longest_first(const void *left, const void *right)
{
	const struct failure *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->depth != b->depth)
		return a->depth < b->depth ? 1 : -1;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return (a->index > b->index) - (a->index < b->index);
}

static void describe_callers(const struct failure *failure, struct evring_result *result)
{
	if (!failure->callee)
		return;
	describe_callers(failure->callee, result);
	evring_result_text(result, NULL, failure->kind->label);
	evring_result_note(result, failure->depth == 1 ? ", and was returned by {}" : ", {}");
}

static void describe_failure(const struct failure *failure, struct evring_result *result)
{
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_number(result, RESULT_COUNT, "count", failure->count);
	evring_result_number(result, RESULT_ID, "errno", failure->code);
	evring_result_text(result, "error", evring_errno_name(failure->code));
	evring_result_text(result, "began_in", failure->origin->label);
	evring_result_note(result, evring_errno_name(failure->code) ? "  {count:7} {error}" :
								      "  {count:7} errno {errno}");
	evring_result_note(result, " began in [{began_in}]");
	evring_result_mark(result, RESULT_LIST, "returned_by");
	describe_callers(failure, result);
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_note(result, "\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

int evring_failures_describe(const struct evring_table *failures, struct evring_result *result)
{
	struct failure **sorted = (struct failure **)evring_table_sort(failures, longest_first);
	uint64_t listed = 0, more = 0;

	if (!sorted)
		return -ENOMEM;
	evring_result_mark(result, RESULT_LIST, "failures");
	for (struct failure **at = sorted; *at; at++) {
		if (!(*at)->count)
			continue;
		if (listed == evring_result_room(result, SIZE_MAX, MAX_ON_PAGE)) {
			more++;
			continue;
		}
		if (!listed)
			evring_result_note(result, "\nCalls that failed\n");
		result->is_quiet = ++listed > MAX_LISTED;
		describe_failure(*at, result);
	}
	result->is_quiet = false;
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_if_any(result, RESULT_COUNT, "_rest",
			     listed > MAX_LISTED ? listed - MAX_LISTED : 0,
			     "  and {_rest} more, which --json lists\n");
	if (more)
		evring_result_number(result, RESULT_COUNT, "more_failures", more);
	free(sorted);
	return 0;
}
