/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A folder in memory, for targets whose code works on files. */
#ifndef EVRING_FUZZ_SCRATCH_H
#define EVRING_FUZZ_SCRATCH_H

#include <assert.h>
#include <ftw.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATOR "\n-next-\n"

static char scratch[32];

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	return walk->level ? remove(path) : 0;
}

static void remove_scratch(void)
{
	nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	rmdir(scratch);
}

static const char *empty_scratch(void)
{
	if (!*scratch) {
		snprintf(scratch, sizeof(scratch), "/dev/shm/evring-fuzz-XXXXXX");
		assert(mkdtemp(scratch));
		atexit(remove_scratch);
	}
	nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	return scratch;
}

/* Split @data at each SEPARATOR into the files in @folder that @names lists, up to a NULL. */
static inline void unpack_files(const char *folder, const char *const *names, const uint8_t *data,
				size_t size)
{
	char path[128];

	for (; *names && size; names++) {
		const uint8_t *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
		size_t length = end ? (size_t)(end - data) : size;
		FILE *file;

		snprintf(path, sizeof(path), "%s/%s", folder, *names);
		file = fopen(path, "w");
		assert(file);
		fwrite(data, 1, length, file);
		fclose(file);
		length += end ? strlen(SEPARATOR) : 0;
		data += length;
		size -= length;
	}
}

#endif
