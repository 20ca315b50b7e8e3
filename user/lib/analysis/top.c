// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counting events by the values of their fields, or summing a field over them. */
#include <math.h>
#include "analysis/analysis.h"
#include "analysis/groups.h"
#include "base/array.h"
#include "model/class_map.h"
#include "select/filter.h"

#define NR_RECENT 64

struct top_row {
	struct group group;
	uint64_t count;
	__int128 sum;
	double real_sum;		/* of the floats among them */
};

struct top_class {
	struct evring_filter_eval *eval;
	struct group_columns columns;
	struct evring_column summed;
	/* Where the class alone decides the row, or with it one number: the rows of late */
	bool has_one_row, has_one_number;
	struct recent_row {
		uint64_t number;
		struct top_row *row;
	} recent[];
};

struct top {
	struct evring_report_context *context;
	uint32_t keys_seen;
	struct groups groups;
	struct evring_class_map classes;
	const struct evring_class **seen;
	size_t nr_seen;
	uint64_t left_out;
	bool has_summed_field, has_numbers, has_floats;
	struct top_row **sorted;
};

static int init(void *state, struct evring_report_context *context)
{
	struct top *top = state;

	top->context = context;
	top->groups.size = sizeof(struct top_row);
	top->groups.needs_values = true;
	return evring_column_list_parse(&top->groups.fields, context->question.by ?: "event",
					"--by");
}

static void free_class(void *class)
{
	free(((struct top_class *)class)->eval);
	free(class);
}

static __attribute__((noinline))
struct top_class *new_class(struct top *top, const struct evring_class *of)
{
	const char *sum = top->context->question.sum;
	struct top_class *class = calloc(1, sizeof(*class) + NR_RECENT * sizeof(*class->recent));

	if (!class)
		return NULL;
	class->eval = evring_filter_eval_new(top->context->question.rules, of);
	if (!class->eval || evring_array_grow(&top->seen, top->nr_seen, sizeof(of)) ||
	    evring_group_columns(&class->columns, &top->groups, of) ||
	    (sum && evring_column_find(&class->summed, of, sum))) {
		free_class(class);
		return NULL;
	}
	if (!class->eval->passes_all && !class->eval->nr_programs)
		return class;
	top->seen[top->nr_seen++] = of;
	if (top->groups.fields.count == 1) {
		class->has_one_row = class->columns.of->source == EVRING_COLUMN_EVENT;
		class->has_one_number = class->columns.of->plain_size;
	}
	top->has_summed_field |= class->summed.source == EVRING_COLUMN_FIELD;
	return class;
}

static int find_row(struct top *top, struct top_class *class, const struct evring_event *event,
		    struct top_row **row)
{
	uint64_t number = class->has_one_number ? evring_plain_bits(class->columns.of, event) : 0;
	struct recent_row *recent = &class->recent[number * 0x9e3779b97f4a7c15ULL >> 58];
	const struct group_source source = { &class->columns, event };
	int error;

	*row = recent->row;
	if (recent->row && recent->number == number)
		return 0;
	error = evring_groups_find(&top->groups, NULL, source, source, (struct group **)row);
	if (class->has_one_row || class->has_one_number)
		*recent = (struct recent_row){ number, *row };
	return error;
}

static bool read_summed(const struct top_class *class, const struct evring_event *event,
			struct evring_value *value)
{
	struct evring_row row;

	evring_row_init(&row, event);
	return evring_row_number(&row, &class->summed, value) &&
	       (value->type != EVRING_ITEM_FLOAT || isfinite(value->f));
}

static int add(void *state, const struct evring_event *event)
{
	struct top_row *row = NULL;
	struct top *top = state;
	const bool sums = top->context->question.sum;
	struct evring_value value;
	struct top_class *class;
	void **slot;

	if (!event->class)
		return 0;
	slot = evring_class_map_slot(&top->classes, event);
	if (slot && !*slot)
		*slot = new_class(top, event->class);
	class = slot ? *slot : NULL;
	if (!class)
		return evring_no_memory();
	if (!evring_filter_eval_passes(class->eval, event, &top->keys_seen)) {
		top->context->unselected++;
		return 0;
	}
	if (!sums || read_summed(class, event, &value)) {
		top->has_numbers = true;
		if (find_row(top, class, event, &row))
			return -errno;
	}
	if (!row) {
		top->left_out++;
		return 0;
	}
	row->count++;
	if (!sums)
		return 0;
	if (value.type == EVRING_ITEM_FLOAT) {
		row->real_sum += value.f;
		top->has_floats = true;
	} else {
		row->sum += value.type == EVRING_ITEM_SIGNED ? (__int128)value.s : value.u;
	}
	return 0;
}

