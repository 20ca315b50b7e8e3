// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <shared/filter.h>
#include "control/rule.h"

static int fill_rule(struct evring_rule *rule, const struct evring_ioc_rule *request)
{
	rule->trigger = request->flags & EVRING_RULE_TRIGGER;
	rule->slower_than = (u64)request->slower_than_us * NSEC_PER_USEC;
	rule->nr_tests = request->nr_tests;
	if (copy_from_user(rule->tests, u64_to_user_ptr(request->filter),
			   flex_array_size(rule, tests, rule->nr_tests)))
		return -EFAULT;
	if (!evring_filter_is_valid(rule->tests, rule->nr_tests))
		return -EINVAL;
	rule->pattern = strndup_user(u64_to_user_ptr(request->pattern), EVRING_MAX_PATTERN);
	if (IS_ERR(rule->pattern))
		return PTR_ERR(rule->pattern);
	evring_selector_init(&rule->selector, rule->pattern, request->level, request->keyword);
	return 0;
}

int evring_rule_add(struct evring_channel *channel, const struct evring_ioc_rule *request)
{
	struct evring_rule *rule;
	int error;

	if (request->level > U8_MAX || request->nr_tests > EVRING_MAX_FILTER_TESTS)
		return -EINVAL;
	if (channel->nr_rules == EVRING_MAX_RULES ||
	    channel->nr_tests + request->nr_tests > EVRING_MAX_CHANNEL_TESTS)
		return -ENOSPC;
	rule = kvzalloc(struct_size(rule, tests, request->nr_tests), GFP_KERNEL);
	if (!rule)
		return -ENOMEM;
	error = fill_rule(rule, request);
	if (error) {
		kvfree(rule);
		return error;
	}
	list_add_tail(&rule->link, &channel->rules);
	channel->nr_rules++;
	channel->times_activities |= !!rule->slower_than;
	channel->nr_tests += rule->nr_tests;
	return 0;
}

bool evring_rule_selects(const struct evring_rule *rule, const struct evring_class *class)
{
	if (class->flags & EVRING_CLASS_ANY_EVENT)
		return evring_may_select(&rule->selector, &class->names);
	return evring_selects(&rule->selector, &class->names);
}

/* @names->event may be NULL, for any event of that tracepoint. */
bool evring_channel_may_select(const struct evring_channel *channel,
			       const struct evring_names *names)
{
	const struct evring_rule *rule;

	list_for_each_entry(rule, &channel->rules, link)
		if (names->event ? evring_selects(&rule->selector, names) :
				   evring_may_select(&rule->selector, names))
			return true;
	return false;
}

bool evring_channel_asks_for_call(const struct evring_channel *channel,
				  const struct evring_names *names)
{
	const struct evring_rule *rule;

	list_for_each_entry(rule, &channel->rules, link)
		if (evring_asks_for_call(&rule->selector, names))
			return true;
	return false;
}

void evring_rules_free(struct evring_channel *channel)
{
	struct evring_rule *rule, *next;

	list_for_each_entry_safe(rule, next, &channel->rules, link) {
		kfree(rule->pattern);
		kvfree(rule);
	}
}
