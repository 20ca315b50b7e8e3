/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Field names that CTF readers accept. */
#ifndef EVRING_LIB_CTF_NAMES_H
#define EVRING_LIB_CTF_NAMES_H

#include "base/table.h"

/* The names given out in one struct. Start with zeros. */
struct ctf_scope {
	struct evring_table names;
};

/*
 * Make an identifier of @text and @suffix. It lasts as long as @scope, and lacks the
 * leading underscore that readers strip. For a name that is taken or has to be changed,
 * the first function gives "" and the second adds a number. NULL is ENOMEM.
 */
const char *evring_ctf_claim_name(struct ctf_scope *scope, const char *text);
const char *evring_ctf_unique_name(struct ctf_scope *scope, const char *text, const char *suffix);
void evring_ctf_scope_release(struct ctf_scope *scope);

#endif
