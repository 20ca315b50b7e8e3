/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is constant about an event, checked and parsed once. */
#ifndef EVRING_LIB_MODEL_CLASS_H
#define EVRING_LIB_MODEL_CLASS_H

#include <evring/evring.h>
#include <shared/name.h>
#include <shared/raw.h>
#include "model/meaning.h"
#include "model/name.h"

/* How a field is read without a walk, in a class that has no arrays or structs. */
struct evring_flat_field {
	uint8_t size;		/* of a little-endian value of up to 8 bytes; or 0 */
	uint8_t format;		/* that applies to it; or EVENTHEADER_FORMAT_UTF, for plain UTF-8 */
};

struct evring_class {
	struct evring_names names;
	struct eventheader header;
	uint32_t flags;			/* EVRING_CLASS_* */
	unsigned int nr_activity_ids;
	const uint8_t *metadata;
	uint16_t metadata_size;
	size_t memory;			/* the size of its allocation */
	struct evring_name name;	/* of the event */
	struct evring_name *field_names;
	struct evring_meaning *meanings;	/* by field */
	struct evring_flat_field *flat;		/* by field, or NULL */
	bool has_meanings, has_addresses;	/* the second: symbols or strings */
	unsigned int nr_fields;
	struct evring_field fields[];
};

/* Both give one allocation, for free(). The first takes the constant parts of @raw. */
struct evring_class *evring_class_new(const char *tracepoint, const struct evring_raw *raw);
/* @entry is checked against the @size bytes that are there. */
struct evring_class *evring_class_from_entry(const struct evring_class_entry *entry, size_t size);

static inline const struct evring_name *evring_name_of(const struct evring_class *class,
						       const struct evring_field *field)
{
	return &class->field_names[field - class->fields];
}

static inline const struct evring_meaning *evring_meaning_of(const struct evring_class *class,
							     const struct evring_field *field)
{
	return &class->meanings[field - class->fields];
}

/* Without attributes, and with no ';' doubled. */
static inline const char *evring_field_name(const struct evring_class *class,
					    const struct evring_field *field)
{
	return evring_name_of(class, field)->text;
}

/* Whether its events are marked as starts or as stops. */
static inline bool evring_class_is_marked(const struct evring_class *class)
{
	return class->header.opcode == EVENTHEADER_OPCODE_START ||
	       class->header.opcode == EVENTHEADER_OPCODE_STOP;
}

/* Whether its events start or end calls of a function or of a system call. */
static inline bool evring_class_is_call(const struct evring_class *class)
{
	return class->nr_activity_ids && (!strcmp(class->names.provider, EVRING_FUNCTIONS) ||
					  !strcmp(class->names.provider, EVRING_SYSCALLS));
}

/* What follows the keyword in the name of its tracepoint. */
static inline const char *evring_class_options(const struct evring_class *class)
{
	const char *keyword = strchr(strrchr(class->names.tracepoint, '_'), 'K') + 1;

	return keyword + strspn(keyword, "0123456789abcdef");
}

#endif
