// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What happened during the slowest activities. */
#include <stdlib.h>
#include "analysis/activities.h"
#include "text/printer.h"

/* More events of one name than this are common, and are only counted. */
#define MAX_ALIKE	3

/* An event of level critical to warning has its level for a rank, between the first two. */
enum rank { RANK_BOUNDARY, RANK_OWN = EVRING_WARNING + 1, RANK_OTHER };

void evring_explanation_free(struct explanation *explanation)
{
	if (!explanation)
		return;
	for (unsigned int i = 0; i < explanation->nr_lines; i++)
		free(explanation->lines[i].text);
	for (unsigned int i = 0; i < explanation->nr_cpus; i++)
		evring_table_clear(&explanation->cpus[i].times, NULL);
	evring_close_up_free(explanation->close_up);
	free(explanation);
}

static int by_begin(const void *left, const void *right)
{
	const struct slow_activity *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->begin > b->begin) - (a->begin < b->begin);
}

static int add_activity(struct activities *report, struct slow_activity *activity)
{
	const struct evring_question *question = &report->context->question;
	struct explainer *explainer = report->explainer;
	struct explanation *explanation = calloc(1, sizeof(*explanation) +
						 report->names.count * sizeof(struct event_count));

	if (!explanation)
		return evring_no_memory();
	explanation->nr_counts = report->names.count;
	for (int i = 0; i < 2; i++)
		if (activity->cpus[i] >= 0 && (!i || activity->cpus[1] != activity->cpus[0]))
			explanation->cpus[explanation->nr_cpus++].cpu = activity->cpus[i];
	activity->explanation = explanation;
	explanation->place = explainer->count;
	explainer->activities[explainer->count++] = activity;
	if (!question->for_page || explanation->place >= REPORT_MAX_CLOSE_UPS)
		return 0;
	explanation->close_up = evring_close_up_new(activity->id, activity->begin, activity->end,
						    question->spans, explainer->printer);
	return explanation->close_up ? 0 : -ENOMEM;
}

static void observe_state(void *observer, const struct context_key *key, enum task_state state,
			  int64_t begin, int64_t end, struct culprit culprit)
{
	const struct explainer *explainer = observer;

	for (unsigned int i = 0; state != STATE_RUNNING && i < explainer->nr_begun; i++) {
		const struct slow_activity *activity = explainer->activities[i];

		if (activity->explanation->close_up && !memcmp(&activity->task, key, sizeof(*key)))
			evring_close_up_add_state(activity->explanation->close_up, state, begin,
						  end, culprit);
	}
}

int evring_explain_begin(struct activities *report)
{
	struct explainer *explainer = calloc(1, sizeof(*explainer));
	struct kind_report *first;

	if (!explainer)
		return evring_no_memory();
	report->explainer = explainer;
	explainer->printer = evring_sink_print(NULL, report->context->flags);
	if (!explainer->printer)
		return -ENOMEM;
	first = report->context->question.for_page && report->context->nr_listed ?
			report->main_kind : NULL;
	if (first && first->nr_slowest && add_activity(report, first->slowest))
		return -ENOMEM;
	/* Each kind's slowest comes before any kind's second. */
	for (unsigned int place = 0; place < report->context->nr_listed; place++) {
		for (unsigned int i = 0; i < report->nr_kinds; i++) {
			struct kind_report *kind = report->kinds[i];

			if (place < kind->nr_slowest && explainer->count < REPORT_MAX_EXPLAINED &&
			    (place || kind != first) && add_activity(report, &kind->slowest[place]))
				return -ENOMEM;
		}
	}
	qsort(explainer->activities, explainer->count, sizeof(void *), by_begin);
	explainer->several_hosts = report->pairing.hosts.count > 1;
	report->states.observe = observe_state;
	report->states.observer = explainer;
	return explainer->count > 0;
}

/*
 * Events
 */

static bool tells_more(const struct listed_event *a, const struct listed_event *b)
{
	return a->rank != b->rank ? a->rank < b->rank : a->name->events < b->name->events;
}

static void remove_line(struct explanation *explanation, struct listed_event *line)
{
	const struct listed_event *last = &explanation->lines[--explanation->nr_lines];

	free(line->text);
	memmove(line, line + 1, (last - line) * sizeof(*line));
}

