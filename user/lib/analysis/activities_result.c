// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What was found of activities, as a result. */
#include "analysis/activities.h"

/* In text */
#define MAX_SUMMARY	40
#define MAX_DETAILED	8

/* On a page */
#define MAX_KINDS	200
#define MAX_DRAWN	32
#define MAX_SAMPLES	8000

#define SUMMARY_HEADING	"\n      count    total     self      p50      p99      max  failed\n"

static void add_histogram(struct evring_result *result, const struct histogram *histogram)
{
	evring_percentiles_describe(histogram, result);
	if (histogram->count)
		evring_result_note(result, "  min {min_ns}  p50 {p50_ns}  p90 {p90_ns}  "
				   "p99 {p99_ns}  p99.9 {p999_ns}  max {max_ns}  "
				   "mean {mean_ns}\n\n");
	evring_result_mark(result, RESULT_HISTOGRAM, "histogram");
	for (unsigned int bar = evring_histogram_bar(histogram->min);
	     histogram->count && bar <= evring_histogram_bar(histogram->max); bar++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_DURATION, "from_ns",
				     evring_histogram_edge(bar));
		evring_result_number(result, RESULT_DURATION, "below_ns",
				     evring_histogram_edge(bar + 1));
		evring_result_number(result, RESULT_COUNT, "count", histogram->bars[bar]);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static void add_states(struct evring_result *result, const struct activities *report,
		       const struct kind_report *kind)
{
	static const char *const notes[NR_STATES] = {
		[STATE_RUNNING] = "running {share}", [STATE_WAITING] = "waiting for a CPU {share}",
		[STATE_SLEEPING] = "sleeping {share}", [STATE_INTERRUPTED] = "interrupts {share}",
		[STATE_UNKNOWN] = "unknown {share}",
	};
	const char *separator = "  Their tasks were ";
	double ns[NR_STATES], total = 0;

	for (enum task_state state = 0; state < NR_STATES; state++)
		ns[state] = (double)kind->state_ns[state];
	if (!report->states.has_switches) {
		ns[STATE_UNKNOWN] += ns[STATE_RUNNING];
		ns[STATE_RUNNING] = 0;
	}
	for (enum task_state state = 0; state < NR_STATES; state++)
		total += ns[state];
	evring_result_mark(result, RESULT_LIST, "states");
	for (unsigned int i = 0; ns[STATE_UNKNOWN] < total && i < NR_STATES; i++) {
		enum task_state state = (STATE_RUNNING + i) % NR_STATES;

		if (!ns[state])
			continue;
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_text(result, "state", evring_state_names[state]);
		evring_result_number(result, RESULT_DURATION, "ns",
				     ns[state] < 0x1p64 ? (uint64_t)ns[state] : UINT64_MAX);
		evring_result_real(result, RESULT_SHARE, "share", ns[state] / total);
		evring_result_note(result, separator);
		evring_result_note(result, notes[state]);
		evring_result_mark(result, RESULT_ROW_END, NULL);
		separator = ", ";
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_note(result, *separator == ',' ? "\n" : "");
}

static void add_unpaired(struct evring_result *result, const struct evring_kind *kind)
{
	evring_result_if_any(result, RESULT_COUNT, "broken_by_loss", kind->unpaired[UNPAIRED_LOSS],
			     ", {broken_by_loss} broken by loss");
	evring_result_if_any(result, RESULT_COUNT, "cut_by_ends", kind->unpaired[UNPAIRED_CUT],
			     ", {cut_by_ends} cut by the trace's ends");
	evring_result_if_any(result, RESULT_COUNT, "never_stopped",
			     kind->unpaired[UNPAIRED_ABANDONED], ", {never_stopped} never stopped");
	evring_result_if_any(result, RESULT_COUNT, "repeated_starts",
			     kind->unpaired[UNPAIRED_REPEATED],
			     ", {repeated_starts} started again");
}

static void add_totals(struct evring_result *result, const struct kind_report *kind)
{
	evring_result_text(result, "kind", kind->kind->label);
	evring_result_number(result, RESULT_COUNT, "count", kind->times.histogram.count);
	evring_result_number(result, RESULT_DURATION, "total_ns", kind->total_ns);
	evring_result_number(result, RESULT_DURATION, "self_ns", kind->self_ns);
	evring_result_number(result, RESULT_COUNT, "failed", kind->failed);
}

static void add_drawings(struct evring_result *result, const struct activities *report,
			 const struct kind_report *kind)
{
	const struct evring_report_context *context = report->context;
	size_t nr_drawn = evring_result_room(result, report->nr_kinds, MAX_DRAWN);

	evring_heat_map_describe(kind->times.heat_map, evring_report_offset(context, context->last),
				 result);
	evring_samples_describe(&kind->samples, context->first,
				evring_result_room(result, SIZE_MAX, MAX_SAMPLES) / (nr_drawn ?: 1),
				result);
}

static void add_kind(struct evring_result *result, const struct activities *report,
		     const struct kind_report *own, bool is_drawn)
{
	const struct evring_kind *kind = own->kind;
	bool may_lack = kind->gaps->lost || kind->gaps->count || report->context->is_incomplete;

	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "provider", kind->name->provider);
	evring_result_text(result, "event", kind->name->event);
	evring_result_text(result, "until",
			   kind->rule ? kind->rule->ends[SPAN_STOP].events->rule->pattern : NULL);
	add_totals(result, own);
	evring_result_note(result, kind->rule ? "\n[{kind}..{until}]" : "\n[{kind}]");
	evring_result_note(result, own->failed ? "  {count} complete, {failed} failed" :
						 "  {count} complete");
	add_unpaired(result, kind);
	evring_result_if_any(result, RESULT_COUNT, "overdue", own->overdue,
			     "\n  {overdue} had not stopped after longer than any other took");
	evring_result_number(result, RESULT_BOOL, "may_lack_activities", may_lack);
	evring_result_note(result, "\n");
	if (may_lack)
		evring_result_note(result, "  Some may be lost, and long ones are likelier to be, "
				   "so these figures may be too low.\n");
	add_histogram(result, &own->times.histogram);
	evring_splits_describe(report, own, result);
	if (own->causes.outcome != CAUSES_TOO_FEW || report->states.has_switches)
		evring_result_note(result, own->times.histogram.count ? "\n" : "");
	add_states(result, report, own);
	evring_causes_describe(&own->causes, result);
	evring_slowest_describe(report, own, result);
	if (is_drawn)
		add_drawings(result, report, own);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

static int most_self_time_first(const void *left, const void *right)
{
	const struct kind_report *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->self_ns != b->self_ns)
		return a->self_ns < b->self_ns ? 1 : -1;
	return strcmp(a->kind->label, b->kind->label);
}

/* Only for text: JSON has the same in each kind. */
static int add_summary(struct evring_result *result, const struct activities *report)
{
	size_t count = report->nr_kinds, size = count * sizeof(void *);
	struct kind_report **kinds;

	if (!count || (count == 1 && !report->kinds[0]->kind->is_call))
		return 0;
	kinds = malloc(size);
	if (!kinds)
		return evring_no_memory();
	qsort(memcpy(kinds, report->kinds, size), count, sizeof(void *), most_self_time_first);
	evring_result_mark(result, RESULT_LIST, "_summary");
	evring_result_note(result, SUMMARY_HEADING);
	for (size_t i = 0; i < count && i < MAX_SUMMARY; i++) {
		add_totals(result, kinds[i]);
		evring_percentiles_describe(&kinds[i]->times.histogram, result);
		evring_result_note(result, "  {count:9} {total_ns:8} {self_ns:8} {p50_ns:8} "
				   "{p99_ns:8} {max_ns:8} {failed:7}  {kind}\n");
	}
	evring_result_if_any(result, RESULT_COUNT, "rest",
			     count > MAX_SUMMARY ? count - MAX_SUMMARY : 0,
			     "  and {rest} kinds with less time, which --json lists\n");
	evring_result_mark(result, RESULT_LIST_END, NULL);
	free(kinds);
	return 0;
}

static void add_lack(struct evring_result *result, bool *is_first, const char *what,
		     const char *rule)
{
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "to_see", what);
	evring_result_text(result, "record", rule);
	evring_result_note(result, *is_first ? "\n" : "");
	evring_result_note(result, "To see {to_see}, also record -e '{record}'\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
	*is_first = false;
}

static void add_lacks(struct evring_result *result, const struct activities *report)
{
	const struct span_rules *rules = &report->pairing.rules;
	const struct task_states *states = &report->states;
	bool is_first = true;

	evring_result_mark(result, RESULT_LIST, "lacking");
	for (const struct span_rule *rule = rules->rule; rule < rules->rule + rules->count;
	     rule++) {
		char what[EVRING_MAX_PATTERN + 32];

		if (rule->head != rule || !rule->ends[SPAN_START].is_seen ||
		    rule->ends[SPAN_STOP].is_seen)
			continue;
		snprintf(what, sizeof(what), "the time from %s on",
			 rule->ends[SPAN_START].events->rule->pattern);
		add_lack(result, &is_first, what, rule->ends[SPAN_STOP].events->rule->pattern);
	}
	if (report->nr_kinds && !states->has_switches)
		add_lack(result, &is_first, "when tasks ran, waited for a CPU or slept",
			 "sched:sched_switch,sched:sched_waking");
	else if (report->nr_kinds && !states->has_wakers)
		add_lack(result, &is_first, states->has_wake_ups ? "who woke a task" :
			 "who woke a task, and how much of its sleep was a wait for a CPU",
			 "sched:sched_waking");
	if (report->nr_kinds && !(states->entered & states->exited))
		add_lack(result, &is_first, "the time in interrupts", "irq:*");
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static int add_bounds(struct evring_result *result, const struct activities *report)
{
	int failed = 0;

	evring_result_note(result, report->bounds.count ? "\n" : "");
	evring_result_mark(result, RESULT_LIST, "expected");
	for (unsigned int i = 0; i < report->bounds.count; i++) {
		struct bound_subject subject = { .is_incomplete = report->context->is_incomplete };

		for (unsigned int j = 0; j < report->nr_kinds; j++) {
			const struct kind_report *kind = report->kinds[j];

			if (!kind->bound_counts || !kind->bound_counts[i].applies ||
			    kind->kind->never_stops)
				continue;
			subject.kind = kind->kind;
			subject.histogram = &kind->times.histogram;
			subject.counts = &kind->bound_counts[i];
			failed += !evring_bound_describe(&report->bounds.bound[i], &subject,
							 result);
		}
		if (!subject.kind)
			failed += !evring_bound_describe(&report->bounds.bound[i], &subject,
							 result);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	return failed;
}

int evring_activities_describe(const void *state, struct evring_result *result)
{
	const struct activities *report = state;
	unsigned int rest = report->nr_kinds > MAX_DETAILED ? report->nr_kinds - MAX_DETAILED : 0;
	size_t nr_kinds = evring_result_room(result, report->nr_kinds, MAX_KINDS);
	size_t nr_drawn = result->detail ? evring_result_room(result, nr_kinds, MAX_DRAWN) : 0;
	size_t nr_listed = 0, main_place = 0;

	evring_result_if_any(result, RESULT_COUNT, "untimed", report->pairing.untimed,
			     "Starts and stops that have no time, and are left out: {untimed}\n");
	if (!report->pairing.untimed && !report->nr_kinds)
		evring_result_note(result, report->context->question.rules ?
				   "No activities are selected. To time one of these events to "
				   "another, give --span A..B.\n" :
				   "No activities. Record calls with -e func:NAME or -e syscall, "
				   "or name two events with --span A..B.\n"
				   "In a driver, mark them with EVRING_START and EVRING_STOP.\n");
	if (add_summary(result, report) || evring_failures_describe(&report->failures, result))
		return -ENOMEM;
	evring_result_mark(result, RESULT_LIST, "kinds");
	for (size_t i = 0; i < report->nr_kinds; i++) {
		bool is_main = result->detail && report->kinds[i] == report->main_kind;

		if (i >= nr_kinds && !is_main)
			continue;
		result->is_quiet = i >= MAX_DETAILED;
		add_kind(result, report, report->kinds[i], i < nr_drawn || is_main);
		main_place = is_main ? nr_listed : main_place;
		nr_listed++;
	}
	result->is_quiet = false;
	evring_result_mark(result, RESULT_LIST_END, NULL);
	if (result->detail) {
		evring_result_number(result, RESULT_COUNT, "more_kinds",
				     report->nr_kinds - nr_listed);
		evring_result_number(result, report->main_kind ? RESULT_COUNT : RESULT_NULL,
				     "main_kind", main_place);
	}
	evring_result_if_any(result, RESULT_COUNT, "_rest", rest, "\nThe details of {_rest} faster "
			     "kinds are left out. Name one with -e to see them.\n");
	add_lacks(result, report);
	return add_bounds(result, report);
}
