// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <string.h>
#include "args/options.h"
#include "ui/message.h"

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
