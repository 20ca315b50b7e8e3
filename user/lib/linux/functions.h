/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The functions of the running kernel that can be traced. */
#ifndef EVRING_LIB_LINUX_FUNCTIONS_H
#define EVRING_LIB_LINUX_FUNCTIONS_H

#include "base/table.h"

struct evring_function {
	const char *module, *symbol;
	const char *name;		/* as in C */
	uint64_t address;		/* or 0 */
	bool has_namesake;		/* in its module */
};

/* Starts zeroed. */
struct evring_functions {
	struct evring_function *items;
	size_t count;
	struct evring_table texts;
};

typedef bool evring_function_test(const char *module, const char *name, const void *data);

int evring_functions_add(struct evring_functions *functions, const char *module, const char *symbol,
			 uint64_t address);
/* Sort by module, then by symbol, and find the namesakes. */
void evring_functions_sort(struct evring_functions *functions);
/* Add, sorted, those that ftrace can trace and @is_wanted likes, or all if that is NULL. */
int evring_functions_read(struct evring_functions *functions, evring_function_test *is_wanted,
			  const void *data);
/* Give namesakes their addresses, unless the kernel hides those. */
void evring_functions_locate(struct evring_functions *functions);
/* Take out those that kprobes refuse. */
void evring_functions_drop_unsafe(struct evring_functions *functions);
void evring_functions_clear(struct evring_functions *functions);

#endif
