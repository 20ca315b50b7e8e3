// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading options, and the rule options that several commands have. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "cli.h"

#define MAX_OPTIONS 64

const struct evring_key *cli_key;

static _Noreturn void bad_long_option(const char *word, const struct option *longs)
{
	char *name = strndupa(word + 2, strcspn(word + 2, "=") % EVRING_MAX_PATTERN);
	struct cli_nearest nearest = { .word = name };
	const struct option *first = NULL;

	for (const struct option *option = longs; option->name; option++) {
		cli_nearest_offer(&nearest, option->name);
		if (strncmp(option->name, name, strlen(name)))
			continue;
		if (optopt == option->val)
			cli_usage_error("--%s takes no value", option->name);
		if (first && !optopt)
			cli_usage_error("'--%s' is ambiguous; write --%s or --%s", name,
					first->name, option->name);
		first = option;
	}
	cli_usage_error("unknown option '--%s'%s", name, cli_nearest_hint(&nearest, "--"));
}

int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs,
	       const char *help)
{
	struct option all[MAX_OPTIONS + 2] = { { "help", no_argument, NULL, 'h' } };
	bool in_order = shorts[0] == '+';
	char letters[3 * MAX_OPTIONS];
	int before = optind, option;

	for (int i = 0; longs && longs[i].name && i < MAX_OPTIONS; i++)
		all[i + 1] = longs[i];
	snprintf(letters, sizeof(letters), "%s:h%s", in_order ? "+" : "", shorts + in_order);

	while ((option = getopt_long(argc, argv, letters, all, NULL)) == CLI_OPTION_KEY_FILE) {
		cli_key = evring_key_load(optarg);
		if (!cli_key)
			exit(cli_fail());
		before = optind;
	}
	if (option == 'h') {
		fputs(help, stdout);
		exit(cli_close_stdout(CLI_DONE));
	}
	if (option == ':')
		cli_usage_error("%s needs a value", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optind > before && !strncmp(argv[optind - 1], "--", 2))
		bad_long_option(argv[optind - 1], all);
	cli_usage_error("unknown option '-%c'", optopt);
}

const char *cli_trace_operand(int argc, char **argv)
{
	if (argc - optind > 1)
		cli_usage_error("%s takes one trace, but '%s' is a second", argv[0],
				argv[optind + 1]);
	return optind < argc ? argv[optind] : CLI_DEFAULT_TRACE;
}

/* To the library, 0 means the default. */
uint64_t cli_parse_nonzero_size(const char *option, const char *text)
{
	return cli_parse_size(option, text) ?:
	       (cli_usage_error("%s cannot be 0; give a size such as 64K or 4M", option), 0);
}

uint8_t cli_parse_level(const char *option, const char *text)
{
	if (isdigit((unsigned char)text[0]))
		return cli_parse_number(option, text, 1, UINT8_MAX);
	/* Any start of a name will do, as will the kernel's and EventHeader's own words. */
	for (unsigned int level = EVRING_CRITICAL; *text && level <= EVRING_VERBOSE; level++)
		if (!strncasecmp(text, evring_level_name(level), strlen(text)))
			return level;
	if (!strcasecmp(text, "information"))
		return EVRING_INFO;
	if (!strcasecmp(text, "debug"))
		return EVRING_VERBOSE;
	cli_usage_error("%s: '%s' is not a level; %s", option, text,
			"use critical, error, warning, info, verbose or a number");
}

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

/* Spaces separate too, as in the output of pidof. */
static void add_ranges(char **filter, const char *option, const char *list, const char *field)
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
		add_alternative(filter, field, low,
				dash ? cli_parse_number(option, dash + 1, low, INT32_MAX) : low);
	}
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
		add_ranges(&rules->pids, "--pid", argument, "tid");
		add_ranges(&rules->pids, "--pid", argument, "pid");
		return true;
	case CLI_OPTION_CPU:
		add_ranges(&rules->cpus, "--cpu", argument, "cpu");
		return true;
	}
	return false;
}

static void offer_class(struct cli_nearest *nearest, const struct evring_class *class)
{
	char name[EVRING_MAX_PATTERN];

	if (strchr(nearest->word, ':')) {
		snprintf(name, sizeof(name), "%s:%s", evring_class_provider(class),
			 evring_class_name(class));
		cli_nearest_offer(nearest, name);
		return;
	}
	cli_nearest_offer(nearest, evring_class_provider(class));
	cli_nearest_offer(nearest, evring_class_name(class));
	if (strstr(nearest->word, "_L"))
		cli_nearest_offer(nearest, evring_class_tracepoint(class));
}

unsigned int cli_rules_warn(const struct evring_rules *rules, const char *problem,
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
		else
			cli_warn("'%s' %s%s", nearest.word, problem,
				 cli_nearest_hint(&nearest, ""));
		unmatched++;
	}
	return unmatched;
}
