/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding the C types of the running kernel's functions. */
#ifndef EVRING_LIB_LINUX_C_TYPES_H
#define EVRING_LIB_LINUX_C_TYPES_H

#include <bpf/btf.h>
#include <sys/types.h>
#include "base/table.h"

#define EVRING_KERNEL_MODULE "vmlinux"

struct evring_type {
	const struct btf *btf;		/* NULL if it is not known */
	uint32_t id;			/* 0 for void */
};

/* Starts zeroed. */
struct evring_types {
	struct btf *kernel;		/* or NULL */
	bool has_looked;		/* for that */

	/* Of the module that is open */
	struct btf *btf;
	struct evring_table prototypes;	/* ids in @btf, by the function's name */
	struct evring_dwarf *dwarf;
};

/* Where to look for a module that has no BTF, beside the usual places. */
struct evring_type_files {
	char **paths;
	unsigned int count;
	pid_t loader;			/* the task that is loading it, or 0 */
};

/* Read the kernel's own now, which takes a while. */
void evring_types_prepare(struct evring_types *types);
/* Close the module before. Return whether this one has types. */
bool evring_types_open(struct evring_types *types, const char *module,
		       const struct evring_type_files *files);
/* The prototype of a function of that module, valid until the next is asked for. */
struct evring_type evring_types_function(struct evring_types *types, const char *name);
void evring_types_clear(struct evring_types *types);

#endif
