/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A running recording's counts. */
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

uint64_t cli_total_lost(const struct evring_recorder *recorder);

#endif
