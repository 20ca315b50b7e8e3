/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The formats that can be read and written. */
#ifndef EVRING_LIB_MODEL_FORMAT_H
#define EVRING_LIB_MODEL_FORMAT_H

#include "base/input.h"
#include "model/source.h"

/* A probe finds this many bytes of a file available, unless it is shorter. */
#define EVRING_PROBE_SIZE 512

struct evring_sink_options {
	bool force, decrypt;
	const struct evring_schemes *schemes;
	const struct evring_remote_ops *remote;	/* if the path is a URL, or else NULL */
};

#define EVRING_FORMAT_HAS_SCHEMES	0x1	/* compression, encryption and checksums */
#define EVRING_FORMAT_CAN_BE_SENT	0x2	/* to a relay */
#define EVRING_FORMAT_HAS_STEPS		0x4	/* of the wall clock */
#define EVRING_FORMAT_NAMES_TASKS	0x8	/* as in struct evring_format_info */
#define EVRING_FORMAT_HAS_SPANS		0x10	/* likewise */

struct evring_format {
	const char *name;
	const char *suffixes;	/* of outputs' names, separated by spaces */
	/*
	 * Whether @input, which may be a directory, is of this format. It consumes nothing.
	 * Without a probe, --force cannot replace the format's files.
	 */
	bool (*probe)(const struct evring_input *input);
	/* @input outlives the source. NULL if the format is only written. */
	struct evring_source *(*open_source)(struct evring_input *input);
	/* NULL if the format is only read. */
	struct evring_sink *(*open_sink)(const char *path,
					 const struct evring_sink_options *options);
	unsigned int traits;	/* EVRING_FORMAT_* */
};

#endif
