/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a ring in a dump to a stream in a trace. */
#ifndef EVRING_LIB_RECOVER_SALVAGE_H
#define EVRING_LIB_RECOVER_SALVAGE_H

#include "ctf/read/dir.h"
#include "ctf/write/store.h"
#include "recover/memory.h"

/* What the rings of one recording share. */
struct salvage {
	struct dump_memory *memory;
	struct evring_store *store;
	struct ctf_dir dir;		/* only the channels and classes, to check records by */
	uint64_t begin, latest;		/* the times that are possible */
	struct evring_recovered result;
	bool damaged;			/* something that should be there could not be read */
	bool has_uncounted_loss;	/* a ring's counters are among that */
};

/* Only a failure to write is an error. */
int evring_salvage_ring(struct salvage *salvage, const struct evring_dump_channel *channel,
			const struct evring_dump_ring *described);

#endif
