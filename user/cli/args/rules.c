// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "args/rules.h"
#include "args/units.h"
#include "ui/message.h"

static void add_rule(struct cli_rules *rules, const char *pattern, size_t size)
{
	char *copy;

	while (size && isspace((unsigned char)pattern[size - 1]))
		size--;
	copy = strndup(pattern, size);
	if (!rules->list)
		rules->list = evring_rules_new();
	if (!copy || !rules->list)
		exit(cli_error("out of memory"));
	if (evring_rules_add(rules->list, copy + strspn(copy, " \t")) < 0)
		cli_usage_error("%s", evring_error());
	free(copy);
	rules->count++;
}

static _Noreturn void too_early(const char *option)
{
	cli_usage_error("%s narrows the -e before it; write -e RULE first", option);
}

static void add_list(struct cli_rules *rules, const char *list)
{
	if (rules->early)
		too_early(rules->early);
	rules->last = rules->count;
	do {
		size_t size = strcspn(list, ",");

		add_rule(rules, list, size);
		list += size;
	} while (*list++ && *list);
}

/* Make sure that there are rules for @option to narrow. */
static void need_rules(struct cli_rules *rules, const char *option)
{
	if (rules->count)
		return;
	if (!rules->optional)
		too_early(option);
	add_rule(rules, "*", 1);
	rules->early = option;
}

static void add_filter(struct cli_rules *rules, unsigned int first, const char *text)
{
	if (evring_rules_add_filter(rules->list, first, rules->count - first, text))
		cli_usage_error("%s", evring_error());
	rules->filtered = true;
}

static void add_alternative(char **filter, const char *field, uint64_t low, uint64_t high)
{
	char *before = *filter, test[96];

	if (low == high)
		snprintf(test, sizeof(test), "$%s == %" PRIu64, field, low);
	else
		snprintf(test, sizeof(test), "$%s >= %" PRIu64 " && $%s <= %" PRIu64, field, low,
			 field, high);
	if (asprintf(filter, "%s%s%s", before ?: "", before ? " || " : "", test) < 0)
		exit(cli_error("out of memory"));
	free(before);
}

void cli_each_range(const char *option, const char *list,
		    void (*take)(void *data, uint32_t low, uint32_t high), void *data)
{
	char *copy = strdupa(list), *rest, *item = strtok_r(copy, "\r\n\t, ", &rest);

	if (!item)
		cli_usage_error("%s is empty; give numbers, such as 3 or 0,4-7", option);
	for (; item; item = strtok_r(NULL, "\r\n\t, ", &rest)) {
		char *dash = strchr(item + 1, '-');
		uint64_t low;

		if (dash)
			*dash = '\0';
		low = cli_parse_number(option, item, 0, INT32_MAX);
		take(data, low, dash ? cli_parse_number(option, dash + 1, low, INT32_MAX) : low);
	}
}

static void add_pids(void *filter, uint32_t low, uint32_t high)
{
	add_alternative(filter, "tid", low, high);
	add_alternative(filter, "pid", low, high);
}

static void add_cpus(void *filter, uint32_t low, uint32_t high)
{
	add_alternative(filter, "cpu", low, high);
}

void cli_rules_finish(struct cli_rules *rules, const struct cli_rules *from)
{
	if (!from->pids && !from->cpus)
		return;
	need_rules(rules, "--pid");
	if (from->pids)
		add_filter(rules, 0, from->pids);
	if (from->cpus)
		add_filter(rules, 0, from->cpus);
}

void cli_rules_free(struct cli_rules *rules)
{
	evring_rules_free(rules->list);
	free(rules->pids);
	free(rules->cpus);
}

bool cli_rules_option(struct cli_rules *rules, int option, const char *argument)
{
	uint64_t value;

	switch (option) {
	case 'e':
		add_list(rules, argument);
		return true;
	case CLI_OPTION_LEVEL:
		value = cli_parse_level("--level", argument);
		need_rules(rules, "--level");
		for (unsigned int i = rules->last; i < rules->count; i++)
			evring_rules_set_level(rules->list, i, value);
		return true;
	case CLI_OPTION_KEYWORD:
		value = cli_parse_number("--keyword", argument, 0, UINT64_MAX);
		need_rules(rules, "--keyword");
		for (unsigned int i = rules->last; i < rules->count; i++)
			evring_rules_set_keyword(rules->list, i, value);
		return true;
	case CLI_OPTION_FILTER:
		need_rules(rules, "--filter");
		add_filter(rules, rules->last, argument);
		return true;
	case CLI_OPTION_PID:
		cli_each_range("--pid", argument, add_pids, &rules->pids);
		return true;
	case CLI_OPTION_CPU:
		cli_each_range("--cpu", argument, add_cpus, &rules->cpus);
		return true;
	}
	return false;
}

bool cli_rule_is_for(const char *pattern, const char *provider)
{
	return strcspn(pattern, ":") == strlen(provider) &&
	       !strncmp(pattern, provider, strlen(provider));
}

static bool names_module(const char *pattern)
{
	return cli_rule_is_for(pattern, "func") && strchr(pattern, ':') != strrchr(pattern, ':');
}

static void offer_class(struct cli_nearest *nearest, const struct evring_class *class)
{
	const char *module = names_module(nearest->word) ? evring_class_module(class) : NULL;
	char name[EVRING_MAX_PATTERN];

	if (strchr(nearest->word, ':')) {
		snprintf(name, sizeof(name), "%s:%s%s%s", evring_class_provider(class),
			 module ?: "", module ? ":" : "",
			 module && !strcmp(strrchr(nearest->word, ':'), ":*") ? "*" :
			 evring_class_name(class));
		cli_nearest_offer(nearest, name);
		return;
	}
	cli_nearest_offer(nearest, evring_class_provider(class));
	cli_nearest_offer(nearest, evring_class_name(class));
	if (strstr(nearest->word, "_L"))
		cli_nearest_offer(nearest, evring_class_tracepoint(class));
}

unsigned int cli_rules_warn(const struct evring_rules *rules, const char *problem, bool may_load,
			    const struct evring_class *(*class_at)(void *from, unsigned int index),
			    void *from)
{
	unsigned int unmatched = 0;

	for (unsigned int i = 0; rules && evring_rules_pattern(rules, i); i++) {
		struct cli_nearest nearest = { .word = evring_rules_pattern(rules, i) };
		const struct evring_class *class;
		unsigned int n = 0;

		do {
			class = class_at(from, n++);
		} while (class && !evring_rules_match(rules, i, class));
		if (class)
			continue;
		for (n = 0; (class = class_at(from, n)); n++)
			offer_class(&nearest, class);
		if (!strcmp(nearest.best, nearest.word) || (n && !strcmp(nearest.word, "*")))
			cli_warn("'%s' %s at this --level and --keyword", nearest.word, problem);
		else if (may_load && names_module(nearest.word))
			cli_warn("'%s' %s; it applies whenever that module loads%s", nearest.word,
				 problem, cli_nearest_hint(&nearest, ""));
		else if (cli_rule_is_for(nearest.word, "func") && !nearest.best[0])
			cli_warn("'%s' %s; its module may not be loaded, or it may be inlined",
				 nearest.word, problem);
		else
			cli_warn("'%s' %s%s", nearest.word, problem,
				 cli_nearest_hint(&nearest, ""));
		unmatched++;
	}
	return unmatched;
}
