/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A folder of numbered traces, which one recording writes one after another. */
#ifndef EVRING_LIB_CTF_WRITE_SERIES_H
#define EVRING_LIB_CTF_WRITE_SERIES_H

#include "ctf/write/store.h"

struct evring_series;

enum evring_if_present { EVRING_REFUSE, EVRING_REPLACE, EVRING_CONTINUE };

/* What a trace of an earlier run held and lost, and when. */
struct evring_piece_totals {
	uint64_t size;
	uint64_t lost[EVRING_LOSS_SLOTS];	/* as it will be once the trace is deleted */
	int64_t epoch_offset;
	uint64_t begin, end;
	uint8_t boot[16];
};

/* Claim @path, as evring_store_create() does, until the series is closed. */
struct evring_series *evring_series_create(const char *path, enum evring_if_present if_present);
/* How many traces earlier runs have written. Index 0 is the one after those. */
unsigned int evring_series_nr_earlier(const struct evring_series *series);
/* How many of those have a stand-in. */
unsigned int evring_series_nr_deleted(const struct evring_series *series);
/* Of the earlier trace or the stand-in with @number, as far as that can be read. */
void evring_series_totals(struct evring_series *series, unsigned int number,
			  struct evring_piece_totals *totals);
/* Start the trace with @index. @desc is the recording's. */
struct evring_store *evring_series_add(struct evring_series *series, unsigned int index,
				       const struct evring_trace_desc *desc);
/* Where that trace is, for messages. Valid until the next call. */
const char *evring_series_path(struct evring_series *series, unsigned int index);
/* Of all files of that trace; 0 if it is gone. */
uint64_t evring_series_size(struct evring_series *series, unsigned int index);
/* Start a trace that readers do not see yet. */
struct evring_store *evring_series_add_stand_in(struct evring_series *series,
						const struct evring_trace_desc *desc);
/* Have it stand for the first @count traces. Readers then ignore those, deleted or not. */
int evring_series_stand_in(struct evring_series *series, unsigned int count);
/* Delete the first @to traces, of which the first @from had a stand-in before. */
int evring_series_delete(struct evring_series *series, unsigned int from, unsigned int to);
/* Unless it was there before. */
void evring_series_remove(struct evring_series *series);
void evring_series_close(struct evring_series *series);

#endif
