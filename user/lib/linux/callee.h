/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is recorded of a function or a system call: the fields of its start and of its stop. */
#ifndef EVRING_LIB_LINUX_CALLEE_H
#define EVRING_LIB_LINUX_CALLEE_H

#include "base/buffer.h"
#include "model/class.h"

#define EVRING_RESULT_FIELD "ret"

struct evring_call_field {
	const char *name;
	enum eventheader_format format;		/* EVENTHEADER_FORMAT_UTF for a string */
	enum evring_meaning_kind meaning;
	const char *labels;			/* of an enumeration */
	struct evring_call_value value;
};

/* Both arrays are for the start, then for the stop. */
struct evring_callee {
	struct evring_buffer metadata[2];
	struct evring_buffer values[2];
	size_t name_size;			/* what both kinds of metadata start with */
};

/* @module is NULL for a system call. */
void evring_callee_init(struct evring_callee *callee, const char *name, const char *module);
void evring_callee_clear(struct evring_callee *callee);
void evring_callee_add(struct evring_callee *callee, bool to_stop,
		       const struct evring_call_field *field);

/* A field that is named like a set of bits is easier to read in hexadecimal. */
bool evring_names_bits(const char *name);

/* One class with the fields of both, for free(). */
struct evring_class *evring_callee_class(const struct evring_callee *callee, const char *provider);
/* Fill in the parts of @request that describe the fields. They last as @callee does. */
int evring_callee_request(struct evring_callee *callee, struct evring_ioc_call *request);

#endif
