/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One line of the terminal that tells how a recording, or other long work, is going. */
#ifndef EVRING_CLI_UI_PROGRESS_H
#define EVRING_CLI_UI_PROGRESS_H

#include <evring/evring.h>

struct cli_meter {
	uint64_t time, events;		/* when last shown */
	bool shown;
};

/* Rewrite one line of the terminal, and remove it. */
void cli_meter_show(struct cli_meter *meter, const struct evring_recorder *recorder,
		    uint64_t start);
void cli_meter_clear(struct cli_meter *meter);

/* Call this after so many events. It shows "N @what" now and then, if stderr is a terminal. */
#define CLI_PROGRESS_EVENTS 4096
void cli_progress_show(const char *what, uint64_t count);
void cli_progress_clear(void);

uint64_t cli_total_lost(const struct evring_recorder *recorder);

#endif
