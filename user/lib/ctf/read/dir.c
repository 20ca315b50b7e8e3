// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/array.h"
#include "ctf/claim.h"
#include "ctf/read/dir.h"

#define MAX_DESCRIPTION	(64 << 20)

static int find_key(struct ctf_dir *dir)
{
	struct ctf_trace *trace = &dir->trace;
	struct evring_schemes schemes = trace->seal.schemes;

	if (!schemes.of[EVRING_ENCRYPTION])
		return 0;
	schemes.key = evring_key_find(trace->uuid, trace->version, trace->seal.key_id);
	if (!schemes.key)
		return evring_fail(errno, "cannot read %s: %s", dir->folder.path, evring_error());
	return evring_seal_init(&trace->seal, &schemes, trace->uuid, trace->version);
}

/* Return whether the description that @dir was parsed from fails its seal. */
static bool note_broken_seal(struct ctf_dir *dir, const char *text, size_t size)
{
	if (evring_ctf_check_seal(&dir->folder, &dir->trace, CTF_DESCRIPTION, text, size) >= 0)
		return false;
	snprintf(dir->description_damage, sizeof(dir->description_damage), "%s", evring_error());
	dir->untrusted = true;
	return true;
}

static int take_description(struct ctf_dir *dir, const char *text, size_t size, bool with_key)
{
	int err = evring_ctf_parse_description(&dir->trace, text, size);
	bool broken;

	if (err)
		return evring_fail(-err, "%s/%s: %s", dir->folder.path, CTF_DESCRIPTION,
				   evring_error());
	/* First without the key, since damage to the key's id must not pass for a wrong key. */
	broken = note_broken_seal(dir, text, size);
	err = with_key ? find_key(dir) : 0;
	if (err)
		return broken ? evring_ctf_dir_trust(dir) : err;
	if (dir->trace.seal.has_key)
		note_broken_seal(dir, text, size);
	return 0;
}

static int load_description(struct ctf_dir *dir, bool with_key)
{
	char *text;
	long size = evring_ctf_read_file(&dir->folder, CTF_DESCRIPTION, MAX_DESCRIPTION, &text);
	int err = size < 0 ? (int)size : take_description(dir, text, size, with_key);

	free(text);
	return err;
}

int evring_ctf_dir_trust(const struct ctf_dir *dir)
{
	if (!dir->untrusted)
		return 0;
	return evring_fail(EBADMSG, "%s; restore it, or have 'evring check --repair' accept it",
			   *dir->description_damage ? dir->description_damage :
						      dir->classes_damage);
}

int evring_ctf_peek(const struct ctf_folder *parent, const char *path, struct ctf_trace *trace)
{
	struct ctf_dir dir = {};
	int err = evring_ctf_folder_open(&dir.folder, parent, path);

	if (!err)
		err = load_description(&dir, false);
	if (!err)
		err = evring_ctf_dir_trust(&dir);
	evring_ctf_folder_close(&dir.folder);
	*trace = dir.trace;
	return err;
}

static int compare_streams(const void *left, const void *right)
{
	const struct ctf_file *a = left, *b = right;

	return a->channel != b->channel ? (int)(a->channel - b->channel) : (int)(a->cpu - b->cpu);
}

static int add_stream(struct ctf_dir *dir, const struct ctf_stream_file *stream)
{
	if (evring_array_grow(&dir->streams, dir->nr_streams, sizeof(*stream)))
		return -ENOMEM;
	dir->streams[dir->nr_streams++] = *stream;
	return 0;
}

static int find_stream(const char *name, void *data)
{
	struct ctf_stream_file stream = {};
	struct ctf_dir *dir = data;
	struct stat status;

	if (!evring_ctf_parse_file_name(name, &stream.file) ||
	    fstatat(dir->folder.fd, name, &status, 0) || !S_ISREG(status.st_mode))
		return 0;
	stream.file.size = status.st_size;
	return add_stream(dir, &stream);
}

static void sort_streams(struct ctf_dir *dir)
{
	if (dir->nr_streams)
		qsort(dir->streams, dir->nr_streams, sizeof(*dir->streams), compare_streams);
}

