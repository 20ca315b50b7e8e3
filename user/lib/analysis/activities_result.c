// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What was found of activities, as a result. */
#include "analysis/activities.h"
#include "base/spell.h"

#define MAX_COUNTS	8	/* names of common events, in text */

static void add_name(struct evring_result *result, const struct report_name *name)
{
	evring_result_text(result, "provider", name->names->provider);
	evring_result_text(result, "event", name->names->event);
}

/* Text gives @note only for a number other than 0. */
static void add_if_any(struct evring_result *result, enum evring_result_type type, const char *key,
		       uint64_t number, const char *note)
{
	evring_result_number(result, type, key, number);
	if (number)
		evring_result_note(result, note);
}

static void add_events(struct evring_result *result, const struct activity *activity)
{
	evring_result_mark(result, RESULT_LIST, "events");
	for (unsigned int i = 0; i < activity->explanation->nr_lines; i++) {
		const struct listed_event *event = &activity->explanation->lines[i];

		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_DURATION, "offset_ns",
				     (uint64_t)event->time - activity->begin);
		evring_result_number(result, RESULT_BOOL, "own", event->own);
		evring_result_spelled(result, NULL, event->text);
		evring_result_note(result, event->own ? "  * {+offset_ns:8} {}\n" :
							"    {+offset_ns:8} {}\n");
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static void add_counts(struct evring_result *result, const struct explanation *explanation)
{
	uint64_t rest = 0;

	evring_result_mark(result, RESULT_LIST, "also");
	for (unsigned int i = 0; i < explanation->nr_counts; i++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		add_name(result, explanation->counts[i].name);
		evring_result_number(result, RESULT_COUNT, "count",
				     explanation->counts[i].unlisted);
		if (i < MAX_COUNTS)
			evring_result_note(result, i ? ", {count} {provider}:{event}" :
						       "    also: {count} {provider}:{event}");
		else
			rest += explanation->counts[i].unlisted;
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	add_if_any(result, RESULT_COUNT, "_rest", rest, ", and {_rest} more");
	if (explanation->nr_counts)
		evring_result_note(result, "\n");
}

static void add_cpu(struct evring_result *result, const struct cpu_use *use)
{
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_number(result, RESULT_ID, "cpu", use->cpu);
	evring_result_note(result, "    CPU {cpu} ran:");
	evring_result_mark(result, RESULT_LIST, "tasks");
	for (const struct task_time *at = use->tasks; at < use->tasks + use->nr_tasks; at++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_ID, "tid", at->task.tid);
		evring_result_text(result, "comm", at->task.comm);
		evring_result_number(result, RESULT_DURATION, "ns", at->ns);
		evring_result_note(result, at > use->tasks ? ", " : " ");
		evring_result_note(result, at->task.tid ? "{comm} ({tid}) {ns}" : "idle {ns}");
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
	add_if_any(result, RESULT_DURATION, "other_ns", use->other_ns, ", others {other_ns}");
	if (use->unknown_ns && use->nr_tasks)
		evring_result_note(result, ",");
	add_if_any(result, RESULT_DURATION, "unknown_ns", use->unknown_ns,
		   " unknown {unknown_ns} (task switches are missing)");
	evring_result_number(result, RESULT_BOOL, "in_doubt", use->in_doubt);
	evring_result_note(result, use->in_doubt && !use->unknown_ns ?
			   " (unless task switches are missing here too)\n" : "\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

static void add_explanation(struct evring_result *result, const struct activity *activity)
{
	const struct explanation *explanation = activity->explanation;

	add_events(result, activity);
	add_counts(result, explanation);
	evring_result_mark(result, RESULT_LIST, "cpus");
	/* A CPU that no switch tells of is left out. */
	for (unsigned int i = 0; i < explanation->nr_cpus; i++)
		if (explanation->cpus[i].nr_tasks || explanation->cpus[i].unknown_ns)
			add_cpu(result, &explanation->cpus[i]);
	evring_result_mark(result, RESULT_LIST_END, NULL);
	add_if_any(result, RESULT_COUNT, "lost", explanation->lost,
		   explanation->lost == 1 ? "    lost: up to {lost} event of this time\n" :
					    "    lost: up to {lost} events of this time\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

/* As print spells it, so that it can be given to --begin. Seconds are a number in JSON. */
static void add_time(struct evring_result *result, const struct activity *activity)
{
	char text[EVRING_SPELL_ROOM];
	int64_t second;
	uint32_t fraction = evring_split_time(activity->date, &second);

	if (activity->wall_clock) {
		stpcpy(evring_spell_fraction(evring_spell_date(text, second), fraction), "Z");
		evring_result_text(result, "time", text);
	} else {
		*evring_spell_seconds(text, activity->begin) = '\0';
		evring_result_spelled(result, "time", text);
	}
}

static void add_activity(struct evring_result *result, const struct activity *activity,
			 unsigned int place)
{
	char id[EVRING_SPELL_ROOM];

	*evring_spell_uuid(id, activity->key.id) = '\0';
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_number(result, RESULT_COUNT, "_place", place);
	evring_result_number(result, RESULT_DURATION, "duration_ns", activity_duration(activity));
	add_time(result, activity);
	evring_result_text(result, "activity", activity->key.by_thread ? NULL : id);
	evring_result_note(result, "\n  Slowest {_place}: {duration_ns} from {time}");
	evring_result_note(result, activity->key.by_thread ? "\n" : ", activity {activity}\n");
	evring_result_mark(result, activity->explanation ? RESULT_ROW : RESULT_NULL, "meanwhile");
	if (activity->explanation)
		add_explanation(result, activity);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

static void add_histogram(struct evring_result *result, const struct histogram *histogram)
{
	enum evring_result_type type = histogram->count ? RESULT_DURATION : RESULT_NULL;
	uint64_t count = histogram->count;

	evring_result_number(result, type, "min_ns", histogram->min);
	evring_result_number(result, type, "p50_ns", evring_histogram_rank(histogram, 500));
	evring_result_number(result, type, "p90_ns", evring_histogram_rank(histogram, 900));
	evring_result_number(result, type, "p99_ns", evring_histogram_rank(histogram, 990));
	evring_result_number(result, type, "p999_ns", evring_histogram_rank(histogram, 999));
	evring_result_number(result, type, "max_ns", histogram->max);
	evring_result_number(result, type, "mean_ns",
			     count ? (histogram->sum + count / 2) / count : 0);
	if (count)
		evring_result_note(result, "  min {min_ns}  p50 {p50_ns}  p90 {p90_ns}  "
				   "p99 {p99_ns}  p99.9 {p999_ns}  max {max_ns}  "
				   "mean {mean_ns}\n\n");
	evring_result_mark(result, RESULT_HISTOGRAM, "histogram");
	for (unsigned int bar = evring_histogram_bar(histogram->min);
	     count && bar <= evring_histogram_bar(histogram->max); bar++) {
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, type, "from_ns", evring_histogram_edge(bar));
		evring_result_number(result, type, "below_ns", evring_histogram_edge(bar + 1));
		evring_result_number(result, RESULT_COUNT, "count", histogram->bars[bar]);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static void add_kind(struct evring_result *result, const struct report_name *name)
{
	const struct kind *kind = name->kind;

	evring_result_mark(result, RESULT_ROW, NULL);
	add_name(result, name);
	evring_result_number(result, RESULT_COUNT, "count", kind->histogram.count);
	evring_result_note(result, "\n[{provider}:{event}]  {count} complete");
	add_if_any(result, RESULT_COUNT, "broken_by_loss", kind->unpaired[UNPAIRED_LOSS],
		   ", {broken_by_loss} broken by loss");
	add_if_any(result, RESULT_COUNT, "cut_by_ends", kind->unpaired[UNPAIRED_CUT],
		   ", {cut_by_ends} cut by the trace's ends");
	add_if_any(result, RESULT_COUNT, "never_stopped", kind->unpaired[UNPAIRED_ABANDONED],
		   ", {never_stopped} never stopped");
	evring_result_note(result, "\n");
	add_histogram(result, &kind->histogram);
	evring_result_mark(result, RESULT_LIST, "slowest");
	for (unsigned int i = 0; i < kind->nr_slowest; i++)
		add_activity(result, &kind->slowest[i], i + 1);
	evring_result_mark(result, RESULT_LIST_END, NULL);
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

void evring_activities_describe(const void *state, struct evring_result *result)
{
	const struct activities *report = state;

	evring_result_number(result, RESULT_COUNT, "recorded", report->events);
	evring_result_number(result, RESULT_COUNT, "lost", report->lost);
	evring_result_note(result, report->events == 1 ? "{recorded} event, {lost} lost\n" :
							 "{recorded} events, {lost} lost\n");
	add_if_any(result, RESULT_COUNT, "untimed", report->untimed,
		   "Starts and stops that have no time, and are left out: {untimed}\n");
	if (!report->untimed && !report->nr_kinds)
		evring_result_note(result, "No activities. Mark them with EVRING_START and "
				   "EVRING_STOP, or with 'evring emit --start' and '--stop'.\n");
	evring_result_mark(result, RESULT_LIST, "kinds");
	for (unsigned int i = 0; i < report->nr_kinds; i++)
		add_kind(result, report->names[i]);
	evring_result_mark(result, RESULT_LIST_END, NULL);
}
