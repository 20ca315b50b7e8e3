// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fnmatch.h>
#include <sys/param.h>
#include "analysis/pairing.h"
#include "base/array.h"

/* Past this, as past the limits of spans.h, the oldest is abandoned. */
#define MAX_OPEN_MEMORY (256 << 20)

/* Activities up to this size all get as much, so that the memory of one will do for the next. */
#define USUAL_PAYLOAD	96
#define MAX_SPARE	256

/* What the selection makes of the activities between two classes. */
struct selector {
	struct selector *next;
	const struct evring_pairing_class *stop;
	struct evring_filter_eval *eval;
};

int evring_pairing_init(struct evring_pairing *pairing, const struct evring_pairing_ops *ops,
			void *user, const struct evring_rules *selection,
			const struct evring_span_spec *specs)
{
	*pairing = (struct evring_pairing){ .ops = ops, .user = user, .selection = selection };
	evring_spans_init(&pairing->spans);
	return evring_span_rules_init(&pairing->rules, specs);
}

/*
 * Classes and kinds
 */

static struct evring_kind *find_kind(struct evring_pairing *pairing,
				     const struct evring_pairing_class *class,
				     const struct span_rule *rule)
{
	struct evring_span_name *name = class->name;
	const void *key[] = { name, rule };
	size_t size = strlen(name->provider) + strlen(name->event) + sizeof(":");
	struct evring_kind *kind = evring_table_get(&pairing->kinds, key, sizeof(key),
						    sizeof(*kind) + size, "kinds of activities");

	if (!kind || kind->name)
		return kind;
	kind->name = name;
	kind->rule = rule;
	kind->is_call = !rule && evring_class_is_call(class->class);
	kind->gaps = kind->is_call ? &pairing->call_gaps : &pairing->gaps;
	if (rule)
		kind->gaps = &rule->gaps;
	snprintf(kind->label, size, "%s:%s", name->provider, name->event);
	kind->never_stops = !fnmatch("@(syscall:|syscalls:sys_enter_)exit?(_group)", kind->label,
				     FNM_EXTMATCH);
	return kind;
}

static int find_roles(struct evring_pairing *pairing, struct evring_pairing_class *class)
{
	for (enum span_end end = 0; end < NR_SPAN_ENDS; end++) {
		for (unsigned int i = 0; i < pairing->rules.count; i++) {
			struct span_role role;
			int got = evring_span_role(&role, &pairing->rules.rule[i], end,
						   class->class);

			if (got < 0)
				return got;
			if (!got)
				continue;
			role.kind = find_kind(pairing, class, role.rule->head);
			if (!role.kind ||
			    evring_array_grow(&class->roles, class->nr_roles, sizeof(role))) {
				free(role.condition);
				return -errno;
			}
			class->roles[class->nr_roles++] = role;
		}
	}
	class->is_paired = class->nr_roles || evring_class_is_marked(class->class);
	return 0;
}

static void free_class(void *value)
{
	struct evring_pairing_class *class = value;

	for (struct selector *selector = class->selectors, *next; selector; selector = next) {
		next = selector->next;
		free(selector->eval);
		free(selector);
	}
	for (unsigned int i = 0; i < class->nr_roles; i++)
		free(class->roles[i].condition);
	free(class->roles);
	if (class->owner)
		class->ops->release_class(class->owner);
	free(class);
}

static int list_class(const struct evring_class ***list, size_t *count,
		      const struct evring_class *class)
{
	if (evring_array_grow(list, *count, sizeof(class)))
		return -ENOMEM;
	(*list)[(*count)++] = class;
	return 0;
}

static int note_selected(struct evring_pairing *pairing, struct evring_pairing_class *class)
{
	if (class->is_in_selected)
		return 0;
	class->is_in_selected = true;
	return list_class(&pairing->selected, &pairing->nr_selected, class->class);
}

