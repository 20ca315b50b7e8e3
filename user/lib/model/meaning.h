/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the numbers of a field stand for, as its class holds it. model/label.h spells it. */
#ifndef EVRING_LIB_MODEL_MEANING_H
#define EVRING_LIB_MODEL_MEANING_H

#include <stdint.h>
#include <shared/meaning.h>
#include <shared/schema.h>

/* Of the kernel's own dev_t, which is not the one that programs see. */
#define EVRING_MINOR_BITS 20

/* Each has a row in label.c. */
enum evring_meaning_kind {
	EVRING_MEANS_NOTHING,
	EVRING_MEANS_ENUM,
	EVRING_MEANS_RESULT,		/* a call's: from -4095 to -1, it is an errno */
	EVRING_MEANS_FLAGS,
	EVRING_MEANS_DEV,
	EVRING_MEANS_SYMBOL,
	EVRING_MEANS_STRING,
	/* From here on, they are of a constant array of bytes. Those of an integer go above. */
	EVRING_MEANS_MAC,
	EVRING_MEANS_IP,
	EVRING_MEANS_SOCKADDR,
	EVRING_MEANS_UUID,
	EVRING_NR_MEANINGS,
};

struct evring_meaning {
	enum evring_meaning_kind kind;
	unsigned int nr_labels;
	const struct evring_label *labels;
	size_t names_size;		/* of all labels, with a byte between each two */
};

/*
 * Of a field with this @name in its metadata. One that does not suit the field's type means
 * nothing. *@space has room for a label for each ':', and is moved past those that were used.
 */
struct evring_meaning evring_meaning_parse(const char *name, const struct evring_field *field,
					   struct evring_label **space);

static inline bool evring_means_address(const struct evring_meaning *meaning)
{
	return meaning->kind == EVRING_MEANS_SYMBOL || meaning->kind == EVRING_MEANS_STRING;
}

#endif
