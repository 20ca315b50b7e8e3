/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a kernel's kallsyms and printk_formats to the text that evring_symbols_parse() takes. */
#ifndef EVRING_LIB_LINUX_KALLSYMS_H
#define EVRING_LIB_LINUX_KALLSYMS_H

#include "model/symbols.h"

/* In a list that evring wrote, which has only some functions: the last byte of one. */
#define EVRING_KALLSYMS_GAP "(unknown)"

/* Starts zeroed; free() the @rows. */
struct evring_kallsyms_list {
	struct evring_kallsyms_row *rows;
	size_t count;
	bool is_live;		/* so init code that has been freed is of no use */
};

/* Cut up @text, which must outlast @list. Hidden addresses are -EPERM, without a message. */
int evring_kallsyms_list(struct evring_kallsyms_list *list, char *text);
/* Print the kernel's functions, and those of each module that @wants, unless that is NULL. */
void evring_kallsyms_print(FILE *out, struct evring_kallsyms_list *list, uint64_t page_size,
			   bool (*wants)(const char *module, const void *context),
			   const void *context);
/* This cuts up @printk_formats too, which may be NULL. */
void evring_kallsyms_print_strings(FILE *out, char *printk_formats);

#endif
