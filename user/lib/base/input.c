// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/input.h"
#include "base/temporary.h"

#define FIRST_CAPACITY (128 << 10)

struct evring_input *evring_input_open(const char *path)
{
	struct evring_input *input = calloc(1, sizeof(*input));
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	if (!input) {
		evring_no_memory();
		return NULL;
	}
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &status)) {
		evring_fail(errno, "cannot open %s: %m", path);
		goto fail;
	}
	if (isatty(input->fd)) {
		evring_fail(EINVAL, "cannot read a trace from a terminal; name a file or a pipe");
		goto fail;
	}
	input->directory = S_ISDIR(status.st_mode);
	input->seekable = S_ISREG(status.st_mode) && !lseek(input->fd, 0, SEEK_CUR);
	input->size = input->seekable ? status.st_size : 0;
	input->path = strdup(is_stdin ? "stdin" : path);
	input->capacity = FIRST_CAPACITY;
	input->buffer = malloc(input->capacity);
	input->data = input->buffer;
	if (input->path && input->buffer)
		return input;
	evring_no_memory();
fail:
	evring_input_close(input);
	return NULL;
}

void evring_input_close(struct evring_input *input)
{
	int saved = errno;

	if (!input)
		return;
	if (input->fd >= 0)
		close(input->fd);
	free(input->buffer);
	free(input->path);
	free(input);
	errno = saved;
}

static int grow(struct evring_input *input, size_t wanted)
{
	/* What is asked for may never come, so the step depends on what has. */
	size_t capacity = MIN(2 * input->capacity, wanted + FIRST_CAPACITY);
	uint8_t *larger = realloc(input->buffer, capacity);

	if (!larger)
		return evring_no_memory();
	input->buffer = larger;
	input->data = larger;
	input->capacity = capacity;
	return 0;
}

int evring_input_fill(struct evring_input *input, size_t size)
{
	if (input->available >= size)
		return 0;
	input->data = memmove(input->buffer, input->data, input->available);
	while (input->available < size) {
		ssize_t got;

		if (input->available == input->capacity && grow(input, size))
			return -ENOMEM;
		got = read(input->fd, input->buffer + input->available,
			   input->capacity - input->available);
		if (got < 0)
			return evring_fail(errno, "cannot read %s: %m", input->path);
		if (!got)
			break;
		input->available += got;
	}
	return 0;
}

static int fail_cut(struct evring_input *input, uint64_t offset, const char *what)
{
	return evring_input_fail_at(input, offset, "the file ends inside %s; it was cut short",
				    what);
}

/* The file is asked again, since it may have grown. */
static bool lies_past_end(const struct evring_input *input, size_t size)
{
	struct stat status;

	return input->seekable && !fstat(input->fd, &status) &&
	       input->offset + size > (uint64_t)status.st_size;
}

int evring_input_need(struct evring_input *input, size_t size, const char *what)
{
	int err;

	if (size > input->capacity && lies_past_end(input, size))
		return fail_cut(input, input->offset, what);
	err = evring_input_fill(input, size);
	if (!err && input->available < size)
		return fail_cut(input, input->offset, what);
	return err;
}

int evring_input_skip(struct evring_input *input, uint64_t size, const char *what)
{
	uint64_t start = input->offset;

	while (size > input->available) {
		int err;

		size -= input->available;
		evring_input_consume(input, input->available);
		err = evring_input_fill(input, 1);
		if (err)
			return err;
		if (!input->available)
			return fail_cut(input, start, what);
	}
	evring_input_consume(input, size);
	return 0;
}

static int copy_rest(struct evring_input *input, FILE *copy)
{
	int err = 0;

	while (!err && input->available) {
		if (!fwrite(input->data, input->available, 1, copy) || fflush(copy))
			return evring_fail(errno, "cannot copy %s to %s: %m; set TMPDIR",
					   input->path, evring_temporary_folder());
		evring_input_consume(input, input->available);
		err = evring_input_fill(input, 1);
	}
	return err;
}

int evring_input_make_seekable(struct evring_input *input)
{
	FILE *copy;
	int err;

	if (input->seekable)
		return 0;
	copy = evring_temporary_file();
	if (!copy)
		return -errno;
	err = copy_rest(input, copy);
	if (!err && dup3(fileno(copy), input->fd, O_CLOEXEC) < 0)
		err = evring_fail(errno, "cannot read %s: %m", input->path);
	fclose(copy);
	if (err)
		return err;
	input->seekable = true;
	input->size = input->offset;
	return evring_input_seek(input, 0);
}

int evring_input_seek(struct evring_input *input, uint64_t offset)
{
	if (offset >= input->offset && offset - input->offset <= input->available) {
		evring_input_consume(input, offset - input->offset);
		return 0;
	}
	if (input->seekable && offset > input->size)
		return evring_input_fail_at(input, offset,
					    "this is past the end of the file; it was cut short");
	if (lseek(input->fd, offset, SEEK_SET) < 0)
		return evring_fail(errno, "cannot seek in %s: %m", input->path);
	input->offset = offset;
	input->available = 0;
	return 0;
}
