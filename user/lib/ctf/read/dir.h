/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace directory, opened for reading. */
#ifndef EVRING_LIB_CTF_READ_DIR_H
#define EVRING_LIB_CTF_READ_DIR_H

#include "base/error.h"
#include "ctf/sealed_file.h"

struct ctf_stream_file {
	struct ctf_file file;		/* with its size when the trace was opened */
	uint64_t listed_size;		/* if the trace is closed */
	bool missing;
};

struct ctf_dir {
	struct ctf_folder folder;
	struct ctf_trace trace;
	bool busy;				/* a recorder is still at it */
	bool unsynced;				/* so a power cut may have torn its files */
	struct ctf_stream_file *streams;	/* by channel, then CPU */
	uint32_t nr_streams;
	char classes_damage[EVRING_ERROR_SIZE];	/* or empty, like the next */
	char description_damage[EVRING_ERROR_SIZE];
	bool untrusted;				/* one of the two files fails its seal */
};

/*
 * Start with zeros. Even after a failure, call evring_ctf_dir_close(). @path starts from
 * @parent, unless that is NULL. With @lock, the trace may be changed.
 */
int evring_ctf_dir_open(struct ctf_dir *dir, const struct ctf_folder *parent, const char *path,
			bool lock);
/* Fail if no event may be read by what the trace says of itself. */
int evring_ctf_dir_trust(const struct ctf_dir *dir);
void evring_ctf_dir_close(struct ctf_dir *dir);
/* Read only the description. Even after a failure, release @trace. */
int evring_ctf_peek(const struct ctf_folder *parent, const char *path, struct ctf_trace *trace);
/* Why the trace is incomplete, as far as its description tells; or NULL. */
const char *evring_ctf_dir_incomplete(const struct ctf_dir *dir);

/* The directory behind a source, or NULL if the source is of another format. */
const struct ctf_dir *evring_ctf_dir_of(const struct evring_source *source);

#endif
