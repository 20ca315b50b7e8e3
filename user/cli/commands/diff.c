// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring diff */
#include "args/form.h"
#include "args/question.h"
#include "commands/commands.h"
#include "run/passes.h"

static const char help[] =
	"usage: evring diff [OPTION...] OLD NEW\n\n"
	"Compare two traces: how often each event came, and how long each kind of activity\n"
	"took. The largest change that is more than noise comes first. The exit status is 1\n"
	"if any activity got slower.\n\n"
	CLI_SPAN_HELP
	CLI_BY_HELP
	"      --json           write one JSON object\n"
	CLI_PAGE_HELP
	CLI_SELECTION_HELP;

static const struct option options[] = {
	CLI_SPAN_OPTIONS,
	CLI_BY_OPTION,
	CLI_PAGE_OPTIONS,
	{ "json", no_argument, NULL, CLI_OPTION_JSON },
	CLI_SELECTION_OPTIONS,
	{}
};

static int read_both(struct evring_report **reports, struct cli_selection *selection, char **paths)
{
	for (int side = 0; side < 2; side++) {
		struct cli_traces traces = cli_repeatable_traces(&paths[side], 1);
		int status = cli_run_report(reports[side], selection, &traces);

		if (status)
			return status;
		evring_reader_free(selection->reader);
		selection->reader = NULL;
		selection->repeated = false;
	}
	return CLI_DONE;
}

static int conclude(int slower, const struct cli_selection *selection)
{
	if (slower < 0)
		return cli_fail();
	if (slower)
		return cli_error(slower == 1 ? "%d kind of activity got slower" :
					       "%d kinds of activity got slower", slower);
	return selection->errors ? CLI_FAILED : CLI_DONE;
}

int cli_diff(int argc, char **argv)
{
	struct cli_selection selection = { .name_tasks = true, .keeps_all = true, .goes_on = true };
	struct cli_form form = { .length = CLI_OPTION_LONG };
	struct evring_report *reports[2];
	struct evring_question question;
	struct cli_question asked = {};
	int option, status;

	while ((option = cli_getopt(argc, argv, CLI_RULE_SHORTS, options, help)) != -1) {
		if (cli_form_option(&form, option, optarg) ||
		    cli_question_option(&asked, option, optarg))
			continue;
		cli_question_note_selection(&asked, argv);
		cli_selection_option(&selection, option, optarg);
	}
	if (argc - optind != 2)
		cli_usage_error("diff takes two traces, the old and the new");
	cli_refuse_two_stdins(argv + optind, 2);
	question = cli_question_finish(&asked);
	question.purpose = EVRING_PURPOSE_DIFF;
	question.rules = cli_selection_rules(&selection);
	for (int side = 0; side < 2; side++)
		reports[side] = cli_ask(0, cli_form_flags(&form), &question);
	status = read_both(reports, &selection, argv + optind);
	if (!status)
		status = conclude(cli_write_answer(&asked, reports[0], reports[1], form.json),
				  &selection);
	for (int side = 0; side < 2; side++)
		evring_report_free(reports[side]);
	cli_selection_close(&selection);
	return status;
}
