// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>
#include "base/thread.h"
#include "net/relay/order.h"

#define GAP_NS		(500 * NS_PER_MS)
#define MAX_PARTIAL	128
#define MAX_HELD	4096
/* For each of the two lists */
#define MAX_SIZE	(NET_MAX_SYMBOLS + NET_MAX_STATE)

struct net_message {
	TAILQ_ENTRY(net_message) link;
	struct net_frame frame;
	uint64_t time;			/* when it was whole */
	uint32_t nr_missing;		/* parts */
	uint8_t *has_part;		/* after @data */
	uint64_t data[];
};

void evring_net_order_init(struct net_order *order, struct net_intake *intake)
{
	*order = (struct net_order){ .intake = intake };
	TAILQ_INIT(&order->partial);
	TAILQ_INIT(&order->held);
}

static struct net_message *take_partial(struct net_order *order, struct net_message *message)
{
	TAILQ_REMOVE(&order->partial, message, link);
	order->nr_partial--;
	order->partial_size -= message->frame.size;
	return message;
}

static struct net_message *take_held(struct net_order *order, struct net_message *message)
{
	TAILQ_REMOVE(&order->held, message, link);
	order->nr_held--;
	order->held_size -= message->frame.size;
	return message;
}

/* Packets go first, since the holes in anything else are filled when it is repeated. */
static void make_room(struct net_order *order, size_t size)
{
	while (order->nr_partial >= MAX_PARTIAL || order->partial_size + size > MAX_SIZE) {
		struct net_message *message;

		/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it is taken off the list first */
		TAILQ_FOREACH(message, &order->partial, link)
			if (message->frame.type == NET_PACKET)
				break;
		free(take_partial(order, message ?: TAILQ_FIRST(&order->partial)));
		/* NOLINTEND(clang-analyzer-unix.Malloc) */
	}
}

/* The message that @frame is part of, in no list. */
static struct net_message *find_message(struct net_order *order, const struct net_frame *frame)
{
	uint32_t nr_parts = howmany(frame->size, NET_PART_SIZE);
	struct net_message *message;

	TAILQ_FOREACH_REVERSE(message, &order->partial, net_messages, link)
		if (message->frame.number == frame->number && message->frame.type == frame->type &&
		    message->frame.size == frame->size)
			return take_partial(order, message);
	make_room(order, frame->size);
	message = calloc(1, sizeof(*message) + frame->size + nr_parts);
	if (message) {
		message->frame = *frame;
		message->nr_missing = nr_parts;
		message->has_part = (uint8_t *)message->data + frame->size;
	}
	return message;
}

static int deliver(struct net_order *order, struct net_message *message)
{
	int err = evring_net_intake_take(order->intake, &message->frame, message->data);

	free(message);
	return err;
}

static bool is_described(const struct net_order *order, const struct net_message *message)
{
	return order->intake->store && message->frame.needs <= order->intake->state_number;
}

static bool follows(const struct net_order *order, const struct net_message *message)
{
	const struct evring_packet *packet = (const void *)message->data;

	return message->frame.size < sizeof(*packet) ||
	       packet->sequence <= evring_net_intake_expects(order->intake, packet);
}

/* A stream's packets are numbered in order, so only the first of all need be looked at. */
int evring_net_order_pass(struct net_order *order, uint64_t now)
{
	int err = 0;

	while (!err && order->nr_held) {
		struct net_message *first = TAILQ_FIRST(&order->held);
		bool must_go = now == UINT64_MAX || order->nr_held > MAX_HELD ||
			       order->held_size > MAX_SIZE;

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): as in make_room() */
		if (!is_described(order, first) && must_go)
			free(take_held(order, first));
		else if (is_described(order, first) &&
			 (must_go || follows(order, first) || now >= first->time + GAP_NS))
			err = deliver(order, take_held(order, first));
		else
			break;
	}
	return err;
}

static void hold(struct net_order *order, struct net_message *message)
{
	struct net_message *before;

	TAILQ_FOREACH_REVERSE(before, &order->held, net_messages, link)
		if (before->frame.number <= message->frame.number)
			break;
	if (before)
		TAILQ_INSERT_AFTER(&order->held, before, message, link);
	else
		TAILQ_INSERT_HEAD(&order->held, message, link);
	order->nr_held++;
	order->held_size += message->frame.size;
}

static bool is_known(const struct net_intake *intake, const struct net_frame *frame)
{
	return !frame->size ||
	       (frame->type == NET_STATE && frame->number <= intake->state_number) ||
	       (frame->type == NET_SYMBOLS && frame->number <= intake->symbols_number);
}

int evring_net_order_take(struct net_order *order, const struct net_frame *frame, const void *part,
			  size_t size, uint64_t now)
{
	struct net_message *message;

	if (is_known(order->intake, frame))
		return 0;
	message = find_message(order, frame);
	if (!message)
		return evring_no_memory();
	memcpy((uint8_t *)message->data + frame->offset, part, size);
	message->nr_missing -= !message->has_part[frame->offset / NET_PART_SIZE];
	message->has_part[frame->offset / NET_PART_SIZE] = true;
	message->time = now;
	if (message->nr_missing) {
		TAILQ_INSERT_TAIL(&order->partial, message, link);
		order->nr_partial++;
		order->partial_size += frame->size;
		return 0;
	}
	if (frame->type == NET_PACKET) {
		hold(order, message);
	} else {
		int err = deliver(order, message);

		if (err)
			return err;
	}
	return evring_net_order_pass(order, now);
}

static void free_all(struct net_messages *list)
{
	for (struct net_message *message = TAILQ_FIRST(list), *next; message; message = next) {
		next = TAILQ_NEXT(message, link);
		free(message);
	}
}

void evring_net_order_release(struct net_order *order)
{
	free_all(&order->partial);
	free_all(&order->held);
}
