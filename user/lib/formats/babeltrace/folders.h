/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The traces under a directory, and what reading them may cost. */
#ifndef EVRING_LIB_FORMATS_BABELTRACE_FOLDERS_H
#define EVRING_LIB_FORMATS_BABELTRACE_FOLDERS_H

#include "base/error.h"
#include "formats/babeltrace/files.h"
#include "formats/babeltrace/scratch.h"

/* Starts zeroed. */
struct babel_folders {
	struct babel_folder {
		char *path;
		char *location;	/* absolute: the folder, or a view of its sound parts */
		bool is_ctf2, unreadable;
	} *list;
	size_t count;
	uint64_t bytes, nr_files;	/* in them */
	uint64_t metadata_size;		/* the largest */
	uint64_t metadata_bytes;	/* of all */
	bool has_others;		/* files or links outside them */
	char *stray;			/* the first file in them that is no stream, or NULL */
	size_t nr_strays;

	struct babel_scratch scratch;	/* holds the views */
	int *copies;			/* descriptors of the files that views link to */
	size_t nr_copies;
	char damage[EVRING_ERROR_SIZE];	/* the first that was found, or empty */
};

/* Close @folders even after a failure. */
int evring_babel_find_folders(struct babel_folders *folders, const char *root);
void evring_babel_close_folders(struct babel_folders *folders);

/* One more file of TSDL has @size bytes. */
void evring_babel_note_metadata(struct babel_folders *folders, uint64_t size);
/* Keep the text of evring_error() as the damage, unless there is one. */
void evring_babel_note_damage(struct babel_folders *folders);
/* The path by which the user knows the @file that libbabeltrace2 names. */
const char *evring_babel_user_path(const struct babel_folders *folders, const char *file,
				   char path[PATH_MAX]);

/* CPU seconds for one call of libbabeltrace2, such as opening a trace. */
uint64_t evring_babel_call_seconds(const struct babel_folders *folders);
/* A child that runs @work, with the files and the limits for reading all of @folders. */
struct evring_child_job evring_babel_job(const struct babel_folders *folders,
					 void (*work)(int socket, void *argument), void *argument);

#endif
