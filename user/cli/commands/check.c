// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring check: find damage in a trace, and repair it if asked. */
#include "args/options.h"
#include "args/rules.h"
#include "commands/commands.h"
#include "ui/hosts.h"
#include "ui/message.h"

static const char help[] =
	"usage: evring check [--repair] [TRACE]\n\n"
	"Verify the packets, sequence numbers, times, counts and metadata of a trace\n"
	"(default " CLI_DEFAULT_TRACE "). Damage is listed by file and offset; it exits 1.\n"
	"For a relay's folder, check each trace, and show a line for each host.\n\n"
	"      --repair   cut each file at its damage, so that other CTF readers accept the\n"
	"                 trace; what is cut is kept in the trace's evring/ folder\n"
	CLI_KEY_HELP;

static void show(enum evring_finding finding, const char *text, void *context)
{
	if (finding == EVRING_FOUND_INCOMPLETE || finding == EVRING_FOUND_WARNING) {
		evring_put_text(context, stdout);
		fputs(finding == EVRING_FOUND_WARNING ? ": " : " is incomplete: ", stdout);
	}
	evring_put_text(text, stdout);
	putchar('\n');
}

static void show_hosts(const char *path)
{
	const struct evring_summary *summary = evring_summary_read(path);

	if (summary)
		cli_print_hosts(summary);
	evring_summary_free(summary);
}

int cli_check(int argc, char **argv)
{
	static const struct option options[] = {
		{ "repair", no_argument, NULL, CLI_OPTION_OWN },
		CLI_KEY_OPTION,
		{}
	};
	unsigned int flags = 0;
	const char *path;
	int nr_damaged;

	while (cli_getopt(argc, argv, "", options, help) != -1)
		flags = EVRING_CHECK_REPAIR;
	path = cli_trace_operand(argc, argv);

	nr_damaged = evring_check(path, flags, show, (void *)path);
	fflush(stdout);
	if (nr_damaged < 0)
		cli_fail();
	if (evring_is_relay_folder(path))
		show_hosts(path);
	fflush(stdout);
	if (nr_damaged < 0)
		return CLI_FAILED;
	if (nr_damaged && !flags)
		return cli_error("%s is damaged; %s", path,
				 "for a trace folder, 'evring check --repair' keeps what is sound");
	evring_put_text(path, stdout);
	puts(nr_damaged ? ": repaired" : ": no damage");
	return CLI_DONE;
}
