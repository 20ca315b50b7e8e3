// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <shared/name.h>
#include <shared/raw.h>
#include "model/name.h"

/* Copy the name or attribute at *@raw, and move that to the ';' or NUL that ends it. */
static char *take_part(const char **raw, struct evring_name_space *space)
{
	size_t size = evring_name_size(*raw);
	char *part = evring_place(&space->text, *raw, size);

	part[evring_name_unescape(part, size)] = '\0';
	*raw += size;
	return part;
}

struct evring_name evring_name_parse(const char *raw, struct evring_name_space *space)
{
	struct evring_name name = { raw, space->attributes, 0, evring_name_size(raw), raw, raw };

	if (!strchr(raw, ';'))
		return name;
	name.text = take_part(&raw, space);
	for (; *raw++; name.nr_attributes++) {
		char *key = take_part(&raw, space), *value = strchrnul(key, '=');

		if (*value)
			*value++ = '\0';
		*space->attributes++ = (struct evring_attribute){ key, value };
	}
	return name;
}

void evring_name_escape(struct evring_buffer *out, size_t start)
{
	size_t from = out->size, extra = 0;

	for (size_t i = start; i < from; i++)
		extra += out->data[i] == ';';
	if (!extra || !evring_buffer_room(out, extra))
		return;
	out->size += extra;
	while (extra) {
		from--;
		out->data[from + extra] = out->data[from];
		if (out->data[from] == ';')
			out->data[from + --extra] = ';';
	}
}
