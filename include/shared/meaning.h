/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a field's numbers stand for is in the last attribute of its name, as in
 * "state;evring.enum=0x0:NIC_DOWN,0x1:NIC_UP". docs/trace-format.md lists them.
 */
#ifndef _EVRING_SHARED_MEANING_H
#define _EVRING_SHARED_MEANING_H

#include <shared/name.h>

#define EVRING_MEANING_PREFIX	";evring."

/* A name for one value, or for some bits. */
struct evring_label {
	__u64 value;
	__u64 mask;		/* the bits that must equal @value; 0 if the table gives none */
	const char *name;	/* not terminated */
	size_t size;
};

/* What follows EVRING_MEANING_PREFIX in a field's @name, or NULL. */
static inline const char *evring_meaning_text(const char *name)
{
	const char *last = strrchr(name, ';'), *first = last;

	if (!last || strncmp(last, EVRING_MEANING_PREFIX, strlen(EVRING_MEANING_PREFIX)) != 0)
		return NULL;
	while (first > name && first[-1] == ';')
		first--;
	/* A doubled ';' is part of the text before it. */
	return (last - first) % 2 ? NULL : last + strlen(EVRING_MEANING_PREFIX);
}

/* The table in a field's @name, for evring_label_next(); or NULL. */
static inline const char *evring_label_table(const char *name)
{
	const char *text = evring_meaning_text(name);

	if (text && !strncmp(text, "enum=", strlen("enum=")))
		return text + strlen("enum=");
	return text && !strncmp(text, "flags=", strlen("flags=")) ? text + strlen("flags=") : NULL;
}

static inline const char *evring_label_number(const char *at, __u64 *number)
{
	return strncmp(at, "0x", 2) ? NULL : evring_parse_hex(at + 2, 16, number);
}

/* Read "VALUE[/MASK]:NAME" and move *@table on. Return false at its end, or if it is malformed. */
static inline bool evring_label_next(const char **table, struct evring_label *label)
{
	const char *at = *table ? evring_label_number(*table, &label->value) : NULL;

	label->mask = 0;
	if (at && *at == '/')
		at = evring_label_number(at + 1, &label->mask);
	if (!at || *at != ':')
		return false;
	label->name = at + 1;
	label->size = strcspn(label->name, ",");
	*table = label->name + label->size + !!label->name[label->size];
	return label->size;
}

/* Find "A", or the bits of all of "A|B", in @table. */
static inline bool evring_label_find(const char *table, const char *names, struct evring_label *sum)
{
	*sum = (struct evring_label){};
	do {
		/* The scheduler's "R+" is two names. */
		size_t size = *names ? 1 + strcspn(names + 1, "|+") : 0;
		struct evring_label label;
		const char *at = table;

		do {
			if (!evring_label_next(&at, &label))
				return false;
		} while (label.size != size || memcmp(label.name, names, size) != 0);
		sum->value |= label.value;
		/* Only a name on its own leaves the other bits free. */
		sum->mask = sum->size++ ? 0 : label.mask;
		names += size + (names[size] == '|');
	} while (*names);
	return true;
}

#endif
