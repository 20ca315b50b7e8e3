/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The name that a user probably meant. */
#ifndef EVRING_LIB_BASE_NEAREST_H
#define EVRING_LIB_BASE_NEAREST_H

#define EVRING_HINT_SIZE 256

/* Set @word, and offer the names that there are. They must last until the hint is made. */
struct evring_nearest {
	const char *word;
	const char *best;
	int distance;
	char list[EVRING_HINT_SIZE - 32];
	char hint[EVRING_HINT_SIZE];
};

void evring_nearest_offer(struct evring_nearest *nearest, const char *candidate);
/* "; did you mean 'NAME'?", or else "; there are A, B, C", or "". */
const char *evring_nearest_hint(struct evring_nearest *nearest);

#endif
