// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>
#include "ui/figures.h"
#include "ui/hosts.h"

#define COLUMNS "%15s %13s %7s  %-20s %-20s %-11s "

/* To the second. */
static const char *spell_time(const struct evring_summary *host, int64_t time,
			      char text[EVRING_TIME_SIZE])
{
	char *fraction;

	if (!host->has_time)
		return "-";
	fraction = strchr(evring_summary_time(host, time, text), '.');
	if (fraction)
		snprintf(fraction, 2, "%s", host->wall_clock ? "Z" : "");
	return text;
}

static const char *state_of(const struct evring_summary *host)
{
	if (host->error)
		return "damaged";
	if (host->unsure)
		return "unknown";
	return host->incomplete ? "incomplete" : "complete";
}

void cli_print_hosts(const struct evring_summary *summary)
{
	char first[EVRING_TIME_SIZE], last[EVRING_TIME_SIZE];
	const struct evring_summary *host;

	printf(COLUMNS "host\n", "recorded", "lost", "traces", "from", "to", "state");
	for (unsigned int i = 0; (host = evring_summary_host(summary, i)); i++) {
		printf(COLUMNS, cli_count(host->counts.recorded).text,
		       cli_count(host->counts.lost).text, cli_count(host->nr_traces).text,
		       spell_time(host, host->first_time, first),
		       spell_time(host, host->last_time, last), state_of(host));
		evring_put_text(host->host ?: "-", stdout);
		if (host->incomplete && !host->unsure) {
			fputs(": ", stdout);
			evring_put_text(host->incomplete, stdout);
		}
		putchar('\n');
	}
}
