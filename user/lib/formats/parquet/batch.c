// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <unistd.h>
#include <uuid.h>
#include <sys/stat.h>
#include "base/files.h"
#include "formats/parquet/batch.h"

#define NOTE		"note"
#define NEW_NOTE	"note.new"
#define NAME_SIZE	96

/* The progress and the places follow. */
struct note {
	uint64_t round, progress_size, places_size;
};

static const char *file_name(const struct parquet_batch *batch, char name[NAME_SIZE],
			     uint64_t round, unsigned int index)
{
	snprintf(name, NAME_SIZE, "%s-%" PRIu64 "-%u" PARQUET_SUFFIX, batch->id, round, index);
	return name;
}

static int move_file(struct parquet_batch *batch, const char *name, const char *place)
{
	struct ctf_folder target = batch->dataset->folder;
	int err;

	if (faccessat(batch->folder.fd, name, F_OK, 0))
		return errno == ENOENT ? 0 : evring_parquet_fail(batch->dataset);
	target.nr_made = 0;
	target.fd = evring_ctf_folder_make_path(&target, target.fd, place, 0777);
	if (target.fd < 0)
		return evring_parquet_fail(batch->dataset);
	batch->has_moved = true;
	if (renameat(batch->folder.fd, name, target.fd, name))
		err = evring_parquet_fail(batch->dataset);
	else
		err = evring_ctf_folder_sync_names(&target);
	close(target.fd);
	return err;
}

static int move_files(struct parquet_batch *batch)
{
	const char *places = (const char *)batch->places.data;
	char name[NAME_SIZE];

	for (size_t at = 0, index = 0; at < batch->places.size; at += strlen(places + at) + 1) {
		int err = move_file(batch, file_name(batch, name, batch->round, index++),
				    places + at);

		if (err)
			return err;
	}
	batch->places.size = 0;
	batch->nr_files = 0;
	return 0;
}

static bool read_part(int fd, struct evring_buffer *part, size_t size)
{
	uint8_t *data = evring_buffer_room(part, size + 1);

	if (!data || read(fd, data, size) != (ssize_t)size)
		return false;
	data[size] = '\0';
	part->size = size;
	return true;
}

static int read_note(struct parquet_batch *batch)
{
	int fd = openat(batch->folder.fd, NOTE, O_RDONLY | O_CLOEXEC);
	struct note note = {};
	struct stat status;
	bool is_whole;

	if (fd < 0)
		return errno == ENOENT ? 0 : evring_parquet_fail(batch->dataset);
	is_whole = !fstat(fd, &status) && read(fd, &note, sizeof(note)) == sizeof(note) &&
		   note.progress_size <= status.st_size - sizeof(note) &&
		   note.places_size == status.st_size - sizeof(note) - note.progress_size &&
		   read_part(fd, &batch->progress, note.progress_size) &&
		   read_part(fd, &batch->places, note.places_size);
	close(fd);
	batch->round = note.round;
	return is_whole ? 0 : evring_fail(EIO, "cannot read %s/" NOTE, batch->folder.path);
}

static int remove_uncommitted(const char *name, void *data)
{
	const struct parquet_batch *batch = data;

	if (!strcmp(name, NOTE) || !unlinkat(batch->folder.fd, name, 0))
		return 0;
	return evring_parquet_fail(batch->dataset);
}

int evring_parquet_batch_open(struct parquet_batch *batch, struct parquet_dataset *dataset,
			      const uint8_t uuid[16])
{
	char path[sizeof(PARQUET_BATCHES) + sizeof(batch->id)];
	int err;

	*batch = (struct parquet_batch){ .dataset = dataset };
	uuid_unparse_lower(uuid, batch->id);
	snprintf(path, sizeof(path), PARQUET_BATCHES "/%s", batch->id);
	err = evring_ctf_folder_make(&batch->folder, &dataset->folder, path);
	if (!err)
		err = evring_ctf_folder_lock(&batch->folder);
	if (!err && batch->folder.nr_made)
		err = evring_ctf_folder_sync_names(&batch->folder);
	if (!err)
		err = read_note(batch);
	if (!err)
		err = move_files(batch);
	if (err)
		return err;
	return evring_ctf_folder_list(&batch->folder, remove_uncommitted, batch);
}

void evring_parquet_batch_close(struct parquet_batch *batch)
{
	char name[NAME_SIZE];

	while (batch->nr_files)
		unlinkat(batch->folder.fd,
			 file_name(batch, name, batch->round + 1, --batch->nr_files), 0);
	evring_ctf_folder_close(&batch->folder);
	free(batch->progress.data);
	free(batch->places.data);
}

FILE *evring_parquet_batch_add(struct parquet_batch *batch, const char *place)
{
	char name[NAME_SIZE];

	evring_buffer_put_string(&batch->places, place);
	return evring_parquet_create(batch->dataset, batch->folder.fd,
				     file_name(batch, name, batch->round + 1, batch->nr_files++));
}

int evring_parquet_batch_commit(struct parquet_batch *batch)
{
	const struct note note = { batch->round + 1, batch->progress.size, batch->places.size };
	struct parquet_dataset *dataset = batch->dataset;
	int fd = batch->folder.fd;
	FILE *file;

	if (batch->progress.failed || batch->places.failed)
		return evring_no_memory();
	if (dataset->has_new_columns && evring_sync(dataset->columns_fd))
		return evring_parquet_fail(dataset);
	dataset->has_new_columns = false;
	file = evring_parquet_create(dataset, fd, NEW_NOTE);
	if (!file)
		return evring_parquet_fail(dataset);
	fwrite(&note, sizeof(note), 1, file);
	if (note.progress_size)
		fwrite(batch->progress.data, note.progress_size, 1, file);
	if (note.places_size)
		fwrite(batch->places.data, note.places_size, 1, file);
	errno = evring_parquet_close(file);
	if (errno || evring_sync(fd) || renameat(fd, NEW_NOTE, fd, NOTE))
		return evring_parquet_fail(dataset);
	batch->round++;
	batch->nr_files = 0;
	return evring_sync(fd) ? evring_parquet_fail(dataset) : move_files(batch);
}
