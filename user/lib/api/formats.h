/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of formats. Row NAME stands for evring_NAME_format, under ctf/ or formats/. */
#ifndef EVRING_LIB_API_FORMATS_H
#define EVRING_LIB_API_FORMATS_H

#include "model/format.h"

/* The first that fits an input or a suffix wins, so those with a magic number come first. */
#define EVRING_FORMATS(row)	\
	row(series)		\
	row(ctf)		\
	row(ctf2)		\
	row(perf)		\
	row(trace_cmd)		\
	row(nettrace)		\
	row(heph)		\
	row(perfetto)		\
	row(parquet)		\
	row(foreign_ctf2)	\
	row(foreign_ctf)	\
	row(dat)		\
	row(csv)		\
	row(folded)

#define EVRING_DECLARE_FORMAT(name) extern const struct evring_format evring_##name##_format;
EVRING_FORMATS(EVRING_DECLARE_FORMAT)

#endif
