// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/array.h"
#include "base/error.h"
#include "base/files.h"
#include "ctf/claim.h"
#include "ctf/draft.h"

struct unnamed_file {
	char name[CTF_NAME_SIZE];
	int fd;
};

struct ctf_draft {
	/* The folder to replace, which is locked; or else the nearest one that exists above it */
	struct ctf_folder base;
	const char *missing;	/* the rest of the path from @base, or NULL */
	char hidden[32];	/* the draft's name in @base */
	struct unnamed_file *files;
	size_t nr_files;
};

/* @path is that of the folder, which does not exist. */
static int find_base(struct ctf_draft *draft, const char *path)
{
	size_t size = strlen(path);

	do {
		while (size && path[size - 1] == '/')
			size--;
		while (size && path[size - 1] != '/')
			size--;
		snprintf(draft->base.path, strlen(path) + 1, "%.*s", size ? (int)size : 1,
			 size ? path : ".");
		draft->base.fd = open(draft->base.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	} while (draft->base.fd < 0 && errno == ENOENT && size);
	draft->missing = path + size;
	/* The same each time, so that a later run clears away what a killed one has left. */
	snprintf(draft->hidden, sizeof(draft->hidden), ".evring-%08x",
		 libdeflate_crc32(0, draft->missing, strlen(draft->missing)));
	return draft->base.fd;
}

int evring_ctf_draft_create(struct ctf_folder *folder, const char *path, bool force)
{
	int err = evring_ctf_folder_init(folder, NULL, path);
	struct ctf_draft *draft;

	if (err)
		return err;
	draft = calloc(1, sizeof(*draft));
	if (!draft)
		return evring_no_memory();
	folder->draft = draft;
	strcpy(draft->hidden, CTF_STAGING);
	err = evring_ctf_folder_try(&draft->base, path, force);
	if (!err && draft->base.fd < 0 && find_base(draft, folder->path) < 0)
		return evring_ctf_folder_unusable(folder);
	return err;
}

static struct unnamed_file *find_file(const struct ctf_draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->nr_files; i++)
		if (!strcmp(draft->files[i].name, name))
			return &draft->files[i];
	errno = ENOENT;
	return NULL;
}

int evring_ctf_draft_new_file(struct ctf_draft *draft, const char *name)
{
	struct unnamed_file file = { .fd = evring_open_unnamed(draft->base.fd) };

	if (file.fd < 0)
		return -1;
	if (!evring_may_stay_open(file.fd, 0) ||
	    evring_array_grow(&draft->files, draft->nr_files, sizeof(file))) {
		close(file.fd);
		return -1;
	}
	snprintf(file.name, sizeof(file.name), "%s", name);
	draft->files[draft->nr_files++] = file;
	return fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
}

int evring_ctf_draft_open_file(const struct ctf_draft *draft, const char *name)
{
	const struct unnamed_file *file = find_file(draft, name);

	return file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int evring_ctf_draft_unlink(struct ctf_draft *draft, const char *name)
{
	struct unnamed_file *file = find_file(draft, name);

	if (!file)
		return -1;
	close(file->fd);
	*file = draft->files[--draft->nr_files];
	return 0;
}

static void close_files(struct ctf_draft *draft)
{
	while (draft->nr_files)
		close(draft->files[--draft->nr_files].fd);
}

int evring_ctf_draft_name_files(struct ctf_folder *folder)
{
	struct ctf_draft *draft = folder->draft;
	struct ctf_folder hidden;
	int err = evring_ctf_folder_create(&hidden, &draft->base, draft->hidden, true);

	if (!err) {
		folder->fd = hidden.fd;
		hidden.fd = -1;
	}
	evring_ctf_folder_close(&hidden);
	for (size_t i = 0; !err && i < draft->nr_files; i++)
		if (evring_give_name(draft->files[i].fd, folder->fd, draft->files[i].name))
			err = evring_ctf_folder_fail(folder, draft->files[i].name, "create");
	close_files(draft);
	errno = -err;
	return err;
}

static void free_draft(struct ctf_folder *folder)
{
	struct ctf_draft *draft = folder->draft;

	close_files(draft);
	free(draft->files);
	evring_ctf_folder_close(&draft->base);
	free(draft);
	folder->draft = NULL;
}

void evring_ctf_draft_discard(struct ctf_folder *folder)
{
	if (folder->fd >= 0)
		evring_ctf_folder_remove_piece(&folder->draft->base, folder->draft->hidden);
	free_draft(folder);
}

static int replace_base(struct ctf_folder *folder)
{
	struct ctf_draft *draft = folder->draft;
	/* Files may have come since the start, and there is no way back after the rename. */
	int err = evring_ctf_folder_may_clear(&draft->base);

	if (err)
		return err;
	if (evring_ctf_folder_rename(&draft->base, draft->hidden, CTF_REPLACEMENT) ||
	    evring_sync(draft->base.fd))
		return evring_ctf_folder_unusable(folder);
	err = evring_ctf_folder_adopt(&draft->base);
	if (err)
		return evring_fail(-err, "%s; only evring sees the new trace until %s",
				   evring_error(), "'evring check --repair' has run");
	close(folder->fd);
	folder->fd = draft->base.fd;
	draft->base.fd = -1;
	return 0;
}

static int move_below_base(struct ctf_folder *folder)
{
	struct ctf_draft *draft = folder->draft;
	struct ctf_folder parent;
	const char *name = strrchr(draft->missing, '/');
	int err = evring_ctf_folder_init(&parent, NULL, folder->path);
	char *slash = err ? NULL : strrchr(parent.path, '/');

	if (err)
		return err;
	if (name)
		*slash = '\0';
	parent.fd = evring_ctf_folder_make_path(&parent, draft->base.fd, name ?
						parent.path + (draft->missing - folder->path) :
						".", 0777);
	if (parent.fd < 0 ||
	    renameat(draft->base.fd, draft->hidden, parent.fd, name ? name + 1 : draft->missing)) {
		err = evring_ctf_folder_unusable(folder);
		evring_ctf_folder_unmake(&parent);
	}
	folder->nr_made = parent.nr_made + 1;
	evring_ctf_folder_close(&parent);
	return err;
}

int evring_ctf_draft_publish(struct ctf_folder *folder)
{
	struct ctf_draft *draft = folder->draft;
	int err = 0;

	/* The long wait for the disk comes while a kill still leaves nothing. */
	for (size_t i = 0; i < draft->nr_files; i++)
		if (evring_sync(draft->files[i].fd))
			return evring_ctf_folder_fail(folder, draft->files[i].name, "write");
	if (ctf_folder_is_unnamed(folder))
		err = evring_ctf_draft_name_files(folder);
	if (err)
		return err;
	err = evring_ctf_folder_sync(folder);
	if (err)
		return err;
	err = draft->missing ? move_below_base(folder) : replace_base(folder);
	if (err)
		return err;
	free_draft(folder);
	return evring_ctf_folder_sync_names(folder);
}
