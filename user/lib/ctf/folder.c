// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * All work is relative to the folder's descriptor and follows no link, because
 * the folder may be renamed, and root may be writing where another user can.
 */
#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/files.h"
#include "base/owner.h"
#include "ctf/draft.h"

#define SEARCH_ONLY	(O_PATH | O_DIRECTORY | O_CLOEXEC)
#define PREFIX		CTF_PRIVATE "/"

static const char *remedy(int code)
{
	switch (code) {
	case ENOSPC:
	case EDQUOT:
		return "; free some space, or write to another disk";
	case EFBIG:
		return "; raise 'ulimit -f', or write to another disk";
	case EMFILE:
		return "; raise 'ulimit -n'";
	case EACCES:
	case EPERM:
		return "; check its owner and permissions";
	}
	return "";
}

int evring_ctf_folder_fail(const struct ctf_folder *folder, const char *name, const char *action)
{
	int code = errno;

	return evring_fail(code, "cannot %s %s/%s: %m%s", action, folder->path, name, remedy(code));
}

int evring_ctf_folder_unusable(const struct ctf_folder *folder)
{
	if (errno == ENOTDIR)
		return evring_fail(ENOTDIR, "cannot write a trace to %s: %s", folder->path,
				   "a file is in the way; choose another name");
	return evring_fail(errno, "cannot write a trace to %s: %m; choose another folder",
			   folder->path);
}

int evring_ctf_folder_init(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path)
{
	int size = (int)strlen(path);

	*folder = CTF_NO_FOLDER;
	if (!size)
		return evring_fail(EINVAL, "the trace's name is empty; name a folder");
	while (size > 1 && path[size - 1] == '/')
		size--;
	if (asprintf(&folder->path, "%s%s%.*s", parent ? parent->path : "", parent ? "/" : "", size,
		     path) < 0) {
		folder->path = NULL;
		return evring_no_memory();
	}
	folder->uid = evring_sudo_id("SUDO_UID");
	folder->gid = evring_sudo_id("SUDO_GID");
	return 0;
}

void evring_ctf_folder_close(struct ctf_folder *folder)
{
	if (folder->draft)
		evring_ctf_draft_discard(folder);
	if (folder->fd >= 0)
		close(folder->fd);
	free(folder->path);
	*folder = CTF_NO_FOLDER;
}

bool evring_ctf_has_replacement(int dir_fd)
{
	return !faccessat(dir_fd, CTF_REPLACEMENT "/" CTF_PRIVATE, F_OK, AT_SYMLINK_NOFOLLOW);
}

int evring_ctf_folder_open(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path)
{
	int fd, err = evring_ctf_folder_init(folder, parent, path);
	struct stat status;

	if (err)
		return err;
	folder->fd = openat(parent ? parent->fd : AT_FDCWD, path, CTF_OPEN_FOLDER);
	if (folder->fd >= 0 && evring_ctf_has_replacement(folder->fd)) {
		fd = folder->fd;
		folder->fd = openat(fd, CTF_REPLACEMENT, CTF_OPEN_FOLDER | O_NOFOLLOW);
		close(fd);
	}
	if (folder->fd < 0)
		return evring_fail(errno, "cannot open %s: %m%s", folder->path, remedy(errno));
	fd = openat(folder->fd, CTF_PRIVATE, CTF_OPEN_FOLDER | O_NOFOLLOW);
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return evring_fail(ENOENT, "%s is not an evring trace: it has no %s/ folder",
				   folder->path, CTF_PRIVATE);
	if (fd < 0)
		return evring_ctf_folder_fail(folder, CTF_PRIVATE, "open");
	if (!geteuid() && !fstat(fd, &status)) {
		folder->uid = status.st_uid;
		folder->gid = status.st_gid;
	}
	close(fd);
	return 0;
}

/* Some file systems have no owners, and a trace there is better than none. */
bool evring_ctf_folder_give_away(const struct ctf_folder *folder, int fd)
{
	return folder->uid == (uid_t)-1 || !fchown(fd, folder->uid, folder->gid);
}

static void close_keeping_errno(int fd)
{
	int code = errno;

	if (fd >= 0)
		close(fd);
	errno = code;
}

