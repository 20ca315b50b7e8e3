// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * CTF has no list of a trace's files, and its packets need not have a magic number.
 * Passing over a damaged stream would hide lost events, so any one sign that a file
 * is a stream is enough: how it starts, an index for it, or its name.
 */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "formats/babeltrace/files.h"

#define SAMPLE_SIZE	1024
#define DIGITS		"0123456789"

/* The magic number may be cut short or have one bad byte, and a power cut leaves zeros. */
static bool is_damaged_magic(const uint8_t *data, size_t size)
{
	size_t length = MIN(size, 4), little = 0, big = 0, zeros = 0;

	for (size_t i = 0; i < length; i++) {
		little += data[i] == (uint8_t)(BABEL_PACKET_MAGIC >> 8 * i);
		big += data[i] == (uint8_t)(BABEL_PACKET_MAGIC >> (24 - 8 * i));
		zeros += !data[i];
	}
	return MAX(little, big) >= MIN(length, 3) || zeros == length;
}

/* No control characters, and the look of UTF-8: a continuation follows each leading byte. */
static bool is_text(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		bool continues = (data[i] & 0xc0) == 0x80;
		uint8_t before = i ? data[i - 1] : 0;

		if (data[i] < ' ' && !isspace(data[i]))
			return false;
		if (continues ? before < 0x80 : before >= 0xc0)
			return false;
	}
	return true;
}

static void read_start(struct babel_file *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t data[SAMPLE_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, data, sizeof(data));

	if (fd >= 0)
		close(fd);
	if (size >= 4 && babel_is_magic(data, BABEL_PACKET_MAGIC))
		file->start = BABEL_PACKET;
	else if (size <= 0 || is_damaged_magic(data, size))
		file->start = BABEL_DAMAGED;
	else
		file->start = is_text(data, size) ? BABEL_TEXT : BABEL_BINARY;
}

static bool has_index(struct babel_files *files, const char *folder, const char *name)
{
	char index[NAME_MAX + sizeof("index/.idx")], path[PATH_MAX];
	struct stat status;

	snprintf(index, sizeof(index), "index/%s.idx", name);
	if (stat(babel_join(path, folder, index), &status))
		return false;
	files->has_odd_index |= !S_ISREG(status.st_mode);
	return true;
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (!*a || *a != *b)
			return *a == *b;
	}
}

/* Tracers number their streams, as in channel0_3, and give them no extension. */
static bool is_numbered(const char *name)
{
	return !strchr(name, '.') && strchr(DIGITS, name[strlen(name) - 1]);
}

static bool passes_for_stream(const struct babel_files *files, const struct babel_file *file)
{
	bool has_magic = false;

	for (size_t i = 0; i < files->count; i++) {
		if (files->list[i].start != BABEL_PACKET)
			continue;
		if (differ_only_in_numbers(files->list[i].name, file->name))
			return true;
		has_magic = true;
	}
	if (has_magic)
		return file->start == BABEL_BINARY && !strchr(file->name, '.');
	return file->start == BABEL_BINARY || is_numbered(file->name);
}

static void add_file(struct babel_files *files, const char *folder, const char *name)
{
	struct babel_file *file = &files->list[files->count];
	char path[PATH_MAX];
	struct stat status;

	if (stat(babel_join(path, folder, name), &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return;
	snprintf(file->name, sizeof(file->name), "%s", name);
	file->size = status.st_size;
	read_start(file, path);
	file->is_stream = has_index(files, folder, name) || file->start == BABEL_PACKET ||
			  file->start == BABEL_DAMAGED;
	files->count++;
}

static int is_visible(const struct dirent *entry)
{
	return *entry->d_name != '.' && strcmp(entry->d_name, "metadata");
}

int evring_babel_list_files(struct babel_files *files, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, alphasort);

	if (count < 0)
		return evring_fail(errno, "cannot read %s: %m", folder);
	*files = (struct babel_files){ .list = calloc(count + 1, sizeof(*files->list)) };
	for (int i = 0; i < count; i++) {
		if (files->list)
			add_file(files, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	if (!files->list)
		return evring_no_memory();
	for (size_t i = 0; i < files->count; i++)
		if (!files->list[i].is_stream)
			files->list[i].is_stream = passes_for_stream(files, &files->list[i]);
	return 0;
}
