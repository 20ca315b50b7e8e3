// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring query */
#include <errno.h>
#include <stdlib.h>
#include "args/form.h"
#include "args/question.h"
#include "commands/commands.h"
#include "run/passes.h"
#include "ui/progress.h"

static const char help[] =
	"usage: evring query [OPTION...] SQL [TRACE...]\n\n"
	"Answer one SELECT, in SQLite's dialect and with percentile(X, 99). The tables are\n"
	"events, spans, loss, and \"Provider:Event\" for each kind of event, with its fields.\n"
	"TRACE is a trace of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n\n"
	"      --json           write one JSON object a row\n"
	"      --csv            write CSV\n"
	CLI_SPAN_HELP
	CLI_SELECTION_HELP;

static const struct option options[] = {
	{ "json", no_argument, NULL, CLI_OPTION_JSON },
	{ "csv", no_argument, NULL, CLI_OPTION_OWN },
	CLI_SPAN_OPTIONS,
	CLI_SELECTION_OPTIONS,
	{}
};

struct job {
	struct cli_selection selection;
	struct cli_traces traces;
	int status;			/* of a failure that has been told of */
};

static struct evring_reader *open_reader(void *context)
{
	struct job *job = context;
	struct evring_reader *reader;

	job->status = cli_open_pass(&job->selection, &job->traces);
	if (job->status)
		return NULL;
	reader = job->selection.reader;
	job->selection.reader = NULL;
	job->selection.repeated = true;
	return reader;
}

static void show_progress(uint64_t events, void *context)
{
	(void)context;
	if (events)
		cli_progress_show("events read", events);
	else
		cli_progress_clear();
}

static void warn(const char *text, void *context)
{
	(void)context;
	cli_warn("%s", text);
}

int cli_query(int argc, char **argv)
{
	struct job job = { .selection.keeps_all = true };
	struct evring_query_options query = {
		.open = open_reader, .progress = show_progress, .warn = warn, .context = &job,
	};
	struct cli_question asked = {};
	int option, error;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS, options, help)) != -1) {
		if (option == CLI_OPTION_JSON || option == CLI_OPTION_OWN)
			query.flags |= option == CLI_OPTION_JSON ? EVRING_PRINT_JSON :
								   EVRING_PRINT_CSV;
		else if (!cli_question_option(&asked, option, optarg))
			cli_selection_option(&job.selection, option, optarg);
	}
	if (query.flags == (EVRING_PRINT_JSON | EVRING_PRINT_CSV))
		cli_usage_error("give either --json or --csv");
	if (optind == argc)
		cli_usage_error("query takes SQL, such as 'SELECT * FROM events LIMIT 10'");
	query.sql = argv[optind++];
	query.spans = cli_question_finish(&asked).spans;
	query.rules = cli_selection_rules(&job.selection);
	job.traces = cli_repeatable_traces(argv + optind, argc - optind);
	error = evring_query(&query, stdout);
	cli_progress_clear();
	if (error && !job.status)
		job.status = cli_fail();
	cli_selection_close(&job.selection);
	return job.status;
}
