// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/files.h"
#include "ctf/claim.h"

struct survey {
	const struct ctf_folder *folder;
	bool is_trace;
	bool remove;
	unsigned int nr_files;
};

static bool belongs(const char *name)
{
	static const char *const names[] = {
		CTF_METADATA, CTF_RESERVE, CTF_TEMPORARY, CTF_SERIES,
		CTF_DESCRIPTION, CTF_DESCRIPTION CTF_PREVIOUS,
		CTF_CLASSES, CTF_CLASSES CTF_PREVIOUS,
		CTF_SYMBOLS, CTF_SYMBOLS CTF_PREVIOUS,
	};
	struct ctf_file file;

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		if (!strcmp(name, names[i]))
			return true;
	return !strncmp(name, CTF_CUT_PREFIX, strlen(CTF_CUT_PREFIX)) ||
	       evring_ctf_parse_file_name(name, &file);
}

static bool is_piece(const struct survey *survey, const char *name)
{
	if (!strncmp(name, CTF_DELETED, strlen(CTF_DELETED)))
		name += strlen(CTF_DELETED);
	return !name[strspn(name, "0123456789")] &&
	       evring_ctf_folder_has(survey->folder, CTF_SERIES);
}

static int survey_folder(const struct ctf_folder *folder, bool is_trace, bool remove);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as series were put inside each other */
static int survey_piece(const struct ctf_folder *folder, const char *name, bool remove)
{
	struct ctf_folder piece;
	int err = evring_ctf_folder_init(&piece, folder, name);

	if (err)
		return err;
	piece.fd = openat(folder->fd, name, CTF_OPEN_FOLDER | O_NOFOLLOW);
	if (piece.fd < 0)
		err = evring_ctf_folder_fail(folder, name, "open");
	else
		err = survey_folder(&piece, *name == '.', remove);
	if (err >= 0 && remove && unlinkat(folder->fd, name, AT_REMOVEDIR))
		err = evring_ctf_folder_fail(folder, name, "remove");
	evring_ctf_folder_close(&piece);
	return err < 0 ? err : 0;
}

static int survey_file(const char *name, void *data)
{
	struct survey *survey = data;
	const struct ctf_folder *folder = survey->folder;
	struct stat status;

	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return evring_ctf_folder_fail(folder, name, "examine");
	if (S_ISDIR(status.st_mode)) {
		if (!strcmp(name, CTF_STAGING) || is_piece(survey, name))
			return survey_piece(folder, name, survey->remove);
		/* The root of an empty file system has lost+found. */
		if (!strcmp(name, CTF_PRIVATE) || !strcmp(name, CTF_REPLACEMENT) ||
		    !strcmp(name, "lost+found"))
			return 0;
	}
	if (!survey->is_trace || !S_ISREG(status.st_mode) || !belongs(name))
		return evring_fail(ENOTEMPTY, "%s holds '%s', which is not part of %s",
				   folder->path, name,
				   "an evring trace; move it away, or choose another folder");
	if (survey->remove ? evring_ctf_folder_unlink(folder, name) :
			     faccessat(folder->fd, strchr(name, '/') ? CTF_PRIVATE : ".",
				       W_OK | X_OK, AT_EACCESS))
		return evring_ctf_folder_fail(folder, name, "remove");
	survey->nr_files += strcmp(name, CTF_TEMPORARY) != 0;
	return 0;
}

/*
 * Count the files of a trace, or fail if the folder holds anything else. Unless it
 * @is_trace for certain, only a CTF_PRIVATE folder shows that it is one.
 */
static int survey_folder(const struct ctf_folder *folder, bool is_trace, bool remove)
{
	struct survey survey = { folder, is_trace, remove, 0 };
	struct stat status;
	int err;

	survey.is_trace |= !fstatat(folder->fd, CTF_PRIVATE, &status, AT_SYMLINK_NOFOLLOW) &&
			   S_ISDIR(status.st_mode);
	err = evring_ctf_folder_list_all(folder, survey_file, &survey);
	if (err)
		return err;
	if (remove)
		unlinkat(folder->fd, CTF_PRIVATE, AT_REMOVEDIR);
	return (int)survey.nr_files;
}

int evring_ctf_folder_may_clear(const struct ctf_folder *folder)
{
	int nr_files = survey_folder(folder, false, false);

	return nr_files < 0 ? nr_files : 0;
}

struct move {
	const struct ctf_folder *folder;
	int from;
};

