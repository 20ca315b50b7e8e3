// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include "formats/ctf2/ctf2.h"

void evring_ctf2_print_name(FILE *out, enum ctf2_kind kind, uint64_t number, const char *name)
{
	fprintf(out, CTF2_PREFIX "%c%" PRIu64 "_", kind, number);
	for (; *name; name++)
		fprintf(out, "%02x", (uint8_t)*name);
}

struct ctf2_name evring_ctf2_parse_name(const char *text)
{
	const size_t size = strlen(CTF2_PREFIX);
	uint64_t number;
	char *end;

	if (*text != *CTF2_PREFIX || strncmp(text, CTF2_PREFIX, size) != 0 || !text[size])
		return (struct ctf2_name){ .kind = CTF2_PLAIN };
	number = strtoull(text + size + 1, &end, 10);
	if (*end != '_')
		return (struct ctf2_name){ .kind = CTF2_PLAIN };
	return (struct ctf2_name){ (uint8_t)text[size], number, end + 1 };
}

static uint8_t digit(char c)
{
	return (c > '9' ? c + 9 : c) & 0xf;
}

void evring_ctf2_put_name(struct evring_buffer *out, const char *text)
{
	const char *hex = evring_ctf2_parse_name(text).hex;

	if (!hex)
		evring_buffer_put(out, text, strlen(text));
	for (; hex && hex[0] && hex[1]; hex += 2)
		evring_buffer_put_le(out, (digit(hex[0]) << 4 | digit(hex[1])) ?: '?', 1);
}
