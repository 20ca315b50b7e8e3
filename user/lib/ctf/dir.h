/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace directory, opened for reading. */
#ifndef EVRING_LIB_CTF_DIR_H
#define EVRING_LIB_CTF_DIR_H

#include "../error.h"
#include "folder.h"

struct ctf_stream_file {
	struct ctf_file file;		/* with its size when the trace was opened */
	uint64_t listed_size;		/* if the trace is closed */
	bool missing;
};

struct ctf_dir {
	struct ctf_folder folder;
	struct ctf_trace trace;
	bool busy;				/* a recorder is still at it */
	struct ctf_stream_file *streams;	/* by channel, then CPU */
	uint32_t nr_streams;
	char classes_damage[EVRING_ERROR_SIZE];	/* or empty */
};

/* Start with zeros. Even after a failure, call evring_ctf_dir_close(). */
int evring_ctf_dir_open(struct ctf_dir *dir, const char *path, bool lock);
void evring_ctf_dir_close(struct ctf_dir *dir);
/* Read only the description. Even after a failure, release @trace. */
int evring_ctf_peek(const char *path, struct ctf_trace *trace);
/* Why the trace is incomplete, as far as its description tells; or NULL. */
const char *evring_ctf_dir_incomplete(const struct ctf_dir *dir);

/* Plan how to find the end of a payload in a few hops, unless it has arrays of varying parts. */
int evring_ctf_plan_hops(struct ctf_class *described);

/* Read a whole file, of at most @max bytes, into memory for free(). Return its size. */
long evring_ctf_read_file(const struct ctf_folder *folder, int dir_fd, const char *name,
			  size_t max, char **data);

/* The directory behind a source, or NULL if the source is of another format. */
const struct ctf_dir *evring_ctf_dir_of(const struct evring_source *source);

#endif