/* A link leaves the replacement whole, for those who read it meanwhile. */
static int move_file(const char *name, void *data)
{
	const struct move *move = data;

	if (!strcmp(name, CTF_PRIVATE) || !linkat(move->from, name, move->folder->fd, name, 0) ||
	    errno == EEXIST || !renameat(move->from, name, move->folder->fd, name))
		return 0;
	return evring_ctf_folder_fail(move->folder, name, "create");
}

static int move_in(const struct ctf_folder *folder)
{
	struct ctf_folder replacement = { .path = folder->path };
	int err = 0;

	/* It is the last of the old trace to go, and the last of the new one to come. */
	if (evring_ctf_folder_has(folder, CTF_PRIVATE))
		err = survey_folder(folder, true, true);
	if (err < 0)
		return err;
	replacement.fd = openat(folder->fd, CTF_REPLACEMENT, CTF_OPEN_FOLDER | O_NOFOLLOW);
	if (replacement.fd < 0)
		return evring_ctf_folder_fail(folder, CTF_REPLACEMENT, "open");
	err = evring_ctf_folder_list(&replacement, move_file,
				     &(struct move){ folder, replacement.fd });
	if (!err && (evring_sync(folder->fd) ||
		     renameat(replacement.fd, CTF_PRIVATE, folder->fd, CTF_PRIVATE) ||
		     evring_sync(folder->fd)))
		err = evring_ctf_folder_fail(folder, CTF_PRIVATE, "create");
	close(replacement.fd);
	return err;
}

int evring_ctf_folder_adopt(const struct ctf_folder *folder)
{
	int err = evring_ctf_has_replacement(folder->fd) ? move_in(folder) : 0;

	if (err)
		return err;
	return evring_ctf_folder_remove_piece(folder, CTF_REPLACEMENT);
}

static int claim(struct ctf_folder *folder, bool force)
{
	int nr_files, err;

	if (faccessat(folder->fd, ".", W_OK | X_OK, AT_EACCESS))
		return evring_ctf_folder_unusable(folder);
	err = evring_ctf_folder_lock(folder);
	if (err)
		return err;
	err = evring_ctf_folder_adopt(folder);
	if (err)
		return err;
	nr_files = survey_folder(folder, false, false);
	if (nr_files > 0 && !force)
		return evring_fail(EEXIST, "%s already holds a trace; %s", folder->path,
				   "choose another folder, or replace it with --force");
	return nr_files < 0 ? nr_files : 0;
}

int evring_ctf_folder_try(struct ctf_folder *folder, const char *path, bool force)
{
	char *copy, *parent;
	int err = evring_ctf_folder_init(folder, NULL, path);

	if (err)
		return err;
	folder->fd = open(path, CTF_OPEN_FOLDER);
	if (folder->fd >= 0)
		return claim(folder, force);
	if (errno != ENOENT)
		return evring_ctf_folder_unusable(folder);
	if (!faccessat(AT_FDCWD, folder->path, F_OK, AT_SYMLINK_NOFOLLOW))
		return evring_fail(EEXIST, "%s is a link that leads nowhere; remove it, or %s",
				   folder->path, "make the folder that it should lead to");
	copy = strdup(path);
	if (!copy)
		return evring_no_memory();
	parent = copy;
	do {
		parent = dirname(parent);
		err = faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS);
	} while (err && errno == ENOENT && strcmp(parent, ".") != 0);
	err = err ? evring_ctf_folder_unusable(folder) : 0;
	free(copy);
	return err;
}

int evring_ctf_folder_create(struct ctf_folder *folder, const struct ctf_folder *parent,
			     const char *path, bool force)
{
	int fd, err = evring_ctf_folder_make(folder, parent, path);
	unsigned int nr_made = folder->nr_made;

	if (err)
		return err;
	err = claim(folder, force);
	if (!err)
		err = survey_folder(folder, false, true);
	if (err < 0)
		return err;
	fd = evring_ctf_folder_make_path(folder, folder->fd, CTF_PRIVATE, 0700);
	folder->nr_made = nr_made;
	if (fd < 0) {
		err = evring_ctf_folder_unusable(folder);
		evring_ctf_folder_unmake(folder);
		return err;
	}
	close(fd);
	return 0;
}

void evring_ctf_folder_remove(const struct ctf_folder *folder)
{
	survey_folder(folder, false, true);
	evring_ctf_folder_unmake(folder);
}

int evring_ctf_folder_remove_piece(const struct ctf_folder *folder, const char *name)
{
	if (!evring_ctf_folder_has(folder, name) && errno == ENOENT)
		return 0;
	return survey_piece(folder, name, true);
}
