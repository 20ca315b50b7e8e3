/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A folder of numbered traces, read as one. */
#ifndef EVRING_LIB_CTF_READ_SERIES_SOURCE_H
#define EVRING_LIB_CTF_READ_SERIES_SOURCE_H

#include "ctf/trace.h"
#include "model/format.h"

bool evring_series_source_probe(const struct evring_input *input);

/* The channels and classes of the pieces met so far, or NULL if @source is not a series. */
const struct ctf_trace *evring_series_source_trace(const struct evring_source *source);
/* NULL past the last. Valid until the next call on @source. */
const char *evring_series_source_path(struct evring_source *source, size_t index);
/* Whether a power cut came before the first sync of that piece, and left it empty. */
bool evring_series_source_is_unwritten(struct evring_source *source, size_t index);

/*
 * Instead of next(): call @visit with each piece, unread, until it fails, and return
 * that. Otherwise *@damage is 0, or an error for the first piece that did not open.
 */
int evring_series_source_each(struct evring_source *source,
			      int (*visit)(struct evring_source *piece, void *context),
			      void *context, int *damage);

/* Whether @name is that of a piece or of a stand-in, and if so, its number. */
bool evring_parse_piece_name(const char *name, uint32_t *number, bool *stands_in);

#endif
