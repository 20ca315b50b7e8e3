/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Rules: -e, and the options that narrow the -e before them. */
#ifndef EVRING_CLI_ARGS_RULES_H
#define EVRING_CLI_ARGS_RULES_H

#include "args/options.h"

enum {
	CLI_OPTION_LEVEL = 0x100,
	CLI_OPTION_KEYWORD,
	CLI_OPTION_FILTER,
	CLI_OPTION_PID,
	CLI_OPTION_CPU,
	CLI_OPTION_OWN = 0x200,		/* a command's own long options start here */
};

#define CLI_RULE_SHORTS "e:"
#define CLI_RULE_OPTIONS						\
	{ "event", required_argument, NULL, 'e' },			\
	{ "level", required_argument, NULL, CLI_OPTION_LEVEL },		\
	{ "keyword", required_argument, NULL, CLI_OPTION_KEYWORD },	\
	{ "filter", required_argument, NULL, CLI_OPTION_FILTER },	\
	{ "pid", required_argument, NULL, CLI_OPTION_PID },		\
	{ "cpu", required_argument, NULL, CLI_OPTION_CPU }
#define CLI_RULE_HELP									\
	"  -e, --event RULE     PROVIDER[:EVENT], EVENT or a tracepoint name; globs and\n"	\
	"                       lists (a,b) work. func:NAME, func:MODULE:NAME, syscall\n" \
	"                       and kmsg are functions, system calls and the log\n"	\
	"      --level LEVEL    narrow the -e before it to this level and worse:\n"		\
	"                       critical, error, warning, info, verbose or a number\n"	\
	"      --keyword MASK   narrow the -e before it to keywords with any of these bits\n"	\
	"      --filter TEST    narrow the -e before it to events for which TEST holds,\n" \
	"                       such as 'bytes > 4096 && dev == \"eth*\"'\n"			\
	"      --pid LIST       only events of these processes or threads\n"		\
	"      --cpu LIST       only events on these CPUs, such as 0,4-7\n"

/* Starts zeroed, but for @optional. */
struct cli_rules {
	bool optional;			/* with no -e, the other options narrow "*" */
	struct evring_rules *list;	/* NULL while there is none */
	unsigned int count;
	unsigned int last;		/* where the rules of the last -e start */
	const char *early;		/* an option that came before any -e */
	bool filtered;
	char *pids, *cpus;		/* as filters, until cli_rules_finish() */
};

/* Take @option from cli_getopt(), if it is one of CLI_RULE_OPTIONS. */
bool cli_rules_option(struct cli_rules *rules, int option, const char *argument);
/* After the options: narrow all of @rules by the --pid and --cpu that @from took. */
void cli_rules_finish(struct cli_rules *rules, const struct cli_rules *from);
void cli_rules_free(struct cli_rules *rules);

bool cli_rule_is_for(const char *pattern, const char *provider);

/* For a list such as 0,4-7. Spaces separate too, as in the output of pidof. */
void cli_each_range(const char *option, const char *list,
		    void (*take)(void *data, uint32_t low, uint32_t high), void *data);

/*
 * Warn of each rule that selects none of the classes, which @class_at gives until
 * it returns NULL: "'RULE' @problem", and the nearest name. Return how many.
 * With @may_load, a module that loads from now on can still match.
 */
unsigned int cli_rules_warn(const struct evring_rules *rules, const char *problem, bool may_load,
			    const struct evring_class *(*class_at)(void *from, unsigned int index),
			    void *from);

#endif
