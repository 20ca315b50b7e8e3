/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A folder that takes its place only once it is whole and on the disk.
 *
 * Its files have no names at first, so a process that is killed leaves nothing.
 * They move to a hidden folder at the end, or sooner if the file system has no
 * unnamed files or descriptors run short. One rename then publishes that folder.
 */
#ifndef EVRING_LIB_CTF_DRAFT_H
#define EVRING_LIB_CTF_DRAFT_H

#include "ctf/folder.h"

/* Like evring_ctf_folder_create(), but what is at @path stays until the draft is published. */
int evring_ctf_draft_create(struct ctf_folder *folder, const char *path, bool force);
/* On success, @folder is an ordinary one. Otherwise, closing it discards the draft. */
int evring_ctf_draft_publish(struct ctf_folder *folder);

/* The rest are for folder.c. */

static inline bool ctf_folder_is_unnamed(const struct ctf_folder *folder)
{
	return folder->draft && folder->fd < 0;
}

/* These set errno and no text. */
int evring_ctf_draft_new_file(struct ctf_draft *draft, const char *name);
int evring_ctf_draft_open_file(const struct ctf_draft *draft, const char *name);
int evring_ctf_draft_unlink(struct ctf_draft *draft, const char *name);

int evring_ctf_draft_name_files(struct ctf_folder *folder);
void evring_ctf_draft_discard(struct ctf_folder *folder);

#endif
