// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A sender's UDP datagrams, which the relay's thread queues for it. */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <urcu/uatomic.h>
#include "base/spell.h"
#include "base/thread.h"
#include "formats/heph/layout.h"
#include "net/relay/order.h"
#include "net/relay/relay.h"

#define MAX_QUEUED	(16 << 20)
#define TICK_MS		100
/* The least time between two replies to a sender */
#define PAUSE_NS	(50 * NS_PER_MS)
/* A silent sender then gives up its place. Its trace is resumed if it speaks again. */
#define IDLE_NS		(120 * NS_PER_SECOND)
#define ENDING_NS	(2 * NS_PER_SECOND)
/* After the end, for answering repeats, and for keeping a bad sender from starting over */
#define LINGER_NS	(5 * NS_PER_SECOND)

struct mailbox {
	struct net_peer *peer;
	struct net_order order;
	struct net_heph heph;
	uint64_t nr_heph, nr_confirmed;	/* packets: all that came, and those in the last receipt */
	uint64_t heard;			/* when a datagram last came */
};

const char *evring_net_datagram_fault(const void *data, size_t size)
{
	struct net_frame frame = {};
	const char *fault;

	memcpy(&frame, data, MIN(size, sizeof(frame)));
	fault = evring_net_frame_fault(&frame);
	if (fault)
		return fault;
	if (size != sizeof(frame) + MIN(NET_PART_SIZE, frame.size - frame.offset))
		return "a datagram does not have the size that it says";
	return NULL;
}

void evring_peer_push(struct net_peer *peer, const void *data, size_t size)
{
	bool fits = uatomic_read(&peer->queued) < MAX_QUEUED;
	struct net_datagram *datagram = fits ? malloc(sizeof(*datagram) + size) : NULL;

	if (!datagram)
		return;
	cds_wfcq_node_init(&datagram->node);
	datagram->size = size;
	memcpy(datagram->data, data, size);
	uatomic_add(&peer->queued, sizeof(*datagram) + size);
	if (!cds_wfcq_enqueue(&peer->head, &peer->tail, &datagram->node))
		eventfd_write(peer->bell, 1);
}

/* Return NULL after a tick without one. Once the queue is empty, set *@stopped if so. */
static struct net_datagram *next_datagram(struct mailbox *box, bool *stopped)
{
	struct net_peer *peer = box->peer;
	struct pollfd waits[] = { { peer->bell, POLLIN, 0 }, { peer->relay->ending, POLLIN, 0 } };
	struct net_datagram *datagram;
	eventfd_t rings;

	if (cds_wfcq_empty(&peer->head, &peer->tail)) {
		evring_net_heph_flush(&box->heph);
		evring_peer_flush(peer);
		poll(waits, 2, TICK_MS);
		eventfd_read(peer->bell, &rings);
	}
	datagram = (struct net_datagram *)cds_wfcq_dequeue_blocking(&peer->head, &peer->tail);
	*stopped = !datagram && waits[1].revents;
	if (datagram) {
		uatomic_sub(&peer->queued, sizeof(*datagram) + datagram->size);
		box->heard = evring_monotonic_ns();
	}
	return datagram;
}

/* With an @err, or after one, packets are only counted. */
static int take_heph(struct mailbox *box, const struct net_datagram *datagram, int err)
{
	for (size_t at = 0, size; datagram->size - at >= HEPH_FRAME_SIZE; at += size) {
		const uint8_t *packet = datagram->data + at;

		size = evring_net_heph_size(packet);
		if (!size || size > datagram->size - at)
			break;
		box->nr_heph++;
		if (!err)
			err = evring_net_heph_store(box->peer, &box->heph, packet, size);
	}
	return err;
}

/* Heph's packets have no end, so each pause gets a receipt. */
static void confirm_heph(struct mailbox *box)
{
	struct net_reply receipt = { .answer = NET_STORED, .events = box->heph.written.nr_packets };

	if (receipt.events == box->nr_confirmed || evring_net_heph_sync(&box->heph))
		return;
	evring_net_reply(box->peer->fd, &box->peer->origin, receipt);
	box->nr_confirmed = receipt.events;
}

static int take_frame(struct mailbox *box, const struct net_datagram *datagram)
{
	const struct net_frame *frame = (const void *)datagram->data;

	return evring_net_order_take(&box->order, frame, frame + 1,
				     datagram->size - sizeof(*frame), box->heard);
}

static int receive(struct mailbox *box)
{
	const struct net_intake *intake = &box->peer->intake;
	bool stopped = false;
	int err = 0;

	while (!err && !evring_net_intake_is_whole(intake)) {
		struct net_datagram *datagram = next_datagram(box, &stopped);
		uint64_t now = evring_monotonic_ns();

		if (!datagram && !stopped && !box->heph.error && now >= box->heard + PAUSE_NS)
			confirm_heph(box);
		if (datagram && box->peer->is_heph)
			err = take_heph(box, datagram, 0);
		else if (datagram)
			err = take_frame(box, datagram);
		else if (box->heph.error)
			return evring_net_heph_flush(&box->heph);
		else if (stopped)
			return evring_fail(ECANCELED, "the relay was stopped first");
		else if (now > box->heard + (intake->closed ? ENDING_NS : IDLE_NS))
			return evring_fail(ETIMEDOUT, "the sender went silent before its end");
		free(datagram);
		if (!err)
			err = evring_net_order_pass(&box->order, now);
		if (!err)
			evring_peer_announce(box->peer);
	}
	return err;
}

static void linger(struct mailbox *box)
{
	struct net_peer *peer = box->peer;
	char count[EVRING_COUNT_SIZE];
	uint64_t next_reply = 0;
	bool stopped = false;

	while (!stopped && evring_monotonic_ns() < box->heard + LINGER_NS) {
		struct net_datagram *datagram;

		if (box->heard >= next_reply) {
			evring_net_reply(peer->fd, &peer->origin, peer->receipt);
			next_reply = box->heard + PAUSE_NS;
		}
		datagram = next_datagram(box, &stopped);
		if (datagram && peer->is_heph)
			take_heph(box, datagram, -ECANCELED);
		free(datagram);
	}
	if (peer->is_heph)
		evring_peer_say(peer, "%s Heph packets were not stored",
				evring_spell_count(count, box->nr_heph - peer->receipt.events));
}

void evring_peer_serve_datagrams(struct net_peer *peer)
{
	struct mailbox box = { .peer = peer, .heard = evring_monotonic_ns() };
	char reason[EVRING_ERROR_SIZE];
	bool quiet, cut;
	int err;

	evring_net_order_init(&box.order, &peer->intake);
	err = receive(&box);
	quiet = err == -ECANCELED || err == -ETIMEDOUT;
	/* A Heph sender that has not paused may have had more to send. */
	cut = !quiet || box.nr_confirmed != box.nr_heph;
	snprintf(reason, sizeof(reason), "%s", evring_error());
	if (quiet)
		evring_net_order_pass(&box.order, UINT64_MAX);
	peer->receipt.answer = peer->intake.lease.refusal ?: NET_FAILED;
	if (peer->is_heph)
		evring_net_heph_close(peer, &box.heph, cut ? reason : NULL);
	else if (!peer->intake.store)
		evring_peer_say(peer, "nothing was stored: %s",
				quiet ? "its description never came" : reason);
	evring_peer_conclude(peer, reason);
	evring_net_order_release(&box.order);
	if (!quiet || peer->intake.closed)
		linger(&box);
}
