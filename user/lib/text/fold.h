/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Folding lines that are too long for a terminal, between their words. */
#ifndef EVRING_LIB_TEXT_FOLD_H
#define EVRING_LIB_TEXT_FOLD_H

#include <stdio.h>

#define EVRING_FOLD_COLUMNS 100

/* A stream that passes each whole line on to @target, which fclose() leaves open. */
FILE *evring_fold_open(FILE *target);

#endif
