/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace's directory: claiming it, and making and replacing files in it. */
#ifndef EVRING_LIB_CTF_FOLDER_H
#define EVRING_LIB_CTF_FOLDER_H

#include <sys/types.h>
#include "trace.h"

struct ctf_folder {
	char *path;		/* without trailing slashes */
	int fd;			/* its lock marks the trace as being written */
	int private_fd;		/* CTF_PRIVATE */
	uid_t uid;		/* who gets new files, or -1 */
	gid_t gid;
	bool made;
};

/* After any of these four, even a failed one, call evring_ctf_folder_close(). */
int evring_ctf_folder_open(struct ctf_folder *folder, const char *path);
/* Whether evring_ctf_folder_create() would accept @path. */
int evring_ctf_folder_try(struct ctf_folder *folder, const char *path, bool force);
/* Open a folder of any kind, after making it if need be. */
int evring_ctf_folder_make(struct ctf_folder *folder, const char *path);
/* Leave a locked folder that holds only an empty CTF_PRIVATE. */
int evring_ctf_folder_create(struct ctf_folder *folder, const char *path, bool force);

void evring_ctf_folder_close(struct ctf_folder *folder);
int evring_ctf_folder_lock(const struct ctf_folder *folder);
bool evring_ctf_folder_is_busy(const struct ctf_folder *folder);
void evring_ctf_folder_remove(const struct ctf_folder *folder);
/* One of a series, unless the user has already taken it away. */
int evring_ctf_folder_remove_piece(const struct ctf_folder *folder, const char *name);
/* Of all its files. */
uint64_t evring_ctf_folder_size(const struct ctf_folder *folder);
/* Replace the trace in @folder with the one in its CTF_STAGING. */
int evring_ctf_folder_adopt(const struct ctf_folder *folder, const struct ctf_folder *staged);

/* Call @visit with each name in @dir_fd, until it gives an error. */
int evring_ctf_folder_list(const struct ctf_folder *folder, int dir_fd,
			   int (*visit)(const char *name, void *data), void *data);

/* Return the descriptor of a new file in @dir_fd, which is one of the folder's two. */
int evring_ctf_folder_new_file(const struct ctf_folder *folder, int dir_fd, const char *name);
/* Replace a file at once with what @print gives. Return its size. */
long evring_ctf_folder_replace(const struct ctf_folder *folder, int dir_fd, const char *name,
			       int (*print)(const void *data, FILE *out), const void *data);
/* Fail with errno, in a message that has the file's path. @action is "write" or the like. */
int evring_ctf_folder_fail(const struct ctf_folder *folder, int dir_fd, const char *name,
			   const char *action);

#endif