/* Open the folder @name, after making it if need be. */
static int enter(struct ctf_folder *folder, int dir_fd, const char *name, mode_t mode, int flags)
{
	int fd;

	if (mkdirat(dir_fd, name, mode))
		return errno == EEXIST ? openat(dir_fd, name, flags) : -1;
	folder->nr_made++;
	fd = openat(dir_fd, name, CTF_OPEN_FOLDER | O_NOFOLLOW);
	if (fd >= 0)
		evring_ctf_folder_give_away(folder, fd);
	return fd;
}

int evring_ctf_folder_make_path(struct ctf_folder *folder, int dir_fd, const char *path,
				mode_t mode)
{
	char *copy = strdup(path), *rest = copy;
	int fd = copy ? openat(dir_fd, *path == '/' ? "/" : ".", SEARCH_ONLY) : -1;

	while (fd >= 0 && rest) {
		const char *name = strsep(&rest, "/");
		int parent = fd;

		if (rest && !rest[strspn(rest, "/")])
			rest = NULL;
		fd = enter(folder, parent, *name ? name : ".", rest ? 0777 : mode,
			   rest || mode == 0777 ? SEARCH_ONLY : CTF_OPEN_FOLDER);
		close_keeping_errno(parent);
	}
	free(copy);
	return fd;
}

int evring_ctf_folder_make(struct ctf_folder *folder, const struct ctf_folder *parent,
			   const char *path)
{
	int err = evring_ctf_folder_init(folder, parent, path);

	if (err)
		return err;
	folder->fd = evring_ctf_folder_make_path(folder, parent ? parent->fd : AT_FDCWD, path,
						 0700);
	return folder->fd < 0 ? evring_ctf_folder_unusable(folder) : 0;
}

static int go_up(int fd)
{
	int parent = openat(fd, "..", SEARCH_ONLY);

	close_keeping_errno(fd);
	return parent;
}

void evring_ctf_folder_unmake(const struct ctf_folder *folder)
{
	int fd = openat(folder->fd, ".", SEARCH_ONLY);
	char *copy = strdup(folder->path), *path = copy;

	for (unsigned int i = 0; path && i < folder->nr_made; i++, path = dirname(path)) {
		const char *slash = strrchr(path, '/');

		fd = go_up(fd);
		if (unlinkat(fd, slash ? slash + 1 : path, AT_REMOVEDIR))
			break;
	}
	close_keeping_errno(fd);
	free(copy);
}

/* A file system that has no locks goes without. */
int evring_ctf_folder_lock(const struct ctf_folder *folder)
{
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return evring_fail(EBUSY, "another evring is writing %s; %s", folder->path,
				   "stop it first, or choose another folder");
	return 0;
}

