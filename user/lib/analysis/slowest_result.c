// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The slowest activities of a kind, as a result. */
#include "analysis/activities.h"
#include "base/spell.h"

#define MAX_COUNTS	8	/* names of common events, in text */
#define MAX_EVENT_ON_PAGE 8192	/* bytes */

static void add_name(struct evring_result *result, const struct report_name *name)
{
	evring_result_text(result, "provider", name->names->provider);
	evring_result_text(result, "event", name->names->event);
}

static void add_events(struct evring_result *result, const struct slow_activity *activity)
{
	evring_result_mark(result, RESULT_LIST, "events");
	for (unsigned int i = 0; i < activity->explanation->nr_lines; i++) {
		const struct listed_event *event = &activity->explanation->lines[i];

		if (result->detail && strlen(event->text) > MAX_EVENT_ON_PAGE)
			continue;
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
	evring_result_if_any(result, RESULT_COUNT, "_rest", rest, ", and {_rest} more");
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
	evring_result_if_any(result, RESULT_DURATION, "other_ns", use->other_ns,
			     ", others {other_ns}");
	if (use->unknown_ns && use->nr_tasks)
		evring_result_note(result, ",");
	evring_result_if_any(result, RESULT_DURATION, "unknown_ns", use->unknown_ns,
			     " unknown {unknown_ns} (task switches are missing)");
	evring_result_number(result, RESULT_BOOL, "in_doubt", use->in_doubt);
	evring_result_note(result, use->in_doubt && !use->unknown_ns ?
			   " (unless task switches are missing here too)\n" : "\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

static void add_explanation(struct evring_result *result, const struct slow_activity *activity)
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
	evring_result_if_any(result, RESULT_COUNT, "lost", explanation->lost,
			     explanation->lost == 1 ?
			     "    lost: up to {lost} event of this time\n" :
			     "    lost: up to {lost} events of this time\n");
	evring_result_mark(result, RESULT_ROW_END, NULL);
}

/* As print spells it, so that it can be given to --begin. Seconds are a number in JSON. */
static void add_time(struct evring_result *result, const struct slow_activity *activity)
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

static void add_state(struct evring_result *result, const struct breakdown *breakdown,
		      enum task_state state, bool *is_first)
{
	static const struct {
		const char *words, *culprit;
	} notes[NR_STATES] = {
		[STATE_RUNNING] = { "running {ns}", NULL },
		[STATE_WAITING] = { "waiting for a CPU {ns}", " (behind " },
		[STATE_SLEEPING] = { "sleeping {ns}", " (woken by " },
		[STATE_INTERRUPTED] = { "interrupts {ns}", " (" },
		[STATE_UNKNOWN] = { "unknown {ns}", NULL },
	};
	struct culprit culprit = state < NR_BLAMED_STATES ? breakdown->culprits[state] :
							    (struct culprit){};

	if (!breakdown->ns[state])
		return;
	evring_result_mark(result, RESULT_ROW, NULL);
	evring_result_text(result, "state", evring_state_names[state]);
	evring_result_number(result, RESULT_DURATION, "ns", breakdown->ns[state]);
	evring_result_text(result, "by", culprit.name && *culprit.name ? culprit.name : NULL);
	evring_result_number(result, culprit.tid ? RESULT_ID : RESULT_NULL, "by_tid", culprit.tid);
	evring_result_note(result, *is_first ? "    its task was " : ", ");
	evring_result_note(result, notes[state].words);
	if (culprit.name) {
		evring_result_note(result, notes[state].culprit);
		evring_result_note(result, *culprit.name ? "{by}" : "thread");
		evring_result_note(result, culprit.tid ? "-{by_tid})" : ")");
	}
	evring_result_mark(result, RESULT_ROW_END, NULL);
	*is_first = false;
}

static void add_breakdown(struct evring_result *result, const struct activities *report,
			  const struct slow_activity *activity)
{
	struct breakdown breakdown = activity->breakdown;
	bool is_first = true;

	if (!report->states.has_switches) {
		breakdown.ns[STATE_UNKNOWN] += breakdown.ns[STATE_RUNNING];
		breakdown.ns[STATE_RUNNING] = 0;
	}
	evring_result_mark(result, RESULT_LIST, "states");
	if (breakdown.ns[STATE_UNKNOWN] < activity_duration(activity)) {
		add_state(result, &breakdown, STATE_RUNNING, &is_first);
		for (enum task_state state = 0; state < STATE_RUNNING; state++)
			add_state(result, &breakdown, state, &is_first);
		evring_result_note(result, "\n");
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}

static void add_details(struct evring_result *result, const struct activities *report,
			const struct slow_activity *activity)
{
	const struct explanation *explanation = activity->explanation;

	if (result->detail) {
		evring_result_number(result, RESULT_DURATION, "offset_ns",
				     evring_report_offset(report->context, activity->begin));
		if (explanation && explanation->place >= evring_result_room(result, SIZE_MAX,
									    REPORT_MAX_CLOSE_UPS))
			explanation = NULL;
	}
	evring_result_mark(result, explanation ? RESULT_ROW : RESULT_NULL, "meanwhile");
	if (explanation)
		add_explanation(result, activity);
	if (explanation && result->detail)
		evring_close_up_describe(explanation->close_up, result);
}

void evring_slowest_describe(const struct activities *report, const struct kind_report *kind,
			     struct evring_result *result)
{
	evring_result_mark(result, RESULT_LIST, "slowest");
	for (unsigned int i = 0; i < kind->nr_slowest; i++) {
		const struct slow_activity *activity = &kind->slowest[i];
		char id[EVRING_SPELL_ROOM];

		*evring_spell_uuid(id, activity->id) = '\0';
		evring_result_mark(result, RESULT_ROW, NULL);
		evring_result_number(result, RESULT_COUNT, "_place", i + 1);
		evring_result_number(result, RESULT_DURATION, "duration_ns",
				     activity_duration(activity));
		add_time(result, activity);
		evring_result_text(result, "activity", id);
		evring_result_note(result, "\n  Slowest {_place}: {duration_ns} from {time}, "
				   "activity {activity}\n");
		add_breakdown(result, report, activity);
		add_details(result, report, activity);
		evring_result_mark(result, RESULT_ROW_END, NULL);
	}
	evring_result_mark(result, RESULT_LIST_END, NULL);
}
