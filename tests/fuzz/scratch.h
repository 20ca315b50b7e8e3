/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A folder in memory, for targets whose code works on files. */
#ifndef EVRING_FUZZ_SCRATCH_H
#define EVRING_FUZZ_SCRATCH_H

#include <assert.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

#endif
