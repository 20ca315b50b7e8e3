// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The analysis of activities: its passes, and the classes of its events. */
#include "analysis/activities.h"
#include "analysis/stop_errno.h"
#include "base/array.h"

static int init(void *state, struct evring_report_context *context)
{
	const struct evring_question *question = &context->question;
	struct activities *report = state;
	int error;

	report->context = context;
	report->needed_until = INT64_MIN;
	report->nr_splits = 1;
	for (unsigned int i = 0; i < REPORT_MAX_SPLITS; i++) {
		report->splits[i].groups.size = sizeof(struct kind_group);
		report->splits[i].groups.limit = REPORT_MAX_GROUPS;
	}
	error = evring_pairing_init(&report->pairing, &evring_measure_ops, report, question->rules,
				    question->spans);
	if (error)
		return error;
	error = evring_column_list_parse(&report->splits->groups.fields, question->by, "--by");
	return error ?: evring_bounds_init(&report->bounds, question->bounds);
}

static void clear(void *state)
{
	struct activities *report = state;

	evring_explain_finish(report);
	evring_measure_clear(report);
	evring_pairing_clear(&report->pairing);
	evring_states_clear(&report->states);
	evring_sampler_clear(&report->sampler);
	evring_bounds_clear(&report->bounds);
	evring_table_clear(&report->names, NULL);
	for (unsigned int i = 0; i < report->nr_splits; i++)
		free(report->splits[i].sorted);
	free(report->kinds);
}

static __attribute__((noinline))
int add_class(struct activities *report, struct evring_pairing_class *paired)
{
	size_t nr_names = report->names.count;
	struct report_name *name = evring_table_get(&report->names, &paired->name, sizeof(void *),
						    sizeof(*name), "kinds of events");
	struct report_class *class = name ? calloc(1, sizeof(*class)) : NULL;

	if (!class)
		return name ? evring_no_memory() : -errno;
	if (!name->names)
		*name = (struct report_name){ .names = paired->name, .index = nr_names };
	paired->owner = class;
	class->name = name;
	class->paired = paired;
	class->result = evring_result_field(paired->class);
	report->names_tasks |= evring_scheduler_names_tasks(paired->class);
	class->eval = evring_filter_eval_new(report->context->question.rules, paired->class);
	class->group_columns = calloc(report->nr_splits, sizeof(*class->group_columns));
	if (!class->eval || !class->group_columns)
		return evring_no_memory();
	for (unsigned int i = 0; i < report->nr_splits; i++)
		if (evring_group_columns(&class->group_columns[i], &report->splits[i].groups,
					 paired->class))
			return -ENOMEM;
	return evring_states_class(&class->states, paired->class);
}

static int add_loss(struct activities *report, const struct evring_event *loss)
{
	if (report->pass == PASS_EXPLAIN)
		return evring_explain_event(report, NULL, loss);
	if (report->pass != PASS_PAIR)
		return 0;
	if (loss->has & EVRING_HAS_TIME)
		report->needed_until = report_time(loss);
	return evring_pairing_note_loss(&report->pairing, loss) ?:
	       evring_states_note_loss(&report->states, loss);
}

static int add(void *state, const struct evring_event *event)
{
	struct activities *report = state;
	struct evring_pairing_class *paired;
	struct report_class *class;

	if (!event->class)
		return add_loss(report, event);
	paired = evring_pairing_class(&report->pairing, event);
	if (!paired || (!paired->owner && add_class(report, paired)) || !paired->owner)
		return -errno;
	class = paired->owner;
	if (report->pass == PASS_EXPLAIN)
		return evring_explain_event(report, class, event);
	if (report->pass == PASS_PAIR && report_selects(report, class, event))
		class->name->events++;
	else if (report->pass == PASS_PAIR)
		report->context->unselected++;
	if (class->states.tells == TELLS_SWITCH && report->pass == PASS_PAIR)
		report->needed_until = report_time(event);
	if (class->states.tells &&
	    evring_states_add(&report->states, &class->states, paired->host, event))
		return -errno;
	if (!paired->is_paired && !(event->has & EVRING_HAS_DURATION))
		return 0;
	return evring_pairing_pair(&report->pairing, paired, event);
}

static int slowest_kind_first(const void *left, const void *right)
{
	const struct kind_report *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->times.histogram.max != b->times.histogram.max)
		return a->times.histogram.max < b->times.histogram.max ? 1 : -1;
	return strcmp(a->kind->label, b->kind->label);
}

/* The user's own activities matter more than block requests, and those more than the rest. */
static int interest_of(const struct kind_report *own)
{
	const struct evring_kind *kind = own->kind;
	bool is_own = kind->rule ? kind->rule->is_asked : strncmp(kind->label, "syscall:", 8) != 0;
	int interest = is_own ? 4 : strncmp(kind->label, "block:", 6) ? 0 : 2;

	/* Of the rest, many are meant to wait. */
	if (interest && own->overdue)
		return interest + 1;
	return own->times.histogram.count ? interest : -1;
}