struct evring_pairing_class *evring_pairing_add_class(struct evring_pairing *pairing,
						      const struct evring_event *event)
{
	const char *name = event->source->host ?: "";
	uint32_t *host = evring_table_get(&pairing->hosts, name, strlen(name), sizeof(*host),
					  "hosts");
	struct evring_pairing_class *class = host ? calloc(1, sizeof(*class)) : NULL;

	if (!class) {
		evring_no_memory();
		return NULL;
	}
	*host = *host ?: pairing->hosts.count;
	class->ops = pairing->ops;
	class->host = *host;
	class->class = event->class;
	class->name = evring_spans_name(&pairing->spans, event->class);
	if (class->name && !find_roles(pairing, class) &&
	    !list_class(&pairing->seen, &pairing->nr_seen, event->class) &&
	    (!pairing->selection || !evring_rules_select(pairing->selection, event->class) ||
	     !note_selected(pairing, class)))
		return class;
	free_class(class);
	return NULL;
}

/*
 * Selection
 */

static const struct selector *find_selector(struct evring_pairing *pairing,
					    struct evring_pairing_class *start,
					    struct evring_pairing_class *stop)
{
	struct selector *selector = start->selectors;

	while (selector && selector->stop != stop)
		selector = selector->next;
	if (selector)
		return selector;
	selector = malloc(sizeof(*selector));
	if (!selector)
		return NULL;
	selector->stop = stop;
	selector->eval = evring_filter_eval_for_pair(pairing->selection, start->class, stop->class);
	if (!selector->eval || ((selector->eval->passes_all || selector->eval->nr_programs) &&
				(note_selected(pairing, start) || note_selected(pairing, stop)))) {
		free(selector->eval);
		free(selector);
		return NULL;
	}
	selector->next = start->selectors;
	start->selectors = selector;
	return selector;
}

/* Return 1 if the selection takes an activity with these ends, 0 if not, or an error. */
static inline int is_selected(struct evring_pairing *pairing, struct evring_kind *kind,
			      struct evring_pairing_class *start_class,
			      const struct evring_event *start,
			      struct evring_pairing_class *stop_class,
			      const struct evring_event *stop)
{
	const struct selector *selector = start_class->selectors;

	if (!selector || selector->stop != stop_class)
		selector = find_selector(pairing, start_class, stop_class);
	if (!selector)
		return evring_no_memory();
	kind->is_selected |= selector->eval->passes_all || selector->eval->nr_programs;
	return evring_filter_eval_passes_pair(selector->eval, start, stop, &pairing->keys_seen);
}

/*
 * Activities
 */

static const uint8_t *keep(uint8_t **space, const void *data, size_t size)
{
	const uint8_t *copy = *space;

	if (size)
		*space = mempcpy(*space, data, size);
	return copy;
}

static size_t usual_size(const struct evring_pairing *pairing)
{
	return sizeof(struct evring_activity) + pairing->ops->data_size + USUAL_PAYLOAD;
}

static struct evring_activity *allocate(struct evring_pairing *pairing, size_t size)
{
	struct evring_activity *activity = pairing->spare;

	if (activity && size <= activity->size) {
		pairing->spare = activity->parent;
		pairing->nr_spare--;
		return activity;
	}
	size = MAX(size, usual_size(pairing));
	activity = malloc(size);
	if (activity)
		activity->size = size;
	return activity;
}

static void deallocate(struct evring_pairing *pairing, struct evring_activity *activity)
{
	if (pairing->nr_spare == MAX_SPARE || activity->size != usual_size(pairing)) {
		free(activity);
		return;
	}
	activity->parent = pairing->spare;
	pairing->spare = activity;
	pairing->nr_spare++;
}

