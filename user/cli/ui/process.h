/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* This process's signals, limits and clock. */
#ifndef EVRING_CLI_UI_PROCESS_H
#define EVRING_CLI_UI_PROCESS_H

#include <signal.h>
#include <stdint.h>

/*
 * Block @set and the signals that end a command. Return a signalfd for them, or -1
 * after a message. @mask_before may be NULL.
 */
int cli_catch_signals(sigset_t *set, sigset_t *mask_before);

/* For a file for each stream of a trace. A command that is run afterwards inherits it. */
void cli_raise_file_limit(void);

/* CLOCK_MONOTONIC, in ns. */
uint64_t cli_now(void);

#endif
