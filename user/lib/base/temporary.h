/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_BASE_TEMPORARY_H
#define EVRING_LIB_BASE_TEMPORARY_H

#include <stdio.h>

/* $TMPDIR, or /tmp. */
const char *evring_temporary_folder(void);
/* As tmpfile(), which ignores $TMPDIR. */
FILE *evring_temporary_file(void);

#endif
