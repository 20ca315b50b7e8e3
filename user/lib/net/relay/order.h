/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From datagrams that were lost, doubled and shuffled to whole messages, in order. */
#ifndef EVRING_LIB_NET_RELAY_ORDER_H
#define EVRING_LIB_NET_RELAY_ORDER_H

#include <sys/queue.h>
#include "net/relay/intake.h"

TAILQ_HEAD(net_messages, net_message);

/* Start with evring_net_order_init(). */
struct net_order {
	struct net_intake *intake;
	struct net_messages partial;	/* the one that got a part last comes last */
	struct net_messages held;	/* whole packets, as their sender numbered them */
	unsigned int nr_partial, nr_held;
	size_t partial_size, held_size;
};

void evring_net_order_init(struct net_order *order, struct net_intake *intake);
/* @frame is sound, and @part has the @size that it should. */
int evring_net_order_take(struct net_order *order, const struct net_frame *frame, const void *part,
			  size_t size, uint64_t now);
/* Give up on the gaps that have lasted too long by @now. With UINT64_MAX, on all. */
int evring_net_order_pass(struct net_order *order, uint64_t now);
void evring_net_order_release(struct net_order *order);

#endif
