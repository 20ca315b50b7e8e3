// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libbabeltrace2 refuses a whole trace for one torn packet. It is then shown a view
 * instead: a temporary folder of links, in which each damaged stream is replaced by
 * its longest beginning that opens.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include "../buffer.h"
#include "babeltrace.h"
#include "ctf/trace.h"
#include "folders.h"
#include "temporary.h"

#define MAX_ENTRIES	200000
#define PACKET_MAGIC	0xc1fc1fc1
#define METADATA_MAGIC	0x75d11d57
#define METADATA_TEXT	"/* CTF 1."
/* A metadata packet's header, and the offset in it of its two sizes, which count bits. */
#define METADATA_HEADER	37
#define METADATA_SIZES	24

static bool is_magic(const uint8_t *at, uint32_t magic)
{
	return evring_load(at, 4, false) == magic || evring_load(at, 4, true) == magic;
}

static char *join(char path[PATH_MAX], const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		*path = '\0';
	return path;
}

static int open_metadata(const char *folder)
{
	char path[PATH_MAX];

	return open(join(path, folder, "metadata"), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_foreign_trace(const char *folder)
{
	uint8_t head[sizeof(METADATA_TEXT) - 1] = {};
	int fd = open_metadata(folder);
	char path[PATH_MAX];
	bool is_trace;

	/* Where we may not look, opening gives the better message. */
	if (fd < 0)
		return errno == EACCES && !access(join(path, folder, "metadata"), F_OK);
	is_trace = pread(fd, head, sizeof(head), 0) >= 4 &&
		   (is_magic(head, METADATA_MAGIC) || !memcmp(head, METADATA_TEXT, sizeof(head)));
	close(fd);
	return is_trace && access(join(path, folder, CTF_PRIVATE), F_OK);
}

/* libbabeltrace2 never returns from metadata that ends inside a packet. */
static int check_metadata(struct babel_folders *folders, const char *folder)
{
	uint8_t head[METADATA_HEADER] = {};
	int fd = open_metadata(folder), err = 0;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (size < 0)
		err = evring_fail(errno, "cannot read %s/metadata: %m", folder);
	for (off_t at = 0; !err && at < size;) {
		bool whole = pread(fd, head, sizeof(head), at) == sizeof(head), big = *head == 0x75;
		off_t content = evring_load(head + METADATA_SIZES, 4, big) / 8;
		off_t packet = evring_load(head + METADATA_SIZES + 4, 4, big) / 8;

		if (!at && !is_magic(head, METADATA_MAGIC))
			break;
		if (!whole || content < METADATA_HEADER || packet < content || at + content > size)
			err = evring_fail(EBADMSG, "%s/metadata: offset %lld: cut short or damaged",
					  folder, (long long)at);
		at += packet;
	}
	if (fd >= 0)
		close(fd);
	folders->metadata_size = MAX(folders->metadata_size, err ? 0 : (uint64_t)size);
	return err;
}

void evring_babel_note_damage(struct babel_folders *folders)
{
	if (!*folders->damage)
		snprintf(folders->damage, sizeof(folders->damage), "%s", evring_error());
}

static int add_folder(struct babel_folders *folders, const char *path)
{
	struct babel_folder *folder = reallocarray(folders->list, folders->count + 1,
						   sizeof(*folder));

	if (!folder)
		return evring_no_memory();
	folders->list = folder;
	folder += folders->count++;
	*folder = (struct babel_folder){ strdup(path), NULL, check_metadata(folders, path) };
	if (folder->unreadable)
		evring_babel_note_damage(folders);
	return folder->path ? 0 : evring_no_memory();
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* What a folder is, in its fts_number. */
enum { OUTSIDE, TRACE, IN_TRACE };

/* With no @folders, return 1 at the first trace. */
static int find(const char *root, struct babel_folders *folders)
{
	FTS *tree = fts_open((char *[]){ (char *)root, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	int result = tree ? 0 : evring_no_memory();
	struct stat status;
	FTSENT *entry;

	for (int seen = 0; !result && (entry = fts_read(tree)); seen++) {
		if (seen == MAX_ENTRIES) {
			result = evring_fail(E2BIG, "%s holds over %d files; name a folder in it",
					     root, MAX_ENTRIES);
		} else if (entry->fts_info == FTS_D && is_foreign_trace(entry->fts_path)) {
			result = folders ? add_folder(folders, entry->fts_path) : 1;
			entry->fts_number = TRACE;
		} else if (entry->fts_info == FTS_D) {
			entry->fts_number = entry->fts_parent->fts_number ? IN_TRACE : OUTSIDE;
		} else if (folders && entry->fts_parent->fts_number == OUTSIDE &&
			   (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)) {
			folders->has_others |= *entry->fts_name != '.';
		} else if (folders && entry->fts_parent->fts_number == TRACE &&
			   !stat(entry->fts_path, &status) && S_ISREG(status.st_mode)) {
			folders->bytes += status.st_size;
		} else if (folders && entry->fts_info == FTS_DNR) {
			evring_fail(entry->fts_errno, "cannot read %s: %m", entry->fts_path);
			evring_babel_note_damage(folders);
		}
	}
	if (tree)
		fts_close(tree);
	return result;
}

bool evring_babeltrace_probe(const struct evring_input *input)
{
	return input->directory && find(input->path, NULL) > 0;
}

/* CPU seconds for opening one trace: enough even under an emulator. */
static uint64_t patience(const struct babel_folders *folders)
{
	return 2 + (folders->metadata_size >> 15) + (folders->bytes >> 24);
}

/* One stream file that is being tried, through a link in @view. */
struct trial {
	const bt_component_class_source *ctf;
	const char *view;
	uint64_t patience;
	const uint8_t *data;
	size_t copied;
	int copy;
};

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
	return size ? evring_babel_opens(trial->ctf, trial->view, trial->patience) : 1;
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
		       (at + 4 > damaged || !is_magic(trial->data + at, PACKET_MAGIC)))
			at--;
		if (at == sound)
			for (at = guess + 1; at + 4 <= damaged; at++)
				if (is_magic(trial->data + at, PACKET_MAGIC))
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

/* Point @link, which is in @view, at a copy of what is sound of the stream file @path. */
static int cut_stream(struct babel_folders *folders, struct trial *trial, const char *path,
		      size_t size, const char *link)
{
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
	trial->copy = new_copy(folders, trial->view);
	snprintf(target, sizeof(target), "/proc/self/fd/%d", trial->copy);
	result = trial->copy < 0 ? trial->copy :
		 symlink(target, link) ? evring_fail(errno, "cannot make %s: %m", link) :
		 keep_sound_packets(trial, size);
	munmap(data, size);
	if (result < 0)
		return result;
	evring_fail(EBADMSG, "%s: offset %zu: the stream is cut short or damaged", path,
		    trial->copied);
	evring_babel_note_damage(folders);
	return 0;
}

static int link_to(const char *path, const char *link)
{
	char *target = realpath(path, NULL);
	int err = !target || symlink(target, link) ?
		  evring_fail(errno, "cannot link to %s: %m", path) : 0;

	free(target);
	return err;
}

static int is_stream(const struct dirent *entry)
{
	return *entry->d_name != '.' && strcmp(entry->d_name, "metadata");
}

static int fill_view(struct babel_folders *folders, const struct babel_folder *folder,
		     const bt_component_class_source *ctf)
{
	char path[PATH_MAX], link[PATH_MAX], waiting[PATH_MAX], name[16];
	struct trial trial = { .ctf = ctf, .view = folder->view, .patience = patience(folders) };
	struct dirent **entries = NULL;
	int count = scandir(folder->path, &entries, is_stream, alphasort);
	int err = count < 0 ? evring_fail(errno, "cannot read %s: %m", folder->path) : 0;
	struct stat status;

	/* Each stream is tried alone, and then waits under a hidden name. */
	for (int i = 0; i < count && !err; i++) {
		join(path, folder->path, entries[i]->d_name);
		if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
			continue;
		err = link_to(path, join(link, folder->view, entries[i]->d_name)) ?:
		      evring_babel_opens(ctf, folder->view, trial.patience) ?:
		      cut_stream(folders, &trial, path, status.st_size, link);
		err = err > 0 ? 0 : err;
		snprintf(name, sizeof(name), ".%d", i);
		rename(link, join(waiting, folder->view, name));
	}
	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), ".%d", i);
		rename(join(waiting, folder->view, name),
		       join(link, folder->view, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return err;
}

static int make_view(struct babel_folders *folders, struct babel_folder *folder,
		     const bt_component_class_source *ctf)
{
	char path[PATH_MAX], link[PATH_MAX];
	int err;

	if (!mkdtemp(join(path, evring_temporary_folder(), "evring-XXXXXX")))
		return evring_fail(errno, "cannot make the temporary folder %s: %m", path);
	folder->view = strdup(path);
	if (!folder->view)
		return evring_no_memory();
	err = link_to(join(path, folder->path, "metadata"), join(link, folder->view, "metadata")) ?:
	      evring_babel_opens(ctf, folder->view, patience(folders));
	if (err)
		return err < 0 ? err : fill_view(folders, folder, ctf);
	folder->unreadable = true;
	evring_fail(EBADMSG, "%s is cut short or not valid; babeltrace2 can tell where", path);
	evring_babel_note_damage(folders);
	return 0;
}

/* LTTng's rotation leaves one trace in several folders. They have one key in @groups. */
static bool add_to_trace(bt_value *traces, bt_value *groups, const char *key, const char *path)
{
	bt_value *trace = bt_value_map_borrow_entry_value(groups, key);

	if (!trace && (bt_value_array_append_empty_array_element(traces, &trace) ||
		       bt_value_map_insert_entry(groups, key, trace)))
		return false;
	return !bt_value_array_append_string_element(trace, path);
}

static int open_graph(const struct babel_folders *folders, struct babel_graph *graph,
		      const bt_component_class_source *ctf)
{
	bt_value *traces = bt_value_array_create(), *groups = traces ? bt_value_map_create() : NULL;
	bool ok = groups;
	int err;

	for (size_t i = 0; ok && i < folders->count; i++) {
		const char *path = folders->list[i].view ?: folders->list[i].path;
		char *key;

		if (folders->list[i].unreadable)
			continue;
		key = folders->count > 1 ? evring_babel_group(ctf, path) : strdup(path);
		ok = key && add_to_trace(traces, groups, key, path);
		free(key);
	}
	bt_current_thread_clear_error();
	err = ok ? evring_babel_open(graph, ctf, traces) : evring_no_memory();
	bt_value_put_ref(groups);
	bt_value_put_ref(traces);
	return err;
}

int evring_babel_open_folders(struct babel_folders *folders, const char *root,
			      struct babel_graph *graph, const bt_component_class_source *ctf)
{
	int err = find(root, folders);

	for (size_t i = 0; err >= 0 && i < folders->count; i++) {
		struct babel_folder *folder = &folders->list[i];

		if (!folder->unreadable)
			err = evring_babel_opens(ctf, folder->path, patience(folders)) ?:
			      make_view(folders, folder, ctf);
	}
	if (err >= 0 && open_graph(folders, graph, ctf))
		err = evring_fail(EBADMSG, "%s: libbabeltrace2 cannot open it: %s", root,
				  evring_error());
	return err < 0 ? err : 0;
}

static void remove_view(const char *view)
{
	DIR *dir = opendir(view);
	struct dirent *entry;

	while (dir && (entry = readdir(dir)))
		unlinkat(dirfd(dir), entry->d_name, 0);
	if (dir)
		closedir(dir);
	rmdir(view);
}

void evring_babel_close_folders(struct babel_folders *folders)
{
	for (size_t i = 0; i < folders->count; i++) {
		if (folders->list[i].view)
			remove_view(folders->list[i].view);
		free(folders->list[i].view);
		free(folders->list[i].path);
	}
	for (size_t i = 0; i < folders->nr_copies; i++)
		close(folders->copies[i]);
	free(folders->copies);
	free(folders->list);
}
