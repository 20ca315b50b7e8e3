// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A stream that was cut between packets looks whole, and libbabeltrace2 ignores an index
 * that disagrees with it. LTTng writes each entry after its packet, so an index may lag
 * behind its stream, but is never ahead of it.
 */
#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "formats/babeltrace/files.h"
#include "formats/babeltrace/indexes.h"

#define INDEX_MAGIC	0xc1f1dcc1
#define INDEX_MAJOR	1
#define INDEX_SUFFIX	".idx"

/* Both are big-endian. An entry has more fields after these. */
struct index_header {
	uint32_t magic, major, minor, entry_size;
};

struct index_entry {
	uint64_t offset, packet_bits;
};

/* Where the packet of the last whole entry ends, or 0 if the index proves nothing. */
static uint64_t read_end(int fd)
{
	struct index_header header;
	struct index_entry entry;
	uint64_t size, count, end;
	struct stat status;

	if (fstat(fd, &status) || status.st_size < (off_t)sizeof(header) ||
	    pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;
	size = be32toh(header.entry_size);
	if (be32toh(header.magic) != INDEX_MAGIC || be32toh(header.major) != INDEX_MAJOR ||
	    size < sizeof(entry))
		return 0;
	count = (status.st_size - sizeof(header)) / size;
	if (!count || pread(fd, &entry, sizeof(entry),
			    (off_t)(sizeof(header) + (count - 1) * size)) != sizeof(entry))
		return 0;
	if (__builtin_add_overflow(be64toh(entry.offset), be64toh(entry.packet_bits) / 8, &end))
		return 0;
	return end;
}

static int check_index(const char *folder, const char *indexes, const char *name)
{
	char index[PATH_MAX], stream[PATH_MAX];
	struct stat status;
	uint64_t end;
	int fd;

	fd = open(babel_join(index, indexes, name), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return 0;
	end = read_end(fd);
	close(fd);
	if (!end)
		return 0;
	snprintf(stream, sizeof(stream), "%s/%.*s", folder,
		 (int)(strlen(name) - strlen(INDEX_SUFFIX)), name);
	if (stat(stream, &status))
		return evring_fail(EBADMSG, "%s: the stream is missing, though %s lists packets",
				   stream, index);
	if ((uint64_t)status.st_size >= end)
		return 0;
	return evring_fail(EBADMSG, "%s: offset %lld: the stream is cut short; by %s it has %"
			   PRIu64 " bytes", stream, (long long)status.st_size, index, end);
}

static int is_index(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return *entry->d_name != '.' && suffix && !strcmp(suffix, INDEX_SUFFIX);
}

int evring_babel_check_indexes(const char *folder)
{
	struct dirent **entries;
	char indexes[PATH_MAX];
	int count, err = 0;

	count = scandir(babel_join(indexes, folder, "index"), &entries, is_index, alphasort);
	if (count < 0)
		return 0;
	for (int i = 0; i < count; i++) {
		if (!err)
			err = check_index(folder, indexes, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err;
}
