// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <shared/filter.h>
#include "model/label.h"
#include "model/meaning.h"

struct evring_meaning evring_meaning_parse(const char *name, const struct evring_field *field,
					   struct evring_label **space)
{
	const char *text = evring_meaning_text(name), *table = evring_label_table(name);
	struct evring_meaning meaning = { .labels = *space };
	size_t size = text ? strcspn(text, "=") : 0;
	struct evring_label label;

	for (int kind = EVRING_MEANS_ENUM; text && kind < EVRING_NR_MEANINGS; kind++) {
		const char *known = evring_meaning_name(kind);

		if (strlen(known) == size && !memcmp(text, known, size) &&
		    evring_meaning_suits(kind, field))
			meaning.kind = kind;
	}
	while (meaning.kind && evring_label_next(&table, &label)) {
		*(*space)++ = label;
		meaning.nr_labels++;
		meaning.names_size += label.size + 1;
	}
	return meaning;
}
