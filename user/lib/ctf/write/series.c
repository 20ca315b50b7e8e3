// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <unistd.h>
#include <uuid.h>
#include "base/error.h"
#include "ctf/claim.h"
#include "ctf/write/series.h"

#define NAME_SIZE	sizeof("/" CTF_DELETED "4294967295")

struct evring_series {
	struct ctf_folder folder;
	char path[];
};

static int mark_as_series(struct ctf_folder *folder)
{
	int fd = evring_ctf_folder_new_file(folder, CTF_SERIES);

	if (fd < 0)
		return fd;
	close(fd);
	return evring_ctf_folder_sync(folder);
}

struct evring_series *evring_series_create(const char *path, bool force)
{
	struct evring_series *series = malloc(sizeof(*series) + strlen(path) + NAME_SIZE);
	int err;

	if (!series) {
		evring_no_memory();
		return NULL;
	}
	err = evring_ctf_folder_create(&series->folder, NULL, path, force);
	if (!err) {
		err = mark_as_series(&series->folder);
		if (err)
			evring_series_remove(series);
	}
	if (!err)
		return series;
	evring_series_close(series);
	errno = -err;
	return NULL;
}

static const char *piece_name(char name[NAME_SIZE], const char *prefix, unsigned int number)
{
	snprintf(name, NAME_SIZE, "%s%04u", prefix, number);
	return name;
}

static struct evring_store *add(struct evring_series *series, const char *name,
				const struct evring_trace_desc *recording, bool force)
{
	struct evring_trace_desc desc = *recording;

	desc.parent = &series->folder;
	uuid_copy(desc.series, recording->uuid);
	/* Readers would join the streams of traces that share a UUID. */
	uuid_generate_random(desc.uuid);
	return evring_store_create(name, &desc, force);
}

struct evring_store *evring_series_add(struct evring_series *series, unsigned int index,
				       const struct evring_trace_desc *desc)
{
	char name[NAME_SIZE];

	return add(series, piece_name(name, "", index + 1), desc, false);
}

struct evring_store *evring_series_add_stand_in(struct evring_series *series,
						const struct evring_trace_desc *desc)
{
	return add(series, CTF_STAGING, desc, true);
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
	char name[NAME_SIZE];
	uint64_t size = 0;

	if (!evring_ctf_folder_open(&piece, &series->folder, piece_name(name, "", index + 1)))
		size = evring_ctf_folder_size(&piece);
	evring_ctf_folder_close(&piece);
	return size;
}

int evring_series_stand_in(struct evring_series *series, unsigned int count)
{
	const struct ctf_folder *folder = &series->folder;
	char name[NAME_SIZE];

	if (evring_ctf_folder_rename(folder, CTF_STAGING, piece_name(name, CTF_DELETED, count)))
		return evring_ctf_folder_fail(folder, name, "create");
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
