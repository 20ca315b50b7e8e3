/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A channel: rules, and a ring on each CPU for the events that they select. */
#ifndef _EVRING_CHANNEL_H
#define _EVRING_CHANNEL_H

#include <linux/workqueue.h>
#include <linux/xarray.h>
#include "ring/buffer.h"

struct evring_channel {
	struct evring_session *session;
	u32 id;
	u32 context;
	unsigned long nr_pages;
	unsigned long flush_period;	/* in jiffies */
	struct delayed_work flush_work;
	struct evring_crash *crash;

	/* Constant once the session runs */
	struct list_head rules;
	unsigned int nr_rules, nr_tests;
	bool times_activities;

	/* Under evring_lock */
	struct list_head running_link;
	struct xarray bindings;		/* by record id */
	u32 nr_bindings;
	size_t filter_memory;
	bool incomplete;		/* it lacks events that no counter tells of */

	struct evring_ring *rings[];	/* by CPU; NULL for one that is not possible */
};

int evring_channels_init(void);
void evring_channels_exit(void);
u64 evring_memory_left(void);

struct evring_channel *evring_channel_create(const struct evring_ioc_channel *request, u32 id);
void evring_channel_start_timer(struct evring_channel *channel);
void evring_channel_flush(struct evring_channel *channel);
void evring_channel_stop(struct evring_channel *channel);
void evring_channel_free(struct evring_channel *channel);

#endif
