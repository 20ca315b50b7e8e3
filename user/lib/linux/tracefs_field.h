/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a field of one of the kernel's events to its EventHeader definition. */
#ifndef EVRING_LIB_LINUX_TRACEFS_FIELD_H
#define EVRING_LIB_LINUX_TRACEFS_FIELD_H

#include <evring/abi.h>
#include "linux/print_format.h"

/* libtraceevent cannot parse a probe's "char[][N]", so it is given "char " with this and "[]". */
#define EVRING_STRING_ARRAY "N_"

struct evring_tracefs_definition {
	struct evring_buffer metadata;
	struct evring_buffer copies;	/* of struct evring_tracepoint_field */
	const char *print_format;
	bool big_endian;
	unsigned int long_size;
};

void evring_tracefs_define(struct evring_tracefs_definition *to,
			   const struct tep_format_field *field,
			   const struct evring_field_use *use);

#endif
