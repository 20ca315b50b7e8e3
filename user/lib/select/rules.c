// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <regex.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/array.h"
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
	for (unsigned int i = 0; i < rules->nr_type_files; i++)
		free(rules->type_files[i]);
	free(rules->type_files);
	free(rules->fetches);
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

	*rule = (struct evring_rule){};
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

int evring_rules_set_slower_than(struct evring_rules *rules, unsigned int index, uint64_t ns)
{
	if (!ns || ns > EVRING_MAX_TRIGGER_TIME)
		return evring_fail(EINVAL, "an activity's limit is a time from 1us to 1h");
	if (evring_rules_set_trigger(rules, index))
		return -ENOENT;
	rules->rule[index].slower_than_us = (ns + 999) / 1000;
	return 0;
}

#define NAME "[A-Za-z_][A-Za-z0-9_]*"

static int parse_fetch(struct evring_fetch *fetch, const char *text)
{
	size_t size = 0;
	regex_t grammar;
	int mismatch;

	if (regcomp(&grammar, "^\\s*\\*?\\s*" NAME "\\s*(((->|\\.)\\s*" NAME
		    "|\\[\\s*[0-9]{1,6}\\s*\\])\\s*)*$", REG_EXTENDED | REG_NOSUB))
		return evring_no_memory();
	mismatch = regexec(&grammar, text, 0, NULL, 0);
	regfree(&grammar);
	if (mismatch)
		return evring_fail(EINVAL, "cannot fetch '%.80s'; start from an argument or ret, "
				   "as in 'rq->q->limits.max_sectors', 'args[1]' or '*count'",
				   text);
	for (const char *at = text; *at; at++) {
		if (size == sizeof(fetch->text) - 1)
			return evring_fail(EINVAL, "what is fetched has a name of at most %zu "
					   "bytes; '%.40s...' is longer", size, text);
		if (!isspace((unsigned char)*at))
			fetch->text[size++] = *at;
	}
	return 0;
}

int evring_rules_add_fetch(struct evring_rules *rules, unsigned int first, unsigned int count,
			   const char *expression)
{
	struct evring_fetch fetch = { first, count, "" };
	bool has_functions = false;
	int error = parse_fetch(&fetch, expression);

	if (error)
		return error;
	if (first > rules->count || count > rules->count - first)
		return evring_fail(ENOENT, "there are only %u rules", rules->count);
	for (unsigned int i = first; i < first + count; i++)
		has_functions |= !strcmp(rules->rule[i].selector.source, EVRING_FUNCTIONS);
	if (!has_functions)
		return evring_fail(EINVAL, "'%s' can be fetched only for functions; put it after a "
				   "rule such as func:NAME", fetch.text);
	error = evring_array_grow(&rules->fetches, rules->nr_fetches, sizeof(fetch));
	if (!error)
		rules->fetches[rules->nr_fetches++] = fetch;
	return error;
}

int evring_rules_add_types(struct evring_rules *rules, const char *path)
{
	if (access(path, R_OK))
		return evring_fail(errno, "cannot read types from %s: %m", path);
	if (evring_array_grow(&rules->type_files, rules->nr_type_files, sizeof(char *)))
		return -ENOMEM;
	rules->type_files[rules->nr_type_files] = strdup(path);
	if (!rules->type_files[rules->nr_type_files])
		return evring_no_memory();
	rules->nr_type_files++;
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
