/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which function had an address at a time. docs/trace-format.md describes the text. */
#ifndef EVRING_LIB_MODEL_SYMBOLS_H
#define EVRING_LIB_MODEL_SYMBOLS_H

#include <inttypes.h>
#include "model/source.h"

#define EVRING_MAX_SYMBOL_TEXT	(256 << 20)

#define EVRING_SYMBOL_HEADING	"@%" PRIx64 " %" PRIx64 " %.*s\n"
#define EVRING_SYMBOL_LINE	"%" PRIx64 " %" PRIx64 " %.*s\n"

/* Under a heading with this for a module, each name is a constant string, of size 1. */
#define EVRING_STRINGS_MODULE	"="

/* When the symbols under one heading hold. */
struct evring_symbol_span {
	uint64_t since, until;		/* @until is excluded */
	const char *module;		/* empty for the kernel itself */
};

/* Its names are at most EVRING_MAX_SYMBOL bytes, and need no escaping. */
struct evring_symbol {
	uint64_t address, size;
	const char *name;
	const struct evring_symbol_span *span;
	uint64_t reach;			/* the highest end among it and those before */
};

/* Take @text, which came from malloc(), even on failure. Malformed text is EBADMSG. */
struct evring_symbols *evring_symbols_parse(char *text, size_t size);
void evring_symbols_free(struct evring_symbols *symbols);

/* By address; NULL past the last. */
const struct evring_symbol *evring_symbols_get(const struct evring_symbols *symbols, size_t index);

static inline bool evring_symbol_is_string(const struct evring_symbol *symbol)
{
	return *symbol->span->module == *EVRING_STRINGS_MODULE;
}

/* What was at @address at the time of @event, or NULL. Valid as long as @event. */
const struct evring_symbol *evring_symbol_at(const struct evring_event *event, uint64_t address,
					     uint64_t *offset);
/* The same for a frame of its stack. */
const struct evring_symbol *evring_frame_symbol(const struct evring_event *event,
						unsigned int index, uint64_t *offset);
/* Put "name+0x1f [module]" at @out, and return its end. */
char *evring_spell_frame(char *out, const struct evring_symbol *symbol, uint64_t offset);

#endif
