// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include <uuid.h>
#include "base/error.h"
#include "ctf/claim.h"
#include "ctf/read/series_source.h"
#include "ctf/write/series.h"
#include "ctf/write/writer.h"

#define NAME_SIZE	sizeof("/" CTF_DELETED "4294967295")

struct evring_series {
	struct ctf_folder folder;
	bool was_there;
	uint32_t nr_earlier, nr_deleted;
	uint8_t uuid[16];		/* of the earlier runs, or zeros */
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

static const char *piece_name(char name[NAME_SIZE], const char *prefix, unsigned int number)
{
	snprintf(name, NAME_SIZE, "%s%04u", prefix, number);
	return name;
}

static const char *earlier_name(const struct evring_series *series, char name[NAME_SIZE],
				unsigned int number)
{
	return piece_name(name, number == series->nr_deleted ? CTF_DELETED : "", number);
}

static int note_piece(const char *name, void *data)
{
	struct evring_series *series = data;
	uint32_t number;
	bool stands_in;

	if (!evring_parse_piece_name(name, &number, &stands_in))
		return 0;
	series->nr_earlier = MAX(series->nr_earlier, number);
	if (stands_in)
		series->nr_deleted = MAX(series->nr_deleted, number);
	return 0;
}

/* A run that was killed may have left some that it was deleting. */
static int remove_if_deleted(const char *name, void *data)
{
	const struct evring_series *series = data;
	uint32_t number;
	bool stands_in;

	if (!evring_parse_piece_name(name, &number, &stands_in) ||
	    number + stands_in > series->nr_deleted)
		return 0;
	return evring_ctf_folder_remove_piece(&series->folder, name);
}

/* Or it was killed before its last piece had a description, and so any event. */
static void learn_uuid(struct evring_series *series)
{
	char name[NAME_SIZE], description[NAME_SIZE + sizeof(CTF_DESCRIPTION)];
	const struct ctf_folder *folder = &series->folder;
	struct ctf_trace trace;

	snprintf(description, sizeof(description), "%s/" CTF_DESCRIPTION,
		 earlier_name(series, name, series->nr_earlier));
	if (series->nr_earlier > series->nr_deleted &&
	    faccessat(folder->fd, description, F_OK, 0) && errno == ENOENT &&
	    !evring_ctf_folder_remove_piece(folder, name))
		series->nr_earlier--;
	for (uint32_t number = series->nr_earlier;
	     number >= MAX(series->nr_deleted, 1) && uuid_is_null(series->uuid); number--) {
		if (!evring_ctf_peek(folder, earlier_name(series, name, number), &trace))
			uuid_copy(series->uuid, trace.series);
		evring_ctf_trace_release(&trace);
	}
}

static int go_on(struct evring_series *series)
{
	int err = evring_ctf_folder_lock(&series->folder);

	series->was_there = true;
	if (!err)
		err = evring_ctf_folder_list(&series->folder, note_piece, series);
	if (!err)
		err = evring_ctf_folder_list(&series->folder, remove_if_deleted, series);
	if (!err)
		learn_uuid(series);
	return err;
}

static int start_anew(struct evring_series *series, const char *path,
		      enum evring_if_present if_present)
{
	int err = evring_ctf_folder_create(&series->folder, NULL, path,
					   if_present == EVRING_REPLACE);

	if (err == -EEXIST && if_present == EVRING_CONTINUE)
		return evring_fail(EEXIST, "%s is a single trace, which cannot be continued; %s",
				   path, "choose another folder");
	if (err)
		return err;
	err = mark_as_series(&series->folder);
	if (err)
		evring_series_remove(series);
	return err;
}

struct evring_series *evring_series_create(const char *path, enum evring_if_present if_present)
{
	struct evring_series *series = calloc(1, sizeof(*series) + strlen(path) + NAME_SIZE);
	int err;

	if (!series) {
		evring_no_memory();
		return NULL;
	}
	series->folder = CTF_NO_FOLDER;
	if (if_present == EVRING_CONTINUE && !evring_ctf_folder_open(&series->folder, NULL, path) &&
	    evring_ctf_folder_has(&series->folder, CTF_SERIES)) {
		err = go_on(series);
	} else {
		evring_ctf_folder_close(&series->folder);
		err = start_anew(series, path, if_present);
	}
	if (!err)
		return series;
	evring_series_close(series);
	errno = -err;
	return NULL;
}

unsigned int evring_series_nr_earlier(const struct evring_series *series)
{
	return series->nr_earlier;
}

unsigned int evring_series_nr_deleted(const struct evring_series *series)
{
	return series->nr_deleted;
}

static void add_stream(struct evring_piece_totals *totals, const struct ctf_position *end)
{
	totals->lost[EVRING_LOSS_DELETED] += end->events;
	for (int cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
		totals->lost[cause > EVRING_LOSS_OVERWRITTEN ? EVRING_LOSS_DELETED : cause] +=
			end->last.lost[cause];
	totals->end = MAX(totals->end, end->last.timestamp_end);
}

void evring_series_totals(struct evring_series *series, unsigned int number,
			  struct evring_piece_totals *totals)
{
	struct ctf_dir dir = {};
	char name[NAME_SIZE];
	int err = evring_ctf_dir_open(&dir, &series->folder, earlier_name(series, name, number),
				      false);

	*totals = (struct evring_piece_totals){
		.size = dir.folder.fd < 0 ? 0 : evring_ctf_folder_size(&dir.folder),
		.epoch_offset = dir.trace.epoch_offset,
		.begin = dir.trace.begin, .end = dir.trace.begin,
	};
	uuid_copy(totals->boot, dir.trace.boot);
	for (uint32_t i = 0; !err && i < dir.nr_streams; i++) {
		struct ctf_position end;

		if (!evring_ctf_find_end(&dir, &dir.streams[i], &end))
			add_stream(totals, &end);
	}
	evring_ctf_dir_close(&dir);
}

static struct evring_store *add(struct evring_series *series, const char *name,
				struct evring_trace_desc desc, bool force)
{
	desc.parent = &series->folder;
	uuid_copy(desc.series, uuid_is_null(series->uuid) ? desc.uuid : series->uuid);
	/* Readers would join the streams of traces that share a UUID. */
	uuid_generate_random(desc.uuid);
	return evring_store_create(name, &desc, force);
}

struct evring_store *evring_series_add(struct evring_series *series, unsigned int index,
				       const struct evring_trace_desc *desc)
{
	struct evring_trace_desc own = *desc;
	char name[NAME_SIZE];

	own.follows_gap = !index && series->nr_earlier;
	return add(series, piece_name(name, "", series->nr_earlier + index + 1), own, false);
}

struct evring_store *evring_series_add_stand_in(struct evring_series *series,
						const struct evring_trace_desc *desc)
{
	return add(series, CTF_STAGING, *desc, true);
}

const char *evring_series_path(struct evring_series *series, unsigned int index)
{
	snprintf(series->path, strlen(series->folder.path) + NAME_SIZE, "%s/%04u",
		 series->folder.path, series->nr_earlier + index + 1);
	return series->path;
}

uint64_t evring_series_size(struct evring_series *series, unsigned int index)
{
	struct ctf_folder piece;
	char name[NAME_SIZE];
	uint64_t size = 0;

	piece_name(name, "", series->nr_earlier + index + 1);
	if (!evring_ctf_folder_open(&piece, &series->folder, name))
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
	if (!series->was_there)
		evring_ctf_folder_remove(&series->folder);
}

void evring_series_close(struct evring_series *series)
{
	if (series)
		evring_ctf_folder_close(&series->folder);
	free(series);
}
