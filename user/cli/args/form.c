// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>
#include <unistd.h>
#include "args/form.h"
#include "ui/message.h"

static unsigned int parse_time(const char *text)
{
	if (!strcasecmp(text, "relative"))
		return EVRING_PRINT_RELATIVE;
	if (!strcasecmp(text, "delta"))
		return EVRING_PRINT_DELTA;
	if (strcasecmp(text, "absolute") != 0)
		cli_usage_error("--time is absolute, relative or delta, not '%s'", text);
	return 0;
}

bool cli_form_option(struct cli_form *form, int option, const char *argument)
{
	if (option == CLI_OPTION_JSON)
		form->json = true;
	else if (option == CLI_OPTION_BRIEF || option == CLI_OPTION_LONG)
		form->length = option;
	else if (option == CLI_OPTION_TIME)
		form->time = parse_time(argument);
	else
		return false;
	return true;
}

unsigned int cli_form_flags(const struct cli_form *form)
{
	bool brief = form->length ? form->length == CLI_OPTION_BRIEF : isatty(STDOUT_FILENO);

	if (form->json && (form->time || form->length == CLI_OPTION_BRIEF))
		cli_usage_error("%s shapes text; leave it out with --json, which has time_ns",
				form->time ? "--time" : "--brief");
	if (form->json)
		return EVRING_PRINT_JSON;
	return form->time | (brief ? EVRING_PRINT_BRIEF : 0) |
	       (cli_color(stdout) ? EVRING_PRINT_COLOR : 0);
}
