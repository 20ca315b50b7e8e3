// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the probes of all sessions, as sessions and modules come and go. */
#define pr_fmt(fmt) "evring: " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include "control/bind.h"
#include "feeds/table.h"
#include "feeds/tracepoints/feed.h"
#include "feeds/tracepoints/probe.h"

/* The cheapest first. The last serves any event. */
static const struct evring_way *const ways[] = {
	&evring_direct_way,
	&evring_syscall_way,
	&evring_builder_way,
	&evring_instance_way,
};

static LIST_HEAD(probes);		/* under evring_lock */

static int attach_probe(struct evring_class *class)
{
	struct evring_probe *probe = class->feed_data;
	unsigned int i;
	int error = 0;

	for (i = 0; i < ARRAY_SIZE(ways); i++) {
		probe->origin = (struct evring_origin){ .skip_own = probe->origin.skip_own };
		error = ways[i]->attach(probe);
		if (!error) {
			probe->way = ways[i];
			return 0;
		}
	}
	pr_err_ratelimited("cannot record %s:%s: error %d%s\n", probe->system, probe->name, error,
			   error == -EINTR ? "; end the perf or BPF program that uses it" : "");
	return error;
}

static void detach_probe(struct evring_class *class)
{
	struct evring_probe *probe = class->feed_data;

	probe->way->detach(probe);
}

static int add_probe(struct evring_probe *probe)
{
	list_add_tail(&probe->link, &probes);
	probe->class->feed_data = probe;
	return evring_feed_add_class(&evring_tracepoints_feed, probe->class);
}

static void remove_probe(struct evring_probe *probe, struct list_head *removed)
{
	evring_feed_remove_class(probe->class);
	list_move_tail(&probe->link, removed);
}

/* One grace period serves them all. */
static void free_probes(struct list_head *removed)
{
	struct evring_probe *probe, *next;
	unsigned int i;

	if (list_empty(removed))
		return;
	tracepoint_synchronize_unregister();
	/* Some hits come from no tracepoint, and hold off only the ordinary kind. */
	if (!EVRING_TRACEPOINTS_ARE_ATOMIC)
		synchronize_rcu();
	mutex_lock(&evring_lock);
	list_for_each_entry_safe(probe, next, removed, link)
		evring_probe_free(probe);
	for (i = 0; i < ARRAY_SIZE(ways); i++)
		if (ways[i]->tidy)
			ways[i]->tidy();
	mutex_unlock(&evring_lock);
}

static void check_session(struct evring_session *session)
{
	struct evring_probe *probe;

	mutex_lock(&evring_lock);
	list_for_each_entry(probe, &probes, link) {
		if (probe->class->session != session->id || !probe->class->attached ||
		    !probe->way->is_undisturbed || probe->way->is_undisturbed(probe))
			continue;
		pr_err_ratelimited("%s:%s was disturbed through tracefs's instances/evring\n",
				   probe->system, probe->name);
		evring_mark_class_incomplete(probe->class, false);
	}
	mutex_unlock(&evring_lock);
}

static void release_session(struct evring_session *session)
{
	struct evring_probe *probe, *next;
	LIST_HEAD(removed);

	mutex_lock(&evring_lock);
	list_for_each_entry_safe(probe, next, &probes, link)
		if (probe->class->session == session->id)
			remove_probe(probe, &removed);
	mutex_unlock(&evring_lock);
	free_probes(&removed);
}

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct evring_probe *probe, *next;
	struct module *module = data;
	LIST_HEAD(removed);

	if (state != MODULE_STATE_GOING || !module->num_trace_events)
		return NOTIFY_DONE;
	mutex_lock(&evring_lock);
	list_for_each_entry_safe(probe, next, &probes, link)
		if (probe->call && within_module((unsigned long)probe->call, module))
			remove_probe(probe, &removed);
	mutex_unlock(&evring_lock);
	free_probes(&removed);
	return NOTIFY_OK;
}

/*
 * After a module's exit, and before the notifiers that remove its events. A tracepoint notifier
 * would hold a lock that the kernel also takes inside event_mutex, and so inside evring_lock.
 */
static struct notifier_block module_notifier = { .notifier_call = module_changed, .priority = 2 };

/* Keep no reference to a module: module_changed() takes its probes away instead. */
static int find_event(struct evring_probe *probe, u32 id)
{
	struct trace_event_file *file = trace_get_event_file(NULL, probe->system, probe->name);
	struct trace_event_call *call;
	bool is_same;

	if (IS_ERR(file))
		return -ENOENT;
	call = file->event_call;
	is_same = call->event.type == id;
	probe->id = id;
	if (!(call->flags & TRACE_EVENT_FL_DYNAMIC))
		probe->call = call;
	/* A user event stays while it is enabled. One that is held when it goes would never go. */
	if (probe->call || str_has_prefix(probe->system, "user_events"))
		trace_put_event_file(file);
	else
		probe->held = file;
	return is_same ? 0 : -ENOENT;
}

static int offer(struct evring_session *session, const struct evring_probe_request *request, u32 id)
{
	struct evring_probe *probe;
	int error;

	mutex_lock(&evring_lock);
	probe = evring_probe_create(session, request);
	error = IS_ERR(probe) ? PTR_ERR(probe) : find_event(probe, id);
	if (!error)
		add_probe(probe);
	else if (!IS_ERR(probe))
		evring_probe_free(probe);
	mutex_unlock(&evring_lock);
	return error;
}

int evring_tracepoint_add(struct evring_session *session, const struct evring_ioc_tracepoint *from)
{
	bool eventheader = from->flags & EVRING_TRACEPOINT_EVENTHEADER;
	struct evring_probe_request request = {
		.metadata_size = from->metadata_size,
		.nr_fields = from->nr_fields,
		.event_offset = from->event_offset,
		.skip_own = !(from->flags & EVRING_TRACEPOINT_OWN),
	};
	u8 *metadata;
	int error;

	if (from->metadata_size > U16_MAX || eventheader == !!from->metadata_size ||
	    from->nr_fields > (eventheader ? 0 : U16_MAX) ||
	    from->event_offset > (eventheader ? U8_MAX : 0))
		return -EINVAL;
	request.tracepoint = strndup_user(u64_to_user_ptr(from->name), EVENTHEADER_NAME_MAX);
	if (IS_ERR(request.tracepoint))
		return PTR_ERR(request.tracepoint);
	metadata = vmemdup_user(u64_to_user_ptr(from->metadata), from->metadata_size);
	error = PTR_ERR_OR_ZERO(metadata);
	if (error)
		goto free_name;
	request.metadata = eventheader ? NULL : metadata;
	request.fields = vmemdup_user(u64_to_user_ptr(from->fields),
				      array_size(from->nr_fields, sizeof(*request.fields)));
	error = PTR_ERR_OR_ZERO(request.fields);
	if (!error)
		error = offer(session, &request, from->id);
	kvfree(metadata);
free_name:
	kfree(request.tracepoint);
	return error;
}

static int tracepoints_init(void)
{
	return register_module_notifier(&module_notifier);
}

static void tracepoints_exit(void)
{
	unregister_module_notifier(&module_notifier);
	evring_builder_exit();
}

const struct evring_feed evring_tracepoints_feed = {
	.init = tracepoints_init,
	.exit = tracepoints_exit,
	.attach = attach_probe,
	.detach = detach_probe,
	.flush = check_session,
	.release = release_session,
};
