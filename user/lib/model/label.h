/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names of an event's values: "NIC_UP", "GFP_KERNEL|__GFP_ZERO", "nic_poll+0x0 [nic]". */
#ifndef EVRING_LIB_MODEL_LABEL_H
#define EVRING_LIB_MODEL_LABEL_H

#include "model/source.h"

struct evring_symbol;

/* As in the attribute: "enum", "mac". */
const char *evring_meaning_name(enum evring_meaning_kind kind);
bool evring_meaning_suits(enum evring_meaning_kind kind, const struct evring_field *field);

/* No label of a field with @meaning is longer. */
static inline size_t evring_label_room(const struct evring_meaning *meaning)
{
	return meaning->names_size + (evring_means_address(meaning) ? 2 * EVRING_MAX_SYMBOL : 0) +
	       128;
}

/*
 * Put the label of the value that @walk has just found, or of the array that it has just entered.
 * It is printable ASCII with no quote or backslash. Return its end, or NULL if there is none.
 */
char *evring_spell_label(char *out, const struct evring_event *event,
			 const struct evring_walk *walk);
/* The same for the name of one entry of a table. */
char *evring_spell_label_name(char *out, const struct evring_label *label);

/* Walk on to the next value or array that has a meaning, unless it lies within an array. */
bool evring_walk_to_meaning(struct evring_walk *walk, const struct evring_class *class);

/* The function or string that the address which @walk has just found belongs to, or NULL. */
const struct evring_symbol *evring_field_symbol(const struct evring_event *event,
						const struct evring_walk *walk, uint64_t *offset);

#endif
