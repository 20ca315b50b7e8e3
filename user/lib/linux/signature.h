/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a function's arguments and result are, by this machine's calling convention. */
#ifndef EVRING_LIB_LINUX_SIGNATURE_H
#define EVRING_LIB_LINUX_SIGNATURE_H

#include "linux/callee.h"
#include "linux/c_types.h"

struct evring_signature {
	struct evring_argument {
		const char *name;
		struct evring_type type;
		uint8_t word;
		bool is_fetched;	/* as a string, in place of its address */
	} arguments[EVRING_MAX_CALL_WORDS], result;
	unsigned int count;
	bool is_partial;		/* an argument could not be placed, nor any after it */
	const struct btf *kernel;
};

/* Without a @prototype, there is only a result of unknown type. */
void evring_signature_init(struct evring_signature *signature, struct evring_type prototype,
			   const struct btf *kernel);
/* Add the fields for arguments and result. Those with @is_fetched become strings. */
void evring_signature_describe(const struct evring_signature *signature,
			       struct evring_callee *callee);
/* The argument, or the result, that @expression starts from; or NULL and an error. */
struct evring_argument *evring_signature_root(struct evring_signature *signature,
					      const char *expression);

#endif
