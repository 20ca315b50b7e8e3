// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring print */
#include <errno.h>
#include <unistd.h>
#include "args/form.h"
#include "args/options.h"
#include "args/question.h"
#include "args/rules.h"
#include "args/selection.h"
#include "commands/commands.h"
#include "run/passes.h"
#include "ui/message.h"

static const char help[] =
	"usage: evring print [OPTION...] [TRACE...]\n"
	"\n"
	"Print the events of all inputs, merged by time, one a line. TRACE is a trace\n"
	"of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n"
	"\n"
	"      --tree           indent calls and other activities, with their durations\n"
	"      --activity ID    only that activity, and what happened inside it\n"
	CLI_SPAN_HELP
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

static struct evring_sink *open_sink(unsigned int flags, bool as_tree, const char *activity,
				     const struct evring_span_spec *spans)
{
	struct evring_sink *sink;

	if (as_tree && flags & EVRING_PRINT_JSON)
		cli_usage_error("--tree shapes text; in JSON, related_activity gives each call's "
				"caller");
	if (spans->events && !as_tree && !activity)
		cli_usage_error("--span is for --tree and --activity; to select events, use -e");
	sink = as_tree ? evring_sink_tree(stdout, flags, spans) : evring_sink_print(stdout, flags);
	if (sink && activity)
		sink = evring_sink_activity(sink, activity, spans);
	if (!sink && errno == EINVAL)
		cli_usage_error("%s", evring_error());
	return sink;
}

int cli_print(int argc, char **argv)
{
	static const struct option options[] = {
		{ "tree", no_argument, NULL, 'T' },
		{ "activity", required_argument, NULL, 'A' },
		CLI_SPAN_OPTIONS,
		CLI_FORM_OPTIONS,
		CLI_SELECTION_OPTIONS,
		{}
	};
	struct cli_selection selection = { .name_tasks = true, .goes_on = true };
	struct cli_traces traces = { (char *[]){ CLI_DEFAULT_TRACE }, 1 };
	struct cli_question asked = {};
	const char *activity = NULL;
	struct cli_form form = {};
	struct evring_sink *sink;
	bool as_tree = false;
	int option, status;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS, options, help)) != -1) {
		if (option == 'T')
			as_tree = true;
		else if (option == 'A' && activity)
			cli_usage_error("give --activity only once");
		else if (option == 'A')
			activity = optarg;
		else if (!cli_form_option(&form, option, optarg) &&
			 !cli_question_option(&asked, option, optarg))
			cli_selection_option(&selection, option, optarg);
	}
	sink = open_sink(cli_form_flags(&form), as_tree, activity,
			 cli_question_finish(&asked).spans);
	if (optind < argc)
		traces = (struct cli_traces){ argv + optind, argc - optind };
	if (!sink)
		status = cli_fail();
	else if (as_tree || activity)
		status = cli_open_whole(&selection, traces.paths, traces.count, asked.spans);
	else
		status = cli_selection_open(&selection, traces.paths, traces.count);
	if (!status)
		status = print(&selection, sink);
	evring_sink_free(sink);
	cli_selection_close(&selection);
	return status;
}
