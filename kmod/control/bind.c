// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/rculist.h>
#include <linux/slab.h>
#include "control/bind.h"
#include "control/channel.h"
#include "control/crash.h"
#include "control/feed.h"
#include "control/filter_compile.h"
#include "control/rule.h"
#include "control/session.h"
#include "write/context.h"

static LIST_HEAD(running_channels);

/* With evring_lock held. */
void evring_binding_lose(struct evring_binding *binding, unsigned int cpu, u64 count)
{
	struct evring_ring *ring = binding->rings[cpu];

	binding->lost_unwatched += count;
	WRITE_ONCE(ring->lost_elsewhere, ring->lost_elsewhere + count);
}

/* Charge @class's unwatched events to the channels that it is bound to now. */
static void collect_class(struct evring_class *class)
{
	struct evring_binding *binding;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct evring_unwatched *unwatched = per_cpu_ptr(class->unwatched, cpu);
		u64 count = READ_ONCE(unwatched->count) - unwatched->collected;

		if (!count)
			continue;
		unwatched->collected += count;
		hlist_for_each_entry(binding, &class->bindings, link)
			evring_binding_lose(binding, cpu, count);
	}
}

void evring_class_missed(struct evring_class *class, u64 count)
{
	struct evring_binding *binding;

	lockdep_assert_held(&evring_lock);
	hlist_for_each_entry(binding, &class->bindings, link)
		evring_binding_lose(binding, raw_smp_processor_id(), count);
}

void evring_collect_unwatched(void)
{
	struct evring_class *class;
	unsigned long index;

	lockdep_assert_held(&evring_lock);
	evring_feeds_collect();
	/* Whoever set the flag that this clears has counted. Pairs with evring_lose_class(). */
	if (!xchg(&evring_unwatched_pending, false))
		return;
	xa_for_each(&evring_classes, index, class)
		collect_class(class);
}

static bool channel_selects(const struct evring_channel *channel, const struct evring_class *class)
{
	const struct evring_rule *rule;

	if (class->session && class->session != channel->session->id)
		return false;
	list_for_each_entry(rule, &channel->rules, link)
		if (evring_rule_selects(rule, class))
			return true;
	return false;
}

static bool is_wanted(const struct evring_class *class)
{
	const struct evring_channel *channel;

	list_for_each_entry(channel, &running_channels, running_link)
		if (channel_selects(channel, class))
			return true;
	return false;
}

/* Make the class's fast path agree with its bindings. */
static void refresh_class(struct evring_class *class)
{
	struct evring_binding *binding, *only, *plain = NULL;
	const struct evring_filter_gate *gate = NULL;
	bool tested = false;

	hlist_for_each_entry(binding, &class->bindings, link)
		tested |= evring_filters_test_fields(binding->filters);
	WRITE_ONCE(class->fields_are_tested, tested);

	only = hlist_entry_safe(class->bindings.first, struct evring_binding, link);
	if (only && (only->link.next || only->deadlines))
		only = NULL;
	if (only && only->filters)
		gate = evring_filters_gate(only->filters);
	else if (only && !only->tasks && evring_context_is_plain(only->context))
		plain = only;
	rcu_assign_pointer(class->plain, plain);
	rcu_assign_pointer(class->gate, gate);
}

static struct evring_binding *find_binding(const struct evring_channel *channel,
					   const struct evring_class *class)
{
	struct evring_binding *binding;

	hlist_for_each_entry(binding, &class->bindings, link)
		if (binding->channel == channel)
			return binding;
	return NULL;
}

/* Events called @names can be neither recorded nor counted. Mark the channels that want them. */
void evring_mark_incomplete(const struct evring_names *names)
{
	struct evring_channel *channel;

	lockdep_assert_held(&evring_lock);
	list_for_each_entry(channel, &running_channels, running_link)
		if (evring_channel_may_select(channel, names))
			channel->incomplete = true;
}

/* The same for a class. With @unbound_only, channels that are bound to it do get its events. */
void evring_mark_class_incomplete(const struct evring_class *class, bool unbound_only)
{
	struct evring_channel *channel;

	lockdep_assert_held(&evring_lock);
	list_for_each_entry(channel, &running_channels, running_link)
		if (channel_selects(channel, class) &&
		    !(unbound_only && find_binding(channel, class)))
			channel->incomplete = true;
}

static void switch_class(struct evring_class *class)
{
	const struct evring_feed *feed = class->feed;

	if (!feed || class->attached == is_wanted(class))
		return;
	if (class->attached) {
		if (feed->detach)
			feed->detach(class);
		class->attached = false;
	} else if (feed->attach && feed->attach(class)) {
		evring_mark_class_incomplete(class, false);
	} else {
		class->attached = true;
	}
}

static void free_binding(struct evring_binding *binding)
{
	if (!IS_ERR(binding->filters))
		evring_filters_free(binding->filters, binding->channel);
	free_percpu(binding->lost);
	kfree(binding);
}

