// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/error.h"
#include "base/temporary.h"

const char *evring_temporary_folder(void)
{
	const char *chosen = secure_getenv("TMPDIR");

	return chosen && *chosen ? chosen : P_tmpdir;
}

FILE *evring_temporary_file(void)
{
	const char *folder = evring_temporary_folder();
	char path[PATH_MAX];
	FILE *file;
	int fd;

	snprintf(path, sizeof(path), "%s/evring-XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0) {
		evring_fail(errno, "cannot make a temporary file in %s: %m; set TMPDIR", folder);
		return NULL;
	}
	unlink(path);
	file = fdopen(fd, "w+");
	if (!file) {
		close(fd);
		evring_no_memory();
	}
	return file;
}
