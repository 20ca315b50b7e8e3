// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The evring command: find the subcommand and run it. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include "commands/commands.h"
#include "ui/message.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "list", cli_list, "show the events that can be recorded" },
	{ "record", cli_record, "record events to a trace" },
	{ "live", cli_live, "print events as they happen" },
	{ "relay", cli_relay, "store what other machines record" },
	{ "emit", cli_emit, "write an event to the running recordings" },
	{ "status", cli_status, "show the running recordings" },
	{ "snapshot", cli_snapshot, "have a flight recorder save what it holds" },
	{ "info", cli_info, "show what is in a trace, and what was lost" },
	{ "check", cli_check, "find damage in a trace, and repair it" },
	{ "print", cli_print, "print the events of traces, merged by time" },
	{ "report", cli_report, "show how long activities took, and why" },
	{ "top", cli_top, "count events by name, field, task or stack" },
	{ "diff", cli_diff, "show what changed between two traces" },
	{ "query", cli_query, "answer a question in SQL" },
	{ "convert", cli_convert, "write a trace in another format" },
	{ "recover", cli_recover, "rebuild a trace from a crash dump" },
	{}
};

static void list_commands(FILE *file)
{
	fputs("usage: evring COMMAND [OPTION...]\n\n"
	      "Record and read traces of typed kernel events.\n\n", file);
	for (const struct command *command = commands; command->name; command++)
		fprintf(file, "  %-10s%s\n", command->name, command->summary);
	fputs("\n'evring help COMMAND' describes one; 'evring --version' names this release.\n",
	      file);
}

static int run(int argc, char **argv)
{
	struct cli_nearest nearest = { .word = argv[0] };

	for (const struct command *command = commands; command->name; command++) {
		if (!strcmp(argv[0], command->name)) {
			cli_command = command->name;
			return command->run(argc, argv);
		}
		cli_nearest_offer(&nearest, command->name);
	}
	cli_nearest_offer(&nearest, "--help");
	cli_nearest_offer(&nearest, "--version");
	cli_usage_error("unknown %s '%s'%s", argv[0][0] == '-' ? "option" : "command", argv[0],
			cli_nearest_hint(&nearest, ""));
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		list_commands(stderr);
		return CLI_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V") ||
	    !strcmp(argv[1], "version")) {
		puts("evring " EVRING_VERSION);
		return CLI_DONE;
	}
	if (!asks_for_help(argv[1]))
		return run(argc - 1, argv + 1);
	if (argc > 2 && !asks_for_help(argv[2]))
		return run(2, (char *[]){ argv[2], "--help", NULL });
	list_commands(stdout);
	return CLI_DONE;
}

/* Or a trace's file would get the number of one. Opened the wrong way, each still fails. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
	fill_closed_streams();
	return cli_close_stdout(dispatch(argc, argv));
}
