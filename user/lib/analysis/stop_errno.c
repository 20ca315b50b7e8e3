// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fnmatch.h>
#include "analysis/stop_errno.h"

struct evring_field_ref evring_result_field(const struct evring_class *class)
{
	const char *provider = class->names.provider;
	bool is_kernels = class->flags & EVRING_CLASS_KERNEL;
	struct evring_field_ref ref = evring_field_ref(class, "ret");

	if (ref.field && (evring_meaning_of(class, ref.field)->kind == EVRING_MEANS_RESULT ||
			  (is_kernels && !fnmatch("*syscalls", provider, 0))))
		return ref;
	if (is_kernels && !strcmp(provider, "block"))
		return evring_field_ref(class, "error");
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		if (class->fields[i].format != EVENTHEADER_FORMAT_ERRNO || class->fields[i].array)
			continue;
		ref = evring_field_ref(class, evring_field_name(class, &class->fields[i]));
		if (ref.field == &class->fields[i])
			return ref;
	}
	return (struct evring_field_ref){};
}

int evring_stop_errno(const struct evring_field_ref *result, const struct evring_event *stop)
{
	struct evring_value value;

	if (!result->field)
		return 0;
	evring_field_refs_read(result, 1, stop, &value);
	if (!value.type || !value.size || value.size > 8)
		return 0;
	if (result->field->format == EVENTHEADER_FORMAT_ERRNO && value.s > 0)
		return value.s <= EVRING_MAX_ERRNO ? (int)value.s : 0;
	return evring_result_errno(value.u, value.size);
}
