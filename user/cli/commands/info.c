// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* evring info: what is in a trace, and what was lost. */
#include <inttypes.h>
#include <string.h>
#include "args/options.h"
#include "args/rules.h"
#include "commands/commands.h"
#include "ui/figures.h"
#include "ui/hosts.h"
#include "ui/message.h"
#include "ui/process.h"

#define LABEL		"%-10s"
#define COLUMNS		"%15s %13s  "

static const char help[] =
	"usage: evring info [--json] [TRACE]\n\n"
	"Show what is in a trace (default " CLI_DEFAULT_TRACE "), what was lost and why.\n"
	"For a relay's folder, also show a line for each host.\n\n"
	"      --json   write one JSON object\n"
	CLI_KEY_HELP;

static const char *const explanations[EVRING_LOSS_SLOTS] = {
	[EVRING_LOSS_FULL] = "the buffer had no room; raise --buffer-size, or record less",
	[EVRING_LOSS_TOO_BIG] = "larger than a packet; raise --packet-size",
	[EVRING_LOSS_CONTEXT] = "RCU was not watching, they nested too deep, or a probe missed",
	[EVRING_LOSS_FROZEN] = "written while a snapshot was being saved",
	[EVRING_LOSS_OVERWRITTEN] = "newer events took their place",
	[EVRING_LOSS_IO] = "they could not be stored, or recovered from a dump",
	[EVRING_LOSS_NETWORK] = "they did not reach the relay",
	[EVRING_LOSS_DELETED] = "their pieces made way for newer ones; raise --max-size",
};

static void print_line(const char *label, const char *text)
{
	if (!text)
		return;
	printf(LABEL, label);
	evring_put_text(text, stdout);
	putchar('\n');
}

static void print_counts(const struct evring_counts *counts)
{
	printf(COLUMNS, cli_count(counts->recorded).text, cli_count(counts->lost).text);
}

static const char *explain(const struct evring_summary *summary, int cause)
{
	if (cause == EVRING_LOSS_FULL && strcmp(summary->format, "ctf") != 0)
		return "a buffer had no room, or another cause that this format does not tell";
	return explanations[cause];
}

static void print_loss(const struct evring_summary *summary)
{
	const struct evring_counts *counts = &summary->counts;
	double share = 100.0 * (double)counts->lost /
		       ((double)counts->lost + (double)counts->recorded);

	printf(LABEL "%s", "Lost", cli_count(counts->lost).text);
	if (counts->lost)
		printf(share < 0.01 ? " (under 0.01%%)" : " (%.2f%%)", share);
	putchar('\n');
	for (int cause = 0; evring_loss_name(cause); cause++)
		if (counts->lost_by_cause[cause])
			printf(LABEL "%s %s: %s\n", "",
			       cli_count(counts->lost_by_cause[cause]).text,
			       evring_loss_name(cause), explain(summary, cause));
}

static void print_events(const struct evring_summary *summary)
{
	struct evring_counts unknown = { .lost = summary->counts.lost };
	const struct evring_event_summary *row;

	if (!evring_summary_event(summary, 0))
		return;
	printf("\n" COLUMNS "event\n", "recorded", "lost");
	for (unsigned int i = 0; (row = evring_summary_event(summary, i)); i++) {
		print_counts(&row->counts);
		evring_put_text(row->provider, stdout);
		putchar(':');
		evring_put_text(row->event, stdout);
		putchar('\n');
		unknown.lost -= row->counts.lost < unknown.lost ? row->counts.lost : unknown.lost;
	}
	if (unknown.lost)
		printf(COLUMNS "(not known which)\n", "", cli_count(unknown.lost).text);
}

static void print_streams(const struct evring_summary *summary)
{
	const struct evring_stream_summary *row, *first = evring_summary_stream(summary, 0);
	bool channels = false;

	if (!evring_summary_stream(summary, 1))
		return;
	for (unsigned int i = 0; (row = evring_summary_stream(summary, i)); i++)
		channels |= row->channel != first->channel;
	printf("\n" COLUMNS "%s\n", "recorded", "lost", channels ? "CPU    channel" : "CPU");
	for (unsigned int i = 0; (row = evring_summary_stream(summary, i)); i++) {
		print_counts(&row->counts);
		if (row->cpu < 0)
			printf("%-*s", channels ? 7 : 0, "-");
		else
			printf("%-*" PRId64, channels ? 7 : 0, row->cpu);
		if (channels && row->channel_name)
			evring_put_text(row->channel_name, stdout);
		else if (channels)
			printf("%u", row->channel);
		putchar('\n');
	}
}

static void print_text(const char *path, const struct evring_summary *summary)
{
	char time[EVRING_TIME_SIZE];

	printf(LABEL, "Trace");
	evring_put_text(path, stdout);
	printf(" (%s, %s)\n", summary->format, cli_size(summary->bytes).text);
	printf(LABEL "%s", "State", summary->unsure ? "unknown: " :
				    summary->incomplete ? "incomplete: " : "complete");
	evring_put_text(summary->incomplete ?: "", stdout);
	putchar('\n');
	print_line("Host", summary->host);
	print_line("Kernel", summary->kernel);
	if (summary->has_time)
		printf(LABEL "%s, for %s\n", "Time",
		       evring_summary_time(summary, summary->first_time, time),
		       cli_duration(summary->span).text);
	print_line("Recorded", cli_count(summary->counts.recorded).text);
	print_loss(summary);
	print_events(summary);
	print_streams(summary);
	if (summary->nr_traces) {
		putchar('\n');
		cli_print_hosts(summary);
	}
}

int cli_info(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, CLI_OPTION_OWN },
		CLI_KEY_OPTION,
		{}
	};
	const struct evring_summary *summary;
	bool json = false;
	const char *path;
	int status = CLI_DONE;

	while (cli_getopt(argc, argv, "", options, help) != -1)
		json = true;
	path = cli_trace_operand(argc, argv);

	cli_raise_file_limit();
	summary = evring_summary_read(path);
	if (!summary)
		return cli_fail();
	if (!json)
		print_text(path, summary);
	else if (evring_summary_write_json(summary, stdout))
		status = cli_fail();
	if (summary->warning)
		cli_warn("%s: %s", path, summary->warning);
	if (summary->error)
		status = cli_error("%s", summary->error);
	evring_summary_free(summary);
	return status;
}
