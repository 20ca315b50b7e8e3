// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring top */
#include "args/form.h"
#include "args/question.h"
#include "args/units.h"
#include "commands/commands.h"
#include "run/passes.h"

#define DEFAULT_ROWS 20

static const char help[] =
	"usage: evring top [OPTION...] [TRACE...]\n\n"
	"Count events, by their name or as --by asks, and show the commonest.\n"
	"TRACE is a trace of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n\n"
	CLI_BY_HELP
	"      --sum FIELD      add up this field too, and show the largest sums\n"
	"  -n, --rows N         how many to show, or 0 for all; default 20\n"
	"      --json           write one JSON object\n"
	CLI_SELECTION_HELP;

static const struct option options[] = {
	CLI_BY_OPTION,
	{ "sum", required_argument, NULL, CLI_OPTION_OWN },
	{ "rows", required_argument, NULL, 'n' },
	{ "json", no_argument, NULL, CLI_OPTION_JSON },
	CLI_SELECTION_OPTIONS,
	{}
};

int cli_top(int argc, char **argv)
{
	struct cli_selection selection = { .name_tasks = true, .keeps_all = true, .goes_on = true };
	struct cli_traces traces = { (char *[]){ CLI_DEFAULT_TRACE }, 1 };
	struct cli_form form = { .length = CLI_OPTION_LONG };
	unsigned int nr_rows = DEFAULT_ROWS;
	struct evring_question question;
	struct cli_question asked = {};
	struct evring_report *report;
	const char *sum = NULL;
	int option, status;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS "n:", options, help)) != -1) {
		if (option == 'n')
			nr_rows = cli_parse_number("--rows", optarg, 0, UINT32_MAX);
		else if (option == CLI_OPTION_OWN && sum)
			cli_usage_error("give --sum only once; 'evring query' can add up several "
					"fields");
		else if (option == CLI_OPTION_OWN)
			sum = optarg;
		else if (!cli_form_option(&form, option, optarg) &&
			 !cli_question_option(&asked, option, optarg))
			cli_selection_option(&selection, option, optarg);
	}
	question = cli_question_finish(&asked);
	question.purpose = EVRING_PURPOSE_TOP;
	question.rules = cli_selection_rules(&selection);
	question.sum = sum;
	question.nr_rows = nr_rows;
	report = cli_ask(0, cli_form_flags(&form), &question);
	/* One pass is enough, so a pipe needs no copy. */
	if (optind < argc)
		traces = (struct cli_traces){ argv + optind, argc - optind };
	status = cli_run_report(report, &selection, &traces);
	if (!status && evring_report_write(report, stdout))
		status = cli_fail();
	evring_report_free(report);
	cli_selection_close(&selection);
	return status ?: selection.errors ? CLI_FAILED : CLI_DONE;
}
