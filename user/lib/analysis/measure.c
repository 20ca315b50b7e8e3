// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What each activity adds to the figures of its kind. */
#include <sys/param.h>
#include "analysis/activities.h"
#include "analysis/stop_errno.h"

/* How many callers are searched for one of the same kind. */
#define MAX_CALLERS 256

struct open_measures {
	struct state_mark mark;
	struct child_time children[MAX_CHILD_KINDS];
	struct failed_callees failures;
};

static struct open_measures *measures_of(struct evring_activity *activity)
{
	return (struct open_measures *)activity->data;
}

struct kind_report *evring_kind_report(struct activities *report, struct evring_kind *kind)
{
	struct kind_report *own = kind->owner;

	if (own)
		return own;
	own = calloc(1, sizeof(*own) + report->context->nr_listed * sizeof(*own->slowest));
	if (!own) {
		evring_no_memory();
		return NULL;
	}
	own->kind = kind;
	kind->owner = own;
	return own;
}

static int start(void *user, struct evring_activity *activity)
{
	struct activities *report = user;
	struct kind_report *kind = activity->kind->owner;

	kind = kind ?: evring_kind_report(report, activity->kind);
	if (!kind)
		return -ENOMEM;
	if (!kind->bound_counts) {
		kind->bound_counts = calloc(report->bounds.count + 1, sizeof(*kind->bound_counts));
		if (!kind->bound_counts)
			return evring_no_memory();
		evring_bounds_match(&report->bounds, kind->bound_counts, activity->start.class);
	}
	return evring_states_mark(&report->states, &measures_of(activity)->mark, activity);
}

static void tell_parent(struct open_measures *parent, const struct evring_activity *child)
{
	struct child_time *place = parent->children;
	uint64_t ns = evring_activity_duration(child);

	for (struct child_time *at = place; at < parent->children + MAX_CHILD_KINDS; at++) {
		if (!at->kind || at->kind == child->kind) {
			at->kind = child->kind;
			at->ns += ns;
			return;
		}
		place = at->ns < place->ns ? at : place;
	}
	if (ns > place->ns)
		*place = (struct child_time){ child->kind, ns };
}

static bool is_within_own_kind(const struct evring_activity *activity)
{
	const struct evring_activity *caller = activity->parent;

	for (unsigned int i = 0; caller && i < MAX_CALLERS; i++, caller = caller->parent)
		if (caller->kind == activity->kind)
			return true;
	return false;
}

static int add_time(const struct activities *report, struct distribution *times,
		    const struct evring_activity *activity, bool is_whole_kind)
{
	uint64_t ns = evring_activity_duration(activity);

	if (report->context->question.purpose == EVRING_PURPOSE_DIFF ||
	    (report->context->question.for_page && is_whole_kind)) {
		times->heat_map = times->heat_map ?: calloc(1, sizeof(*times->heat_map));
		if (!times->heat_map ||
		    evring_heat_map_add(times->heat_map,
					evring_report_offset(report->context, activity->begin), ns))
			return evring_no_memory();
	}
	return evring_histogram_add(&times->histogram, ns);
}

static int64_t cpu_of(const struct evring_event *event)
{
	return event->has & EVRING_HAS_CPU ? (int64_t)event->cpu : -1;
}

static void rank(const struct activities *report, struct kind_report *kind,
		 const struct sample_source *source, const struct evring_pairing_class *stop)
{
	const struct evring_activity *activity = source->activity;
	uint64_t duration = evring_activity_duration(activity);
	unsigned int at = kind->nr_slowest;

	kind->nr_slowest += kind->nr_slowest < report->context->nr_listed;
	for (; at && activity_duration(&kind->slowest[at - 1]) < duration; at--)
		if (at < kind->nr_slowest)
			kind->slowest[at] = kind->slowest[at - 1];
	if (at == kind->nr_slowest)
		return;
	kind->slowest[at] = (struct slow_activity){
		.key = activity->key,
		.begin = activity->begin,
		.end = activity->end,
		.date = activity->date,
		.cpus = { cpu_of(&activity->start), cpu_of(source->stop) },
		.names = { activity->class->name, stop->name },
		.wall_clock = source->stop->source->has_epoch,
		.breakdown = *source->breakdown,
		.task = ((const struct open_measures *)activity->data)->mark.key,
	};
	evring_activity_id(activity, kind->slowest[at].id);
}

static const struct evring_named_column *fields_of(struct report_class *class)
{
	class->fields = class->fields ?: evring_class_columns(class->paired->class);
	return class->fields;
}

static int sample(struct activities *report, struct kind_report *kind, struct sample_source *source,
		  struct report_class *stop)
{
	struct sample **place;

	if (evring_samples_draw(&report->sampler, &kind->samples,
				evring_activity_duration(source->activity), &place))
		return -ENOMEM;
	if (!place)
		return 0;
	source->start_fields = fields_of(source->activity->class->owner);
	source->stop_fields = fields_of(stop);
	if (!source->start_fields || !source->stop_fields)
		return -ENOMEM;
	return evring_sample_take(&report->sampler, place, source);
}