static int load_streams(struct ctf_dir *dir)
{
	int err = evring_ctf_folder_list(&dir->folder, find_stream, dir);
	uint32_t nr_found = dir->nr_streams;

	sort_streams(dir);
	for (uint32_t i = 0; i < dir->trace.nr_files && !err; i++) {
		const struct ctf_file *listed = &dir->trace.files[i];
		struct ctf_stream_file *found = NULL;

		if (nr_found)
			found = bsearch(listed, dir->streams, nr_found, sizeof(*found),
					compare_streams);
		if (found)
			found->listed_size = listed->size;
		else
			err = add_stream(dir, &(struct ctf_stream_file){
				{ listed->channel, listed->cpu, 0 }, listed->size, true });
	}
	sort_streams(dir);
	return err;
}

static int parse_classes(struct ctf_trace *trace, const char *data, size_t size)
{
	while (trace->class_bytes < size) {
		int err = evring_ctf_add_class(trace, (const void *)(data + trace->class_bytes),
					       size - trace->class_bytes);

		if (err)
			return err;
	}
	if (trace->nr_classes < trace->nr_listed_classes)
		return evring_fail(EBADMSG, "the file ends after %u of %u classes",
				   trace->nr_classes, trace->nr_listed_classes);
	return 0;
}

/* Damage here is not fatal: the classes before it may still serve, or a repair. */
static int load_classes(struct ctf_dir *dir)
{
	const struct ctf_folder *folder = &dir->folder;
	char *data;
	long size = evring_ctf_read_file(folder, CTF_CLASSES, CTF_MAX_CLASS_BYTES + 4096, &data);
	int err = size == -ENOENT ? 0 : (int)MIN(size, 0);
	long sound = 0;

	if (size > 0)
		sound = evring_ctf_check_seal(folder, &dir->trace, CTF_CLASSES, data, size);
	if (sound < 0) {
		snprintf(dir->classes_damage, sizeof(dir->classes_damage), "%s", evring_error());
		dir->untrusted = true;
	}
	if (!err)
		err = parse_classes(&dir->trace, data, sound < 0 ? size : sound);
	free(data);
	if (err == -ENOMEM || (size < 0 && size != -ENOENT))
		return err;
	if (err && sound >= 0)
		snprintf(dir->classes_damage, sizeof(dir->classes_damage), "%s/%s: offset %zu: %s",
			 folder->path, CTF_CLASSES, dir->trace.class_bytes, evring_error());
	return 0;
}

/* A trace that is to be changed must first be in its final place. */
static int open_locked(struct ctf_folder *folder, const struct ctf_folder *parent, const char *path)
{
	int fd = openat(parent ? parent->fd : AT_FDCWD, path, CTF_OPEN_FOLDER), err = 0;
	struct ctf_folder outer = { .path = (char *)path, .fd = fd };

	if (fd >= 0) {
		err = evring_ctf_folder_lock(&outer);
		if (!err)
			err = evring_ctf_folder_adopt(&outer);
		close(fd);
	}
	if (err)
		return err;
	err = evring_ctf_folder_open(folder, parent, path);
	if (err)
		return err;
	err = evring_ctf_folder_lock(folder);
	if (err)
		return err;
	return evring_ctf_restore_files(folder);
}

int evring_ctf_dir_open(struct ctf_dir *dir, const struct ctf_folder *parent, const char *path,
			bool lock)
{
	int err;

	dir->folder = CTF_NO_FOLDER;
	err = (lock ? open_locked : evring_ctf_folder_open)(&dir->folder, parent, path);
	if (err)
		return err;
	err = load_description(dir, true);
	if (err)
		return err;
	dir->busy = !lock && !dir->trace.closed && evring_ctf_folder_is_busy(&dir->folder);
	dir->unsynced = !dir->trace.closed ||
			evring_ctf_folder_has(&dir->folder, CTF_DESCRIPTION CTF_PREVIOUS);
	/* In this order, the classes cover the streams even while a recorder adds to both. */
	err = load_streams(dir);
	if (err)
		return err;
	return load_classes(dir);
}

void evring_ctf_dir_close(struct ctf_dir *dir)
{
	free(dir->streams);
	evring_ctf_trace_release(&dir->trace);
	evring_ctf_folder_close(&dir->folder);
}

const char *evring_ctf_dir_incomplete(const struct ctf_dir *dir)
{
	if (dir->trace.closed || dir->trace.incomplete)
		return dir->trace.incomplete;
	return dir->busy ? "it is still being recorded" :
			   "the recorder died, so the last events and loss counts are missing";
}
