// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "base/files.h"
#include "base/owner.h"
#include "base/url.h"
#include "formats/output.h"
#include "net/socket_file.h"

static int fail_to_write(const struct evring_output *output)
{
	if (evring_is_url(output->path))
		return evring_socket_file_fail(output->path);
	return evring_fail(errno, "cannot write %s: %m", output->path);
}

static int check_free(const struct evring_output *output)
{
	struct stat status;

	if (fstatat(output->dir_fd, output->name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : fail_to_write(output);
	if (S_ISDIR(status.st_mode))
		return evring_fail(EISDIR, "%s is a directory; name a file to write", output->path);
	if (S_ISLNK(status.st_mode))
		return evring_fail(EEXIST, "%s is a link that leads nowhere; remove it, or %s",
				   output->path, "name the file that it should lead to");
	if (!output->force)
		return evring_fail(EEXIST, "%s exists; use --force to replace it", output->path);
	return 0;
}

/* The place of the file that the path leads to, so that a symbolic link stays one. */
static int find_place(struct evring_output *output)
{
	struct stat status;
	/* Unlike realpath(), stat() obeys fs.protected_symlinks. */
	char *path = stat(output->path, &status) ? strdup(output->path) :
						   realpath(output->path, NULL);
	char *name;

	if (!path)
		return fail_to_write(output);
	name = strrchr(path, '/');
	name = name ? name + 1 : path;
	output->name = strdup(*name ? name : ".");
	*name = '\0';
	output->dir_fd = open(*path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(path);
	return output->dir_fd < 0 || !output->name ? fail_to_write(output) : 0;
}

static void choose_hidden_name(struct evring_output *output)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = getpid();
	snprintf(output->hidden, sizeof(output->hidden), ".evring-%016" PRIx64, random);
}

static int open_temporary(struct evring_output *output)
{
	int fd, err = find_place(output);

	if (err)
		return err;
	err = check_free(output);
	if (err)
		return err;
	fd = evring_open_unnamed(output->dir_fd);
	if (fd < 0) {
		choose_hidden_name(output);
		fd = openat(output->dir_fd, output->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			    0600);
	}
	if (fd < 0)
		return fail_to_write(output);
	output->seekable = true;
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
		.dir_fd = -1,
	};
	if (!output->path)
		fd = evring_no_memory();
	else if (!evring_is_url(path))
		fd = open_descriptor(output, path);
	else if (evring_socket_file_open(path, &output->file, &output->datagrams))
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

static int take_name(struct evring_output *output)
{
	int fd = fileno(output->file), err = check_free(output);

	if (err)
		return err;
	if (!*output->hidden) {
		if (!evring_give_name(fd, output->dir_fd, output->name))
			return 0;
		/* Only a rename can replace a file, and it needs a name to start from. */
		choose_hidden_name(output);
		if (evring_give_name(fd, output->dir_fd, output->hidden))
			return fail_to_write(output);
	}
	if (renameat(output->dir_fd, output->hidden, output->dir_fd, output->name))
		return fail_to_write(output);
	*output->hidden = '\0';
	return 0;
}

int evring_output_commit(struct evring_output *output)
{
	int fd = fileno(output->file), err = 0;

	/* A relay's socket has no descriptor here, and stdout may be a file. */
	if (fflush(output->file) || ferror(output->file) || (fd >= 0 && evring_sync(fd)))
		return fail_to_write(output);
	if (output->seekable) {
		err = take_name(output);
		if (!err && (evring_sync(fd) || evring_sync_folder(output->dir_fd)))
			err = fail_to_write(output);
	}
	if (fclose(output->file) && !err)
		err = fail_to_write(output);
	output->file = NULL;
	return err;
}

void evring_output_close(struct evring_output *output)
{
	int saved = errno;

	if (output->file)
		fclose(output->file);
	if (*output->hidden)
		unlinkat(output->dir_fd, output->hidden, 0);
	if (output->path && output->dir_fd >= 0)
		close(output->dir_fd);
	free(output->name);
	free(output->path);
	*output = (struct evring_output){};
	errno = saved;
}

void *__evring_file_sink_new(size_t size, size_t output_at, const struct evring_sink_ops *ops,
			     const char *path, bool force)
{
	struct evring_sink *sink = calloc(1, size);

	if (!sink) {
		evring_no_memory();
		return NULL;
	}
	if (evring_output_open((void *)sink + output_at, path, force)) {
		free(sink);
		return NULL;
	}
	sink->ops = ops;
	return sink;
}
