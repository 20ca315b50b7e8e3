/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the filters of a channel's rules into what writers run for one class. */
#ifndef _EVRING_FILTER_COMPILE_H
#define _EVRING_FILTER_COMPILE_H

#include "control/channel.h"
#include "write/filter.h"

/* Both with evring_lock held. NULL stands for EVRING_RECORD, whatever the event. */
struct evring_filters *evring_filters_compile(struct evring_channel *channel,
					      const struct evring_class *class);
void evring_filters_free(struct evring_filters *filters, struct evring_channel *channel);

/* A test that all records pass, of a number at its offset in a site's packed struct; or NULL. */
const struct evring_filter_gate *evring_filters_gate(const struct evring_filters *filters);

#endif
