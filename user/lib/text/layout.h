/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of a printed line that are the same for all events of a class. */
#ifndef EVRING_LIB_TEXT_LAYOUT_H
#define EVRING_LIB_TEXT_LAYOUT_H

#include "model/source.h"

/* This many bytes may be read from any piece, so that short ones are copied faster. */
#define EVRING_PIECE_SLACK 32

struct evring_piece {
	const char *text;
	size_t size;
};

struct evring_layout {
	size_t size;			/* of all the pieces, and any label */
	struct evring_piece host;	/* with its key, or empty */
	struct evring_piece name[2];	/* up to the fields: without a level, and with */
	struct evring_piece header;	/* the opcode and so on, which follow the fields */
	struct evring_field_layout {
		struct evring_piece key;	/* with the separator before it */
		bool has_meaning;		/* or may have no value */
		struct evring_piece label_key;	/* in JSON's labels, if it has a meaning */
	} fields[];
};

#define EVRING_COLOR_NAME	"\033[1m"
#define EVRING_COLOR_KEY	"\033[36m"
#define EVRING_COLOR_ERROR	"\033[1;31m"
#define EVRING_COLOR_WARNING	"\033[1;33m"
#define EVRING_COLOR_OFF	"\033[m"

/* @flags are EVRING_PRINT_*. One allocation, for free(). */
struct evring_layout *evring_layout_new(const struct evring_class *class, const char *host,
					unsigned int flags);

#endif