static int list_event(struct explainer *explainer, const struct slow_activity *activity,
		      struct listed_event *candidate, const struct evring_event *event)
{
	struct explanation *explanation = activity->explanation;
	struct listed_event *least = explanation->lines;

	if (explanation->nr_lines == REPORT_MAX_LINES) {
		for (unsigned int i = 1; i < REPORT_MAX_LINES; i++)
			if (!tells_more(&explanation->lines[i], least))
				least = &explanation->lines[i];
		if (!tells_more(candidate, least))
			return 0;
		remove_line(explanation, least);
	}
	candidate->text = evring_print_excerpt(explainer->printer, event, explainer->several_hosts,
					       activity->key.id);
	if (!candidate->text)
		return evring_no_memory();
	explanation->lines[explanation->nr_lines++] = *candidate;
	return 0;
}

static bool is_boundary(const struct slow_activity *activity, const struct report_class *class,
			const struct evring_event *event)
{
	const struct evring_span_name *name = class->name->names;
	int64_t cpu = event->has & EVRING_HAS_CPU ? (int64_t)event->cpu : -1;
	int64_t time = report_time(event);
	bool as_start = time == activity->begin && name == activity->names[0] &&
			cpu == activity->cpus[0];
	bool as_stop = time == activity->end && name == activity->names[1] &&
		       cpu == activity->cpus[1];
	struct evring_span_key key;

	if ((!as_start && !as_stop) || class->paired->host != activity->key.host)
		return false;
	if (activity->key.space >= EVRING_SPAN_BY_RULE)
		return true;
	key = evring_span_key(event, name, class->paired->host);
	if (memcmp(&key, &activity->key, sizeof(key)) != 0)
		return false;
	if (event->has & EVRING_HAS_DURATION)
		return as_start && event->duration == activity_duration(activity);
	return event->class->header.opcode == EVENTHEADER_OPCODE_START ? as_start : as_stop;
}

/* Whether @event starts the activity again, or has its id as its own or as its related one. */
static bool is_own(struct explainer *explainer, const struct slow_activity *activity,
		   const struct report_class *class, const struct evring_event *event)
{
	for (unsigned int i = 0; i < class->paired->nr_roles; i++) {
		const struct span_role *role = &class->paired->roles[i];
		struct evring_span_key key = { .host = class->paired->host };

		if (role->end == SPAN_START && role->rule->space == activity->key.space &&
		    evring_span_role_key(role, event, &explainer->scratch, &key))
			return !memcmp(&key, &activity->key, sizeof(key));
	}
	if (activity->key.space || class->paired->host != activity->key.host)
		return false;
	for (size_t i = 0; i < event->class->nr_activity_ids; i++)
		if (!memcmp(event->activity_ids + i * sizeof(activity->key.id), activity->key.id,
			    sizeof(activity->key.id)))
			return true;
	return false;
}

static int note_event(struct explainer *explainer, const struct slow_activity *activity,
		      const struct report_class *class, const struct evring_event *event,
		      bool is_selected)
{
	struct explanation *explanation = activity->explanation;
	bool boundary = is_boundary(activity, class, event);
	struct listed_event line = {
		.time = report_time(event),
		.name = class->name,
		.own = boundary || is_own(explainer, activity, class, event),
	};
	struct event_count *count;
	uint64_t alike;

	if (explanation->close_up && evring_close_up_add(explanation->close_up, event))
		return -errno;
	if (!is_selected && !line.own)
		return 0;
	/* A trace that is still being recorded has grown since the first pass. */
	if (class->name->index >= explanation->nr_counts)
		return 0;
	count = &explanation->counts[class->name->index];
	count->name = class->name;
	alike = line.own ? ++count->own : ++count->others;
	if (boundary)
		line.rank = RANK_BOUNDARY;
	else if (alike > MAX_ALIKE)
		return 0;
	else if (event->has & EVRING_HAS_LEVEL && event->class->names.level <= EVRING_WARNING)
		line.rank = event->class->names.level;
	else
		line.rank = line.own ? RANK_OWN : RANK_OTHER;
	return list_event(explainer, activity, &line, event);
}

static int most_first(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;

	if (a->unlisted != b->unlisted)
		return a->unlisted < b->unlisted ? 1 : -1;
	return a->unlisted ? (int)(a->name->index - b->name->index) : 0;
}

