// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring report */
#include "args/form.h"
#include "args/question.h"
#include "args/units.h"
#include "commands/commands.h"
#include "run/passes.h"

#define DEFAULT_SLOWEST	3
#define SLOWEST_ON_PAGE	10

static const char help[] =
	"usage: evring report [OPTION...] [TRACE...]\n\n"
	"Show how long activities took, and why the slowest were slow; * marks their own\n"
	"events. They are calls, what call sites mark, and the kernel's usual pairs, such\n"
	"as a block request's issue and completion. Rules and filters select whole ones.\n"
	"TRACE is a trace of any format, or - for stdin; the default is " CLI_DEFAULT_TRACE ".\n\n"
	CLI_SPAN_HELP
	CLI_BY_HELP
	"      --expect BOUND   exit with 1 unless BOUND is sure to hold, such as\n"
	"                       'Acme:Request p99 < 5ms'; also min, mean, max and count\n"
	"  -n, --slowest N      how many of each kind to show; default 3, and 10 on a page\n"
	CLI_LENGTH_HELP
	"      --json           write one JSON object\n"
	CLI_PAGE_HELP
	CLI_SELECTION_HELP;

static const struct option options[] = {
	CLI_SPAN_OPTIONS,
	CLI_BY_OPTION,
	CLI_PAGE_OPTIONS,
	{ "expect", required_argument, NULL, CLI_OPTION_EXPECT },
	{ "slowest", required_argument, NULL, 'n' },
	CLI_LENGTH_OPTIONS,
	CLI_SELECTION_OPTIONS,
	{}
};

static int conclude(int unmet, const struct cli_selection *selection)
{
	if (unmet < 0)
		return cli_fail();
	if (unmet)
		return cli_error(unmet == 1 ? "%d bound is not met" : "%d bounds are not met",
				 unmet);
	return selection->errors ? CLI_FAILED : CLI_DONE;
}

int cli_report(int argc, char **argv)
{
	struct cli_selection selection = { .name_tasks = true, .keeps_all = true, .goes_on = true };
	struct evring_question question;
	struct cli_question asked = {};
	struct evring_report *report;
	struct cli_form form = {};
	struct cli_traces traces;
	int option, status, slowest = -1;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS "n:", options, help)) != -1) {
		if (option == 'n') {
			slowest = cli_parse_number("--slowest", optarg, 0,
						   EVRING_REPORT_MAX_SLOWEST);
		} else if (!cli_form_option(&form, option, optarg) &&
			   !cli_question_option(&asked, option, optarg)) {
			cli_question_note_selection(&asked, argv);
			cli_selection_option(&selection, option, optarg);
		}
	}
	question = cli_question_finish(&asked);
	question.rules = cli_selection_rules(&selection);
	if (slowest < 0)
		slowest = asked.page ? SLOWEST_ON_PAGE : DEFAULT_SLOWEST;
	report = cli_ask(slowest, cli_form_flags(&form), &question);
	traces = cli_repeatable_traces(argv + optind, argc - optind);
	status = cli_run_report(report, &selection, &traces);
	if (!status)
		status = conclude(cli_write_answer(&asked, NULL, report, form.json), &selection);
	evring_report_free(report);
	cli_selection_close(&selection);
	return status;
}
