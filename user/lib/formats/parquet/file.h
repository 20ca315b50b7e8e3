/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A Parquet file with one group of rows, whose columns are flat and may all be null. */
#ifndef EVRING_LIB_FORMATS_PARQUET_FILE_H
#define EVRING_LIB_FORMATS_PARQUET_FILE_H

#include <stdio.h>
#include "formats/parquet/column.h"

/* Entries of @columns that are NULL are left out. Return 0 or an errno. */
int evring_parquet_write_file(FILE *file, struct parquet_column *const *columns, size_t count,
			      uint32_t nr_rows);

#endif
