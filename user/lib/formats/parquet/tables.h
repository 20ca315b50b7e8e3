/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From events to rows: of a table for each kind, of "spans" and of "loss". */
#ifndef EVRING_LIB_FORMATS_PARQUET_TABLES_H
#define EVRING_LIB_FORMATS_PARQUET_TABLES_H

#include "formats/parquet/batch.h"

struct parquet_tables;

struct parquet_tables *evring_parquet_tables_new(struct parquet_batch *batch);
void evring_parquet_tables_free(struct parquet_tables *tables);

/* Optional, and first: see all the events, to learn what would mislead their pairing. */
int evring_parquet_scout(struct parquet_tables *tables, const struct evring_event *event);
/* While their classes live. */
int evring_parquet_end_scouting(struct parquet_tables *tables);

/* Write the row of an event or of a report of loss. */
int evring_parquet_add(struct parquet_tables *tables, const struct evring_event *event);
/* Pair it. Only if it @is_new does a span that it ends get a row. */
int evring_parquet_pair(struct parquet_tables *tables, const struct evring_event *event,
			bool is_new);
/* A span whose stop is not new then gets a row too, if its start @is_new. */
void evring_parquet_allow_late_starts(struct parquet_tables *tables,
				      bool (*is_new)(const struct evring_event *start,
						     const void *context),
				      const void *context);
/* A row of loss with no count, for a trace that is incomplete for @reason after @last. */
int evring_parquet_add_incomplete(struct parquet_tables *tables, const struct evring_event *last,
				  const char *reason);
/* When the oldest activity that has not stopped began, on its source's clock; or UINT64_MAX. */
uint64_t evring_parquet_oldest_start(const struct parquet_tables *tables);
/* Whether, for lack of scouting, loss may have led to a false pair. */
bool evring_parquet_was_misled(const struct parquet_tables *tables);
/* Give the batch its last files, while the classes live. */
int evring_parquet_tables_finish(struct parquet_tables *tables);

#endif
