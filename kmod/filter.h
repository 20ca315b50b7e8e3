/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The filters and triggers of all the rules behind one binding. */
#ifndef _EVRING_FILTER_H
#define _EVRING_FILTER_H

#include <shared/filter.h>
#include "channel.h"
#include "class.h"
#include "payload.h"

/* Of several rules' verdicts, the last in this order holds. */
enum evring_verdict {
	EVRING_REJECT,
	EVRING_UNJUDGED,	/* a tested string is too long for any record */
	EVRING_RECORD,
	EVRING_TRIGGER,
};

struct evring_filters;

/* Both with evring_lock held. NULL stands for EVRING_RECORD, whatever the event. */
struct evring_filters *evring_filters_compile(struct evring_channel *channel,
					      const struct evring_class *class);
void evring_filters_free(struct evring_filters *filters, struct evring_channel *channel);

/* A test that all records pass, of a number at its offset in a site's packed struct; or NULL. */
const struct evring_filter_gate *evring_filters_gate(const struct evring_filters *filters);

enum evring_verdict evring_filters_run(const struct evring_filters *filters,
				       const struct evring_class *class,
				       const struct evring_payload *payload,
				       const struct evring_origin *origin);

#endif
