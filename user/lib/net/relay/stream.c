// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A sender's TCP connection. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include "base/thread.h"
#include "formats/heph/layout.h"
#include "net/relay/relay.h"

/* For the whole of its first frame, so that idle connections cannot use up the places. */
#define HELLO_NS	(10 * NS_PER_SECOND)
/* Between two bytes of a message */
#define STALL_NS	(60 * NS_PER_SECOND)
/* For the rest, once a sender has said that it is ending */
#define ENDING_NS	(5 * NS_PER_SECOND)
#define READ_SIZE	(64 << 10)

struct connection {
	struct net_peer *peer;
	struct net_heph heph;
	uint64_t deadline;		/* or 0 */
	uint8_t *data;			/* of the message */
	size_t capacity;
	size_t ahead_at, ahead_end;	/* what was read beyond it */
	uint8_t ahead[READ_SIZE];
};

/* Wait for bytes, for @patience ns unless that is 0, and read up to @size. */
static long read_some(struct connection *connection, void *to, size_t size, uint64_t patience)
{
	struct net_peer *peer = connection->peer;
	struct pollfd waits[] = { { peer->fd, POLLIN, 0 }, { peer->relay->ending, POLLIN, 0 } };
	uint64_t now = evring_monotonic_ns();
	ssize_t got = evring_net_heph_flush(&connection->heph);

	if (got)
		return got;
	evring_peer_flush(peer);
	if (connection->deadline)
		patience = MAX(connection->deadline, now + 1) - now;
	if (poll(waits, 2, patience ? (int)(patience / NS_PER_MS) : -1) <= 0)
		return evring_fail(ETIMEDOUT, "the sender stalled");
	if (waits[1].revents)
		return evring_fail(ECANCELED, "the relay was stopped first");
	got = read(peer->fd, to, size);
	if (got > 0)
		return got;
	return evring_fail(got ? errno : ENOTCONN, "the sender went away before its end");
}

/* The first byte may take @patience. */
static int receive(struct connection *connection, void *to, size_t size, uint64_t patience)
{
	for (; size; patience = STALL_NS) {
		long got = (long)MIN(size, connection->ahead_end - connection->ahead_at);

		if (got) {
			memcpy(to, connection->ahead + connection->ahead_at, got);
			connection->ahead_at += got;
		} else if (size >= READ_SIZE / 4) {
			got = read_some(connection, to, size, patience);
		} else {
			got = read_some(connection, connection->ahead, READ_SIZE, patience);
			connection->ahead_at = 0;
			connection->ahead_end = MAX(got, 0);
			got = MIN(got, 0);
		}
		if (got < 0)
			return (int)got;
		to += got;
		size -= got;
	}
	return 0;
}

/* Fill the message's buffer from @have to @size. It grows only as the bytes come. */
static int receive_data(struct connection *connection, size_t have, size_t size)
{
	int err = 0;

	while (!err && have < size) {
		size_t end = MIN(size, MAX(connection->capacity, 2 * have + READ_SIZE));
		void *larger = end > connection->capacity ? realloc(connection->data, end) :
							    connection->data;

		if (!larger)
			return evring_no_memory();
		connection->data = larger;
		connection->capacity = MAX(connection->capacity, end);
		err = receive(connection, connection->data + have, end - have, STALL_NS);
		have = end;
	}
	return err;
}

static void serve_heph(struct connection *connection, uint8_t *start)
{
	struct net_peer *peer = connection->peer;
	bool between_packets = false;
	int err = 0;

	if (peer->relay->options.key)
		err = evring_fail(EACCES, "Heph packets cannot be signed, and the relay has a key");
	while (!err) {
		size_t size = evring_net_heph_size(start);

		if (!size) {
			err = evring_fail(EBADMSG, "what it sends is no longer Heph packets");
			break;
		}
		err = receive_data(connection, HEPH_FRAME_SIZE, size);
		if (!err) {
			memcpy(connection->data, start, HEPH_FRAME_SIZE);
			err = evring_net_heph_store(peer, &connection->heph, connection->data,
						    size);
		}
		between_packets = !err;
		if (!err)
			err = receive(connection, start, HEPH_FRAME_SIZE, 0);
	}
	if (between_packets && err == -ENOTCONN && evring_net_heph_sync(&connection->heph))
		between_packets = false;
	/* A reset is the only way to tell it. */
	if (!between_packets || err != -ENOTCONN)
		setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
	evring_net_heph_close(peer, &connection->heph,
			      between_packets && err == -ENOTCONN ? NULL : evring_error());
}

