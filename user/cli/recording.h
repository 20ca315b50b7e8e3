/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands that run a recording share. */
#ifndef EVRING_CLI_RECORDING_H
#define EVRING_CLI_RECORDING_H

#include <sys/types.h>
#include "cli.h"

/*
 * What to record, and for how long
 */

enum {
	CLI_OPTION_PACKET_SIZE = CLI_OPTION_OWN,
	CLI_OPTION_CONTEXT,
	CLI_OPTION_DURATION,
	CLI_OPTION_CHANNEL,
	CLI_OPTION_MODE,
	CLI_OPTION_AFTER_PLAN = 0x300,	/* such a command's own long options start here */
};

#define CLI_PLAN_SHORTS "+" CLI_RULE_SHORTS "b:"
#define CLI_PLAN_OPTIONS							\
	CLI_RULE_OPTIONS,							\
	{ "buffer-size", required_argument, NULL, 'b' },			\
	{ "packet-size", required_argument, NULL, CLI_OPTION_PACKET_SIZE },	\
	{ "context", required_argument, NULL, CLI_OPTION_CONTEXT },		\
	{ "channel", required_argument, NULL, CLI_OPTION_CHANNEL },		\
	{ "mode", required_argument, NULL, CLI_OPTION_MODE },			\
	{ "duration", required_argument, NULL, CLI_OPTION_DURATION }
#define CLI_PLAN_HELP CLI_RULE_HELP							\
	"  -b, --buffer-size SIZE  for each CPU, from 16K to 1G; default 4M\n"		\
	"      --packet-size SIZE  from 4K to 16M; an event must fit in one packet\n"	\
	"      --context LIST   what to add to each event: none, or any of tid (the\n"	\
	"                       default), pid, comm, irq, preempt and stack\n"		\
	"      --mode MODE      what a full buffer loses: discard (new events; the\n"	\
	"                       default) or overwrite (old ones)\n"			\
	"      --channel NAME   start another set of buffers: the rules, sizes, context\n" \
	"                       and mode that follow are its own\n"			\
	"      --duration TIME  stop after this long, such as 10, 500ms or 2h\n"

struct cli_channel {
	struct evring_channel_options options;
	struct cli_rules rules;
};

struct cli_plan {
	struct cli_channel channels[EVRING_MAX_CHANNELS];
	unsigned int nr_channels;
	bool touched;			/* an option has gone to the first channel */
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

/*
 * Waiting for the end: a signal, the duration, or the command's exit
 */

struct cli_run {
	int signals;			/* a signalfd */
	sigset_t mask_before;
	uint64_t start, deadline;
	const char *name;		/* of the command */
	pid_t child;			/* while it runs */
	int status;			/* the command's */
	int signal;			/* to pass on to the command; -1 if it got it too */
	bool over;
	bool poked;			/* by SIGUSR1 */
};

/* Before the recording starts, so that no signal is missed. */
int cli_run_prepare(struct cli_run *run, const struct cli_plan *plan);
int cli_run_begin(struct cli_run *run, const struct cli_plan *plan);
/* Sleep until @fd is readable, @timeout ns (if not 0) have passed, or the run is @over. */
void cli_run_wait(struct cli_run *run, int fd, uint64_t timeout);
/* End the command if it still runs, and return its status. */
int cli_run_end(struct cli_run *run);

/*
 * Telling the user
 */

struct cli_meter {
	uint64_t time, events;		/* when last shown */
	bool shown;
};

/* Rewrite one line of the terminal, and remove it. */
void cli_meter_show(struct cli_meter *meter, const struct evring_recorder *recorder,
		    uint64_t start);
void cli_meter_clear(struct cli_meter *meter);

uint64_t cli_total_lost(const struct evring_recorder *recorder);
/* Which events a stopped recorder lost, why, and what would help. */
void cli_explain_loss(const struct evring_recorder *recorder, const struct cli_plan *plan);

#endif
