/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How a field's bytes are declared to other CTF readers, in either language. */
#ifndef EVRING_LIB_CTF_FIELD_TYPE_H
#define EVRING_LIB_CTF_FIELD_TYPE_H

#include "model/class.h"

#define CTF_LAST_ERRNO	133

/* One value: a scalar, or @count or a counted number of them. */
struct ctf_type {
	const char *kind;	/* a ctf_alias of the field types, or "string" */
	unsigned int bits;
	bool big_endian;
	unsigned int count;
	bool counted;
};

struct ctf_type evring_ctf_type_of(const struct evring_field *field, bool big_endian);

#endif
