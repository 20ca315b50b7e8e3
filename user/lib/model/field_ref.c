// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <shared/filter.h>
#include "model/field_ref.h"

struct evring_field_ref evring_field_ref(const struct evring_class *class, const char *name)
{
	long offset;
	const struct evring_field *field = evring_find_field(name, class->metadata, class->fields,
							     class->nr_fields, &offset);

	if (!field || field->array || field->encoding == EVENTHEADER_ENCODING_STRUCT)
		return (struct evring_field_ref){};
	if (offset < 0 || !evring_is_fixed(field->encoding))
		return (struct evring_field_ref){ .field = field };
	return (struct evring_field_ref){ field, offset + evring_unit_size(field->encoding) };
}

bool evring_field_ref_seek(const struct evring_field_ref *ref, const struct evring_event *event,
			   struct evring_walk *walk)
{
	const struct evring_field *field = ref->field;

	if (!field)
		return false;
	if (ref->end) {
		walk->field = field;
		walk->size = evring_unit_size(field->encoding);
		walk->value = event->payload + ref->end - walk->size;
		return true;
	}
	if (field < &walk->fields[walk->index] || walk->depth)
		evring_event_walk_init(event, walk);
	for (;;) {
		enum evring_step step = evring_walk_next(walk);

		if (step <= EVRING_STEP_SHORT)
			break;
		if (walk->field == field)
			return true;
		if (step == EVRING_STEP_ARRAY && evring_is_fixed(walk->field->encoding) &&
		    !evring_walk_whole_array(walk))
			break;
	}
	evring_event_walk_init(event, walk);
	return false;
}

void evring_field_refs_read(const struct evring_field_ref *refs, unsigned int count,
			    const struct evring_event *event, struct evring_value *values)
{
	struct evring_walk walk;

	evring_event_walk_init(event, &walk);
	for (unsigned int i = 0; i < count; i++) {
		if (evring_field_ref_seek(&refs[i], event, &walk))
			evring_value_decode(&values[i], &walk);
		else
			values[i] = (struct evring_value){};
	}
}
