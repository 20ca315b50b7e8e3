/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of an event, as users type them. Both exit with CLI_USAGE on a bad one. */
#ifndef EVRING_CLI_ARGS_FIELD_H
#define EVRING_CLI_ARGS_FIELD_H

#include <evring/evring.h>

/* NAME=VALUE or NAME:TYPE=VALUE */
void cli_add_field(struct evring_mark *mark, const char *word);
/* A UUID, a number or any other text. */
void cli_parse_activity(const char *option, const char *text,
			uint8_t id[EVENTHEADER_ACTIVITY_ID_SIZE]);

#endif
