/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The form of printed events. */
#ifndef EVRING_CLI_ARGS_FORM_H
#define EVRING_CLI_ARGS_FORM_H

#include "args/options.h"

enum { CLI_OPTION_JSON = 0x400, CLI_OPTION_BRIEF, CLI_OPTION_LONG, CLI_OPTION_TIME };

/* For a command whose output is not a line for each event, and so has no --time. */
#define CLI_LENGTH_OPTIONS					\
	{ "json", no_argument, NULL, CLI_OPTION_JSON },		\
	{ "brief", no_argument, NULL, CLI_OPTION_BRIEF },	\
	{ "long", no_argument, NULL, CLI_OPTION_LONG }
#define CLI_LENGTH_HELP									\
	"      --brief          show events in short; the default on a terminal\n"	\
	"      --long           show all that each event has; the default otherwise\n"
#define CLI_FORM_OPTIONS CLI_LENGTH_OPTIONS, { "time", required_argument, NULL, CLI_OPTION_TIME }
#define CLI_FORM_HELP CLI_LENGTH_HELP							\
	"      --time FORM      absolute (the default), relative (to the first line) or\n" \
	"                       delta (since the line before)\n"			\
	"      --json           write one JSON object a line\n"

/* Starts zeroed. */
struct cli_form {
	int length;			/* the last of CLI_OPTION_BRIEF and _LONG, or 0 */
	unsigned int time;
	bool json;
};

/* Take @option from cli_getopt(), if it is one of CLI_FORM_OPTIONS. */
bool cli_form_option(struct cli_form *form, int option, const char *argument);
/* After the options: EVRING_PRINT_* for stdout. */
unsigned int cli_form_flags(const struct cli_form *form);

#endif