static void choose_main_kind(struct activities *report)
{
	int most = -1;

	report->main_kind = NULL;
	for (unsigned int i = 0; i < report->nr_kinds; i++) {
		if (interest_of(report->kinds[i]) <= most)
			continue;
		report->main_kind = report->kinds[i];
		most = interest_of(report->main_kind);
	}
}

static int slowest_group_first(const void *left, const void *right)
{
	const struct kind_group *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t a_mean = evring_histogram_mean(&a->times.histogram);
	uint64_t b_mean = evring_histogram_mean(&b->times.histogram);

	if (a_mean != b_mean)
		return a_mean < b_mean ? 1 : -1;
	return strverscmp(a->group.text, b->group.text);
}

/* One of the kernel's pairs is no kind of activity in a trace that has only its starts. */
static bool is_listed(const struct evring_kind *kind)
{
	const struct kind_report *own = kind->owner;
	uint64_t any = own ? own->times.histogram.count : 0;

	for (int why = 0; why < NR_UNPAIRED; why++)
		any |= kind->unpaired[why];
	return any && kind->is_selected && (!kind->rule || kind->rule->ends[SPAN_STOP].is_seen);
}

static int conclude(struct activities *report)
{
	uint64_t length = evring_report_offset(report->context, report->context->last);
	struct kind_group *group;
	struct evring_kind *kind;

	evring_table_for_each(kind, &report->pairing.kinds) {
		struct kind_report *own;

		if (!is_listed(kind))
			continue;
		own = evring_kind_report(report, kind);
		if (!own || evring_array_grow(&report->kinds, report->nr_kinds, sizeof(own)) ||
		    evring_causes_find(&own->causes, &own->samples, &own->times.histogram,
				       report->states.has_switches))
			return -ENOMEM;
		evring_heat_map_fit(own->times.heat_map, length);
		report->kinds[report->nr_kinds++] = own;
	}
	if (report->nr_kinds)
		qsort(report->kinds, report->nr_kinds, sizeof(void *), slowest_kind_first);
	choose_main_kind(report);
	for (unsigned int i = 0; i < report->nr_splits; i++) {
		struct split *split = &report->splits[i];

		evring_table_for_each(group, &split->groups.all)
			evring_heat_map_fit(group->times.heat_map, length);
		split->sorted = (void *)evring_table_sort(&split->groups.all, slowest_group_first);
		if (!split->sorted)
			return -ENOMEM;
	}
	return 0;
}

static int end_pairing(struct activities *report)
{
	struct evring_pairing *pairing = &report->pairing;
	struct groups *asked = &report->splits->groups;
	int error = evring_pairing_finish(pairing, report->context->last);

	if (!error)
		error = evring_groups_end_pass(asked, "no activity has the field",
					       pairing->selected,
					       asked->all.count ? pairing->nr_selected : 0);
	evring_pairing_end_pass(pairing);
	return error;
}

/* Return 1 if the activities must be paired again, 0 if not, or an error. */
static int needs_second_pass(struct activities *report)
{
	const struct evring_question *question = &report->context->question;
	int splits = 0;

	if (question->for_page && question->purpose == EVRING_PURPOSE_REPORT)
		splits = evring_splits_choose(report);
	if (splits)
		return splits < 0 ? splits : 1;
	return report->pairing.kinds.count && (evring_pairing_was_misled(&report->pairing) ||
					       evring_states_were_misled(&report->states));
}

static int end_pass(void *state)
{
	struct activities *report = state;
	int result;

	if (report->pass == PASS_EXPLAIN) {
		evring_explain_end_pass(report);
		evring_pairing_end_pass(&report->pairing);
		return evring_explain_finish(report);
	}
	result = end_pairing(report);
	if (!result && report->pass == PASS_PAIR)
		result = needs_second_pass(report);
	if (result < 0)
		return result;
	evring_states_rewind(&report->states);
	report->pass = result ? PASS_PAIR_AGAIN : PASS_EXPLAIN;
	if (!result)
		return conclude(report) ?: evring_explain_begin(report);
	evring_measure_clear(report);
	evring_pairing_rewind(&report->pairing);
	return 1;
}

const struct evring_analysis evring_activities_analysis = {
	.purposes = 1 << EVRING_PURPOSE_REPORT | 1 << EVRING_PURPOSE_DIFF,
	.size = sizeof(struct activities),
	.init = init,
	.add = add,
	.end_pass = end_pass,
	.describe = evring_activities_describe,
	.clear = clear,
};
