/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A moment in a trace, as users write it. */
#ifndef EVRING_CLI_ARGS_MOMENT_H
#define EVRING_CLI_ARGS_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

struct cli_time {
	enum {
		CLI_TIME_NONE,
		CLI_TIME_DATE,
		CLI_TIME_OF_DAY,
		CLI_TIME_OFFSET,
		CLI_TIME_NUMBER,	/* bare seconds, whose meaning depends on the trace */
	} kind;
	int64_t ns;
};

struct cli_time cli_parse_time(const char *option, const char *text);
/* @time in a trace whose first is @start; or @otherwise, if there is none. */
int64_t cli_resolve_time(struct cli_time time, int64_t start, bool wall_clock, int64_t otherwise);

#endif
