/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The link from a class to a channel that selects it, which holds all that a writer needs. */
#ifndef _EVRING_BINDING_H
#define _EVRING_BINDING_H

#include "model/class.h"
#include "ring/ring.h"

struct evring_channel;
struct evring_deadlines;
struct evring_filters;
struct evring_flight;

struct evring_class_loss {
	u64 count[EVRING_LOSS_BY_CLASS];
} __aligned(32);

/* Constant once it is visible to writers. */
struct evring_binding {
	struct evring_ring **rings;		/* the channel's, by CPU */
	struct evring_record_type type;
	u32 context;
	u32 channel_bit;			/* by its channel's id */
	u64 context_size;			/* if the context is plain */
	struct evring_filters *filters;		/* NULL to record all, and trigger on none */
	struct hlist_node link;			/* in the class */
	struct evring_class_loss __percpu *lost;
	struct evring_flight *flight;		/* which a trigger freezes */
	const unsigned long *tasks;		/* a bit for each followed tid, or NULL */
	struct pid *consumer;			/* the process that opened the session */
	struct evring_deadlines *deadlines;	/* for a start or a stop, if a rule times any */
	struct evring_class *class;

	/* Writers use none of these */
	u64 lost_unwatched;			/* under evring_lock */
	struct evring_channel *channel;
};

/* A writer sets this after it has counted in a class's @unwatched. */
extern bool evring_unwatched_pending;

#endif
