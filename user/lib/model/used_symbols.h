/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The symbols and strings that the events of a conversion have used. */
#ifndef EVRING_LIB_MODEL_USED_SYMBOLS_H
#define EVRING_LIB_MODEL_USED_SYMBOLS_H

#include "base/table.h"
#include "model/source.h"

/* Starts zeroed. */
struct evring_used_symbols {
	struct evring_table uses;
	struct evring_buffer key;
};

/* Those of its stack and its fields. @time is that of @event in the new trace. */
int evring_used_symbols_add(struct evring_used_symbols *used, const struct evring_event *event,
			    uint64_t time);
/* As evring_symbols_parse() takes them. */
void evring_used_symbols_print(const struct evring_used_symbols *used, FILE *out);
void evring_used_symbols_clear(struct evring_used_symbols *used);

#endif