static int check_frame(struct connection *connection, const struct net_frame *frame)
{
	struct net_peer *peer = connection->peer;
	const char *fault = evring_net_frame_fault(frame);
	enum net_answer answer;
	int err;

	if (fault)
		return evring_fail(EBADMSG, "%s", fault);
	/* Only a sender that has shown its key gets memory for a message. */
	if (peer->has_uuid ? frame->offset || memcmp(frame->uuid, peer->intake.uuid, 16) != 0 :
			     frame->type != NET_HELLO)
		return evring_fail(EBADMSG, "a frame is out of place");
	err = peer->has_uuid ? receive_data(connection, 0, frame->size) :
	      evring_net_signer_init(&peer->signer, peer->relay->options.key, frame->uuid);
	if (err)
		return err;
	answer = evring_net_verify(&peer->signer, frame, connection->data, frame->size);
	peer->receipt.answer = answer;
	return answer ? evring_fail(EACCES, "%s", evring_net_refusal(answer)) : 0;
}

static int greet(struct connection *connection, struct net_frame *frame)
{
	struct net_peer *peer = connection->peer;
	int err = frame->magic != NET_MAGIC ? 0 :
		  receive(connection, (uint8_t *)frame + HEPH_FRAME_SIZE,
			  sizeof(*frame) - HEPH_FRAME_SIZE, 0);

	if (!err)
		err = check_frame(connection, frame);
	if (!err) {
		peer->receipt.answer = evring_quota_check(&peer->relay->quota, frame->uuid);
		err = peer->receipt.answer ? -EACCES : 0;
	}
	if (!err)
		err = evring_peer_claim(peer, frame->uuid);
	if (!err)
		evring_net_reply(peer->fd, NULL, peer->receipt);
	connection->deadline = 0;
	return err;
}

static void serve_frames(struct connection *connection, struct net_frame *frame)
{
	struct net_peer *peer = connection->peer;
	struct net_intake *intake = &peer->intake;
	int err = greet(connection, frame);

	while (!err && !evring_net_intake_is_whole(intake)) {
		err = receive(connection, frame, sizeof(*frame), intake->closed ? ENDING_NS : 0);
		if (!err)
			err = check_frame(connection, frame);
		if (!err)
			err = evring_net_intake_take(intake, frame, connection->data);
		if (!err)
			evring_peer_announce(peer);
	}
	if (!intake->store && err != -ENOTCONN && err != -ECANCELED)
		evring_peer_say(peer, "refused: %s", evring_error());
	evring_peer_conclude(peer, evring_error());
	/* Whoever is told nothing comes again. */
	if (!err || err == -ETIMEDOUT || (err == -EACCES && !peer->has_uuid))
		evring_net_reply(peer->fd, NULL, peer->receipt);
}

void evring_peer_serve_stream(struct net_peer *peer)
{
	struct connection connection = {
		.peer = peer,
		.deadline = evring_monotonic_ns() + HELLO_NS,
		.data = malloc(READ_SIZE),
		.capacity = READ_SIZE,
	};
	struct net_frame frame = {};

	if (!connection.data || receive(&connection, &frame, HEPH_FRAME_SIZE, 0)) {
		/* A port scan, or a check that the relay is up. */
	} else if (evring_net_heph_size(&frame)) {
		connection.deadline = 0;
		serve_heph(&connection, (uint8_t *)&frame);
	} else {
		serve_frames(&connection, &frame);
	}
	free(connection.data);
}
