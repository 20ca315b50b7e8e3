/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Choosing events from stored traces, by rules and by time. */
#ifndef EVRING_CLI_ARGS_SELECTION_H
#define EVRING_CLI_ARGS_SELECTION_H

#include "args/moment.h"
#include "args/options.h"
#include "args/rules.h"

enum {
	CLI_OPTION_BEGIN = 0x180,
	CLI_OPTION_END,
};

#define CLI_SELECTION_OPTIONS						\
	CLI_RULE_OPTIONS,						\
	CLI_KEY_OPTION,							\
	{ "begin", required_argument, NULL, CLI_OPTION_BEGIN },		\
	{ "end", required_argument, NULL, CLI_OPTION_END }
#define CLI_SELECTION_HELP								\
	CLI_RULE_HELP									\
	"                       With no -e, these options apply to all events.\n"	\
	"      --begin TIME     skip what is earlier: a time as print shows it, a time\n" \
	"                       of day in UTC (13:05:02.5), or an offset from the\n"	\
	"                       first event (+1.5, 200ms)\n"				\
	"      --end TIME       skip what is later\n"					\
	CLI_KEY_HELP

/* Starts zeroed. */
struct cli_selection {
	struct cli_rules rules;
	struct cli_time begin, end;
	bool is_finished;
	bool name_tasks;
	bool keeps_all;			/* the rules are for the caller to apply */
	bool goes_on;			/* past damage, wherever that is possible */
	bool repeated;			/* what is to be said of the inputs has been */
	uint64_t errors;
	struct evring_reader *reader;
};

/* Take @option from cli_getopt(), if it is one of CLI_SELECTION_OPTIONS. */
bool cli_selection_option(struct cli_selection *selection, int option, const char *argument);
/* After the options: the rules, or NULL. */
const struct evring_rules *cli_selection_rules(struct cli_selection *selection);
void cli_refuse_two_stdins(char *const *paths, int count);
/* Set up @selection->reader, or a new one to read the same again. Return an exit status. */
int cli_selection_open(struct cli_selection *selection, char *const *paths, int count);
/* Count an error that the command goes on after, and show it unless there have been many. */
void cli_selection_fail(struct cli_selection *selection);
/* After the last event: warn of incomplete inputs, and of rules that matched nothing. */
void cli_selection_warn(struct cli_selection *selection);
void cli_selection_close(struct cli_selection *selection);

#endif
