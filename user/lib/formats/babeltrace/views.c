// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libbabeltrace2 refuses a whole trace for one torn packet or stray file. It is then
 * shown a view instead: a temporary folder of links to the streams, in which each
 * damaged one is replaced by its longest beginning that opens. A trace in CTF 2
 * always has a view, with its metadata translated.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "formats/babeltrace/graph.h"
#include "formats/babeltrace/indexes.h"
#include "formats/babeltrace/views.h"
#include "formats/ctf2/ctf2.h"

/* One folder that is being tried. */
struct trial {
	const bt_component_class_source *ctf;
	struct babel_folders *folders;
	struct babel_folder *folder;
	struct babel_files files;

	/* The stream that is being cut */
	const uint8_t *data;
	size_t copied;
	int copy;
};

static void try_opening(int socket, void *argument)
{
	const struct trial *trial = argument;

	evring_child_watchdog(evring_babel_call_seconds(trial->folders));
	if (evring_babel_opens(trial->ctf, trial->folder->location))
		evring_child_send(socket, "", 1);
}

/* Return whether the folder's location opens as it is now, or an error. */
static int opens(struct trial *trial)
{
	struct evring_child_job job = evring_babel_job(trial->folders, try_opening, trial);
	struct evring_child child;
	int result = evring_child_start(&child, &job);
	char byte;

	if (result)
		return evring_fail(-result, "cannot start a process to try %s: %m",
				   trial->folder->path);
	result = evring_child_receive(child.socket, &byte, 1);
	evring_child_end(&child);
	return result;
}

/* Return whether the first @size bytes open, or an error. */
static int try_beginning(struct trial *trial, size_t size)
{
	while (trial->copied < size) {
		ssize_t done = pwrite(trial->copy, trial->data + trial->copied,
				      size - trial->copied, trial->copied);

		if (done < 0)
			return evring_fail(errno, "cannot write a temporary file: %m");
		trial->copied += done;
	}
	trial->copied = size;
	if (ftruncate(trial->copy, size))
		return evring_fail(errno, "cannot write a temporary file: %m");
	return size ? opens(trial) : 1;
}

/* Leave the longest sound run of packets in the copy. */
static int keep_sound_packets(struct trial *trial, size_t size)
{
	size_t sound = 0, damaged = size;
	int result = 0;

	/* The last packet is the likeliest to be torn. Then bisect, from magic to magic. */
	for (size_t guess = size; result >= 0; guess = sound + (damaged - sound) / 2) {
		size_t at = guess;

		while (at > sound &&
		       (at + 4 > damaged || !babel_is_magic(trial->data + at, BABEL_PACKET_MAGIC)))
			at--;
		if (at == sound)
			for (at = guess + 1; at + 4 <= damaged; at++)
				if (babel_is_magic(trial->data + at, BABEL_PACKET_MAGIC))
					break;
		if (at + 4 > damaged)
			break;
		result = try_beginning(trial, at);
		*(result > 0 ? &sound : &damaged) = at;
	}
	return result < 0 ? result : try_beginning(trial, sound);
}

