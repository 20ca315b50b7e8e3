/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How a value of some C type is recorded, and how an expression leads to one. */
#ifndef EVRING_LIB_LINUX_C_VALUE_H
#define EVRING_LIB_LINUX_C_VALUE_H

#include "linux/callee.h"
#include "linux/c_types.h"

/* Without typedefs and qualifiers. */
const struct btf_type *evring_type_plain(struct evring_type type);
/* In bytes; 0 if it has none, or is not known. */
size_t evring_type_size(struct evring_type type);

/* Complete @field, which has a name and a place, for a @type of 8 bytes at most, and add it. */
void evring_c_value_add(struct evring_callee *callee, bool to_stop, struct evring_call_field *field,
			struct evring_type type);

/* The name that a well-formed @expression starts from, and its size. */
const char *evring_expression_root(const char *expression, size_t *size);
/* Add what @expression gives, if its root has @type and is in @word. */
int evring_expression_add(struct evring_callee *callee, bool to_stop, const char *expression,
			  struct evring_type type, uint8_t word, const struct btf *kernel);

#endif
