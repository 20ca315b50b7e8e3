/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Values as users write them. A bad one exits with CLI_USAGE, and the message names @option. */
#ifndef EVRING_CLI_ARGS_UNITS_H
#define EVRING_CLI_ARGS_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
/* Bytes, from 4096, 64K, 4m, 4MiB, "4 MB" or 1.5M. Units are powers of 1024. */
uint64_t cli_parse_size(const char *option, const char *text);
uint64_t cli_parse_nonzero_size(const char *option, const char *text);
/* Nanoseconds, from 2 or 0.5 (seconds), 500ms, 1m or 1h30m. */
uint64_t cli_parse_duration(const char *option, const char *text);
/* The same, but return false instead of exiting. */
bool cli_scan_duration(const char *text, uint64_t *ns);
uint8_t cli_parse_level(const char *option, const char *text);

#endif
