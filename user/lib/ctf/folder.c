// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * All work is relative to the folder's descriptor and follows no link, because
 * root may be writing where another user can.
 */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "../error.h"
#include "../owner.h"
#include "folder.h"

#define OPEN_FOLDER	(O_RDONLY | O_DIRECTORY | O_CLOEXEC)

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

int evring_ctf_folder_fail(const struct ctf_folder *folder, int dir_fd, const char *name,
			   const char *action)
{
	int code = errno;

	return evring_fail(code, "cannot %s %s/%s%s: %m%s", action, folder->path,
			   dir_fd == folder->fd ? "" : CTF_PRIVATE "/", name, remedy(code));
}

static int unusable(const struct ctf_folder *folder)
{
	if (errno == ENOTDIR)
		return evring_fail(ENOTDIR, "cannot write a trace to %s: %s", folder->path,
				   "a file is in the way; choose another name");
	return evring_fail(errno, "cannot write a trace to %s: %m; choose another folder",
			   folder->path);
}

static int init(struct ctf_folder *folder, const char *path)
{
	*folder = (struct ctf_folder){ strdup(path), -1, -1, -1, -1, false };
	if (!folder->path)
		return evring_no_memory();
	if (!*path)
		return evring_fail(EINVAL, "the trace's name is empty; name a folder");
	for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
		folder->path[size - 1] = '\0';
	return 0;
}

void evring_ctf_folder_close(struct ctf_folder *folder)
{
	if (folder->private_fd >= 0)
		close(folder->private_fd);
	if (folder->fd >= 0)
		close(folder->fd);
	free(folder->path);
	*folder = (struct ctf_folder){ .fd = -1, .private_fd = -1 };
}

