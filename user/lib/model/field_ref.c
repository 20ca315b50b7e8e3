// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <shared/filter.h>
#include "model/field_ref.h"

struct evring_field_ref evring_field_ref(const struct evring_class *class, const char *name)
{
	long offset;
	const struct evring_field *field = evring_find_field(name, class->metadata, class->fields,
							     class->nr_fields, &offset);

	if (field && (field->array || field->encoding == EVENTHEADER_ENCODING_STRUCT))
		field = NULL;
	return (struct evring_field_ref){ field };
}

static void read_field(struct evring_walk *walk, const struct evring_field *field,
		       const struct evring_event *event, struct evring_value *value)
{
	if (field < &walk->fields[walk->index])
		evring_event_walk_init(event, walk);
	do {
		if (evring_walk_skim(walk) <= EVRING_STEP_SHORT) {
			*value = (struct evring_value){};
			evring_event_walk_init(event, walk);
			return;
		}
	} while (walk->field != field);
	evring_value_decode(value, walk);
}

void evring_field_refs_read(const struct evring_field_ref *refs, unsigned int count,
			    const struct evring_event *event, struct evring_value *values)
{
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	for (unsigned int i = 0; i < count; i++) {
		if (refs[i].field)
			read_field(&walk, refs[i].field, event, &values[i]);
		else
			values[i] = (struct evring_value){};
	}
}
