/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The processes that a command has started, however indirectly. */
#ifndef EVRING_CLI_RUN_DESCENDANTS_H
#define EVRING_CLI_RUN_DESCENDANTS_H

#include <sys/types.h>

/*
 * Send @signal to all that descend from our child @child, and not to it. With 0 for @child, send it
 * to all of our own descendants. Return how many took it.
 */
unsigned int cli_signal_descendants(pid_t child, int signal);

#endif
