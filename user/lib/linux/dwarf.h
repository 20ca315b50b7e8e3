/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A module's types from its DWARF, turned into BTF as they are asked for. */
#ifndef EVRING_LIB_LINUX_DWARF_H
#define EVRING_LIB_LINUX_DWARF_H

#include <stddef.h>

struct btf;
struct evring_dwarf;

/* NULL unless @path is a module with DWARF, and, if @id_size is not 0, has that build id. */
struct evring_dwarf *evring_dwarf_open(const char *path, const void *build_id, size_t id_size);
void evring_dwarf_close(struct evring_dwarf *dwarf);

const struct btf *evring_dwarf_btf(const struct evring_dwarf *dwarf);
/* Return the id of the function's prototype, or 0. This may move the types that were there. */
unsigned int evring_dwarf_function(struct evring_dwarf *dwarf, const char *name);

#endif