static int new_copy(struct babel_folders *folders, const char *view)
{
	int *copies = reallocarray(folders->copies, folders->nr_copies + 1, sizeof(*copies));
	int fd = copies ? open(view, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;

	folders->copies = copies ?: folders->copies;
	if (fd < 0)
		return evring_fail(errno, "cannot make a temporary file in %s: %m", view);
	folders->copies[folders->nr_copies++] = fd;
	return fd;
}

/* Point @link, which is in the view, at a copy of what is sound of the stream file @path. */
static int cut_stream(struct trial *trial, const char *path, size_t size, const char *link)
{
	struct babel_folders *folders = trial->folders;
	int fd = open(path, O_RDONLY | O_CLOEXEC), result;
	void *data = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	char target[sizeof("/proc/self/fd/-2147483648")];

	if (data == MAP_FAILED)
		evring_fail(errno, "cannot read %s: %m", path);
	if (fd >= 0)
		close(fd);
	unlink(link);
	if (data == MAP_FAILED) {
		evring_babel_note_damage(folders);
		return 0;
	}
	trial->data = data;
	trial->copied = 0;
	trial->copy = new_copy(folders, trial->folder->location);
	snprintf(target, sizeof(target), "/proc/self/fd/%d", trial->copy);
	if (trial->copy < 0)
		result = trial->copy;
	else if (symlink(target, link))
		result = evring_fail(errno, "cannot make %s: %m", link);
	else
		result = keep_sound_packets(trial, size);
	munmap(data, size);
	if (result < 0)
		return result;
	evring_fail(EBADMSG, "%s: offset %zu: the stream is cut short or damaged", path,
		    trial->copied);
	evring_babel_note_damage(folders);
	return 0;
}

static int add_link(const struct babel_folder *folder, const char *name)
{
	char path[PATH_MAX], target[PATH_MAX], link[PATH_MAX];

	if (!realpath(babel_join(path, folder->path, name), target) ||
	    symlink(target, babel_join(link, folder->location, name)))
		return evring_fail(errno, "cannot link to %s: %m", path);
	return 0;
}

/* libbabeltrace2 does not see a file whose name starts with a dot. */
static int set_hidden(const struct trial *trial, size_t index, bool hidden)
{
	char shown_path[PATH_MAX], hidden_path[PATH_MAX], name[24];
	const char *view = trial->folder->location;

	snprintf(name, sizeof(name), ".%zu", index);
	babel_join(hidden_path, view, name);
	babel_join(shown_path, view, trial->files.list[index].name);
	/* Strays and unreadable streams have no link. */
	if (rename(hidden ? shown_path : hidden_path, hidden ? hidden_path : shown_path) &&
	    errno != ENOENT)
		return evring_fail(errno, "cannot rename a link in %s: %m", view);
	return 0;
}

static int set_all_hidden(const struct trial *trial, bool hidden)
{
	int err = 0;

	for (size_t i = 0; !err && i < trial->files.count; i++)
		err = set_hidden(trial, i, hidden);
	return err;
}

static int try_stream_alone(struct trial *trial, size_t index)
{
	const struct babel_file *file = &trial->files.list[index];
	char path[PATH_MAX], link[PATH_MAX];
	int result = set_hidden(trial, index, false);

	if (result)
		return result;
	result = opens(trial);
	if (!result)
		result = cut_stream(trial, babel_join(path, trial->folder->path, file->name),
				    file->size,
				    babel_join(link, trial->folder->location, file->name));
	if (result < 0)
		return result;
	return set_hidden(trial, index, true);
}

/* Try the metadata alone, and then each stream with it. */
static int cut_damage(struct trial *trial)
{
	int result = set_all_hidden(trial, true);

	if (result)
		return result;
	result = opens(trial);
	if (!result) {
		trial->folder->unreadable = true;
		evring_fail(EBADMSG, "%s/metadata is cut short or not valid; %s",
			    trial->folder->path, "babeltrace2 can tell where");
		evring_babel_note_damage(trial->folders);
		return 0;
	}
	for (size_t i = 0; result >= 0 && i < trial->files.count; i++)
		if (trial->files.list[i].is_stream)
			result = try_stream_alone(trial, i);
	if (result < 0)
		return result;
	return set_all_hidden(trial, false);
}

/* Metadata that cannot be translated only makes its own folder unreadable. */
static int add_translation(struct babel_folders *folders, struct babel_folder *folder)
{
	char path[PATH_MAX];
	FILE *out = fopen(babel_join(path, folder->location, "metadata"), "wxe");

	if (out && evring_ctf2_translate(babel_join(path, folder->path, "metadata"), out)) {
		folder->unreadable = true;
		evring_babel_note_damage(folders);
	}
	if (out)
		evring_babel_note_metadata(folders, ftell(out));
	if (!out || ferror(out) | fclose(out))
		return evring_fail(errno, "cannot write in %s: %m; set TMPDIR", folder->location);
	return 0;
}

static int make_view(struct trial *trial)
{
	struct babel_folders *folders = trial->folders;
	struct babel_folder *folder = trial->folder;
	int err = evring_babel_make_scratch(&folders->scratch);
	char *view;

	if (err)
		return err;
	if (asprintf(&view, "%s/%td", folders->scratch.path, folder - folders->list) < 0)
		return evring_no_memory();
	free(folder->location);
	folder->location = view;
	if (mkdir(view, 0700))
		return evring_fail(errno, "cannot make the temporary folder %s: %m", view);
	err = folder->is_ctf2 ? add_translation(folders, folder) : add_link(folder, "metadata");
	for (size_t i = 0; !err && i < trial->files.count; i++)
		if (trial->files.list[i].is_stream)
			err = add_link(folder, trial->files.list[i].name);
	return err;
}

/* Return how many the folder has, or an error. */
static int count_strays(const struct trial *trial)
{
	struct babel_folders *folders = trial->folders;
	char path[PATH_MAX];
	int count = 0;

	for (size_t i = 0; i < trial->files.count; i++) {
		const struct babel_file *file = &trial->files.list[i];

		if (file->is_stream)
			continue;
		count++;
		if (folders->nr_strays++)
			continue;
		folders->stray = strdup(babel_join(path, trial->folder->path, file->name));
		if (!folders->stray)
			return evring_no_memory();
	}
	return count;
}

static int locate(struct trial *trial)
{
	struct babel_folder *folder = trial->folder;
	int result = count_strays(trial);
	bool needs_view = result || trial->files.has_odd_index || folder->is_ctf2;

	if (result < 0)
		return result;
	if (!needs_view) {
		folder->location = realpath(folder->path, NULL);
		if (!folder->location)
			return evring_fail(errno, "cannot read %s: %m", folder->path);
		result = opens(trial);
		if (result)
			return result;
	}
	result = make_view(trial);
	if (result || folder->unreadable)
		return result;
	/* A view has no index, so it also opens if only that is damaged. */
	result = opens(trial);
	if (result)
		return result;
	return cut_damage(trial);
}

int evring_babel_locate(struct babel_folders *folders, const bt_component_class_source *ctf)
{
	for (size_t i = 0; i < folders->count; i++) {
		struct trial trial = {
			.ctf = ctf, .folders = folders, .folder = &folders->list[i],
		};
		int result;

		if (trial.folder->unreadable)
			continue;
		result = evring_babel_list_files(&trial.files, trial.folder->path);
		if (result)
			return result;
		result = locate(&trial);
		free(trial.files.list);
		if (result < 0)
			return result;
		if (evring_babel_check_indexes(trial.folder->path))
			evring_babel_note_damage(folders);
	}
	return 0;
}
