// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include "args/question.h"
#include "args/units.h"

#define SPACES " \t\r\n"

static void add_span(struct cli_question *question, const char *events)
{
	if (question->nr_spans == EVRING_MAX_SPAN_SPECS)
		cli_usage_error("--span can be given at most %d times", EVRING_MAX_SPAN_SPECS);
	question->spans[question->nr_spans++].events = events;
}

/* It may come before the first --span. */
static void add_key(struct cli_question *question, const char *key)
{
	struct evring_span_spec *span = &question->spans[question->nr_spans - !!question->nr_spans];

	if (span->key)
		cli_usage_error("a --span has one --key; put commas between its fields");
	span->key = key;
}

static void add_by(struct cli_question *question, const char *fields)
{
	size_t used = strlen(question->by), room = sizeof(question->by) - used;

	if ((size_t)snprintf(question->by + used, room, "%s,", fields) >= room)
		cli_usage_error("--by is too long; name fewer fields");
}

static char *trim(char *text)
{
	for (char *end = strchr(text, '\0'); end > text && strchr(SPACES, end[-1]);)
		*--end = '\0';
	return text + strspn(text, SPACES);
}

static const char *take_comparison(char *at, char **rest)
{
	static const char *const signs[][2] = {
		{ "<=", "<=" }, { ">=", ">=" }, { "==", "==" },	    { "<", "<" },
		{ ">", ">" },	{ "=", "==" },	{ "\u2264", "<=" }, { "\u2265", ">=" },
	};

	for (; *at; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
			if (strncmp(at, signs[i][0], strlen(signs[i][0])) != 0)
				continue;
			*rest = at + strlen(signs[i][0]);
			*at = '\0';
			return signs[i][1];
		}
	}
	return NULL;
}

static void add_bound(struct cli_question *question, char *text)
{
	struct evring_bound *bound = &question->bounds[question->nr_bounds];
	const char *given = strndupa(text, 100);
	char *value = NULL, *kind, *statistic;

	if (question->nr_bounds++ == EVRING_MAX_BOUNDS)
		cli_usage_error("--expect can be given at most %d times", EVRING_MAX_BOUNDS);
	bound->comparison = take_comparison(text, &value);
	kind = trim(text);
	for (statistic = strchr(kind, '\0'); statistic > kind && !strchr(SPACES, statistic[-1]);)
		statistic--;
	if (!bound->comparison || statistic == kind)
		cli_usage_error("--expect is like 'Acme:Request p99 < 5ms', in quotes; not '%s'",
				given);
	statistic[-1] = '\0';
	bound->kind = trim(kind);
	bound->statistic = statistic;
	value = trim(value);
	if (!strcasecmp(statistic, "count"))
		bound->value = cli_parse_number("--expect", value, 0, INT64_MAX);
	else if (value[strspn(value, "0123456789.")] || !value[strspn(value, "0.")])
		bound->value = cli_parse_duration("--expect", value);
	else
		cli_usage_error("--expect needs the unit of %s, such as %sms", value, value);
}

bool cli_question_option(struct cli_question *question, int option, char *argument)
{
	if (option == CLI_OPTION_SPAN)
		add_span(question, argument);
	else if (option == CLI_OPTION_SPAN_KEY)
		add_key(question, argument);
	else if (option == CLI_OPTION_BY)
		add_by(question, argument);
	else if (option == CLI_OPTION_EXPECT)
		add_bound(question, argument);
	else if (option == CLI_OPTION_HTML && (!*argument || (*argument == '-' && argument[1])))
		cli_usage_error("--html needs a file's name, such as report.html");
	else if (option == CLI_OPTION_HTML)
		question->page = argument;
	else if (option == CLI_OPTION_DECRYPT)
		question->page_flags = EVRING_SINK_DECRYPT;
	else
		return false;
	return true;
}

void cli_question_note_selection(struct cli_question *question, char **argv)
{
	char *text = question->selection;

	for (int i = optind - (optarg == argv[optind - 1] ? 2 : 1); i < optind; i++) {
		const char *quote = strpbrk(argv[i], " *?<>&|;\"") ? "'" : "";
		size_t used = strlen(text);

		snprintf(text + used, sizeof(question->selection) - used, "%s%s%s%s",
			 used ? " " : "", quote, argv[i], quote);
	}
}

struct evring_question cli_question_finish(const struct cli_question *question)
{
	if (question->spans->key && !question->nr_spans)
		cli_usage_error("--key belongs to a --span; for an encrypted trace, give "
				"--key-file");
	return (struct evring_question){
		.spans = question->spans,
		.bounds = question->bounds,
		.for_page = question->page,
		.selection = *question->selection ? question->selection : NULL,
		.by = *question->by ? question->by : NULL,
	};
}

struct evring_report *cli_ask(unsigned int nr_slowest, unsigned int flags,
			      const struct evring_question *question)
{
	struct evring_report *report = evring_report_new(nr_slowest, question->for_page ?
							 EVRING_PRINT_JSON : flags);
	int error = report ? evring_report_ask(report, question) : -errno;

	if (!error)
		return report;
	evring_report_free(report);
	if (error == -ENOMEM)
		exit(cli_fail());
	cli_usage_error("%s", evring_error());
}

int cli_write_answer(const struct cli_question *question, const struct evring_report *before,
		     const struct evring_report *report, bool as_json)
{
	if (question->page) {
		int result;

		if (as_json && !strcmp(question->page, "-"))
			cli_usage_error("--json takes stdout; give --html a file");
		result = evring_report_write_page(before, report, question->page,
						  question->page_flags);
		if (result < 0 || !strcmp(question->page, "-"))
			return result;
		cli_note("wrote %s%s", question->page, !result ? "" : before ?
			 ", which says what got slower" : ", which says what failed");
		if (!as_json)
			return result;
	}
	return before ? evring_report_write_diff(before, report, stdout) :
			evring_report_write(report, stdout);
}
