/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading a command's options. A bad one exits with CLI_USAGE. */
#ifndef EVRING_CLI_ARGS_OPTIONS_H
#define EVRING_CLI_ARGS_OPTIONS_H

#include <getopt.h>
#include "ui/message.h"

#define CLI_DEFAULT_TRACE "evring.trace"

/*
 * getopt_long(), but -h and --help print @help and exit, as bad options do with
 * a message. Start @shorts with '+' to stop at the first operand.
 */
int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs,
	       const char *help);
/* cli_getopt() takes this one itself. Any key opens its traces, and the last is in @cli_key. */
#define CLI_OPTION_KEY_FILE 0x1f0
#define CLI_KEY_OPTION { "key-file", required_argument, NULL, CLI_OPTION_KEY_FILE }
#define CLI_KEY_HELP "      --key-file FILE  the key of an encrypted trace; may be repeated\n"
extern const struct evring_key *cli_key;

/* The one optional TRACE operand after the options. */
const char *cli_trace_operand(int argc, char **argv);

#endif
