// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The sink that passes on what is inside one activity: its own events and those of its children,
 * and while it lasts, what its thread does and what the scheduler does to that thread.
 */
#include <ctype.h>
#include <uuid.h>
#include "analysis/pairing.h"
#include "linux/scheduler.h"
#include "text/printer.h"

struct selector {
	struct evring_sink sink;
	struct evring_sink *next;
	struct evring_pairing pairing;

	enum { BY_UUID, BY_NUMBER, BY_SHORT_ID } by;
	uint8_t uuid[EVENTHEADER_ACTIVITY_ID_SIZE];
	uint64_t number;
	char text[EVRING_SPELL_ROOM];

	struct evring_table threads;	/* how many open activities inside it each has started */
	int64_t end;			/* of the last that was inside */
	bool is_found, is_inside;	/* the second is of this event */
};

static bool *is_inside(struct evring_activity *activity)
{
	return (bool *)activity->data;
}

static bool has_id(const struct selector *selector, const struct evring_activity *activity)
{
	uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE];
	char text[EVRING_SPELL_ROOM];

	evring_activity_id(activity, id);
	if (selector->by == BY_UUID)
		return !memcmp(id, selector->uuid, sizeof(id));
	/* A call site puts its provider before the number that it was given. */
	if (selector->by == BY_NUMBER)
		return !activity->key.space && !activity->kind->is_call &&
		       evring_load(id + 8, 8, true) == selector->number;
	*evring_spell_short_id(text, id) = '\0';
	return !activity->key.space && !strcasecmp(text + 1, selector->text);
}

static unsigned int *count_of(const struct selector *selector, uint32_t host, int64_t thread)
{
	const int64_t key[] = { host, thread };

	return evring_table_find(&selector->threads, key, sizeof(key));
}

static int64_t thread_of(const struct evring_activity *activity)
{
	const struct span_rule *rule = activity->kind->rule;
	int64_t thread = evring_thread_of(&activity->start);

	if (rule && rule->flags & SPAN_IS_WAKE_UP)
		memcpy(&thread, activity->key.id, sizeof(thread));
	return thread;
}

static int start(void *user, struct evring_activity *activity)
{
	const int64_t key[] = { activity->class->host, thread_of(activity) };
	struct selector *selector = user;
	bool is_itself = has_id(selector, activity);
	unsigned int *count;

	if (!is_itself && !(activity->parent && *is_inside(activity->parent)) &&
	    !(evring_activity_nests(activity) && count_of(selector, key[0], key[1])))
		return 0;
	count = evring_table_get(&selector->threads, key, sizeof(key), sizeof(*count), "threads");
	if (!count)
		return -errno;
	++*count;
	*is_inside(activity) = true;
	selector->is_found |= is_itself;
	selector->is_inside = true;
	return 0;
}

static void start_again(void *user, struct evring_activity *activity)
{
	((struct selector *)user)->is_inside |= *is_inside(activity);
}

static void give_up(void *user, struct evring_activity *activity, enum unpaired why)
{
	struct selector *selector = user;
	unsigned int *count = count_of(selector, activity->class->host, thread_of(activity));

	(void)why;
	if (!*is_inside(activity))
		return;
	selector->end = activity->end;
	if (!--*count)
		evring_table_remove(&selector->threads, count);
}

static int stop(void *user, struct evring_activity *activity,
		const struct evring_pairing_class *class, const struct evring_event *event)
{
	(void)class;
	(void)event;
	((struct selector *)user)->is_inside |= *is_inside(activity);
	give_up(user, activity, NR_UNPAIRED);
	return 0;
}

static bool is_about_threads(const struct selector *selector, uint32_t host,
			     const struct evring_event *event)
{
	struct evring_task_fields fields;
	struct evring_task tasks[2];

	if (!evring_scheduler_names_tasks(event->class))
		return false;
	evring_scheduler_fields(&fields, event->class);
	for (unsigned int i = evring_scheduler_tasks(&fields, event, tasks); i--;)
		if (count_of(selector, host, tasks[i].tid))
			return true;
	return false;
}

