/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Telling a trace's stream files from whatever else lies in its folder. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_FILES_H
#define EVRING_LIB_FORMATS_BABELTRACE_FILES_H

#include <limits.h>
#include <stdio.h>
#include "model/value.h"

#define BABEL_PACKET_MAGIC	0xc1fc1fc1

/* Those that libbabeltrace2 would take for streams, by name. */
struct babel_files {
	struct babel_file {
		char name[NAME_MAX + 1];
		uint64_t size;
		enum { BABEL_PACKET, BABEL_DAMAGED, BABEL_TEXT, BABEL_BINARY } start;
		bool is_stream;
	} *list;		/* for free() */
	size_t count;
	bool has_odd_index;	/* such as a FIFO, on which libbabeltrace2 would wait for ever */
};

int evring_babel_list_files(struct babel_files *files, const char *folder);

/* A path that is too long becomes empty, so that using it fails. */
static inline char *babel_join(char path[PATH_MAX], const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		*path = '\0';
	return path;
}

static inline bool babel_is_magic(const uint8_t *at, uint32_t magic)
{
	return evring_load(at, 4, false) == magic || evring_load(at, 4, true) == magic;
}

#endif
