/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* evring's own format: telling a trace directory, and reading it as a source. */
#ifndef EVRING_LIB_CTF_CTF_H
#define EVRING_LIB_CTF_CTF_H

#include "model/format.h"

bool evring_ctf_probe(const struct evring_input *input);
struct evring_source *evring_ctf_open_source(struct evring_input *input);

/* Of those, one whose metadata is CTF 2. */
bool evring_ctf2_probe(const struct evring_input *input);

struct ctf_cursor;

/* For a source of one trace directory. Before its first event: seek in one of its streams. */
int evring_ctf_seek_stream(const struct evring_source *source, uint32_t index, uint64_t time);
/* That of the event which it gave last. */
const struct ctf_cursor *evring_ctf_last_cursor(const struct evring_source *source);

/* evring_check(), for one trace of any format */
int evring_check_trace(const char *path, unsigned int flags,
		       void (*report)(enum evring_finding finding, const char *text, void *context),
		       void *context);

/* What a stream holds, up to any damage. */
struct ctf_counts {
	uint64_t events;
	uint64_t lost[EVRING_LOSS_SLOTS];
	uint64_t first, last;		/* the times of its events */
};

/*
 * Instead of next(), and several times as fast: count each stream into @tallies,
 * and each class's events into @by_class. Return what next() would have ended with.
 */
int evring_ctf_count(struct evring_source *source, struct ctf_counts *tallies, uint64_t *by_class);

#endif
