/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A list of rules, as the recorder and the reader see it. */
#ifndef EVRING_LIB_SELECT_RULES_H
#define EVRING_LIB_SELECT_RULES_H

#include "model/class.h"

struct evring_rule {
	char *pattern;				/* as it was given */
	struct evring_selector selector;	/* with the level and keyword */
	bool trigger;
	uint32_t slower_than_us;
};

#define EVRING_MAX_FETCH 64	/* bytes with the NUL, as in a filter's name for it */

/* What some rules' functions record beside their arguments. */
struct evring_fetch {
	unsigned int first_rule, nr_rules;
	char text[EVRING_MAX_FETCH];		/* well-formed, and with no space */
};

struct evring_rules {
	unsigned int count;
	struct evring_rule *rule;
	struct evring_filter *filters;		/* a list */
	struct evring_fetch *fetches;
	unsigned int nr_fetches;
	char **type_files;
	unsigned int nr_type_files;
};

bool evring_rules_select(const struct evring_rules *rules, const struct evring_class *class);

#endif