static void settle_events(struct explanation *explanation)
{
	struct event_count *counts = explanation->counts;

	for (unsigned int i = 0; i < explanation->nr_counts; i++)
		counts[i].unlisted = counts[i].own + counts[i].others;
	for (unsigned int i = explanation->nr_lines; i--;) {
		struct listed_event *line = &explanation->lines[i];

		if (line->rank == RANK_OTHER && counts[line->name->index].others > MAX_ALIKE)
			remove_line(explanation, line);
		else
			counts[line->name->index].unlisted--;
	}
	qsort(counts, explanation->nr_counts, sizeof(*counts), most_first);
	while (explanation->nr_counts && !counts[explanation->nr_counts - 1].unlisted)
		explanation->nr_counts--;
}

/*
 * The pass
 */

static void move_to(struct explainer *explainer, int64_t time)
{
	struct slow_activity **activities = explainer->activities;

	while (explainer->nr_begun < explainer->count &&
	       activities[explainer->nr_begun]->begin <= time)
		explainer->nr_begun++;
	for (unsigned int i = explainer->nr_ended; i < explainer->nr_begun; i++) {
		struct slow_activity *activity = activities[i];

		if (activity->end >= time)
			continue;
		evring_close_up_end(activity->explanation->close_up);
		activities[i] = activities[explainer->nr_ended];
		activities[explainer->nr_ended++] = activity;
	}
}

static void note_loss(struct explainer *explainer, const struct evring_event *loss)
{
	for (unsigned int i = 0; i < explainer->nr_begun; i++) {
		const struct slow_activity *activity = explainer->activities[i];

		if (activity->end >= evring_event_steady_time(loss, loss->lost_since))
			activity->explanation->lost += evring_event_total_lost(loss);
	}
}

/* Between the slowest there is nothing to learn, unless of tasks or of loss. */
static void skip_ahead(struct activities *report)
{
	struct explainer *explainer = report->explainer;

	if (explainer->nr_ended < explainer->nr_begun || explainer->nr_begun == explainer->count ||
	    explainer->nr_skipped_to > explainer->nr_begun)
		return;
	explainer->nr_skipped_to = explainer->nr_begun + 1;
	if (report->context->reader && !report->names_tasks && !report->context->has_loss)
		evring_reader_skip(report->context->reader,
				   explainer->activities[explainer->nr_begun]->begin);
}

int evring_explain_event(struct activities *report, const struct report_class *class,
			 const struct evring_event *event)
{
	struct explainer *explainer = report->explainer;
	int64_t time = report_time(event);
	int error = 0;

	if (!(event->has & EVRING_HAS_TIME))
		return 0;
	move_to(explainer, time);
	skip_ahead(report);
	if (!class)
		note_loss(explainer, event);
	else if (class->states.tells == TELLS_SWITCH)
		error = evring_cpus_switch(explainer, class, event);
	if (!error && class && class->states.tells && report->context->question.for_page)
		error = evring_states_add(&report->states, &class->states, class->paired->host,
					  event);
	for (unsigned int i = explainer->nr_ended; class && !error && i < explainer->nr_begun; i++)
		error = note_event(explainer, explainer->activities[i], class, event,
				   report_selects(report, class, event));
	if (error)
		return error;
	return explainer->nr_ended == explainer->count && time > report->needed_until;
}

void evring_explain_end_pass(struct activities *report)
{
	evring_states_flush(&report->states, report->context->last);
	for (unsigned int i = 0; i < report->explainer->count; i++)
		evring_close_up_end(report->explainer->activities[i]->explanation->close_up);
}

int evring_explain_finish(struct activities *report)
{
	struct explainer *explainer = report->explainer;
	int error = 0;

	if (!explainer)
		return 0;
	for (unsigned int i = 0; i < explainer->count; i++) {
		settle_events(explainer->activities[i]->explanation);
		if (evring_cpus_finish(explainer, explainer->activities[i]))
			error = -ENOMEM;
	}
	evring_sink_free(explainer->printer);
	free(explainer->scratch.data);
	evring_table_clear(&explainer->cpus, NULL);
	free(explainer);
	report->explainer = NULL;
	return error;
}
