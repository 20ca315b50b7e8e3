/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Telling a URL from the name of a file. */
#ifndef EVRING_LIB_BASE_URL_H
#define EVRING_LIB_BASE_URL_H

#include <stdbool.h>

/* What may stand around a URL. */
#define EVRING_URL_SPACE " \t\r\n"

/* Whether @path is meant as a URL, even a mistaken one. */
bool evring_is_url(const char *path);

#endif
