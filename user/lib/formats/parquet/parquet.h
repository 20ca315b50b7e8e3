/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A folder of Parquet tables, for the table of formats. docs/fleet.md describes it. */
#ifndef EVRING_LIB_FORMATS_PARQUET_PARQUET_H
#define EVRING_LIB_FORMATS_PARQUET_PARQUET_H

#include "model/format.h"

bool evring_parquet_probe(const struct evring_input *input);
struct evring_sink *evring_parquet_open_sink(const char *path,
					     const struct evring_sink_options *options);

#endif
