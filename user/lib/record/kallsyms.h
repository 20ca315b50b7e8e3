/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The running kernel's functions and strings: its lists once, and the module's log of changes. */
#ifndef EVRING_LIB_RECORD_KALLSYMS_H
#define EVRING_LIB_RECORD_KALLSYMS_H

#include "ctf/symbol_file.h"

/* Threads may share one. */
struct evring_kallsyms;

/*
 * Before the session on @fd starts. Unless they are @needed, there are no symbols until one of its
 * classes has an address. Where the kernel gives none, there is only a warning.
 */
struct evring_kallsyms *evring_kallsyms_open(int fd, unsigned int nr_channels, bool needed);
void evring_kallsyms_close(struct evring_kallsyms *kallsyms);

/* The rest do nothing if @kallsyms is NULL. */
const char *evring_kallsyms_warning(const struct evring_kallsyms *kallsyms);
/* Learn of new classes, and of the modules that have come and gone before their log fills up. */
int evring_kallsyms_update(struct evring_kallsyms *kallsyms);
/* These update too, and then bring their target up to date. *@version starts as 0. */
int evring_kallsyms_store(struct evring_kallsyms *kallsyms, struct evring_store *store,
			  size_t *version);
int evring_kallsyms_parse(struct evring_kallsyms *kallsyms, struct evring_symbols **symbols,
			  size_t *version);

#endif
