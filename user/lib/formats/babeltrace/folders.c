// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include "ctf/trace.h"
#include "formats/babeltrace/babeltrace.h"
#include "formats/babeltrace/folders.h"
#include "formats/ctf2/ctf2.h"

#define MAX_ENTRIES	200000
#define METADATA_MAGIC	0x75d11d57
#define METADATA_TEXT	"/* CTF 1."
/* A metadata packet's header, and the offset in it of its two sizes, which count bits. */
#define METADATA_HEADER	37
#define METADATA_SIZES	24

#define BASE_MEMORY	(64 << 20)
#define FILE_MEMORY	(64 << 10)
/* libbabeltrace2 makes an object of about this size from a byte of an array. */
#define BYTE_MEMORY	128
#define ARRAYS_MEMORY	(1 << 30)
/* For a byte of metadata. Terse declarations take about 300. */
#define METADATA_MEMORY	1024

static int open_metadata(const char *folder)
{
	char path[PATH_MAX];

	return open(babel_join(path, folder, "metadata"), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The major version of the CTF that the folder's metadata is in, or 0. */
static int version_of(const char *folder)
{
	uint8_t head[METADATA_HEADER] = {};
	int fd = open_metadata(folder);
	char path[PATH_MAX];
	ssize_t size;

	/* Where we may not look, opening gives the better message. */
	if (fd < 0)
		return errno == EACCES && !access(babel_join(path, folder, "metadata"), F_OK);
	size = pread(fd, head, sizeof(head), 0);
	close(fd);
	if (size > 0 && evring_ctf2_is_metadata(head, size))
		return 2;
	return babel_is_magic(head, METADATA_MAGIC) ||
	       !memcmp(head, METADATA_TEXT, strlen(METADATA_TEXT));
}

static int foreign_version(const char *folder)
{
	int version = version_of(folder);
	char path[PATH_MAX];

	return version && access(babel_join(path, folder, CTF_PRIVATE), F_OK) ? version : 0;
}

void evring_babel_note_metadata(struct babel_folders *folders, uint64_t size)
{
	folders->metadata_size = MAX(folders->metadata_size, size);
	folders->metadata_bytes += size;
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

		if (!at && !babel_is_magic(head, METADATA_MAGIC))
			break;
		if (!whole || content < METADATA_HEADER || packet < content || at + content > size)
			err = evring_fail(EBADMSG, "%s/metadata: offset %lld: cut short or damaged",
					  folder, (long long)at);
		at += packet;
	}
	if (fd >= 0)
		close(fd);
	if (!err)
		evring_babel_note_metadata(folders, size);
	return err;
}

void evring_babel_note_damage(struct babel_folders *folders)
{
	if (!*folders->damage)
		snprintf(folders->damage, sizeof(folders->damage), "%s", evring_error());
}

static int add_folder(struct babel_folders *folders, const char *path, int version)
{
	struct babel_folder *folder = reallocarray(folders->list, folders->count + 1,
						   sizeof(*folder));

	if (!folder)
		return evring_no_memory();
	folders->list = folder;
	folder += folders->count++;
	*folder = (struct babel_folder){
		.path = strdup(path),
		.is_ctf2 = version == 2,
		.unreadable = version == 1 && check_metadata(folders, path),
	};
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

/* With no @folders, return the version of the first trace. */
static int find(const char *root, struct babel_folders *folders)
{
	FTS *tree = fts_open((char *[]){ (char *)root, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	int result = tree ? 0 : evring_no_memory();
	struct stat status;
	FTSENT *entry;

	for (int seen = 0; !result && (entry = fts_read(tree)); seen++) {
		int version = entry->fts_info == FTS_D ? foreign_version(entry->fts_path) : 0;

		if (seen == MAX_ENTRIES) {
			result = evring_fail(E2BIG, "%s holds over %d files; name a folder in it",
					     root, MAX_ENTRIES);
		} else if (version) {
			result = folders ? add_folder(folders, entry->fts_path, version) : version;
			entry->fts_number = TRACE;
		} else if (entry->fts_info == FTS_D) {
			entry->fts_number = entry->fts_parent->fts_number ? IN_TRACE : OUTSIDE;
		} else if (folders && entry->fts_parent->fts_number == OUTSIDE &&
			   (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)) {
			folders->has_others |= *entry->fts_name != '.';
		} else if (folders && entry->fts_parent->fts_number == TRACE &&
			   !stat(entry->fts_path, &status) && S_ISREG(status.st_mode)) {
			folders->bytes += status.st_size;
			folders->nr_files++;
		} else if (folders && entry->fts_info == FTS_DNR) {
			evring_fail(entry->fts_errno, "cannot read %s: %m", entry->fts_path);
			evring_babel_note_damage(folders);
		}
	}
	if (tree)
		fts_close(tree);
	return result;
}

static bool probe_ctf(const struct evring_input *input)
{
	return input->directory && find(input->path, NULL) > 0;
}

static bool probe_ctf2(const struct evring_input *input)
{
	return input->directory && find(input->path, NULL) == 2;
}

int evring_babel_find_folders(struct babel_folders *folders, const char *root)
{
	return find(root, folders);
}

const char *evring_babel_user_path(const struct babel_folders *folders, const char *file,
				   char path[PATH_MAX])
{
	const char *slash = strrchr(file, '/');

	for (size_t i = 0; slash && i < folders->count; i++) {
		const char *location = folders->list[i].location;

		if (location && strlen(location) == (size_t)(slash - file) &&
		    !memcmp(location, file, slash - file))
			return babel_join(path, folders->list[i].path, slash + 1);
	}
	return file;
}

/* The times are enough even under an emulator. */
uint64_t evring_babel_call_seconds(const struct babel_folders *folders)
{
	return 2 + (folders->metadata_size >> 15) + (folders->bytes >> 24);
}

/*
 * libbabeltrace2 allocates an array before it looks whether the stream has that many
 * bytes, so the limit on memory stands in for that check. It also indexes each packet.
 */
struct evring_child_job evring_babel_job(const struct babel_folders *folders,
					 void (*work)(int socket, void *argument), void *argument)
{
	uint64_t arrays = BYTE_MEMORY * MIN(folders->bytes, ARRAYS_MEMORY / BYTE_MEMORY);

	return (struct evring_child_job){
		.work = work,
		.argument = argument,
		.cpu_seconds = 10 + folders->count +
			       ((folders->metadata_bytes + folders->bytes) >> 15),
		.memory = BASE_MEMORY + FILE_MEMORY * folders->nr_files + arrays +
			  METADATA_MEMORY * folders->metadata_bytes + folders->bytes / 4,
		.fds = folders->copies,
		.nr_fds = folders->nr_copies,
	};
}

void evring_babel_close_folders(struct babel_folders *folders)
{
	evring_babel_remove_scratch(&folders->scratch);
	for (size_t i = 0; i < folders->count; i++) {
		free(folders->list[i].location);
		free(folders->list[i].path);
	}
	for (size_t i = 0; i < folders->nr_copies; i++)
		close(folders->copies[i]);
	free(folders->copies);
	free(folders->stray);
	free(folders->list);
}

const struct evring_format evring_foreign_ctf_format = {
	.name = "ctf",
	.probe = probe_ctf,
	.open_source = evring_babeltrace_open_source,
};

const struct evring_format evring_foreign_ctf2_format = {
	.name = "ctf2",
	.probe = probe_ctf2,
	.open_source = evring_babeltrace_open_source,
};
