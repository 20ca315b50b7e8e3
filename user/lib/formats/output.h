/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An output file that takes its name only once it is whole. */
#ifndef EVRING_LIB_FORMATS_OUTPUT_H
#define EVRING_LIB_FORMATS_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>
#include "model/format.h"

struct evring_output {
	FILE *file;
	char *path;
	bool seekable;		/* it is a new file, not stdout, a pipe, a device or a socket */
	bool force;
	bool datagrams;		/* each flush sends one */

	/* If it is @seekable */
	int dir_fd;
	char *name;		/* that it will have there */
	char hidden[32];	/* that it has there now, or empty */
};

/* The most that one datagram holds. */
#define EVRING_MAX_DATAGRAM 65507

/* "-" is stdout, and a URL a socket. After a failure, nothing needs closing. */
int evring_output_open(struct evring_output *output, const char *path, bool force);
int evring_output_write(struct evring_output *output, const void *data, size_t size);
/* What was written since the last call stays together. */
int evring_output_end_packet(struct evring_output *output);
/* Sync the file, and give it its name. */
int evring_output_commit(struct evring_output *output);
/* This removes a file that was not committed. */
void evring_output_close(struct evring_output *output);

void *__evring_file_sink_new(size_t size, size_t output_at, const struct evring_sink_ops *ops,
			     const char *path, bool force);
/* A zeroed @type, which starts with its sink, and whose output @member is open. NULL on errors. */
#define evring_file_sink_new(type, member, ops, path, force) \
	((type *)__evring_file_sink_new(sizeof(type), offsetof(type, member), ops, path, force))

#endif
