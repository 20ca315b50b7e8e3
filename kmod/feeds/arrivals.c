// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Only user space can describe an event, since that takes its print format, or its types. */
#define pr_fmt(fmt) "evring: " fmt

#include <linux/module.h>
#include <linux/trace_events.h>
#include "control/bind.h"
#include "control/rule.h"
#include "feeds/arrivals.h"
#include "feeds/table.h"

#define LEVEL		4	/* info */
/* A recorder that is silent for this long has been stopped, or is stuck. */
#define PATIENCE	(10 * HZ)

/* One module waits at a time. Taken before evring_lock. */
static DEFINE_MUTEX(arrival_lock);
static DECLARE_WAIT_QUEUE_HEAD(answers);

/* All under evring_lock. */
static LIST_HEAD(watchers);
static struct module *arriving;
static struct task_struct *loader;
static u64 serial;
static unsigned int nr_asked;
static unsigned long nr_calls;

static bool wants_tracepoint(const struct evring_session *session, struct trace_event_call *call)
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

static bool wants_function(const struct evring_session *session, const char *symbol)
{
	char name[EVENTHEADER_NAME_MAX];
	struct evring_names names = {
		.tracepoint = "",
		.provider = EVRING_FUNCTIONS,
		.event = name,
		.module = arriving->name,
		.level = LEVEL,
	};
	unsigned int i;

	strscpy(name, symbol, min(sizeof(name), evring_function_name_size(symbol) + 1));
	for (i = 0; i < session->nr_channels; i++)
		if (evring_channel_asks_for_call(session->channels[i], &names))
			return true;
	return false;
}

/* Number the module's tracepoints, then its symbols. Return 1 if one is wanted, 0, or -ENOENT. */
static int describe(const struct evring_session *session, u32 index,
		    struct evring_ioc_new_events *request)
{
	const struct mod_kallsyms *table = NULL;
	const Elf_Sym *symbol;
	const char *name;

	if (index < arriving->num_trace_events) {
		struct trace_event_call *call = arriving->trace_events[index];

		snprintf(request->name, sizeof(request->name), "%s:%s", call->class->system,
			 trace_event_name(call));
		return wants_tracepoint(session, call);
	}
#ifdef CONFIG_KALLSYMS
	/* Only the loader changes it, and that is waiting. */
	table = rcu_dereference_protected(arriving->kallsyms, true);
#endif
	index -= arriving->num_trace_events;
	if (!table || index >= table->num_symtab)
		return -ENOENT;
	symbol = &table->symtab[index];
	name = table->strtab + symbol->st_name;
	if (ELF_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
	    str_has_prefix(name, "__pfx_") || !wants_function(session, name))
		return 0;
	request->address = symbol->st_value;
	snprintf(request->name, sizeof(request->name), "%s:%s", arriving->name, name);
	return 1;
}

/* From the request's index on, which is moved past what is found. */
static bool next_wanted(const struct evring_session *session, struct evring_ioc_new_events *request)
{
	int found;

	while (!(found = describe(session, request->index++, request)))
		cond_resched();
	return found > 0;
}

/* @failure says why the session lacks some of the events, or is NULL. */
static void stop_asking(struct evring_session *session, const char *failure)
{
	unsigned int i;

	if (!session->is_asked)
		return;
	if (failure)
		pr_err_ratelimited("%s: cannot record all its events: %s\n", arriving->name,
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
	loader = current;
	serial++;
	list_for_each_entry(session, &watchers, watcher_link) {
		if (!next_wanted(session, &(struct evring_ioc_new_events){}))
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

	if (state != MODULE_STATE_COMING)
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

/* After those that put its events and their enumerators in tracefs, and its BTF in sysfs. */
static struct notifier_block module_notifier = { .notifier_call = module_changed, .priority = -1 };

static int arrivals_init(void)
{
	return register_module_notifier(&module_notifier);
}

static void arrivals_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

void evring_arrivals_progress(void)
{
	WRITE_ONCE(nr_calls, nr_calls + 1);
}

int evring_arrivals_next(struct evring_session *session, struct evring_ioc_new_events *request)
{
	if (!session->nr_channels || session->state == EVRING_STOPPED)
		return -EINVAL;
	mutex_lock(&evring_lock);
	if (!session->watches_modules)
		list_add_tail(&session->watcher_link, &watchers);
	session->watches_modules = true;
	if (request->flags & EVRING_NEW_EVENTS_DONE && request->serial == serial)
		stop_asking(session, request->flags & EVRING_NEW_EVENTS_FAILED ?
			    "start recording after it has loaded, to learn why" : NULL);
	request->serial = session->is_asked ? serial : 0;
	request->loader = session->is_asked ? task_pid_vnr(loader) : 0;
	request->address = 0;
	if (session->is_asked && next_wanted(session, request))
		evring_arrivals_progress();
	else
		request->name[0] = '\0';
	mutex_unlock(&evring_lock);
	return 0;
}

static void forget_session(struct evring_session *session)
{
	if (!session->watches_modules)
		return;
	mutex_lock(&evring_lock);
	stop_asking(session, NULL);
	list_del(&session->watcher_link);
	mutex_unlock(&evring_lock);
}

const struct evring_feed evring_arrivals_feed = {
	.init = arrivals_init,
	.exit = arrivals_exit,
	.release = forget_session,
};