static struct evring_activity *new_activity(struct evring_pairing *pairing,
					    struct evring_kind *kind,
					    struct evring_pairing_class *class,
					    const struct evring_event *event)
{
	size_t ids_size = (size_t)event->class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	size_t stack_size = event->has & EVRING_CONTEXT_STACK ? 8UL * event->stack_depth : 0;
	size_t comm_size = event->has & EVRING_CONTEXT_COMM ?
			   strnlen(event->comm, EVRING_COMM_SIZE) : 0;
	size_t head_size = sizeof(struct evring_activity) + pairing->ops->data_size;
	size_t size = head_size + ids_size + event->payload_size + stack_size + comm_size + 1;
	struct evring_activity *activity = allocate(pairing, size);
	struct evring_event *start;
	uint8_t *space;

	if (!activity)
		return NULL;
	activity->kind = kind;
	activity->class = class;
	activity->begin = pairing->now;
	activity->end = INT64_MAX;
	activity->date = evring_event_date(event, event->time);
	activity->is_open = true;
	activity->has_started_again = false;
	activity->parent = NULL;
	activity->nr_children = 0;
	activity->children_ns = 0;
	memset(activity->data, 0, pairing->ops->data_size);

	start = memcpy(&activity->start, event, offsetof(struct evring_event, lost));
	space = (uint8_t *)activity + head_size;
	start->activity_ids = keep(&space, event->activity_ids, ids_size);
	start->payload = keep(&space, event->payload, event->payload_size);
	start->stack = keep(&space, event->stack, stack_size);
	start->comm = (const char *)keep(&space, event->comm, comm_size);
	*space = '\0';
	/* A source may free these as it goes. */
	start->wall_clock = NULL;
	start->extensions_size = 0;
	start->trailer_size = 0;
	kind->starts = true;
	return activity;
}

struct evring_activity *evring_pairing_find(const struct evring_pairing *pairing,
					    const struct evring_pairing_class *class,
					    const uint8_t *id)
{
	struct evring_span_key key = { .host = class->host, .space = EVRING_SPAN_BY_ID };

	memcpy(key.id, id, sizeof(key.id));
	return evring_spans_find(&pairing->spans, &key, NULL);
}

static void find_parent(struct evring_pairing *pairing, struct evring_activity *activity)
{
	struct evring_activity *parent;

	if (activity->kind->rule || activity->start.class->nr_activity_ids < 2)
		return;
	parent = evring_pairing_find(pairing, activity->class,
				     evring_event_related_activity(&activity->start));
	if (parent && !parent->nr_children++)
		parent->children_since = activity->begin;
	activity->parent = parent;
}

/* An activity that has ended stays in memory until its children have too. */
static void release(struct evring_pairing *pairing, struct evring_activity *activity)
{
	struct evring_activity *parent = activity->parent;

	if (parent && !--parent->nr_children && parent->is_open)
		parent->children_ns += (uint64_t)activity->end - parent->children_since;
	if (parent && !parent->nr_children && !parent->is_open)
		deallocate(pairing, parent);
	pairing->memory -= activity->size;
	activity->parent = NULL;
	activity->is_open = false;
	if (!activity->nr_children)
		deallocate(pairing, activity);
}

/* As the activities were that did stop, unless the start itself rules it out. */
static int might_be_selected(struct evring_pairing *pairing, struct evring_activity *activity)
{
	struct evring_pairing_class *class = activity->class;
	const struct evring_event *start = &activity->start;

	for (const struct selector *at = class->selectors; at; at = at->next)
		if (at->stop != class &&
		    evring_filter_eval_passes_pair(at->eval, start, NULL, &pairing->keys_seen))
			return 1;
	return is_selected(pairing, activity->kind, class, start, class, start);
}

/* For an activity whose stop has not come by @time. With NR_UNPAIRED, it is not counted. */
static int give_up(struct evring_pairing *pairing, struct evring_activity *activity, int64_t time,
		   enum unpaired why)
{
	struct evring_kind *kind = activity->kind;
	int selected = why == NR_UNPAIRED ? 0 : might_be_selected(pairing, activity);

	if (evring_gaps_touch(kind->gaps, activity->begin, time))
		why = UNPAIRED_LOSS;
	activity->is_selected = selected > 0;
	if (activity->is_selected)
		kind->unpaired[why]++;
	activity->end = MAX(MIN(time, pairing->now), activity->begin);
	evring_spans_remove(&pairing->spans, &activity->span);
	if (pairing->ops->give_up)
		pairing->ops->give_up(pairing->user, activity, why);
	release(pairing, activity);
	return MIN(selected, 0);
}

