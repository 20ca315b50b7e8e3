/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A trace's directory, and the files in it. A file's name is either plain, or starts
 * with CTF_PRIVATE and a slash.
 */
#ifndef EVRING_LIB_CTF_FOLDER_H
#define EVRING_LIB_CTF_FOLDER_H

#include <fcntl.h>
#include <sys/types.h>
#include "ctf/trace.h"

#define CTF_OPEN_FOLDER	(O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct ctf_folder {
	char *path;		/* for messages only; without trailing slashes */
	int fd;			/* its lock marks the trace as being written */
	uid_t uid;		/* who gets new files, or -1 */
	gid_t gid;
	unsigned int nr_made;	/* how many of the path's last folders were made for it */
	struct ctf_draft *draft;	/* NULL once the folder is at its path */
};

#define CTF_NO_FOLDER ((struct ctf_folder){ .fd = -1, .uid = -1, .gid = -1 })

/* After any of these three, even a failed one, call evring_ctf_folder_close(). */
int evring_ctf_folder_init(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path);
/* A trace or a series, to read. @path starts from @parent, unless that is NULL. */
int evring_ctf_folder_open(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path);
/* A folder of any kind, which is made if need be. */
int evring_ctf_folder_make(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path);
void evring_ctf_folder_close(struct ctf_folder *folder);

/* Open @path from @dir_fd, making what is missing. Return the descriptor, or -1 and errno. */
int evring_ctf_folder_make_path(struct ctf_folder *folder, int dir_fd, const char *path,
				mode_t mode);
/* Remove the folders that were made for it, as far as they are empty. */
void evring_ctf_folder_unmake(const struct ctf_folder *folder);

int evring_ctf_folder_lock(const struct ctf_folder *folder);
bool evring_ctf_folder_is_busy(const struct ctf_folder *folder);
/* Whether the folder @dir_fd holds a replacement for its trace, which readers are to take. */
bool evring_ctf_has_replacement(int dir_fd);

/* Call @visit with each plain name, until it gives an error. */
int evring_ctf_folder_list(const struct ctf_folder *folder,
			   int (*visit)(const char *name, void *data), void *data);
/* The same, and then with the private names. */
int evring_ctf_folder_list_all(const struct ctf_folder *folder,
			       int (*visit)(const char *name, void *data), void *data);
/* Of all its files. */
uint64_t evring_ctf_folder_size(const struct ctf_folder *folder);

/* These set errno and no text, as the system calls do. */
int evring_ctf_folder_open_file(const struct ctf_folder *folder, const char *name, int flags);
int evring_ctf_folder_unlink(const struct ctf_folder *folder, const char *name);
int evring_ctf_folder_rename(const struct ctf_folder *folder, const char *from, const char *to);
bool evring_ctf_folder_has(const struct ctf_folder *folder, const char *name);
bool evring_ctf_folder_give_away(const struct ctf_folder *folder, int fd);

/* Return the descriptor of a new file. */
int evring_ctf_folder_new_file(struct ctf_folder *folder, const char *name);
/*
 * Replace a file at once with what @print gives, and return its size. This does not
 * wait for the disk. Instead, a private file's old contents stay under its name plus
 * CTF_PREVIOUS, for readers to fall back on after a power cut.
 */
long evring_ctf_folder_replace(struct ctf_folder *folder, const char *name,
			       int (*print)(const void *data, FILE *out), const void *data);
/* Put all files, and the folder's own name, on the disk. Any thread may call it. */
int evring_ctf_folder_sync(const struct ctf_folder *folder);
/* Only the folder, and those that were made for it. */
int evring_ctf_folder_sync_names(const struct ctf_folder *folder);
/* After a sync that no replacement has followed: remove the CTF_PREVIOUS files. */
bool evring_ctf_folder_drop_previous(const struct ctf_folder *folder);
/* A sync and then that, for a folder that no other thread is changing. */
int evring_ctf_folder_commit(const struct ctf_folder *folder);

/* Fail with errno, in a message that has the file's path. @action is "write" or the like. */
int evring_ctf_folder_fail(const struct ctf_folder *folder, const char *name, const char *action);
/* Fail with errno, because no trace can be written at the folder's path. */
int evring_ctf_folder_unusable(const struct ctf_folder *folder);

#endif