static int bind(struct evring_channel *channel, struct evring_class *class)
{
	u32 id = channel->nr_bindings;
	struct evring_binding *binding;
	int error;

	if (class->flags & EVRING_CLASS_TEST_ONLY || find_binding(channel, class) ||
	    !channel_selects(channel, class))
		return 0;

	binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	if (!binding)
		return -ENOMEM;
	binding->channel = channel;
	binding->filters = evring_filters_compile(channel, class);
	binding->lost = alloc_percpu(struct evring_class_loss);
	error = binding->lost ? PTR_ERR_OR_ZERO(binding->filters) : -ENOMEM;
	if (error)
		goto free;
	error = xa_insert(&channel->bindings, id, binding, GFP_KERNEL);
	if (error)
		goto free;
	error = evring_crash_add_class(channel, class, binding, id);
	if (error)
		goto erase;

	evring_record_type_init(&binding->type, id, class->names.level);
	binding->rings = channel->rings;
	binding->context = channel->context;
	binding->context_size = channel->context ? sizeof(s32) : 0;
	binding->channel_bit = BIT(channel->id);
	if (class->header.opcode == EVENTHEADER_OPCODE_START ||
	    class->header.opcode == EVENTHEADER_OPCODE_STOP)
		binding->deadlines = channel->session->deadlines;
	binding->flight = &channel->session->flight;
	binding->consumer = channel->session->owner;
	binding->tasks = channel->session->follow.tasks;
	binding->class = class;
	class->users++;

	collect_class(class);
	/* The release in hlist_add_head_rcu(), then the ring's [A], carry this to take(). */
	WRITE_ONCE(channel->nr_bindings, id + 1);
	/* With two bindings, a writer must not take the first one for the only one. */
	RCU_INIT_POINTER(class->plain, NULL);
	RCU_INIT_POINTER(class->gate, NULL);
	hlist_add_head_rcu(&binding->link, &class->bindings);
	return 0;

erase:
	xa_erase(&channel->bindings, id);
free:
	free_binding(binding);
	return error;
}

/* Bind @class to the running channels that select it, and attach or detach it to match. */
int evring_bind_class(struct evring_class *class)
{
	struct evring_channel *channel;
	int error = 0;

	lockdep_assert_held(&evring_lock);
	list_for_each_entry(channel, &running_channels, running_link) {
		int result = bind(channel, class);

		/* One channel's failure must not cost the others their events. */
		if (result)
			error = result;
	}
	refresh_class(class);
	switch_class(class);
	/* Pairs with the acquire in find_bound(). */
	smp_store_release(&class->fully_bound, !error);
	return error;
}

/*
 * Attach the classes that are wanted, and detach the others. That patches code, which is slow.
 * Done before any binding and after all unbinding, it lets all of a recording's events begin
 * and end together.
 */
void evring_switch_classes(void)
{
	struct evring_class *class;
	unsigned long index;

	lockdep_assert_held(&evring_lock);
	xa_for_each(&evring_classes, index, class) {
		switch_class(class);
		cond_resched();
	}
}

/* Make @channel's rules count. evring_unbind_channel() must follow in the end. */
void evring_activate_channel(struct evring_channel *channel)
{
	lockdep_assert_held(&evring_lock);
	list_add_tail(&channel->running_link, &running_channels);
	evring_crash_watch(channel);
}

int evring_bind_channel(struct evring_channel *channel)
{
	struct evring_class *class;
	unsigned long index;
	int error;

	lockdep_assert_held(&evring_lock);
	xa_for_each(&evring_classes, index, class) {
		error = bind(channel, class);
		if (error)
			return error;
		refresh_class(class);
		cond_resched();
	}
	return 0;
}

/* Writers may still use the bindings until a grace period has passed. */
void evring_unbind_channel(struct evring_channel *channel)
{
	struct evring_binding *binding;
	struct evring_class *class;
	unsigned long index;

	lockdep_assert_held(&evring_lock);
	list_del_init(&channel->running_link);
	evring_crash_unwatch(channel);
	xa_for_each(&evring_classes, index, class) {
		binding = find_binding(channel, class);
		if (binding) {
			collect_class(class);
			hlist_del_rcu(&binding->link);
		}
		refresh_class(class);
		cond_resched();
	}
}

void evring_free_bindings(struct evring_channel *channel)
{
	struct evring_binding *binding;
	unsigned long id;

	xa_for_each(&channel->bindings, id, binding) {
		evring_class_put(binding->class);
		free_binding(binding);
	}
	xa_destroy(&channel->bindings);
}

void evring_binding_losses(const struct evring_binding *binding, u64 *lost)
{
	unsigned int cpu, cause;

	memset(lost, 0, EVRING_LOSS_BY_CLASS * sizeof(*lost));
	lost[EVRING_LOSS_CONTEXT] = binding->lost_unwatched;
	for_each_possible_cpu(cpu)
		for (cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
			lost[cause] += READ_ONCE(per_cpu_ptr(binding->lost, cpu)->count[cause]);
}