bool evring_ctf_folder_is_busy(const struct ctf_folder *folder)
{
	if (flock(folder->fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(folder->fd, LOCK_UN);
	return false;
}

/* Return the folder that holds *@name, and leave the name within it. Then call leave(). */
static int folder_of(const struct ctf_folder *folder, const char **name)
{
	if (strncmp(*name, PREFIX, strlen(PREFIX)) != 0)
		return folder->fd;
	*name += strlen(PREFIX);
	return openat(folder->fd, CTF_PRIVATE, CTF_OPEN_FOLDER | O_NOFOLLOW);
}

static int leave(const struct ctf_folder *folder, int dir_fd, int result)
{
	if (dir_fd != folder->fd)
		close_keeping_errno(dir_fd);
	return result;
}

static int list(const struct ctf_folder *folder, const char *prefix,
		int (*visit)(const char *name, void *data), void *data)
{
	const char *rest = prefix;
	int dir_fd = folder_of(folder, &rest), count, err = 0;
	char name[sizeof(PREFIX) + NAME_MAX];
	struct dirent **entries;

	if (dir_fd < 0)
		return errno == ENOENT ? 0 : evring_ctf_folder_fail(folder, prefix, "open");
	count = leave(folder, dir_fd, scandirat(dir_fd, ".", &entries, NULL, versionsort));
	if (count < 0)
		return evring_ctf_folder_fail(folder, prefix, "list");
	for (int i = 0; i < count; i++) {
		const char *entry = entries[i]->d_name;

		snprintf(name, sizeof(name), "%s%s", prefix, entry);
		if (!err && strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0)
			err = visit(name, data);
		free(entries[i]);
	}
	free(entries);
	return err;
}

int evring_ctf_folder_list(const struct ctf_folder *folder,
			   int (*visit)(const char *name, void *data), void *data)
{
	return list(folder, "", visit, data);
}

int evring_ctf_folder_list_all(const struct ctf_folder *folder,
			       int (*visit)(const char *name, void *data), void *data)
{
	int err = list(folder, "", visit, data);

	if (err)
		return err;
	return list(folder, PREFIX, visit, data);
}

struct measure {
	int dir_fd;
	uint64_t size;
};

static int measure_file(const char *name, void *data)
{
	struct measure *measure = data;
	struct stat status;

	if (!fstatat(measure->dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		measure->size += status.st_size;
	return 0;
}

uint64_t evring_ctf_folder_size(const struct ctf_folder *folder)
{
	struct measure measure = { folder->fd, 0 };

	measure_file(".", &measure);
	evring_ctf_folder_list_all(folder, measure_file, &measure);
	return measure.size;
}

int evring_ctf_folder_open_file(const struct ctf_folder *folder, const char *name, int flags)
{
	int dir_fd;

	if (ctf_folder_is_unnamed(folder))
		return evring_ctf_draft_open_file(folder->draft, name);
	dir_fd = folder_of(folder, &name);
	if (dir_fd < 0)
		return -1;
	/* A pipe in a file's place must not make us wait. */
	return leave(folder, dir_fd, openat(dir_fd, name, flags | O_CLOEXEC | O_NONBLOCK, 0600));
}

int evring_ctf_folder_unlink(const struct ctf_folder *folder, const char *name)
{
	int dir_fd;

	if (ctf_folder_is_unnamed(folder))
		return evring_ctf_draft_unlink(folder->draft, name);
	dir_fd = folder_of(folder, &name);
	return dir_fd < 0 ? -1 : leave(folder, dir_fd, unlinkat(dir_fd, name, 0));
}

int evring_ctf_folder_rename(const struct ctf_folder *folder, const char *from, const char *to)
{
	int from_fd = folder_of(folder, &from), to_fd;

	if (from_fd < 0)
		return -1;
	to_fd = folder_of(folder, &to);
	return leave(folder, from_fd,
		     to_fd < 0 ? -1 : leave(folder, to_fd, renameat(from_fd, from, to_fd, to)));
}

bool evring_ctf_folder_has(const struct ctf_folder *folder, const char *name)
{
	int fd = evring_ctf_folder_open_file(folder, name, O_PATH | O_NOFOLLOW);

	close_keeping_errno(fd);
	return fd >= 0;
}

int evring_ctf_folder_new_file(struct ctf_folder *folder, const char *name)
{
	int fd = -1;

	if (ctf_folder_is_unnamed(folder)) {
		fd = evring_ctf_draft_new_file(folder->draft, name);
		if (fd < 0 && evring_ctf_draft_name_files(folder))
			return -errno;
	}
	if (fd < 0)
		fd = evring_ctf_folder_open_file(folder, name, O_RDWR | O_CREAT | O_EXCL);
	if (fd < 0)
		return evring_ctf_folder_fail(folder, name, "create");
	evring_ctf_folder_give_away(folder, fd);
	return fd;
}

/* Return false if the file system has no links, so that the new contents must be synced now. */
static bool keep_previous(const struct ctf_folder *folder, const char *name)
{
	int dir_fd = folder_of(folder, &name);
	char previous[NAME_MAX];

	if (dir_fd < 0 || dir_fd == folder->fd)
		return true;
	snprintf(previous, sizeof(previous), "%s" CTF_PREVIOUS, name);
	return !leave(folder, dir_fd, linkat(dir_fd, name, dir_fd, previous, 0)) ||
	       errno == EEXIST || errno == ENOENT;
}

/* Write the new contents of the file @name to @fd, and close that. */
static long fill(const struct ctf_folder *folder, const char *name, int fd,
		 int (*print)(const void *data, FILE *out), const void *data)
{
	FILE *out = fdopen(fd, "w");
	long size;

	if (!out) {
		close(fd);
		return evring_no_memory();
	}
	size = print(data, out);
	if (!size && (fflush(out) || ferror(out) ||
		      (!folder->draft && !keep_previous(folder, name) && evring_sync(fd))))
		size = evring_ctf_folder_fail(folder, name, "write");
	if (!size)
		size = ftell(out);
	if (fclose(out) && size >= 0)
		size = evring_ctf_folder_fail(folder, name, "write");
	return size;
}

long evring_ctf_folder_replace(struct ctf_folder *folder, const char *name,
			       int (*print)(const void *data, FILE *out), const void *data)
{
	/* No one reads a draft. */
	const char *temporary = folder->draft ? name : CTF_TEMPORARY;
	long size;
	int fd;

	evring_ctf_folder_unlink(folder, temporary);
	fd = evring_ctf_folder_new_file(folder, temporary);
	if (fd < 0)
		return fd;
	size = fill(folder, name, fd, print, data);
	if (size >= 0 && !folder->draft && evring_ctf_folder_rename(folder, temporary, name))
		size = evring_ctf_folder_fail(folder, name, "replace");
	if (size < 0)
		evring_ctf_folder_unlink(folder, temporary);
	return size;
}

/* What is no file of ours, or has just been replaced, needs no sync. */
static int open_to_sync(const struct ctf_folder *folder, const char *name)
{
	struct stat status;
	int fd;

	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !(S_ISREG(status.st_mode) || !strcmp(name, CTF_PRIVATE)))
		return -ENOENT;
	fd = evring_ctf_folder_open_file(folder, name, O_RDONLY | O_NOFOLLOW);
	return fd < 0 ? -errno : fd;
}

/* With all files on their way, the file system can commit them together. */
static int start_writeback(const char *name, void *folder)
{
	int fd = open_to_sync(folder, name);

	if (fd >= 0) {
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
		close(fd);
	}
	return 0;
}

static int sync_file(const char *name, void *folder)
{
	int fd = open_to_sync(folder, name), err = 0;

	if (fd == -ENOENT || fd == -EACCES)
		return 0;
	if (fd < 0 || evring_sync(fd))
		err = evring_ctf_folder_fail(folder, name, "sync");
	if (fd >= 0)
		close(fd);
	return err;
}

int evring_ctf_folder_sync_names(const struct ctf_folder *folder)
{
	int fd = openat(folder->fd, ".", SEARCH_ONLY), err = 0;
	unsigned int level = 0;

	while (fd >= 0 && !evring_sync_folder(fd) && level++ < folder->nr_made)
		fd = go_up(fd);
	/* The folder may have been removed. */
	if (level <= folder->nr_made && errno != ENOENT)
		err = evring_ctf_folder_fail(folder, "", "sync");
	close_keeping_errno(fd);
	return err;
}

int evring_ctf_folder_sync(const struct ctf_folder *folder)
{
	int err = evring_ctf_folder_list_all(folder, start_writeback, (void *)folder);

	if (err)
		return err;
	err = evring_ctf_folder_list_all(folder, sync_file, (void *)folder);
	if (err)
		return err;
	return evring_ctf_folder_sync_names(folder);
}

bool evring_ctf_folder_drop_previous(const struct ctf_folder *folder)
{
	bool dropped = !evring_ctf_folder_unlink(folder, CTF_SYMBOLS CTF_PREVIOUS);

	dropped |= !evring_ctf_folder_unlink(folder, CTF_CLASSES CTF_PREVIOUS);
	dropped |= !evring_ctf_folder_unlink(folder, CTF_DESCRIPTION CTF_PREVIOUS);
	return dropped;
}

int evring_ctf_folder_commit(const struct ctf_folder *folder)
{
	int err = evring_ctf_folder_sync(folder);

	if (err || !evring_ctf_folder_drop_previous(folder))
		return err;
	return sync_file(CTF_PRIVATE, (void *)folder);
}
