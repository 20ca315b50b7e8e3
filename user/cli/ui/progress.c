// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <unistd.h>
#include "ui/figures.h"
#include "ui/message.h"
#include "ui/process.h"
#include "ui/progress.h"

uint64_t cli_total_lost(const struct evring_recorder *recorder)
{
	uint64_t lost = 0;

	for (enum evring_loss cause = 0; evring_loss_name(cause); cause++)
		lost += evring_recorder_lost(recorder, cause);
	return lost;
}

void cli_meter_show(struct cli_meter *meter, const struct evring_recorder *recorder,
		    uint64_t start)
{
	uint64_t now = cli_now(), events = evring_recorder_events(recorder);
	uint64_t lost = cli_total_lost(recorder), period = now - (meter->time ?: start);
	double rate = (double)(events - meter->events) * 1e9 / (double)period;
	bool alarm = lost && cli_color(stderr);

	fprintf(stderr, "\r%" PRIu64 " s  %s events  %s/s  %s  %slost %s%s\033[K",
		(now - start) / 1000000000, cli_count(events).text, cli_count((uint64_t)rate).text,
		cli_size(evring_recorder_bytes(recorder)).text, alarm ? "\033[31m" : "",
		cli_count(lost).text, alarm ? "\033[m" : "");
	*meter = (struct cli_meter){ now, events, true };
}

void cli_meter_clear(struct cli_meter *meter)
{
	if (meter->shown)
		fputs("\r\033[K", stderr);
	meter->shown = false;
}

#define PROGRESS_PERIOD_NS 250000000

static struct cli_meter progress;

void cli_progress_show(const char *what, uint64_t count)
{
	uint64_t now = cli_now();

	if (progress.time && now - progress.time < PROGRESS_PERIOD_NS)
		return;
	if (progress.time && isatty(STDERR_FILENO)) {
		fprintf(stderr, "\revring: %s %s\033[K", cli_count(count).text, what);
		progress.shown = true;
	}
	progress.time = now;
}

void cli_progress_clear(void)
{
	cli_meter_clear(&progress);
}
