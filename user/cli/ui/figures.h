/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts, sizes and durations, as users read them. */
#ifndef EVRING_CLI_UI_FIGURES_H
#define EVRING_CLI_UI_FIGURES_H

#include <stdint.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_SECOND	1000000000ULL

/* For display, as in printf("%s", cli_count(n).text). */
struct cli_text {
	char text[32];
};

struct cli_text cli_count(uint64_t count);	/* 1,234,567 */
struct cli_text cli_size(uint64_t bytes);	/* 1.5 MiB */
struct cli_text cli_duration(uint64_t ns);	/* 12.3 ms */

#endif
