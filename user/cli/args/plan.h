/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What to record, and for how long. */
#ifndef EVRING_CLI_ARGS_PLAN_H
#define EVRING_CLI_ARGS_PLAN_H

#include "args/rules.h"

enum {
	CLI_OPTION_PACKET_SIZE = CLI_OPTION_OWN,
	CLI_OPTION_CONTEXT,
	CLI_OPTION_DURATION,
	CLI_OPTION_CHANNEL,
	CLI_OPTION_MODE,
	CLI_OPTION_FOLLOW,
	CLI_OPTION_FETCH,
	CLI_OPTION_TYPES,
	CLI_OPTION_AFTER_PLAN = 0x300,	/* such a command's own long options start here */
};

#define CLI_PLAN_SHORTS "+" CLI_RULE_SHORTS "b:"
#define CLI_PLAN_OPTIONS							\
	CLI_RULE_OPTIONS,							\
	{ "fetch", required_argument, NULL, CLI_OPTION_FETCH },			\
	{ "types", required_argument, NULL, CLI_OPTION_TYPES },			\
	{ "follow", no_argument, NULL, CLI_OPTION_FOLLOW },			\
	{ "buffer-size", required_argument, NULL, 'b' },			\
	{ "packet-size", required_argument, NULL, CLI_OPTION_PACKET_SIZE },	\
	{ "context", required_argument, NULL, CLI_OPTION_CONTEXT },		\
	{ "channel", required_argument, NULL, CLI_OPTION_CHANNEL },		\
	{ "mode", required_argument, NULL, CLI_OPTION_MODE },			\
	{ "duration", required_argument, NULL, CLI_OPTION_DURATION }
#define CLI_PLAN_HELP CLI_RULE_HELP							\
	"      --fetch EXPR     for the -e func:... before it, also record what an\n"	\
	"                       argument points to, such as 'bd->rq->cmd_flags'\n"	\
	"      --types FILE     a module's .ko file, if it has no BTF and is not found\n" \
	"      --follow         only events of COMMAND, or of --pid's tasks, and of all\n" \
	"                       that they start\n"					\
	"  -b, --buffer-size SIZE  for each CPU, from 16K to 1G; default 4M\n"		\
	"      --packet-size SIZE  from 4K to 16M; an event must fit in one packet\n"	\
	"      --context LIST   what to add to each event: none, or any of tid (the\n"	\
	"                       default), pid, comm, irq, preempt and stack\n"		\
	"      --mode MODE      what a full buffer loses: discard (new events; the\n"	\
	"                       default) or overwrite (old ones)\n"			\
	"      --channel NAME   start another set of buffers: the rules, sizes, context\n" \
	"                       and mode that follow are its own\n"			\
	"      --duration TIME  stop after this long, such as 10, 500ms or 2h\n"

#define CLI_MAX_TYPE_FILES 256

struct cli_channel {
	struct evring_channel_options options;
	struct cli_rules rules;
};

struct cli_plan {
	struct cli_channel channels[EVRING_MAX_CHANNELS];
	unsigned int nr_channels;
	bool touched;			/* an option has gone to the first channel */
	struct evring_pid_range *pids;
	size_t nr_pids;
	bool follows;
	const char *type_files[CLI_MAX_TYPE_FILES];
	unsigned int nr_type_files;
	uint64_t duration;		/* ns, or 0 */
	char **command;			/* or NULL */
};

void cli_plan_init(struct cli_plan *plan);
/* Take @option from cli_getopt(), if it is one of CLI_PLAN_OPTIONS. */
bool cli_plan_option(struct cli_plan *plan, int option, const char *argument);
/* After the options: a recorder that is ready to start, or NULL after a message. */
struct evring_recorder *cli_plan_recorder(struct cli_plan *plan, int argc, char **argv);
/* Warn of the rules that match nothing: so far, or, once @stopped, for good. */
void cli_plan_warn(const struct cli_plan *plan, const struct evring_recorder *recorder,
		   bool stopped);
void cli_plan_free(struct cli_plan *plan);

#endif
