/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is asked of activities: --span, --key, --by, --expect and --html. */
#ifndef EVRING_CLI_ARGS_QUESTION_H
#define EVRING_CLI_ARGS_QUESTION_H

#include "args/options.h"

enum {
	CLI_OPTION_SPAN = 0x500,
	CLI_OPTION_SPAN_KEY,
	CLI_OPTION_BY,
	CLI_OPTION_EXPECT,
	CLI_OPTION_HTML,
	CLI_OPTION_DECRYPT,
};

#define CLI_SPAN_OPTIONS						\
	{ "span", required_argument, NULL, CLI_OPTION_SPAN },		\
	{ "key", required_argument, NULL, CLI_OPTION_SPAN_KEY }
#define CLI_SPAN_HELP									\
	"      --span A..B      the activities are from each event A to the next B\n"	\
	"      --key FIELDS     that A and B have alike, such as dev,sector or\n"	\
	"                       pid=next_pid; the default is their thread\n"
#define CLI_BY_OPTION { "by", required_argument, NULL, CLI_OPTION_BY }
#define CLI_BY_HELP									\
	"      --by FIELDS      split by fields, or by event, cpu, task, comm, tid, pid,\n" \
	"                       host, level or stack\n"

#define CLI_PAGE_OPTIONS						\
	{ "html", required_argument, NULL, CLI_OPTION_HTML },		\
	{ "decrypt", no_argument, NULL, CLI_OPTION_DECRYPT }
#define CLI_PAGE_HELP									\
	"      --html FILE      write a page to look at, in place of the text\n"	\
	"      --decrypt        let that page show an encrypted trace\n"

/* Starts zeroed. */
struct cli_question {
	struct evring_span_spec spans[EVRING_MAX_SPAN_SPECS + 1];
	struct evring_bound bounds[EVRING_MAX_BOUNDS + 1];
	unsigned int nr_spans, nr_bounds;
	char by[1024], selection[1024];
	const char *page;
	unsigned int page_flags;
};

/* Take @option from cli_getopt(), if it is one of those above. @argument is cut apart and kept. */
bool cli_question_option(struct cli_question *question, int option, char *argument);
/* The option that cli_getopt() has just given narrows the events, which a page is to say. */
void cli_question_note_selection(struct cli_question *question, char **argv);
/* After the options. It points into @question. */
struct evring_question cli_question_finish(const struct cli_question *question);
/* A new report that has been asked @question. This exits if that is malformed. */
struct evring_report *cli_ask(unsigned int nr_slowest, unsigned int flags,
			      const struct evring_question *question);
/* As evring_report_write(), or with @before as a diff: to the page, to stdout, or to both. */
int cli_write_answer(const struct cli_question *question, const struct evring_report *before,
		     const struct evring_report *report, bool as_json);

#endif