static int add_to_groups(struct activities *report, const struct evring_activity *activity,
			 const struct report_class *stop_class, const struct evring_event *stop)
{
	const struct report_class *start_class = activity->class->owner;
	uint32_t splits = activity->kind->marks | !!report->splits->groups.fields.count;
	int error = 0;

	for (; splits && !error; splits &= splits - 1) {
		int i = __builtin_ctz(splits);
		struct group_source first = { &start_class->group_columns[i], &activity->start };
		struct group_source second = { &stop_class->group_columns[i], stop };
		struct group *group;

		error = evring_groups_find(&report->splits[i].groups, activity->kind, first, second,
					   &group);
		if (!error)
			error = add_time(report, &((struct kind_group *)group)->times, activity,
					 false);
	}
	return error;
}

static void add_to_bounds(const struct activities *report, struct kind_report *kind,
			  const struct evring_pairing_class *stop, uint64_t duration)
{
	if (kind->last_stop != stop->name)
		evring_bounds_match(&report->bounds, kind->bound_counts, stop->class);
	kind->last_stop = stop->name;
	evring_bounds_count(&report->bounds, kind->bound_counts, duration, true);
}

/* Both ends of a selected activity are selected, even if neither is by itself. */
static void count_ends(struct activities *report, const struct evring_activity *activity,
		       const struct report_class *class, const struct evring_event *stop)
{
	uint64_t more = !report_selects(report, activity->class->owner, &activity->start) +
			(!report_selects(report, class, stop) &&
			 !(stop->has & EVRING_HAS_DURATION));

	report->context->unselected -= MIN(more, report->context->unselected);
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *paired, const struct evring_event *event)
{
	struct open_measures *own = measures_of(activity);
	struct open_measures *parent = activity->parent ? measures_of(activity->parent) : NULL;
	struct kind_report *kind = activity->kind->owner;
	struct report_class *class = paired->owner;
	uint64_t duration = evring_activity_duration(activity);
	int code = evring_stop_errno(&class->result, event);
	struct activities *report = user;
	struct breakdown breakdown;
	struct sample_source source = { activity, event, .breakdown = &breakdown,
					.children = own->children };

	if (parent)
		tell_parent(parent, activity);
	if (code && evring_failures_add(&report->failures, activity->kind, activity->is_selected,
					code, &own->failures, parent ? &parent->failures : NULL))
		return -errno;
	if (!activity->is_selected)
		return 0;

	kind->failed += !!code;
	kind->self_ns = evring_add_capped(kind->self_ns, duration - activity->children_ns);
	if (!is_within_own_kind(activity))
		kind->total_ns = evring_add_capped(kind->total_ns, duration);
	evring_states_split(&report->states, &own->mark, activity, event, &breakdown);
	for (enum task_state state = 0; state < NR_STATES; state++)
		kind->state_ns[state] += breakdown.ns[state];
	if (report->bounds.count)
		add_to_bounds(report, kind, paired, duration);
	if (report->context->unselected && report->pass == PASS_PAIR)
		count_ends(report, activity, class, event);
	rank(report, kind, &source, paired);
	if (add_time(report, &kind->times, activity, true) || sample(report, kind, &source, class))
		return -errno;
	return add_to_groups(report, activity, class, event);
}

/* A recording with a filter on ret has only the returns. */
static int stop_alone(void *user, struct evring_kind *kind,
		      const struct evring_pairing_class *paired, const struct evring_event *event)
{
	int code = evring_stop_errno(&((const struct report_class *)paired->owner)->result, event);
	struct activities *report = user;
	struct kind_report *own = code ? evring_kind_report(report, kind) : NULL;

	if (!own)
		return code ? -ENOMEM : 0;
	own->failed++;
	return evring_failures_add(&report->failures, kind, true, code, &(struct failed_callees){},
				   NULL);
}

static void give_up(void *user, struct evring_activity *activity, enum unpaired why)
{
	uint64_t waited = evring_activity_duration(activity);
	struct kind_report *kind = activity->kind->owner;
	const struct activities *report = user;

	if (!activity->is_selected || why == UNPAIRED_LOSS || activity->kind->never_stops)
		return;
	kind->overdue += waited > kind->times.histogram.max;
	evring_bounds_count(&report->bounds, kind->bound_counts, waited, false);
}

static void release_class(void *class)
{
	evring_columns_free(((struct report_class *)class)->fields);
	free(((struct report_class *)class)->eval);
	free(((struct report_class *)class)->group_columns);
	free(class);
}

const struct evring_pairing_ops evring_measure_ops = {
	.data_size = sizeof(struct open_measures),
	.start = start,
	.stop = stop,
	.give_up = give_up,
	.stop_alone = stop_alone,
	.release_class = release_class,
};

static void clear_times(struct distribution *times)
{
	evring_histogram_clear(&times->histogram);
	evring_heat_map_free(times->heat_map);
}

static void clear_group(void *group)
{
	clear_times(&((struct kind_group *)group)->times);
}

void evring_measure_clear(struct activities *report)
{
	struct evring_kind *kind;

	evring_table_for_each(kind, &report->pairing.kinds) {
		struct kind_report *own = kind->owner;

		if (!own)
			continue;
		for (unsigned int i = 0; i < own->nr_slowest; i++)
			evring_explanation_free(own->slowest[i].explanation);
		clear_times(&own->times);
		evring_samples_clear(&report->sampler, &own->samples);
		free(own->bound_counts);
		free(own);
		kind->owner = NULL;
	}
	for (unsigned int i = 0; i < report->nr_splits; i++)
		evring_groups_clear(&report->splits[i].groups, clear_group);
	evring_table_clear(&report->failures, NULL);
}
