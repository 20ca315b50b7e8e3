// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Only user space can describe an event, since that takes a parser for its print format. */
#define pr_fmt(fmt) "evring: " fmt

#include <linux/module.h>
#include <linux/trace_events.h>
#include "control/bind.h"
#include "control/rule.h"
#include "feeds/tracepoints/arrivals.h"

#define LEVEL		4	/* info */
/* A recorder that is silent for this long has been stopped, or is stuck. */
#define PATIENCE	(10 * HZ)

/* One module waits at a time. Taken before evring_lock. */
static DEFINE_MUTEX(arrival_lock);
static DECLARE_WAIT_QUEUE_HEAD(answers);

/* All under evring_lock. */
static LIST_HEAD(watchers);
static struct module *arriving;
static u64 serial;
static unsigned int nr_asked;
static unsigned long nr_calls;

static bool is_wanted(const struct evring_session *session, struct trace_event_call *call)
{
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct evring_names names = {
		.tracepoint = tracepoint,
		.provider = call->class->system,
		.event = trace_event_name(call),
		.level = LEVEL,
	};
	unsigned int i;

	if (!(call->flags & TRACE_EVENT_FL_TRACEPOINT))
		return false;
	snprintf(tracepoint, sizeof(tracepoint), "%s_L%xK0", names.provider, LEVEL);
	for (i = 0; i < session->nr_channels; i++)
		if (evring_channel_may_select(session->channels[i], &names))
			return true;
	return false;
}

/* From *@index on, which is moved past it; or NULL. */
static struct trace_event_call *next_wanted(const struct evring_session *session, u32 *index)
{
	while (*index < arriving->num_trace_events) {
		struct trace_event_call *call = arriving->trace_events[(*index)++];

		if (is_wanted(session, call))
			return call;
		cond_resched();
	}
	return NULL;
}

/* @failure says why the session lacks some of the events, or is NULL. */
static void stop_asking(struct evring_session *session, const char *failure)
{
	unsigned int i;

	if (!session->is_asked)
		return;
	if (failure)
		pr_err_ratelimited("%s: cannot record all its tracepoints: %s\n", arriving->name,
				   failure);
	for (i = 0; failure && i < session->nr_channels; i++)
		session->channels[i]->incomplete = true;
	WRITE_ONCE(session->is_asked, false);
	WRITE_ONCE(nr_asked, nr_asked - 1);
	wake_up(&answers);
}

static void ask_watchers(struct module *module)
{
	struct evring_session *session;

	mutex_lock(&evring_lock);
	arriving = module;
	serial++;
	list_for_each_entry(session, &watchers, watcher_link) {
		u32 index = 0;

		if (!next_wanted(session, &index))
			continue;
		WRITE_ONCE(session->is_asked, true);
		WRITE_ONCE(nr_asked, nr_asked + 1);
		wake_up_all(&session->flight.waiters);
	}
	mutex_unlock(&evring_lock);
}

/* Nothing that fails here stops the module from loading. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct evring_session *session;
	struct module *module = data;
	unsigned long before;

	if (state != MODULE_STATE_COMING || !module->num_trace_events)
		return NOTIFY_DONE;
	mutex_lock(&arrival_lock);
	ask_watchers(module);
	do {
		before = READ_ONCE(nr_calls);
	} while (!wait_event_killable_timeout(answers, !READ_ONCE(nr_asked), PATIENCE) &&
		 READ_ONCE(nr_calls) != before);

	mutex_lock(&evring_lock);
	list_for_each_entry(session, &watchers, watcher_link)
		stop_asking(session, "the recorder did not answer in time");
	arriving = NULL;
	mutex_unlock(&evring_lock);
	mutex_unlock(&arrival_lock);
	return NOTIFY_OK;
}

/* After those that put the module's events into tracefs, and its enumerators into their formats. */
static struct notifier_block module_notifier = { .notifier_call = module_changed, .priority = -1 };

int evring_arrivals_init(void)
{
	return register_module_notifier(&module_notifier);
}

void evring_arrivals_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

int evring_arrivals_next(struct evring_session *session, struct evring_ioc_new_events *request)
{
	struct trace_event_call *call = NULL;

	if (request->reserved || !session->nr_channels || session->state == EVRING_STOPPED)
		return -EINVAL;
	mutex_lock(&evring_lock);
	if (!session->watches_modules)
		list_add_tail(&session->watcher_link, &watchers);
	session->watches_modules = true;
	if (request->flags & EVRING_NEW_EVENTS_DONE && request->serial == serial)
		stop_asking(session, request->flags & EVRING_NEW_EVENTS_FAILED ?
			    "start recording after it has loaded, to learn why" : NULL);
	request->serial = session->is_asked ? serial : 0;
	if (session->is_asked)
		call = next_wanted(session, &request->index);
	memset(request->name, 0, sizeof(request->name));
	if (call) {
		WRITE_ONCE(nr_calls, nr_calls + 1);
		snprintf(request->name, sizeof(request->name), "%s:%s", call->class->system,
			 trace_event_name(call));
	}
	mutex_unlock(&evring_lock);
	return 0;
}

void evring_arrivals_forget(struct evring_session *session)
{
	if (!session->watches_modules)
		return;
	mutex_lock(&evring_lock);
	stop_asking(session, NULL);
	list_del(&session->watcher_link);
	mutex_unlock(&evring_lock);
}
