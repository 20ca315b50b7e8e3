// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include "base/error.h"
#include "select/filter.h"
#include "select/rules.h"

struct evring_rules *evring_rules_new(void)
{
	struct evring_rules *rules = calloc(1, sizeof(*rules));

	if (!rules)
		evring_no_memory();
	return rules;
}

void evring_rules_free(struct evring_rules *rules)
{
	if (!rules)
		return;
	for (unsigned int i = 0; i < rules->count; i++)
		free(rules->rule[i].pattern);
	free(rules->rule);
	evring_filters_free(rules->filters);
	free(rules);
}

int evring_rules_add(struct evring_rules *rules, const char *pattern)
{
	size_t size = strlen(pattern) + 1;
	struct evring_rule *rule;

	if (size == 1)
		return evring_fail(EINVAL, "a rule is empty; give PROVIDER[:EVENT] or '*'");
	if (size > EVRING_MAX_PATTERN)
		return evring_fail(E2BIG, "the rule '%.40s...' is longer than %d bytes", pattern,
				   EVRING_MAX_PATTERN - 1);
	if (rules->count == EVRING_MAX_RULES)
		return evring_fail(E2BIG, "more than %d rules; use globs", EVRING_MAX_RULES);
	rule = reallocarray(rules->rule, rules->count + 1, sizeof(*rule));
	if (!rule)
		return evring_no_memory();
	rules->rule = rule;
	rule += rules->count;

	rule->trigger = false;
	/* The selector splits a second copy. */
	rule->pattern = malloc(2 * size);
	if (!rule->pattern)
		return evring_no_memory();
	memcpy(rule->pattern, pattern, size);
	evring_selector_init(&rule->selector, memcpy(rule->pattern + size, pattern, size), 0, 0);
	return rules->count++;
}

int evring_rules_set_level(struct evring_rules *rules, unsigned int index, uint8_t level)
{
	if (index >= rules->count)
		return evring_fail(ENOENT, "there is no rule %u", index);
	rules->rule[index].selector.level = level;
	return 0;
}

int evring_rules_set_keyword(struct evring_rules *rules, unsigned int index, uint64_t keyword)
{
	if (index >= rules->count)
		return evring_fail(ENOENT, "there is no rule %u", index);
	rules->rule[index].selector.keyword = keyword;
	return 0;
}

int evring_rules_set_trigger(struct evring_rules *rules, unsigned int index)
{
	if (index >= rules->count)
		return evring_fail(ENOENT, "there is no rule %u", index);
	rules->rule[index].trigger = true;
	return 0;
}

const char *evring_rules_pattern(const struct evring_rules *rules, unsigned int index)
{
	return index < rules->count ? rules->rule[index].pattern : NULL;
}

bool evring_rules_match(const struct evring_rules *rules, unsigned int index,
			const struct evring_class *class)
{
	return index < rules->count && evring_selects(&rules->rule[index].selector, &class->names);
}

bool evring_rules_select(const struct evring_rules *rules, const struct evring_class *class)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (evring_rules_match(rules, i, class))
			return true;
	return false;
}
