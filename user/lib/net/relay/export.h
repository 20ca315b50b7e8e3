/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Adding to the Parquet tables what one stored trace has gained. */
#ifndef EVRING_LIB_NET_RELAY_EXPORT_H
#define EVRING_LIB_NET_RELAY_EXPORT_H

#include "formats/parquet/dataset.h"

/* What is remembered of a trace between exports, only to save work. Starts zeroed. */
struct export_memo {
	uint64_t size;		/* of its streams, when all of them had been exported */
	bool is_done;		/* until its description changes */
	bool has_written;	/* the caller clears this */
};

/* Fail with EPERM for an encrypted trace, unless it @may_decrypt. */
int evring_export_trace(struct parquet_dataset *dataset, const char *path, bool may_decrypt,
			struct export_memo *memo);

#endif
