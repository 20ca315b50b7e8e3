// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring status and evring snapshot: the recordings that other processes run. */
#include <inttypes.h>
#include <stdlib.h>
#include "args/options.h"
#include "args/rules.h"
#include "args/units.h"
#include "commands/commands.h"
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"

static const char status_help[] =
	"usage: evring status [--json]\n\n"
	"Show the running recordings and their counters.\n\n"
	"      --json           one JSON object a line\n";

static const char snapshot_help[] =
	"usage: evring snapshot [SESSION]\n\n"
	"Have every 'evring record --flight' save what it holds, or only the one that\n"
	"'evring status' shows as SESSION, and wait until that is done.\n";

static void show_text(const struct evring_ioc_status *status, bool first)
{
	struct evring_counts counts;

	evring_status_counts(status, &counts);
	if (first)
		printf("%7s %7s  %-9s %9s %9s %9s %15s %15s\n", "session", "pid", "state", "time",
		       "buffers", "snapshots", "recorded", "lost");
	printf("%7llu %7d  %-9s %9s %9s %9llu %15s %15s", status->session, status->pid,
	       evring_status_state(status), cli_duration(cli_now() - status->started).text,
	       cli_size(status->memory).text, status->snapshots, cli_count(counts.recorded).text,
	       cli_count(counts.lost).text);
	for (enum evring_loss cause = 0; evring_loss_name(cause); cause++)
		if (status->lost[cause])
			printf("  %s=%llu", evring_loss_name(cause), status->lost[cause]);
	if (status->skipped_triggers)
		printf("  skipped_triggers=%llu", status->skipped_triggers);
	putchar('\n');
}

static int next_session(struct evring_ioc_status *status)
{
	return evring_get_status(status->session + 1, status, sizeof(*status));
}

int cli_status(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, CLI_OPTION_OWN },
		{}
	};
	struct evring_ioc_status status = {};
	bool json = false, first = true;
	int found;

	while (cli_getopt(argc, argv, "", options, status_help) != -1)
		json = true;
	if (optind < argc)
		cli_usage_error("unexpected '%s'; this command takes no operand", argv[optind]);
	for (; (found = next_session(&status)) > 0; first = false) {
		if (!json)
			show_text(&status, first);
		else if (evring_status_write_json(&status, stdout))
			return cli_fail();
	}
	if (found < 0)
		return cli_fail();
	if (first && !json)
		cli_note("nothing is being recorded");
	return CLI_DONE;
}

static int take_snapshot(uint64_t session)
{
	long number = evring_take_snapshot(session);

	if (number < 0)
		return cli_fail();
	cli_note("session %" PRIu64 " has saved snapshot %04ld", session, number);
	return CLI_DONE;
}

int cli_snapshot(int argc, char **argv)
{
	struct evring_ioc_status status = {};
	int result = CLI_DONE, found;
	bool any = false;

	cli_getopt(argc, argv, "", (const struct option[]){ {} }, snapshot_help);
	if (argc - optind > 1)
		cli_usage_error("unexpected '%s'; name one session, or none", argv[optind + 1]);
	if (optind < argc)
		return take_snapshot(cli_parse_number("SESSION", argv[optind], 1, INT64_MAX));
	while ((found = next_session(&status)) > 0) {
		if (status.state & EVRING_SESSION_FLIGHT) {
			if (take_snapshot(status.session))
				result = CLI_FAILED;
			any = true;
		}
	}
	if (found < 0)
		return cli_fail();
	return any ? result : cli_error("no flight recorder is running; %s",
					"start one with 'evring record --flight'");
}
