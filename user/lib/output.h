/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An output file that takes its name only once it is whole. */
#ifndef EVRING_LIB_OUTPUT_H
#define EVRING_LIB_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct evring_output {
	FILE *file;
	char *path;
	char *temporary;	/* NULL for stdout, a pipe or a device, which cannot seek */
	bool force;
	bool datagrams;		/* each flush sends one */
};

/* The most that one datagram holds. */
#define EVRING_MAX_DATAGRAM 65507

/* "-" is stdout, and a URL a socket. After a failure, nothing needs closing. */
int evring_output_open(struct evring_output *output, const char *path, bool force);
int evring_output_write(struct evring_output *output, const void *data, size_t size);
/* What was written since the last call stays together. */
int evring_output_end_packet(struct evring_output *output);
int evring_output_commit(struct evring_output *output);
/* This removes a file that was not committed. */
void evring_output_close(struct evring_output *output);

#endif
