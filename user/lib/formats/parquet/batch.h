/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * New files, which join their tables together with a note of how far their writer has got.
 *
 * They are made in a private folder. Replacing the note, which lists them, commits them, and then
 * each is moved to its place. Whoever opens the batch next finishes those moves, and removes what
 * was not committed. So however a writer dies, the note and the tables agree.
 */
#ifndef EVRING_LIB_FORMATS_PARQUET_BATCH_H
#define EVRING_LIB_FORMATS_PARQUET_BATCH_H

#include "formats/parquet/dataset.h"

struct parquet_batch {
	struct parquet_dataset *dataset;
	struct ctf_folder folder;
	char id[40];
	uint64_t round;			/* how many commits there have been */
	struct evring_buffer progress;	/* the writer's own part of the note */
	struct evring_buffer places;	/* the folder of each new file, with a NUL */
	unsigned int nr_files;
	bool has_moved;			/* any file, since it was opened */
};

/* Fail with EBUSY if another has it open. Even after a failure, call the next. */
int evring_parquet_batch_open(struct parquet_batch *batch, struct parquet_dataset *dataset,
			      const uint8_t uuid[16]);
void evring_parquet_batch_close(struct parquet_batch *batch);
/* A file for the folder @place, to end with evring_parquet_close(); or NULL and errno. */
FILE *evring_parquet_batch_add(struct parquet_batch *batch, const char *place);
int evring_parquet_batch_commit(struct parquet_batch *batch);

#endif
