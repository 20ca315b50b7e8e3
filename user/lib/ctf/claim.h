/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Taking a folder for a trace, and clearing it of nothing but a trace's own files. */
#ifndef EVRING_LIB_CTF_CLAIM_H
#define EVRING_LIB_CTF_CLAIM_H

#include "ctf/folder.h"

/*
 * Whether evring_ctf_folder_create() would accept @path. If the folder exists, it is
 * left open and locked. Even after a failure, call evring_ctf_folder_close().
 */
int evring_ctf_folder_try(struct ctf_folder *folder, const char *path, bool force);
/* Leave a locked folder that holds only an empty CTF_PRIVATE. Close it likewise. */
int evring_ctf_folder_create(struct ctf_folder *folder, const struct ctf_folder *parent,
			     const char *path, bool force);

/* The trace, and the folders that were made for it. */
void evring_ctf_folder_remove(const struct ctf_folder *folder);
/* The trace in a subfolder, unless the user has already taken it away. */
int evring_ctf_folder_remove_piece(const struct ctf_folder *folder, const char *name);

/* Whether all that the locked @folder holds is a trace that can be removed. */
int evring_ctf_folder_may_clear(const struct ctf_folder *folder);
/*
 * If the locked @folder has a CTF_REPLACEMENT, have that take the place of its trace.
 * However far this gets, readers see the new trace, and another call goes on from there.
 */
int evring_ctf_folder_adopt(const struct ctf_folder *folder);

#endif