static bool belongs(const struct selector *selector, const struct evring_pairing_class *class,
		    const struct evring_event *event)
{
	if (!selector->threads.count)
		return false;
	for (size_t i = 0; i < event->class->nr_activity_ids; i++) {
		struct evring_activity *owner =
			evring_pairing_find(&selector->pairing, class,
					    event->activity_ids + i * EVENTHEADER_ACTIVITY_ID_SIZE);

		if (owner && *is_inside(owner))
			return true;
	}
	return !event->class->nr_activity_ids &&
	       (count_of(selector, class->host, evring_thread_of(event)) ||
		is_about_threads(selector, class->host, event));
}

static int selector_write(struct evring_sink *sink, const struct evring_event *event)
{
	struct selector *selector = (struct selector *)sink;
	struct evring_pairing_class *class;

	if (!event->class) {
		selector->is_inside = selector->threads.count ||
			(selector->is_found &&
			 evring_event_steady_time(event, event->lost_since) <= selector->end);
	} else {
		class = evring_pairing_class(&selector->pairing, event);
		if (!class)
			return -errno;
		selector->is_inside = belongs(selector, class, event);
		if (evring_pairing_pair(&selector->pairing, class, event))
			return -errno;
	}
	return selector->is_inside ? evring_sink_write(selector->next, event) : 0;
}

static int selector_flush(struct evring_sink *sink)
{
	return evring_sink_flush(((struct selector *)sink)->next);
}

static int selector_finish(struct evring_sink *sink)
{
	struct selector *selector = (struct selector *)sink;
	int error = evring_pairing_finish(&selector->pairing, selector->pairing.now);

	if (!error && !selector->is_found)
		return evring_fail(ENOMSG, "no activity that starts among these events is %s; "
				   "'evring report' gives the ids of the slowest, which need "
				   "the same --span here", selector->text);
	return error ?: evring_sink_finish(selector->next);
}

static void selector_close(struct evring_sink *sink)
{
	struct selector *selector = (struct selector *)sink;

	evring_pairing_clear(&selector->pairing);
	evring_table_clear(&selector->threads, NULL);
	evring_sink_free(selector->next);
	free(selector);
}

static int parse_id(struct selector *selector, const char *given)
{
	char *text = evring_trim(strndupa(given, sizeof(selector->text) - 1)), *end;

	text += *text == '#';
	memcpy(selector->text, text, strlen(text) + 1);
	selector->by = BY_UUID;
	if (!uuid_parse(text, selector->uuid))
		return 0;
	selector->by = BY_SHORT_ID;
	if (tolower(*text) == 'x' && strspn(text + 1, "0123456789abcdefABCDEF") == 6 && !text[7])
		return 0;
	selector->by = BY_NUMBER;
	errno = 0;
	selector->number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (isdigit((unsigned char)*text) && !*end && !errno)
		return 0;
	return evring_fail(EINVAL, "'%s' is no activity's id; give a UUID, a number, or "
			   "'#x3fa29c' as in a brief line", text);
}

struct evring_sink *evring_sink_activity(struct evring_sink *next, const char *id,
					 const struct evring_span_spec *spans)
{
	static const struct evring_pairing_ops pairing_ops = {
		.data_size = sizeof(bool),
		.start = start,
		.start_again = start_again,
		.stop = stop,
		.give_up = give_up,
	};
	static const struct evring_sink_ops ops = {
		.write = selector_write,
		.flush = selector_flush,
		.finish = selector_finish,
		.close = selector_close,
	};
	struct selector *selector = calloc(1, sizeof(*selector));

	if (!selector) {
		evring_sink_free(next);
		evring_no_memory();
		return NULL;
	}
	selector->sink.ops = &ops;
	selector->next = next;
	if (!evring_pairing_init(&selector->pairing, &pairing_ops, selector, NULL, spans) &&
	    !parse_id(selector, id))
		return &selector->sink;
	selector_close(&selector->sink);
	return NULL;
}
