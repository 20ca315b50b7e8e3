// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <string.h>
#include "args/moment.h"
#include "args/rules.h"
#include "args/selection.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

/* After this many, errors are only counted. */
#define MAX_ERRORS 10

bool cli_selection_option(struct cli_selection *selection, int option, const char *argument)
{
	selection->rules.optional = true;
	if (option == CLI_OPTION_BEGIN)
		selection->begin = cli_parse_time("--begin", argument);
	else if (option == CLI_OPTION_END)
		selection->end = cli_parse_time("--end", argument);
	else
		return cli_rules_option(&selection->rules, option, argument);
	return true;
}

static bool needs_wall_clock(struct cli_time time)
{
	return time.kind == CLI_TIME_DATE || time.kind == CLI_TIME_OF_DAY;
}

void cli_selection_fail(struct cli_selection *selection)
{
	if (!selection->repeated && ++selection->errors <= MAX_ERRORS)
		cli_fail();
}

static int set_range(struct cli_selection *selection)
{
	int64_t start, begin, end;
	bool wall_clock;
	int err;

	while ((err = evring_reader_start(selection->reader, &start, &wall_clock)) == -EBADMSG &&
	       selection->goes_on)
		cli_selection_fail(selection);
	if (err == -ENODATA && selection->errors)
		return CLI_FAILED;
	if (err == -ENODATA)
		return cli_error("%s; leave out --begin and --end", evring_error());
	if (err)
		return cli_fail();
	if (!wall_clock && (needs_wall_clock(selection->begin) || needs_wall_clock(selection->end)))
		return cli_error("the input has no wall clock; give %s",
				 "seconds as print shows them, or an offset such as +2s");
	begin = cli_resolve_time(selection->begin, start, wall_clock, INT64_MIN);
	end = cli_resolve_time(selection->end, start, wall_clock, INT64_MAX);
	if (begin > end) {
		cli_error("--end is before --begin; an offset counts from the first event");
		return CLI_USAGE;
	}
	if (end < start && !selection->repeated)
		cli_warn("--end is before the first event; for an offset, write it like +2s");
	return evring_reader_set_range(selection->reader, begin, end) ? cli_fail() : CLI_DONE;
}

const struct evring_rules *cli_selection_rules(struct cli_selection *selection)
{
	if (!selection->is_finished)
		cli_rules_finish(&selection->rules, &selection->rules);
	selection->is_finished = true;
	return selection->rules.list;
}

void cli_refuse_two_stdins(char *const *paths, int count)
{
	int nr_stdins = 0;

	for (int i = 0; i < count; i++)
		nr_stdins += !strcmp(paths[i], "-");
	if (nr_stdins > 1)
		cli_usage_error("stdin holds one trace; give - only once");
}

int cli_selection_open(struct cli_selection *selection, char *const *paths, int count)
{
	const struct evring_rules *rules = cli_selection_rules(selection);

	cli_refuse_two_stdins(paths, count);
	selection->repeated |= !!selection->reader;
	cli_raise_file_limit();
	evring_reader_free(selection->reader);
	selection->reader = evring_reader_new();
	if (!selection->reader ||
	    evring_reader_set_rules(selection->reader, selection->keeps_all ? NULL : rules))
		return cli_fail();
	if (selection->name_tasks)
		evring_reader_name_tasks(selection->reader);
	for (int i = 0; i < count; i++)
		if (evring_reader_add(selection->reader, paths[i]))
			return cli_fail();
	return selection->begin.kind || selection->end.kind ? set_range(selection) : CLI_DONE;
}

static const struct evring_class *class_at(void *reader, unsigned int index)
{
	return evring_reader_class(reader, index);
}

void cli_selection_warn(struct cli_selection *selection)
{
	const char *warning;

	if (selection->repeated)
		return;
	if (selection->errors > MAX_ERRORS)
		cli_error("%s more errors are not shown",
			  cli_count(selection->errors - MAX_ERRORS).text);
	for (unsigned int i = 0; (warning = evring_reader_warning(selection->reader, i)); i++)
		cli_warn("%s", warning);
	cli_rules_warn(selection->rules.list, "matched no event", false, class_at,
		       selection->reader);
}

void cli_selection_close(struct cli_selection *selection)
{
	evring_reader_free(selection->reader);
	cli_rules_free(&selection->rules);
}
