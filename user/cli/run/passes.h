/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading the same traces several times, for a report or a query. */
#ifndef EVRING_CLI_RUN_PASSES_H
#define EVRING_CLI_RUN_PASSES_H

#include "args/selection.h"

struct cli_traces {
	char **paths;
	int count;
};

/* The operands from @first on, or the default trace. A pipe among them is copied to a file. */
struct cli_traces cli_repeatable_traces(char **first, int count);
/* cli_selection_open(), from their start. */
int cli_open_pass(struct cli_selection *selection, const struct cli_traces *traces);
/* cli_selection_open(), with rules that select whole activities. */
int cli_open_whole(struct cli_selection *selection, char **paths, int count,
		   const struct evring_span_spec *spans);
/* Give @report all the passes that it needs. Return an exit status. */
int cli_run_report(struct evring_report *report, struct cli_selection *selection,
		   const struct cli_traces *traces);

#endif
