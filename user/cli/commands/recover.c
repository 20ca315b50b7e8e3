// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring recover: traces from the rings in a memory dump. */
#include <signal.h>
#include <string.h>
#include <time.h>
#include "args/options.h"
#include "commands/commands.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

static const char help[] =
	"usage: evring recover DUMP [-o DIR]\n\n"
	"Rebuild what was being recorded when a machine went down, up to the last event\n"
	"on each CPU. DUMP is a vmcore from kdump or makedumpfile, or what QEMU's\n"
	"dump-guest-memory wrote. Several recordings go to DIR/1, DIR/2 and so on.\n\n"
	"  -o, --output DIR     default " CLI_DEFAULT_TRACE "\n"
	"  -f, --force          replace the trace that is there\n";

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void show(const struct evring_recovered *trace, void *context)
{
	const uint64_t *lost = trace->lost_by_cause;
	uint64_t unreadable = lost[EVRING_LOSS_IO] - trace->unfinished, dropped = 0;
	uint64_t overwritten = lost[EVRING_LOSS_OVERWRITTEN];
	time_t begin = trace->begin / 1000000000;
	char date[64] = "";
	struct tm fields;

	if (localtime_r(&begin, &fields))
		strftime(date, sizeof(date), "%F %T", &fields);
	cli_note("recovered %s event%s into %s, of a recording begun on %s at %s",
		 cli_count(trace->events).text, plural(trace->events), trace->path, trace->host,
		 date);
	for (int cause = 0; cause < EVRING_LOSS_BY_CLASS; cause++)
		dropped += lost[cause];
	if (overwritten)
		cli_note("the rings no longer held %s earlier event%s",
			 cli_count(overwritten).text, plural(overwritten));
	if (dropped)
		cli_note("%s event%s had not entered the rings; 'evring info' gives the causes",
			 cli_count(dropped).text, plural(dropped));
	if (trace->unfinished)
		cli_note("left out %s unfinished event%s, counted as 'io' loss",
			 cli_count(trace->unfinished).text, plural(trace->unfinished));
	if (trace->damaged && unreadable)
		cli_warn("%s is cut short or damaged: at least %s event%s could not be read",
			 (char *)context, cli_count(unreadable).text, plural(unreadable));
	else if (trace->damaged)
		cli_warn("%s is cut short or damaged: %s", (char *)context,
			 "events may be missing that are not counted as lost");
	else if (trace->dump_cut)
		cli_warn("%s is cut short or damaged: %s", (char *)context,
			 "these rings are whole, but there may be others");
}

int cli_recover(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{}
	};
	const char *path = CLI_DEFAULT_TRACE;
	unsigned int flags = 0;
	int option;

	while ((option = cli_getopt(argc, argv, "o:f", options, help)) != -1) {
		if (option == 'o')
			path = optarg;
		else
			flags |= EVRING_RECOVER_FORCE;
	}
	if (optind == argc)
		cli_usage_error("name the dump, as in 'evring recover vmcore -o crash.trace'");
	if (optind + 1 < argc)
		cli_usage_error("one dump at a time; the output goes after -o, as in '-o %s'",
				argv[optind + 1]);
	if (!*path || !strcmp(path, "-"))
		cli_usage_error("--output needs the name of a folder, since a trace is one");

	cli_raise_file_limit();
	/* 'ulimit -f' should be an ordinary write error. */
	signal(SIGXFSZ, SIG_IGN);
	if (evring_recover(argv[optind], path, flags, show, argv[optind]) < 0)
		return cli_fail();
	return CLI_DONE;
}
