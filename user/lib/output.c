// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "error.h"
#include "net/plug.h"
#include "output.h"
#include "owner.h"

static int fail_to_write(const struct evring_output *output)
{
	if ((errno == ECONNRESET || errno == ENOTCONN || errno == EPIPE) &&
	    evring_is_url(output->path))
		return evring_fail(errno, "%s hung up; it may want a key, or have no more room",
				   output->path);
	return evring_fail(errno, "cannot write %s: %m", output->path);
}

static int check_free(const struct evring_output *output)
{
	struct stat status;

	if (lstat(output->path, &status))
		return errno == ENOENT ? 0 : fail_to_write(output);
	if (S_ISDIR(status.st_mode))
		return evring_fail(EISDIR, "%s is a directory; name a file to write", output->path);
	if (!output->force)
		return evring_fail(EEXIST, "%s exists; use --force to replace it", output->path);
	return 0;
}

static int open_temporary(struct evring_output *output)
{
	const char *slash = strrchr(output->path, '/');
	int fd = check_free(output);
	char *name;

	if (fd)
		return fd;
	if (asprintf(&name, "%.*s.evring-XXXXXX", slash ? (int)(slash + 1 - output->path) : 0,
		     output->path) < 0)
		return evring_no_memory();
	fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0) {
		fd = fail_to_write(output);
		free(name);
		return fd;
	}
	output->temporary = name;
	evring_give_to_user(fd);
	return fd;
}

static int open_descriptor(struct evring_output *output, const char *path)
{
	struct stat status;
	int fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (!stat(path, &status) && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else
		return open_temporary(output);
	if (fd < 0)
		return fail_to_write(output);
	if (!isatty(fd))
		return fd;
	close(fd);
	return evring_fail(EINVAL, "a trace is not for a terminal; name a file, or use a pipe");
}

int evring_output_open(struct evring_output *output, const char *path, bool force)
{
	int fd;

	*output = (struct evring_output){
		.path = strdup(strcmp(path, "-") ? path : "stdout"),
		.force = force,
	};
	if (!output->path)
		fd = evring_no_memory();
	else if (!evring_is_url(path))
		fd = open_descriptor(output, path);
	else if (evring_plug_open(path, &output->file, &output->datagrams))
		fd = -errno;
	else
		return 0;
	if (fd >= 0) {
		output->file = fdopen(fd, "w");
		if (output->file)
			return 0;
		close(fd);
		/* What fdopen() says of a descriptor that is not for writing. */
		errno = errno == EINVAL ? EBADF : errno;
		fd = fail_to_write(output);
	}
	evring_output_close(output);
	return fd;
}

int evring_output_write(struct evring_output *output, const void *data, size_t size)
{
	return !size || fwrite_unlocked(data, size, 1, output->file) ? 0 : fail_to_write(output);
}

int evring_output_end_packet(struct evring_output *output)
{
	return output->datagrams && fflush(output->file) ? fail_to_write(output) : 0;
}

int evring_output_commit(struct evring_output *output)
{
	bool failed = ferror(output->file);
	int err = fclose(output->file) || failed ? fail_to_write(output) : 0;

	output->file = NULL;
	if (err || !output->temporary)
		return err;
	err = check_free(output);
	if (err)
		return err;
	if (rename(output->temporary, output->path))
		return fail_to_write(output);
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

void evring_output_close(struct evring_output *output)
{
	int saved = errno;

	if (output->file)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	*output = (struct evring_output){};
	errno = saved;
}
