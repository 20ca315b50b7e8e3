/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events as lines that a result quotes. */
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

#endif
