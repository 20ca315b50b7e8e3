/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What all writers of files share: naming a file only once it is whole, and syncing it. */
#ifndef EVRING_LIB_BASE_FILES_H
#define EVRING_LIB_BASE_FILES_H

#include <stdbool.h>

/* These set errno and no text, as the system calls do. */

/* A file in the folder @dir_fd that vanishes with the process. Not all file systems have them. */
int evring_open_unnamed(int dir_fd);
int evring_give_name(int fd, int dir_fd, const char *name);
/* A pipe, or a file system that cannot sync, is no failure. */
int evring_sync(int fd);
/* @dir_fd may have been opened with O_PATH. A folder that we may not read goes without. */
int evring_sync_folder(int dir_fd);

/* Whether enough descriptors are left for @fd to stay open, with @spare others to come. */
bool evring_may_stay_open(int fd, unsigned int spare);

#endif
