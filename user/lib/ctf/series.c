// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <unistd.h>
#include "../error.h"
#include "folder.h"
#include "series.h"

#define NAME_SIZE	sizeof("/" CTF_DELETED "4294967295")

struct evring_series {
	struct ctf_folder folder;
	char path[];
};

struct evring_series *evring_series_create(const char *path, bool force)
{
	struct evring_series *series = malloc(sizeof(*series) + strlen(path) + NAME_SIZE);
	int fd;

	if (!series) {
		evring_no_memory();
		return NULL;
	}
	fd = evring_ctf_folder_create(&series->folder, path, force) ?:
	     evring_ctf_folder_new_file(&series->folder, series->folder.private_fd, CTF_SERIES);
	if (fd < 0) {
		evring_series_close(series);
		errno = -fd;
		return NULL;
	}
	close(fd);
	return series;
}

const char *evring_series_path(struct evring_series *series, unsigned int index)
{
	snprintf(series->path, strlen(series->folder.path) + NAME_SIZE, "%s/%04u",
		 series->folder.path, index + 1);
	return series->path;
}

uint64_t evring_series_size(struct evring_series *series, unsigned int index)
{
	struct ctf_folder piece;
	uint64_t size = evring_ctf_folder_open(&piece, evring_series_path(series, index)) ? 0 :
			evring_ctf_folder_size(&piece);

	evring_ctf_folder_close(&piece);
	return size;
}

const char *evring_series_staging_path(struct evring_series *series)
{
	stpcpy(stpcpy(series->path, series->folder.path), "/" CTF_STAGING);
	return series->path;
}

static const char *piece_name(char name[NAME_SIZE], const char *prefix, unsigned int number)
{
	snprintf(name, NAME_SIZE, "%s%04u", prefix, number);
	return name;
}

int evring_series_stand_in(struct evring_series *series, unsigned int count)
{
	const struct ctf_folder *folder = &series->folder;
	char name[NAME_SIZE];

	if (renameat(folder->fd, CTF_STAGING, folder->fd, piece_name(name, CTF_DELETED, count)))
		return evring_ctf_folder_fail(folder, folder->fd, name, "create");
	return 0;
}

int evring_series_delete(struct evring_series *series, unsigned int from, unsigned int to)
{
	const struct ctf_folder *folder = &series->folder;
	char name[NAME_SIZE];
	int err = evring_ctf_folder_remove_piece(folder, piece_name(name, CTF_DELETED, from));

	while (!err && from < to)
		err = evring_ctf_folder_remove_piece(folder, piece_name(name, "", ++from));
	return err;
}

void evring_series_remove(struct evring_series *series)
{
	evring_ctf_folder_remove(&series->folder);
}

void evring_series_close(struct evring_series *series)
{
	if (series)
		evring_ctf_folder_close(&series->folder);
	free(series);
}