int evring_ctf_folder_open(struct ctf_folder *folder, const char *path)
{
	int err = init(folder, path);
	struct stat status;

	if (err)
		return err;
	folder->fd = open(path, OPEN_FOLDER);
	if (folder->fd < 0)
		return evring_fail(errno, "cannot open %s: %m%s", folder->path, remedy(errno));
	folder->private_fd = openat(folder->fd, CTF_PRIVATE, OPEN_FOLDER | O_NOFOLLOW);
	if (folder->private_fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return evring_fail(ENOENT, "%s is not an evring trace: it has no %s/ folder",
				   folder->path, CTF_PRIVATE);
	if (folder->private_fd < 0 || fstat(folder->private_fd, &status))
		return evring_ctf_folder_fail(folder, folder->fd, CTF_PRIVATE, "open");
	if (!geteuid()) {
		folder->uid = status.st_uid;
		folder->gid = status.st_gid;
	}
	return 0;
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

int evring_ctf_folder_list(const struct ctf_folder *folder, int dir_fd,
			   int (*visit)(const char *name, void *data), void *data)
{
	struct dirent **entries;
	int count = scandirat(dir_fd, ".", &entries, NULL, versionsort), err = 0;

	if (count < 0)
		return evring_ctf_folder_fail(folder, dir_fd, "", "list");
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!err && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			err = visit(name, data);
		free(entries[i]);
	}
	free(entries);
	return err;
}

struct survey {
	const struct ctf_folder *folder;
	int dir_fd;
	bool remove;
	unsigned int nr_files;
};

static bool belongs(const char *name, bool is_private)
{
	struct ctf_file file;

	if (!is_private)
		return !strcmp(name, CTF_METADATA) || evring_ctf_parse_file_name(name, &file);
	return !strcmp(name, CTF_DESCRIPTION) || !strcmp(name, CTF_CLASSES) ||
	       !strcmp(name, CTF_RESERVE) || !strcmp(name, CTF_TEMPORARY) ||
	       !strcmp(name, CTF_SERIES) || !strcmp(name, CTF_SYMBOLS) ||
	       !strncmp(name, CTF_CUT_PREFIX, strlen(CTF_CUT_PREFIX));
}

static int survey_folder(const struct ctf_folder *folder, bool remove);

static bool is_piece(const struct ctf_folder *folder, const char *name)
{
	if (!strncmp(name, CTF_DELETED, strlen(CTF_DELETED)))
		name += strlen(CTF_DELETED);
	return !name[strspn(name, "0123456789")] && folder->private_fd >= 0 &&
	       !faccessat(folder->private_fd, CTF_SERIES, F_OK, AT_SYMLINK_NOFOLLOW);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as series were put inside each other */
static int survey_piece(struct survey *survey, const char *name)
{
	struct ctf_folder piece = { .fd = openat(survey->dir_fd, name, OPEN_FOLDER | O_NOFOLLOW) };
	int err;

	if (piece.fd < 0)
		return evring_ctf_folder_fail(survey->folder, survey->dir_fd, name, "open");
	piece.private_fd = openat(piece.fd, CTF_PRIVATE, OPEN_FOLDER | O_NOFOLLOW);
	if (asprintf(&piece.path, "%s/%s", survey->folder->path, name) < 0)
		piece.path = NULL;
	err = piece.path ? survey_folder(&piece, survey->remove) : evring_no_memory();
	if (err >= 0 && survey->remove) {
		unlinkat(piece.fd, CTF_PRIVATE, AT_REMOVEDIR);
		if (unlinkat(survey->dir_fd, name, AT_REMOVEDIR))
			err = evring_ctf_folder_fail(survey->folder, survey->dir_fd, name,
						     "remove");
	}
	evring_ctf_folder_close(&piece);
	return err < 0 ? err : 0;
}

static int survey_file(const char *name, void *data)
{
	struct survey *survey = data;
	const struct ctf_folder *folder = survey->folder;
	bool is_private = survey->dir_fd != folder->fd, is_trace = folder->private_fd >= 0;
	struct stat status;

	if (fstatat(survey->dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return evring_ctf_folder_fail(folder, survey->dir_fd, name, "examine");
	if (!is_private && S_ISDIR(status.st_mode) && is_piece(folder, name))
		return survey_piece(survey, name);
	/* The root of an empty file system has lost+found. */
	if (!is_private && S_ISDIR(status.st_mode) &&
	    ((is_trace && (!strcmp(name, CTF_PRIVATE) || !strcmp(name, CTF_STAGING))) ||
	     !strcmp(name, "lost+found")))
		return 0;
	if (!is_trace || !S_ISREG(status.st_mode) || !belongs(name, is_private))
		return evring_fail(ENOTEMPTY, "%s holds '%s%s', which is not part of %s",
				   folder->path, is_private ? CTF_PRIVATE "/" : "", name,
				   "an evring trace; move it away, or choose another folder");
	if (survey->remove && unlinkat(survey->dir_fd, name, 0))
		return evring_ctf_folder_fail(folder, survey->dir_fd, name, "remove");
	survey->nr_files += strcmp(name, CTF_TEMPORARY) != 0;
	return 0;
}

/* Count the files of a trace, or fail if the folder holds anything else. */
static int survey_folder(const struct ctf_folder *folder, bool remove)
{
	struct survey survey = { folder, folder->fd, remove, 0 };
	int err = evring_ctf_folder_list(folder, survey.dir_fd, survey_file, &survey);

	survey.dir_fd = folder->private_fd;
	if (!err && survey.dir_fd >= 0)
		err = evring_ctf_folder_list(folder, survey.dir_fd, survey_file, &survey);
	return err ?: (int)survey.nr_files;
}

static int claim(struct ctf_folder *folder, bool force)
{
	int nr_files, err;

	if (faccessat(folder->fd, ".", W_OK | X_OK, AT_EACCESS))
		return unusable(folder);
	err = evring_ctf_folder_lock(folder);
	if (err)
		return err;
	folder->private_fd = openat(folder->fd, CTF_PRIVATE, OPEN_FOLDER | O_NOFOLLOW);
	if (folder->private_fd < 0 && errno == EACCES)
		return evring_ctf_folder_fail(folder, folder->fd, CTF_PRIVATE, "open");
	nr_files = survey_folder(folder, false);
	if (nr_files > 0 && !force)
		return evring_fail(EEXIST, "%s already holds a trace; %s", folder->path,
				   "choose another folder, or replace it with --force");
	return nr_files < 0 ? nr_files : 0;
}

int evring_ctf_folder_try(struct ctf_folder *folder, const char *path, bool force)
{
	char *copy, *parent;
	int err = init(folder, path);

	if (err)
		return err;
	folder->fd = open(path, OPEN_FOLDER);
	if (folder->fd >= 0)
		return claim(folder, force);
	if (errno != ENOENT)
		return unusable(folder);
	copy = strdup(path);
	if (!copy)
		return evring_no_memory();
	parent = copy;
	do {
		parent = dirname(parent);
		err = faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS);
	} while (err && errno == ENOENT && strcmp(parent, ".") != 0);
	err = err ? unusable(folder) : 0;
	free(copy);
	return err;
}

/* Some file systems have no owners, and a trace there is better than none. */
static bool give_away(const struct ctf_folder *folder, int fd)
{
	return folder->uid == (uid_t)-1 || !fchown(fd, folder->uid, folder->gid);
}

/* Open the folder @name, after making it if need be. */
static int enter(struct ctf_folder *folder, int dir_fd, const char *name, mode_t mode, int flags,
		 bool *made)
{
	int fd;

	*made = !mkdirat(dir_fd, name, mode);
	if (!*made && errno != EEXIST)
		return -1;
	fd = openat(dir_fd, name, *made ? OPEN_FOLDER | O_NOFOLLOW : flags);
	if (fd >= 0 && *made)
		give_away(folder, fd);
	return fd;
}

static int make_path(struct ctf_folder *folder)
{
	const int search_only = O_PATH | O_DIRECTORY | O_CLOEXEC;
	char *copy = strdup(folder->path), *rest = copy;
	int fd;

	if (!copy)
		return evring_no_memory();
	fd = open(*copy == '/' ? "/" : ".", search_only);
	while (fd >= 0 && rest) {
		const char *name = strsep(&rest, "/");
		int parent = fd, code;

		fd = enter(folder, parent, *name ? name : ".", rest ? 0777 : 0700,
			   rest ? search_only : OPEN_FOLDER, &folder->made);
		code = errno;
		close(parent);
		errno = code;
	}
	folder->fd = fd;
	free(copy);
	return fd < 0 ? unusable(folder) : 0;
}

int evring_ctf_folder_make(struct ctf_folder *folder, const char *path)
{
	int err = init(folder, path);

	folder->uid = evring_sudo_id("SUDO_UID");
	folder->gid = evring_sudo_id("SUDO_GID");
	return err ?: make_path(folder);
}

int evring_ctf_folder_create(struct ctf_folder *folder, const char *path, bool force)
{
	int err = evring_ctf_folder_make(folder, path) ?: claim(folder, force) ?:
		  survey_folder(folder, true);
	bool made;

	if (err < 0)
		return err;
	/* The old one may be another user's. */
	if (folder->private_fd >= 0) {
		close(folder->private_fd);
		unlinkat(folder->fd, CTF_PRIVATE, AT_REMOVEDIR);
	}
	folder->private_fd = enter(folder, folder->fd, CTF_PRIVATE, 0700, OPEN_FOLDER | O_NOFOLLOW,
				   &made);
	return folder->private_fd < 0 ? unusable(folder) : 0;
}

void evring_ctf_folder_remove(const struct ctf_folder *folder)
{
	survey_folder(folder, true);
	unlinkat(folder->fd, CTF_PRIVATE, AT_REMOVEDIR);
	if (folder->made)
		rmdir(folder->path);
}

int evring_ctf_folder_remove_piece(const struct ctf_folder *folder, const char *name)
{
	if (faccessat(folder->fd, name, F_OK, AT_SYMLINK_NOFOLLOW) && errno == ENOENT)
		return 0;
	return survey_piece(&(struct survey){ folder, folder->fd, true, 0 }, name);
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
	evring_ctf_folder_list(folder, measure.dir_fd, measure_file, &measure);
	measure.dir_fd = folder->private_fd;
	evring_ctf_folder_list(folder, measure.dir_fd, measure_file, &measure);
	return measure.size;
}

struct move {
	const struct ctf_folder *from, *to;
};

static int move_file(const char *name, void *data)
{
	const struct move *move = data;

	if (renameat(move->from->fd, name, move->to->fd, name))
		return evring_ctf_folder_fail(move->from, move->from->fd, name, "move");
	return 0;
}

int evring_ctf_folder_adopt(const struct ctf_folder *folder, const struct ctf_folder *staged)
{
	int err = survey_folder(folder, true);

	if (err < 0)
		return err;
	err = evring_ctf_folder_list(staged, staged->fd, move_file,
				     &(struct move){ staged, folder });
	unlinkat(folder->fd, CTF_STAGING, AT_REMOVEDIR);
	return err;
}

int evring_ctf_folder_new_file(const struct ctf_folder *folder, int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return evring_ctf_folder_fail(folder, dir_fd, name, "create");
	give_away(folder, fd);
	return fd;
}

long evring_ctf_folder_replace(const struct ctf_folder *folder, int dir_fd, const char *name,
			       int (*print)(const void *data, FILE *out), const void *data)
{
	long size;
	FILE *out;
	int fd, err;

	unlinkat(folder->private_fd, CTF_TEMPORARY, 0);
	fd = evring_ctf_folder_new_file(folder, folder->private_fd, CTF_TEMPORARY);
	if (fd < 0)
		return fd;
	out = fdopen(fd, "w");
	if (!out) {
		close(fd);
		return evring_no_memory();
	}
	err = print(data, out);
	if (!err && (fflush(out) || ferror(out)))
		err = evring_ctf_folder_fail(folder, dir_fd, name, "write");
	size = ftell(out);
	if (fclose(out) && !err)
		err = evring_ctf_folder_fail(folder, dir_fd, name, "write");
	if (!err && renameat(folder->private_fd, CTF_TEMPORARY, dir_fd, name))
		err = evring_ctf_folder_fail(folder, dir_fd, name, "replace");
	if (err)
		unlinkat(folder->private_fd, CTF_TEMPORARY, 0);
	return err ?: size;
}
