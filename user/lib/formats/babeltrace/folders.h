/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding the traces under a directory, and the sound parts of damaged ones. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_FOLDERS_H
#define EVRING_LIB_FORMATS_BABELTRACE_FOLDERS_H

#include "graph.h"

/* Starts zeroed. */
struct babel_folders {
	struct babel_folder {
		char *path;
		char *view;	/* a temporary stand-in with only the sound parts, or NULL */
		bool unreadable;
	} *list;
	size_t count;
	uint64_t bytes;		/* of their files */
	uint64_t metadata_size;	/* the largest */
	bool has_others;	/* files or links outside them */
	int *copies;		/* descriptors of the files that views link to */
	size_t nr_copies;
	char damage[EVRING_ERROR_SIZE];		/* the first that was found, or empty */
};

/* Find the traces under @root, and open as much of them as can be read. */
int evring_babel_open_folders(struct babel_folders *folders, const char *root,
			      struct babel_graph *graph, const bt_component_class_source *ctf);
/* Keep the text of evring_error() as the damage, unless there is one. */
void evring_babel_note_damage(struct babel_folders *folders);
void evring_babel_close_folders(struct babel_folders *folders);

#endif