static int start(struct evring_pairing *pairing, struct evring_kind *kind,
		 const struct evring_span_key *key, struct evring_pairing_class *class,
		 const struct evring_event *event)
{
	struct evring_activity *activity = new_activity(pairing, kind, class, event);
	struct evring_activity *outer, *excess;
	int error;

	if (!activity)
		return evring_no_memory();
	activity->key = *key;
	pairing->memory += activity->size;
	find_parent(pairing, activity);
	error = evring_spans_start(&pairing->spans, &activity->span, key, class->name);
	if (error) {
		release(pairing, activity);
		return error;
	}
	/* Until it stops, @end tells whether its own kind has started over it. */
	outer = (struct evring_activity *)activity->span.outer;
	if (outer && outer->kind == kind)
		outer->end = activity->begin;
	error = pairing->ops->start ? pairing->ops->start(pairing->user, activity) : 0;
	excess = evring_spans_excess(&pairing->spans, &activity->span);
	if (excess && !error)
		error = give_up(pairing, excess, pairing->now, UNPAIRED_ABANDONED);
	while (pairing->memory > MAX_OPEN_MEMORY && !error)
		error = give_up(pairing, (void *)TAILQ_FIRST(&pairing->spans.by_age), pairing->now,
				UNPAIRED_ABANDONED);
	return error;
}

static int complete(struct evring_pairing *pairing, struct evring_activity *activity,
		    struct evring_pairing_class *class, const struct evring_event *stop)
{
	int result = is_selected(pairing, activity->kind, activity->class, &activity->start, class,
				 stop);

	activity->is_selected = result > 0;
	if (activity->nr_children)
		activity->children_ns += (uint64_t)activity->end - activity->children_since;
	activity->children_ns = MIN(activity->children_ns, evring_activity_duration(activity));
	if (result >= 0)
		result = pairing->ops->stop ?
			 pairing->ops->stop(pairing->user, activity, class, stop) : 0;
	release(pairing, activity);
	return result;
}

/* With no filter it counts in any case, since it may belong to a kind that a rule names. */
static int count_lone_stop(struct evring_pairing *pairing, struct evring_kind *kind,
			   struct evring_pairing_class *class, const struct evring_event *event)
{
	int selected = is_selected(pairing, kind, class, event, class, event);
	bool lost = evring_gaps_touch(kind->gaps, INT64_MIN, pairing->now);

	if (selected > 0 || (!selected && !pairing->selection->filters))
		kind->unpaired[lost ? UNPAIRED_LOSS : UNPAIRED_CUT]++;
	if (selected > 0 && pairing->ops->stop_alone)
		return pairing->ops->stop_alone(pairing->user, kind, class, event);
	return MIN(selected, 0);
}

/* @own is the kind that the stop would have if it were a start. */
static int stop(struct evring_pairing *pairing, struct evring_kind *own,
		const struct evring_span_key *key, struct evring_pairing_class *class,
		const struct evring_event *event)
{
	struct evring_activity *activity = evring_spans_find(&pairing->spans, key, class->name);
	bool is_sure;

	/* A task that was preempted runs again with no wake-up. */
	if (!activity && own->rule && own->rule->flags & SPAN_IS_WAKE_UP)
		return 0;
	if (!activity)
		return count_lone_stop(pairing, own, class, event);
	/* No id of a call is used twice, so its stop is its own whatever was lost. */
	is_sure = pairing->now >= activity->begin &&
		  (uint64_t)pairing->now - activity->begin <= INT64_MAX &&
		  (own->is_call || !evring_gaps_touch(own->gaps, activity->begin, pairing->now));
	if (!own->rule)
		evring_spans_learn(class->name, &activity->span, is_sure);
	own->has_partners |= is_sure && own->partner && own->partner != activity->kind;
	if (is_sure || !own->partner)
		own->partner = activity->kind;
	if (!is_sure)
		return give_up(pairing, activity, pairing->now, UNPAIRED_ABANDONED);
	activity->end = pairing->now;
	evring_spans_remove(&pairing->spans, &activity->span);
	return complete(pairing, activity, class, event);
}

static int pair_with_itself(struct evring_pairing *pairing, const struct evring_span_key *key,
			    struct evring_pairing_class *class, const struct evring_event *event)
{
	struct evring_activity *activity;
	int64_t end;
	int error;

