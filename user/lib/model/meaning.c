// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <netinet/in.h>
#include <shared/filter.h>
#include "model/meaning.h"

static const char *const names[EVRING_NR_MEANINGS] = {
	[EVRING_MEANS_NOTHING] = "", [EVRING_MEANS_ENUM] = "enum", [EVRING_MEANS_FLAGS] = "flags",
	[EVRING_MEANS_DEV] = "dev", [EVRING_MEANS_SYMBOL] = "symbol",
	[EVRING_MEANS_STRING] = "string", [EVRING_MEANS_MAC] = "mac", [EVRING_MEANS_IP] = "ip",
	[EVRING_MEANS_SOCKADDR] = "sockaddr", [EVRING_MEANS_UUID] = "uuid",
	[EVRING_MEANS_RESULT] = "result",
};

const char *evring_meaning_name(enum evring_meaning_kind kind)
{
	return names[kind];
}

bool evring_meaning_suits(enum evring_meaning_kind kind, const struct evring_field *field)
{
	unsigned int bytes = field->encoding == EVENTHEADER_ENCODING_VALUE8 ? field->count : 0;

	switch (kind) {
	case EVRING_MEANS_MAC:
		return bytes == 6;
	case EVRING_MEANS_IP:
		return bytes == sizeof(struct in_addr) || bytes == sizeof(struct in6_addr);
	case EVRING_MEANS_SOCKADDR:
		return bytes >= sizeof(struct sockaddr_in);
	case EVRING_MEANS_UUID:
		return bytes == 16;
	default:
		return evring_field_is_integer(field) && field->format <= EVENTHEADER_FORMAT_HEX;
	}
}

struct evring_meaning evring_meaning_parse(const char *name, const struct evring_field *field,
					   struct evring_label **space)
{
	const char *text = evring_meaning_text(name), *table = evring_label_table(name);
	struct evring_meaning meaning = { .labels = *space };
	size_t size = text ? strcspn(text, "=") : 0;
	struct evring_label label;

	for (int kind = EVRING_MEANS_ENUM; text && kind < EVRING_NR_MEANINGS; kind++)
		if (strlen(names[kind]) == size && !memcmp(text, names[kind], size) &&
		    evring_meaning_suits(kind, field))
			meaning.kind = kind;
	while (meaning.kind && evring_label_next(&table, &label)) {
		*(*space)++ = label;
		meaning.nr_labels++;
		meaning.names_size += label.size + 1;
	}
	return meaning;
}
