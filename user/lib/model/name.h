/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The name of an event or a field. Metadata spells it "name;key=value;key=value", and
 * doubles any ';' that is part of the name, a key or a value.
 */
#ifndef EVRING_LIB_MODEL_NAME_H
#define EVRING_LIB_MODEL_NAME_H

#include "base/buffer.h"

struct evring_attribute {
	const char *key;
	const char *value;	/* "" if there was no '=' */
};

struct evring_name {
	const char *text;	/* without attributes, and with no ';' doubled */
	const struct evring_attribute *attributes;
	unsigned int nr_attributes;

	/* The spelling in metadata, for outputs that carry it along */
	unsigned int raw_size;	/* up to the first attribute's ';' */
	const char *raw;
	const char *given;	/* the same, but without a field's meaning */
};

/* Where the parser puts what it makes. */
struct evring_name_space {
	struct evring_attribute *attributes;	/* room for one for each ';' */
	char *text;				/* room for a copy of each name that has a ';' */
};

/* The result points into @raw and @space, which is moved past what was used. */
struct evring_name evring_name_parse(const char *raw, struct evring_name_space *space);

/* Spell the plain name that @out has from @start on as metadata does, with no attributes. */
void evring_name_escape(struct evring_buffer *out, size_t start);

#endif
