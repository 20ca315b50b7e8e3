/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A list of rules, as the recorder and the reader see it. */
#ifndef EVRING_LIB_SELECT_RULES_H
#define EVRING_LIB_SELECT_RULES_H

#include "model/class.h"

struct evring_rule {
	char *pattern;				/* as it was given */
	struct evring_selector selector;	/* with the level and keyword */
	bool trigger;
};

struct evring_rules {
	unsigned int count;
	struct evring_rule *rule;
	struct evring_filter *filters;		/* a list */
};

bool evring_rules_select(const struct evring_rules *rules, const struct evring_class *class);

#endif
