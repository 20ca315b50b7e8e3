/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A line for each host in a relay's folder. */
#ifndef EVRING_CLI_UI_HOSTS_H
#define EVRING_CLI_UI_HOSTS_H

#include <evring/evring.h>

void cli_print_hosts(const struct evring_summary *summary);

#endif
