/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * CTF 2 changed the language of the metadata, and hardly the streams. So its JSON is translated
 * into TSDL, for the one decoder of other tracers' CTF.
 *
 * What TSDL cannot say travels in the names, which are encoded: a prefix, a letter for the kind,
 * a number, an underscore, and the real name in hexadecimal. An array's name has the kind of its
 * innermost elements.
 */
#ifndef EVRING_LIB_FORMATS_CTF2_CTF2_H
#define EVRING_LIB_FORMATS_CTF2_CTF2_H

#include <stdio.h>
#include "base/buffer.h"

#define CTF2_PREFIX	"evring2"

enum ctf2_kind {
	CTF2_PLAIN = 'p',
	CTF2_SELECTOR = 'i',	/* an integer, which has labels only to name a variant's options */
	CTF2_BOOL = 'b',
	CTF2_BIT_MAP = 'm',	/* each label has a mask as its number, and fits any value */
	CTF2_OPTIONAL = 'o',	/* a variant: the field, or nothing */
	/* A struct: 7 bits, one that says whether more follow, and a variant that holds those */
	CTF2_VARINT = 'u',
	CTF2_SIGNED_VARINT = 's',
	CTF2_HEX_VARINT = 'h',
	/* These are arrays of bytes. */
	CTF2_BLOB = 'x',
	CTF2_TEXT = 'A',	/* plus its enum evring_charset */
	CTF2_LABEL = 'l',	/* of an enumeration */
};

struct ctf2_name {
	enum ctf2_kind kind;
	uint64_t number;
	const char *hex;	/* the real name; or NULL if it is not encoded */
};

void evring_ctf2_print_name(FILE *out, enum ctf2_kind kind, uint64_t number, const char *name);
/* Any other name is CTF2_PLAIN. */
struct ctf2_name evring_ctf2_parse_name(const char *text);
/* Append the real name, with no NUL. */
void evring_ctf2_put_name(struct evring_buffer *out, const char *text);

/* Whether a metadata file that starts with these @size bytes, 36 or all, is of CTF 2. */
bool evring_ctf2_is_metadata(const uint8_t *start, size_t size);
/* Write the TSDL for the metadata file at @path. */
int evring_ctf2_translate(const char *path, FILE *out);

#endif