static double sum_of(const struct top_row *row)
{
	return (double)row->sum + row->real_sum;
}

static int largest_first(const void *left, const void *right)
{
	const struct top_row *a = *(void *const *)left, *b = *(void *const *)right;

	if (sum_of(a) != sum_of(b))
		return sum_of(a) < sum_of(b) ? 1 : -1;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return strverscmp(a->group.text, b->group.text);
}

static const struct evring_class *seen_at(void *state, unsigned int index)
{
	const struct top *top = state;

	return index < top->nr_seen ? top->seen[index] : NULL;
}

static int end_pass(void *state)
{
	static const char problem[] = "no selected event has the field";
	struct top *top = state;
	const struct evring_question *question = &top->context->question;
	size_t nr_seen = top->context->recorded > top->context->unselected ? top->nr_seen : 0;

	if (question->rules &&
	    evring_filters_check(question->rules, seen_at, top, top->keys_seen ?: ~0U))
		return evring_fail(ENOMSG, "%s", evring_error());
	if (question->sum && nr_seen && !top->has_numbers && !top->has_summed_field)
		return evring_fail_no_column(problem, question->sum, top->seen, nr_seen);
	if (question->sum && nr_seen && !top->has_numbers)
		return evring_fail(ENOMSG, "'%s' is not a number, so it cannot be summed",
				   question->sum);
	if (evring_groups_end_pass(&top->groups, problem, top->seen, nr_seen))
		return -ENOMSG;
	top->sorted = (struct top_row **)evring_table_sort(&top->groups.all, largest_first);
	return top->sorted ? 0 : -ENOMEM;
}

static void add_sum(struct evring_result *result, const struct top *top, const struct top_row *row)
{
	char text[EVRING_SPELL_ROOM], *at = text + sizeof(text) - 1;
	__uint128_t size = row->sum < 0 ? -(__uint128_t)row->sum : (__uint128_t)row->sum;

	if (top->has_floats) {
		*evring_spell_float(text, sum_of(row), false) = '\0';
		evring_result_spelled(result, "sum", isfinite(sum_of(row)) ? text : "null");
		return;
	}
	if (row->sum >= 0 && size <= UINT64_MAX) {
		evring_result_number(result, RESULT_COUNT, "sum", size);
		return;
	}
	for (*at = '\0'; size; size /= 10)
		*--at = (char)('0' + size % 10);
	if (row->sum < 0)
		*--at = '-';
	evring_result_spelled(result, "sum", at);
}

static int describe(const void *state, struct evring_result *result)
{
	const struct top *top = state;
	const struct evring_question *question = &top->context->question;
	size_t count = top->groups.all.count;
	size_t listed = question->nr_rows && question->nr_rows < count ? question->nr_rows : count;
	double seconds = (double)evring_report_offset(top->context, top->context->last) / 1e9;
	double total = 0;

	for (size_t i = 0; i < count; i++)
		total += question->sum ? fabs(sum_of(top->sorted[i])) :
					 (double)top->sorted[i]->count;
	if (top->context->has_loss || top->context->is_incomplete)
		evring_result_note(result, "What is missing is not counted, so these figures may "
				   "be too low.\n");
	evring_result_if_any(result, RESULT_COUNT, "without_fields", top->left_out,
			     "Events that lack the fields, and are left out: {without_fields}\n");
	if (count)
		evring_result_note(result, question->sum ?
				   "\n              sum  share        count\n" :
				   "\n        count  share   a second\n");
	evring_result_mark(result, RESULT_LIST, "rows");
	for (size_t i = 0; i < listed; i++) {
		const struct top_row *row = top->sorted[i];

		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_group(result, &row->group);
		evring_result_number(result, RESULT_COUNT, "count", row->count);
		if (question->sum)
			add_sum(result, top, row);
		evring_result_real(result, RESULT_SHARE, "share",
				   (question->sum ? fabs(sum_of(row)) : (double)row->count) /
					   total);
		evring_result_real(result, RESULT_REAL, "per_second", (double)row->count / seconds);
		evring_result_note(result, question->sum ?
				   "  {sum:15} {share:6} {count:12}  {_by}\n" :
				   "  {count:11} {share:6} {per_second:10}  {_by}\n");
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_if_any(result, RESULT_COUNT, "more_rows", count - listed,
			     "  and {more_rows} more, which -n 0 lists\n");
	return 0;
}

static void clear(void *state)
{
	struct top *top = state;

	evring_groups_clear(&top->groups, NULL);
	evring_class_map_clear(&top->classes, free_class);
	free(top->sorted);
	free(top->seen);
}

const struct evring_analysis evring_top_analysis = {
	.purposes = 1 << EVRING_PURPOSE_TOP,
	.size = sizeof(struct top),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = describe,
	.clear = clear,
};
