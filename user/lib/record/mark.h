/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_RECORD_MARK_H
#define EVRING_LIB_RECORD_MARK_H

#include <evring/evring.h>
#include "base/buffer.h"

struct evring_mark {
	char tracepoint[EVENTHEADER_NAME_MAX];
	struct eventheader header;
	uint8_t activity_ids[2][EVENTHEADER_ACTIVITY_ID_SIZE];
	unsigned int nr_activity_ids;
	struct evring_buffer metadata, payload;
	int error;
};

/* Put the event's EventHeader form in *@event, for free(). Return its size, or an error. */
long evring_mark_encode(const struct evring_mark *mark, uint8_t **event);

#endif
