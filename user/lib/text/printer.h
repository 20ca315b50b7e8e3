/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events as lines that a result quotes, or that a tree shows. */
#ifndef EVRING_LIB_TEXT_PRINTER_H
#define EVRING_LIB_TEXT_PRINTER_H

#include <evring/evring.h>

/*
 * Spell @event for free(), or return NULL. @sink is from evring_sink_print(), with no file.
 *
 * JSON is the members of the event's object. Text leaves out what the lines around it tell: the
 * time, the host unless @with_host, and the activity id if it is @known_id and would end the line.
 */
char *evring_print_excerpt(struct evring_sink *sink, const struct evring_event *event,
			   bool with_host, const uint8_t *known_id);

/* evring_sink_print(), which @folds brief lines. */
struct evring_sink *evring_printer_new(FILE *file, unsigned int flags, bool folds);
/* "#12" or "#x3fa29c", as in a brief line. Return the end, with no NUL. */
char *evring_spell_short_id(char *out, const uint8_t *id);

/* One event, inside @depth activities; or both ends of an activity that has nothing inside. */
struct evring_tree_line {
	unsigned int depth;
	const struct evring_event *start, *stop, *other;
	uint64_t duration;		/* with a @stop */
};

/* @sink prints brief lines. */
int evring_print_tree_line(struct evring_sink *sink, const struct evring_tree_line *line);

#endif
