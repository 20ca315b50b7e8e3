/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Messages: one line on stderr, after "evring: ", and safe on a terminal. */
#ifndef EVRING_CLI_UI_MESSAGE_H
#define EVRING_CLI_UI_MESSAGE_H

#include <evring/evring.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_PRINTF(n) __attribute__((format(printf, n, n + 1)))

/* Exit statuses. */
enum {
	CLI_DONE,
	CLI_FAILED,
	CLI_USAGE,
};

/* The running command, or NULL. */
extern const char *cli_command;

void cli_note(const char *format, ...) CLI_PRINTF(1);
void cli_warn(const char *format, ...) CLI_PRINTF(1);
/* These two return CLI_FAILED. The second shows evring_error(). */
int cli_error(const char *format, ...) CLI_PRINTF(1);
int cli_fail(void);
/* Exit with CLI_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) CLI_PRINTF(1);

/* Write "Provider:Event", safe on a terminal. */
void cli_put_class(const struct evring_class *class, FILE *file);

/* Whether to use colour on @file: it is a terminal, and the user has not said no. */
bool cli_color(FILE *file);
/* Close stdout. Return @status, or CLI_FAILED if output was lost. */
int cli_close_stdout(int status);

/* Set @word, offer candidates, then read @best: empty if none was near. */
struct cli_nearest {
	const char *word;
	char best[EVRING_MAX_PATTERN];
	int distance;
};

void cli_nearest_offer(struct cli_nearest *nearest, const char *candidate);
/* "; did you mean 'PREFIXBEST'?" or "", valid until the next call. */
const char *cli_nearest_hint(const struct cli_nearest *nearest, const char *prefix);

#endif
