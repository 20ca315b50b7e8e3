// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include "dir.h"

#define MAX_DESCRIPTION	(64 << 20)

long evring_ctf_read_file(const struct ctf_folder *folder, int dir_fd, const char *name,
			  size_t max, char **data)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct stat status;
	long size = -1;

	*data = NULL;
	if (file && !fstat(fd, &status)) {
		errno = S_ISREG(status.st_mode) ? EOVERFLOW : EINVAL;
		if (S_ISREG(status.st_mode) && (size_t)status.st_size <= max)
			*data = calloc(1, status.st_size + 1);
		if (*data)
			size = (long)fread(*data, 1, status.st_size, file);
	}
	if (size < 0 || ferror(file))
		size = evring_ctf_folder_fail(folder, dir_fd, name, "read");
	if (file)
		fclose(file);
	else if (fd >= 0)
		close(fd);
	return size;
}

static int load_description(const struct ctf_folder *folder, struct ctf_trace *trace)
{
	char *text;
	long size = evring_ctf_read_file(folder, folder->private_fd, CTF_DESCRIPTION,
					 MAX_DESCRIPTION, &text);
	int err = size < 0 ? (int)size : evring_ctf_parse_description(trace, text, size);

	free(text);
	if (size >= 0 && err)
		return evring_fail(-err, "%s/%s/%s: %s", folder->path, CTF_PRIVATE, CTF_DESCRIPTION,
				   evring_error());
	return err;
}

int evring_ctf_peek(const char *path, struct ctf_trace *trace)
{
	struct ctf_folder folder;
	int err;

	*trace = (struct ctf_trace){};
	err = evring_ctf_folder_open(&folder, path) ?: load_description(&folder, trace);
	evring_ctf_folder_close(&folder);
	return err;
}

static int find_key(struct ctf_dir *dir)
{
	struct evring_seal *seal = &dir->trace.seal;
	struct evring_schemes schemes = seal->schemes;

	if (!schemes.of[EVRING_ENCRYPTION])
		return 0;
	schemes.key = evring_key_find(dir->trace.uuid, seal->key_id);
	if (!schemes.key)
		return evring_fail(errno, "cannot read %s: %s", dir->folder.path, evring_error());
	return evring_seal_init(seal, &schemes, dir->trace.uuid);
}

static int compare_streams(const void *left, const void *right)
{
	const struct ctf_file *a = left, *b = right;

	return a->channel != b->channel ? (int)(a->channel - b->channel) : (int)(a->cpu - b->cpu);
}

static int add_stream(struct ctf_dir *dir, const struct ctf_stream_file *stream)
{
	if (evring_ctf_grow(&dir->streams, dir->nr_streams, sizeof(*stream)))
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
	int err = evring_ctf_folder_list(&dir->folder, dir->folder.fd, find_stream, dir);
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

int evring_ctf_plan_hops(struct ctf_class *described)
{
	const struct evring_class *class = described->class;
	struct ctf_hop *hop = calloc(class->nr_fields + 1, sizeof(*hop));

	if (!hop)
		return evring_no_memory();
	described->ids_size = (size_t)class->nr_activity_ids * EVENTHEADER_ACTIVITY_ID_SIZE;
	described->big_endian = evring_is_big_endian(&class->header);
	described->hops = hop;
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct evring_field *field = &class->fields[i];
		unsigned int unit = evring_unit_size(field->encoding);
		bool fixed = evring_is_fixed(field->encoding);

		if (field->array && !fixed) {
			free(described->hops);
			described->hops = NULL;
			return 0;
		}
		if (fixed && field->array != EVENTHEADER_VAR_ARRAY)
			hop->skip += (size_t)unit * (field->count ?: 1);
		else if (field->encoding == EVENTHEADER_ENCODING_ZSTRING8)
			hop++->unit = CTF_HOP_TERMINATED;
		else if (unit)
			hop++->unit = unit;
	}
	described->fixed_size = hop == described->hops ? described->ids_size + hop->skip : 0;
	described->is_plain = !(class->flags & (EVRING_CLASS_EXTENSIONS | EVRING_CLASS_TRAILER));
	return 0;
}

/* Damage here is not fatal: the classes before it still serve. */
static int load_classes(struct ctf_dir *dir)
{
	const struct ctf_folder *folder = &dir->folder;
	struct ctf_trace *trace = &dir->trace;
	char *data;
	long size = evring_ctf_read_file(folder, folder->private_fd, CTF_CLASSES,
					 CTF_MAX_CLASS_BYTES, &data);
	int err = size < 0 && size != -ENOENT ? (int)size : 0;

	while (!err && (long)trace->class_bytes < size)
		err = evring_ctf_add_class(trace, (void *)(data + trace->class_bytes),
					   size - trace->class_bytes) ?:
		      evring_ctf_plan_hops(trace->classes[trace->nr_classes - 1]);
	free(data);
	if (err == -ENOMEM || (err && size < 0))
		return err;
	if (!err && trace->nr_classes < trace->nr_listed_classes)
		err = evring_fail(EBADMSG, "the file ends after %u of %u classes",
				  trace->nr_classes, trace->nr_listed_classes);
	if (err)
		snprintf(dir->classes_damage, sizeof(dir->classes_damage),
			 "%s/%s/%s: offset %zu: %s", folder->path, CTF_PRIVATE, CTF_CLASSES,
			 trace->class_bytes, evring_error());
	return 0;
}

int evring_ctf_dir_open(struct ctf_dir *dir, const char *path, bool lock)
{
	int err = evring_ctf_folder_open(&dir->folder, path);

	if (!err && lock)
		err = evring_ctf_folder_lock(&dir->folder);
	err = err ?: load_description(&dir->folder, &dir->trace) ?: find_key(dir);
	if (err)
		return err;
	dir->busy = !lock && !dir->trace.closed && evring_ctf_folder_is_busy(&dir->folder);
	/* In this order, the classes cover the streams even while a recorder adds to both. */
	return load_streams(dir) ?: load_classes(dir);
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
