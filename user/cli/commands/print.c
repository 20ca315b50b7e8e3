// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring print */
#include <unistd.h>
#include "args/form.h"
#include "args/options.h"
#include "args/rules.h"
#include "args/selection.h"
#include "commands/commands.h"
#include "ui/message.h"

static const char help[] =
	"usage: evring print [OPTION...] [TRACE...]\n"
	"\n"
	"Print the events of all inputs, merged by time, one a line. TRACE is a trace\n"
	"of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n"
	"\n"
	CLI_FORM_HELP
	CLI_SELECTION_HELP;

static int print(struct cli_selection *selection, struct evring_sink *sink)
{
	bool interactive = isatty(STDOUT_FILENO);
	const struct evring_event *event;
	int got;

	while ((got = evring_reader_next(selection->reader, &event))) {
		if (got > 0 && evring_sink_write(sink, event))
			return cli_fail();
		if ((got < 0 || interactive) && evring_sink_flush(sink))
			return cli_fail();
		if (got < 0)
			cli_selection_fail(selection);
	}
	if (evring_sink_finish(sink))
		return cli_fail();
	cli_selection_warn(selection);
	return selection->errors ? CLI_FAILED : CLI_DONE;
}

int cli_print(int argc, char **argv)
{
	static const struct option options[] = {
		CLI_FORM_OPTIONS,
		CLI_SELECTION_OPTIONS,
		{}
	};
	struct cli_selection selection = { .name_tasks = true, .goes_on = true };
	struct evring_sink *sink;
	struct cli_form form = {};
	unsigned int flags;
	int option, status;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS, options, help)) != -1)
		if (!cli_form_option(&form, option, optarg))
			cli_selection_option(&selection, option, optarg);
	flags = cli_form_flags(&form);

	if (optind < argc)
		status = cli_selection_open(&selection, argv + optind, argc - optind);
	else
		status = cli_selection_open(&selection, (char *[]){ CLI_DEFAULT_TRACE }, 1);
	if (!status) {
		sink = evring_sink_print(stdout, flags);
		status = sink ? print(&selection, sink) : cli_fail();
		evring_sink_free(sink);
	}
	cli_selection_close(&selection);
	return status;
}
