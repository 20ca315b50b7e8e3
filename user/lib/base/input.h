/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Buffered reading of a file or a pipe, with errors that name the place. */
#ifndef EVRING_LIB_BASE_INPUT_H
#define EVRING_LIB_BASE_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "base/error.h"

struct evring_input {
	char *path;		/* "stdin" for "-" */
	int fd;
	bool directory;		/* then only @path and @fd are of use */
	bool seekable;
	uint64_t size;		/* if @seekable, or a directory's reader tells; or 0 */
	uint64_t offset;	/* of @data, in the file */
	const uint8_t *data;	/* valid until the next fill, skip or seek */
	size_t available;	/* bytes at @data */

	uint8_t *buffer;
	size_t capacity;
};

struct evring_input *evring_input_open(const char *path);
void evring_input_close(struct evring_input *input);

/* Make @size bytes available, or all that are left. Memory grows only with bytes read. */
int evring_input_fill(struct evring_input *input, size_t size);
/* Likewise, but fail if the input ends first, inside @what. */
int evring_input_need(struct evring_input *input, size_t size, const char *what);
/* Step over any number of bytes, which belong to @what. */
int evring_input_skip(struct evring_input *input, uint64_t size, const char *what);
/* If it is a pipe, copy it to a temporary file. Nothing may have been consumed. */
int evring_input_make_seekable(struct evring_input *input);
int evring_input_seek(struct evring_input *input, uint64_t offset);

/*
 * The most memory that what has been read may take once it is unpacked. Real traces stay far
 * below it; a small file that is made to unpack into gigabytes does not.
 */
static inline uint64_t evring_input_allowance(const struct evring_input *input)
{
	return (16 << 20) + 256 * input->offset;
}

/* Step over bytes that are available. They stay valid as long as @data would. */
static inline void evring_input_consume(struct evring_input *input, size_t size)
{
	input->data += size;
	input->available -= size;
	input->offset += size;
}

#define evring_input_fail_at(input, at, format, ...)				\
	evring_fail(EBADMSG, "%s: offset %llu: " format, (input)->path,		\
		    (unsigned long long)(at), ##__VA_ARGS__)

#define evring_input_fail(input, ...) evring_input_fail_at(input, (input)->offset, __VA_ARGS__)

#endif
