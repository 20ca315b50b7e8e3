// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/resource.h>
#include "base/files.h"

#define FD_FOLDER "/proc/self/fd"

int evring_open_unnamed(int dir_fd)
{
	/* Without /proc, the file could never be given a name. */
	if (access(FD_FOLDER, X_OK))
		return -1;
	return openat(dir_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

int evring_give_name(int fd, int dir_fd, const char *name)
{
	char path[sizeof(FD_FOLDER "/2147483647")];

	snprintf(path, sizeof(path), FD_FOLDER "/%d", fd);
	return linkat(AT_FDCWD, path, dir_fd, name, AT_SYMLINK_FOLLOW);
}

int evring_sync(int fd)
{
	if (!TEMP_FAILURE_RETRY(fsync(fd)) || errno == EINVAL || errno == ENOTSUP)
		return 0;
	return -1;
}

int evring_sync_folder(int dir_fd)
{
	int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), result, code;

	if (fd < 0)
		return errno == EACCES ? 0 : -1;
	result = evring_sync(fd);
	code = errno;
	close(fd);
	errno = code;
	return result;
}

/* A new descriptor has the lowest free number, so that number tells how many are in use. */
bool evring_may_stay_open(int fd, unsigned int spare)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd + spare < limit.rlim_cur / 2;
}