	if (event->duration > INT64_MAX ||
	    __builtin_add_overflow(pairing->now, (int64_t)event->duration, &end)) {
		class->kind->starts = true;
		return count_lone_stop(pairing, class->kind, class, event);
	}
	activity = new_activity(pairing, class->kind, class, event);
	if (!activity)
		return evring_no_memory();
	activity->key = *key;
	activity->end = end;
	pairing->memory += activity->size;
	error = pairing->ops->start ? pairing->ops->start(pairing->user, activity) : 0;
	if (!error)
		return complete(pairing, activity, class, event);
	release(pairing, activity);
	return error;
}

static int pair_as_marked(struct evring_pairing *pairing, struct evring_pairing_class *class,
			  const struct evring_event *event)
{
	struct evring_span_key key = evring_span_key(event, class->name, class->host);

	class->kind = class->kind ?: find_kind(pairing, class, NULL);
	if (!class->kind)
		return -errno;
	if (event->has & EVRING_HAS_DURATION)
		return pair_with_itself(pairing, &key, class, event);
	if (event->class->header.opcode == EVENTHEADER_OPCODE_START)
		return start(pairing, class->kind, &key, class, event);
	return stop(pairing, class->kind, &key, class, event);
}

static int play_role(struct evring_pairing *pairing, const struct span_role *role,
		     struct evring_pairing_class *class, const struct evring_event *event)
{
	struct evring_span_key key = { .host = class->host };
	unsigned int flags = role->rule->flags;
	struct evring_activity *open;
	int result = 0;

	if (role->end != SPAN_START && flags & SPAN_IS_WAKE_UP &&
	    !role->rule->ends[SPAN_START].is_seen)
		return 0;
	if (!evring_span_role_key(role, event, &pairing->scratch, &key))
		return 0;
	if (role->end == SPAN_STOP)
		return stop(pairing, role->kind, &key, class, event);
	open = evring_spans_find(&pairing->spans, &key, NULL);
	/* After loss, the first may have stopped long ago. */
	if (open && flags & SPAN_KEEPS_FIRST &&
	    !evring_gaps_touch(open->kind->gaps, open->begin, pairing->now)) {
		result = might_be_selected(pairing, open);
		open->has_started_again = true;
		open->kind->unpaired[UNPAIRED_REPEATED] += result > 0;
		if (pairing->ops->start_again)
			pairing->ops->start_again(pairing->user, open);
		return MIN(result, 0);
	}
	if (open)
		result = give_up(pairing, open, pairing->now,
				 flags & SPAN_IS_WAKE_UP ? NR_UNPAIRED : UNPAIRED_ABANDONED);
	if (result || role->end == SPAN_CANCEL)
		return result;
	return start(pairing, role->kind, &key, class, event);
}

int evring_pairing_pair(struct evring_pairing *pairing, struct evring_pairing_class *class,
			const struct evring_event *event)
{
	bool as_marked = !pairing->rules.are_asked &&
			 (event->has & EVRING_HAS_DURATION || evring_class_is_marked(event->class));
	int error = 0;

	if (!as_marked && !class->nr_roles)
		return 0;
	if (!(event->has & EVRING_HAS_TIME)) {
		pairing->untimed++;
		return 0;
	}
	pairing->now = evring_event_steady_time(event, event->time);
	for (unsigned int i = 0; i < class->nr_roles && !error; i++)
		error = play_role(pairing, &class->roles[i], class, event);
	return as_marked && !error ? pair_as_marked(pairing, class, event) : error;
}

/*
 * Loss and passes
 */

static bool is_marked_as(const struct evring_class *class, const void *as_call)
{
	return evring_class_is_marked(class) && evring_class_is_call(class) == !!as_call;
}

int evring_pairing_note_loss(struct evring_pairing *pairing, const struct evring_event *loss)
{
	if (pairing->knows_gaps)
		return 0;
	for (unsigned int i = 0; i < pairing->rules.count; i++) {
		struct span_rule *rule = &pairing->rules.rule[i];

		if (evring_gaps_add(&rule->gaps, loss, evring_span_rule_uses, rule))
			return -ENOMEM;
	}
	if (evring_gaps_add(&pairing->gaps, loss, is_marked_as, NULL))
		return -ENOMEM;
	return evring_gaps_add(&pairing->call_gaps, loss, is_marked_as, "calls");
}

