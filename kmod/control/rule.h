/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A channel's rules. */
#ifndef _EVRING_RULE_H
#define _EVRING_RULE_H

#include "control/channel.h"
#include "model/class.h"

struct evring_rule {
	struct list_head link;
	struct evring_selector selector;
	char *pattern;			/* which the selector points into */
	bool trigger;
	u64 slower_than;		/* ns, or 0 */
	unsigned int nr_tests;
	struct evring_filter_test tests[];
};

int evring_rule_add(struct evring_channel *channel, const struct evring_ioc_rule *request);
bool evring_rule_selects(const struct evring_rule *rule, const struct evring_class *class);
bool evring_channel_may_select(const struct evring_channel *channel,
			       const struct evring_names *names);
bool evring_channel_asks_for_call(const struct evring_channel *channel,
				  const struct evring_names *names);
void evring_rules_free(struct evring_channel *channel);

#endif