/* Count a stop that had no start under the kind that other stops of its name have ended. */
static void assign_lone_stops(struct evring_kind *kind)
{
	if (kind->starts || (!kind->rule && (!kind->partner || kind->has_partners)))
		return;
	for (int why = 0; why < NR_UNPAIRED; why++) {
		if (kind->partner && !kind->has_partners)
			kind->partner->unpaired[why] += kind->unpaired[why];
		kind->unpaired[why] = 0;
	}
	kind->is_selected = false;
}

static const struct evring_class *selected_at(void *from, unsigned int index)
{
	const struct evring_pairing *pairing = from;

	return index < pairing->nr_selected ? pairing->selected[index] : NULL;
}

int evring_pairing_finish(struct evring_pairing *pairing, int64_t time)
{
	struct evring_kind *kind;

	pairing->now = time;
	while (pairing->spans.count) {
		struct evring_activity *open = (void *)TAILQ_FIRST(&pairing->spans.by_age);
		int error = give_up(pairing, open, open->end,
				    open->end == INT64_MAX ? UNPAIRED_CUT : UNPAIRED_ABANDONED);

		if (error)
			return error;
	}
	evring_table_for_each(kind, &pairing->kinds)
		assign_lone_stops(kind);
	if (pairing->selection && pairing->nr_selected &&
	    evring_filters_check_pairs(pairing->selection, selected_at, pairing,
				       pairing->keys_seen ?: ~0U))
		return evring_fail(ENOMSG, "%s", evring_error());
	return evring_span_rules_check(&pairing->rules, pairing->seen, pairing->nr_seen);
}

bool evring_pairing_was_misled(const struct evring_pairing *pairing)
{
	const struct evring_kind *kind;

	evring_table_for_each(kind, &pairing->kinds)
		if (kind->gaps->count && !pairing->knows_gaps)
			return true;
	return false;
}

void evring_pairing_end_pass(struct evring_pairing *pairing)
{
	/* Only a pass that failed leaves any, and their classes may be gone by now. */
	while (pairing->spans.count)
		release(pairing, evring_spans_remove(&pairing->spans,
						     TAILQ_FIRST(&pairing->spans.by_age)));
	evring_class_map_clear(&pairing->classes, free_class);
	free(pairing->seen);
	free(pairing->selected);
	pairing->seen = NULL;
	pairing->selected = NULL;
	pairing->nr_seen = 0;
	pairing->nr_selected = 0;
}

void evring_pairing_rewind(struct evring_pairing *pairing)
{
	struct evring_kind *kind;

	evring_table_for_each(kind, &pairing->kinds) {
		memset(kind->unpaired, 0, sizeof(kind->unpaired));
		kind->partner = NULL;
		kind->has_partners = false;
		kind->name->partner = NULL;
		kind->name->has_partners = false;
	}
	pairing->untimed = 0;
	pairing->knows_gaps = true;
}

void evring_pairing_clear(struct evring_pairing *pairing)
{
	evring_pairing_end_pass(pairing);
	for (struct evring_activity *spare = pairing->spare, *next; spare; spare = next) {
		next = spare->parent;
		free(spare);
	}
	evring_span_rules_clear(&pairing->rules);
	evring_spans_clear(&pairing->spans);
	evring_table_clear(&pairing->kinds, NULL);
	evring_table_clear(&pairing->hosts, NULL);
	free(pairing->gaps.spans);
	free(pairing->call_gaps.spans);
	free(pairing->scratch.data);
}

void evring_activity_id(const struct evring_activity *activity,
			uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE])
{
	const uint64_t made[] = {
		__builtin_bswap64(activity->start.time),
		__builtin_bswap64((uint64_t)activity->start.cpu << 32 | activity->key.space),
	};

	memcpy(id, activity->key.space ? (const void *)made : activity->key.id, sizeof(made));
}
