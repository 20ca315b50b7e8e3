// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A packet is sent once, and the relay counts what is missing from the gaps. All
 * else is kept, and sent again to each new connection or, over UDP, now and then.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/param.h>
#include <urcu/uatomic.h>
#include "base/error.h"
#include "base/thread.h"
#include "base/url.h"
#include "net/address.h"
#include "net/link.h"
#include "net/wire.h"

/* A relay that takes no byte for this long counts as gone. */
#define PATIENCE_MS		20000
/* The rings may well hold what comes during an outage this short. */
#define BRIDGE_NS		(2 * NS_PER_SECOND)
#define RETRY_NS		(200 * NS_PER_MS)
#define FINISH_NS		(10 * NS_PER_SECOND)

#define UDP_WAIT_MS		100
#define UDP_HELLOS		5
#define UDP_ENDINGS		20
/* Between the further endings that a relay gets if it has answered before */
#define UDP_LONG_WAIT_MS	1000
#define UDP_MAX_STALE		4096
#define UDP_FIRST_COPIES	3
#define UDP_REPEAT_NS		NS_PER_SECOND
/* Large messages are repeated less often, to stay within 250 kB/s. */
#define UDP_REPEAT_NS_PER_BYTE	4000

struct kept {
	struct kept *next;
	struct net_frame frame;
	void *data;
	uint64_t due;			/* when to send it again */
};

struct evring_link {
	struct evring_remote remote;	/* first, for to_link() */
	pthread_mutex_t lock;
	struct evring_address address;
	struct net_signer signer;
	uint8_t uuid[16];
	int fd;				/* or -1 */
	bool heard;			/* from a relay, ever */
	uint64_t down_since, next_try, pace;
	uint64_t number;		/* of the last message */
	struct kept state, symbols, *last_packets;
	uint64_t events;		/* sent or not */
	struct evring_remote_totals totals;	/* read without the lock */
};

static struct evring_link *to_link(const struct evring_remote *remote)
{
	return (struct evring_link *)remote;
}

static struct net_frame new_frame(struct evring_link *link, enum net_type type, size_t size)
{
	struct net_frame frame = {
		.magic = NET_MAGIC,
		.type = type,
		.number = ++link->number,
		.needs = (type == NET_PACKET ? &link->state : &link->symbols)->frame.number,
		.size = size,
	};

	memcpy(frame.uuid, link->uuid, sizeof(frame.uuid));
	return frame;
}

/* The message is @head_size bytes at @head, which fit in its first part, and then @rest. */
static int transmit(struct evring_link *link, struct net_frame frame, const void *head,
		    size_t head_size, const void *rest)
{
	int err;

	do {
		size_t size = link->address.datagrams ?
			      MIN(NET_PART_SIZE, frame.size - frame.offset) : frame.size;
		struct iovec parts[] = {
			{ &frame, sizeof(frame) },
			{ (void *)head, head_size },
			{ (void *)rest, size - head_size },
		};

		err = evring_net_sign(&link->signer, &frame, parts + 1, 2);
		if (!err)
			err = evring_send_all(link->fd, parts, 3);
		if (link->address.datagrams)
			evring_pace(&link->pace, sizeof(frame) + size);
		rest += size - head_size;
		head_size = 0;
		frame.offset += size;
	} while (!err && frame.offset < frame.size);
	return err ? evring_fail(-err, "cannot send to %s: %m%s", link->address.url,
				 err == -ECONNREFUSED ? "; start 'evring relay' there" : "") : 0;
}

static int send_kept(struct evring_link *link, struct kept *kept)
{
	int err = kept->data ? transmit(link, kept->frame, "", 0, kept->data) : 0;

	kept->due = evring_monotonic_ns() +
		    MAX(UDP_REPEAT_NS, (uint64_t)kept->frame.size * UDP_REPEAT_NS_PER_BYTE);
	return err;
}

static int send_all_kept(struct evring_link *link)
{
	int err = send_kept(link, &link->symbols);

	if (err)
		return err;
	return send_kept(link, &link->state);
}

static int await_reply(struct evring_link *link, int ms, struct net_reply *reply)
{
	struct pollfd wait = { link->fd, POLLIN, 0 };
	ssize_t got = poll(&wait, 1, ms);

	if (!got)
		return evring_fail(ETIMEDOUT, "%s does not answer; check that it is an %s",
				   link->address.url, "'evring relay'");
	if (got > 0)
		got = recv(link->fd, reply, sizeof(*reply), MSG_DONTWAIT);
	if (got < 0)
		return evring_fail(errno, "cannot reach %s: %m; start 'evring relay' there",
				   link->address.url);
	if (got != sizeof(*reply) || reply->magic != NET_MAGIC)
		return evring_fail(EPROTO, "%s %s; check that it is an 'evring relay'",
				   link->address.url, got ? "answers strangely" : "hung up");
	link->heard = true;
	if (reply->answer > NET_STORED)
		return evring_fail(EACCES, "%s refuses: %s", link->address.url,
				   evring_net_refusal(reply->answer));
	return 0;
}

static int greet(struct evring_link *link)
{
	bool datagrams = link->address.datagrams;
	struct net_reply reply;
	int err = -ETIMEDOUT;

	for (int tries = datagrams ? UDP_HELLOS : 1; tries && err == -ETIMEDOUT; tries--) {
		err = transmit(link, new_frame(link, NET_HELLO, 0), "", 0, "");
		if (!err)
			err = await_reply(link, datagrams ? UDP_WAIT_MS : PATIENCE_MS, &reply);
	}
	/* The relay may yet come, so only at the end is silence an error. */
	return datagrams && err == -ETIMEDOUT ? 0 : err;
}

/* Return @err. A datagram socket has nothing to mend. */
static int hang_up_after(struct evring_link *link, int err)
{
	if (err && link->fd >= 0 && !link->address.datagrams) {
		close(link->fd);
		link->fd = -1;
		link->down_since = link->down_since ?: evring_monotonic_ns();
	}
	return err;
}

static int call(struct evring_link *link)
{
	int fd = evring_address_connect(&link->address, PATIENCE_MS);
	int err;

	if (fd < 0)
		return fd;
	link->fd = fd;
	err = greet(link);
	if (!err)
		err = send_all_kept(link);
	return hang_up_after(link, err);
}

/* Try to be connected, and wait for that up to @deadline. */
static bool reconnect(struct evring_link *link, uint64_t deadline)
{
	while (link->fd < 0) {
		uint64_t began = evring_monotonic_ns(), ended;

		if (began < link->next_try) {
			if (link->next_try > deadline)
				return false;
			evring_sleep_until(link->next_try);
			continue;
		}
		call(link);
		/* Most of the time is left for draining, however long a try takes. */
		ended = evring_monotonic_ns();
		link->next_try = ended + MAX(RETRY_NS, 2 * (ended - began));
	}
	return true;
}

static void link_release(struct evring_remote *remote)
{
	struct evring_link *link = to_link(remote);

	for (struct kept *kept = link->last_packets, *next; kept; kept = next) {
		next = kept->next;
		free(kept);
	}
	if (link->fd >= 0)
		close(link->fd);
	free(link->state.data);
	free(link->symbols.data);
	evring_address_release(&link->address);
	pthread_mutex_destroy(&link->lock);
	free(link);
}

static struct evring_remote *link_open(const char *url, const uint8_t uuid[16],
				       const struct evring_key *key)
{
	struct evring_link *link = calloc(1, sizeof(*link));
	int err;

	if (!link) {
		evring_no_memory();
		return NULL;
	}
	link->fd = -1;
	pthread_mutex_init(&link->lock, NULL);
	memcpy(link->uuid, uuid, sizeof(link->uuid));
	err = evring_address_resolve(&link->address, url, false);
	if (!err)
		err = evring_net_signer_init(&link->signer, key, uuid);
	if (!err)
		err = call(link);
	if (!err)
		return &link->remote;
	link_release(&link->remote);
	errno = -err;
	return NULL;
}

static int link_post(struct evring_remote *remote, enum evring_remote_part part, void *data,
		     size_t size)
{
	struct evring_link *link = to_link(remote);
	enum net_type type = part == EVRING_REMOTE_STATE ? NET_STATE : NET_SYMBOLS;
	struct kept *kept = type == NET_STATE ? &link->state : &link->symbols;
	size_t limit = type == NET_STATE ? NET_MAX_STATE : NET_MAX_SYMBOLS;
	int copies = link->address.datagrams ? UDP_FIRST_COPIES : 1;

	if (size > limit) {
		free(data);
		return evring_fail(E2BIG, "a relay takes at most %zu MiB of %s; %s", limit >> 20,
				   type == NET_STATE ? "classes" : "symbols", "write to a folder");
	}
	pthread_mutex_lock(&link->lock);
	free(kept->data);
	kept->data = data;
	kept->frame = new_frame(link, type, size);
	while (copies-- && link->fd >= 0)
		hang_up_after(link, send_kept(link, kept));
	pthread_mutex_unlock(&link->lock);
	return 0;
}

/* A stream's last packet has its final counts, so it is sent by link_finish(). */
static int keep_last(struct evring_link *link, const struct net_frame *frame,
		     const struct evring_packet *header, const void *body)
{
	struct kept *kept = malloc(sizeof(*kept) + frame->size);

	if (!kept)
		return evring_no_memory();
	*kept = (struct kept){ link->last_packets, *frame, kept + 1, 0 };
	memcpy(mempcpy(kept->data, header, sizeof(*header)), body, frame->size - sizeof(*header));
	link->last_packets = kept;
	return 0;
}

static void repeat_if_due(struct evring_link *link, struct kept *kept)
{
	if (link->address.datagrams && evring_monotonic_ns() >= kept->due)
		send_kept(link, kept);
}

/* The first write to a connection that the relay has closed would seem to work. */
static void notice_hangup(struct evring_link *link)
{
	struct pollfd wait = { link->fd, POLLRDHUP, 0 };

	if (!link->address.datagrams && poll(&wait, 1, 0) > 0)
		hang_up_after(link, -EPIPE);
}

static bool deliver(struct evring_link *link, const struct net_frame *frame,
		    const struct evring_packet *header, const void *body)
{
	notice_hangup(link);
	repeat_if_due(link, &link->symbols);
	repeat_if_due(link, &link->state);
	for (int tries = link->address.datagrams ? 1 : 2; tries; tries--) {
		if (!reconnect(link, link->down_since + BRIDGE_NS))
			break;
		if (!hang_up_after(link, transmit(link, *frame, header, sizeof(*header), body))) {
			link->down_since = 0;
			return true;
		}
	}
	return false;
}

static int link_send(struct evring_remote *remote, const struct evring_packet *header,
		     const void *body)
{
	struct evring_link *link = to_link(remote);
	struct net_frame frame;
	int err = 0;

	pthread_mutex_lock(&link->lock);
	frame = new_frame(link, NET_PACKET, header->packet_size / 8);
	link->events += header->nr_events;
	if (header->flags & EVRING_PACKET_LAST)
		err = keep_last(link, &frame, header, body);
	else if (!deliver(link, &frame, header, body))
		uatomic_add(&link->totals.lost_network, header->nr_events);
	pthread_mutex_unlock(&link->lock);
	return err;
}

static int send_end(struct evring_link *link, int patience_ms, struct net_reply *reply)
{
	bool datagrams = link->address.datagrams;
	int err = datagrams ? send_all_kept(link) : 0;

	for (struct kept *kept = link->last_packets; kept && !err; kept = kept->next)
		err = send_kept(link, kept);
	while (!err && reply->answer != NET_STORED)
		err = await_reply(link, patience_ms, reply);
	return hang_up_after(link, err);
}

/* The socket may hold a refusal from an outage that is over, or about to be. */
static int end_datagrams(struct evring_link *link, struct net_reply *reply)
{
	int err = -ETIMEDOUT;

	for (int tries = UDP_ENDINGS; tries; tries--) {
		for (int left = UDP_MAX_STALE; left; left--)
			if (recv(link->fd, NULL, 0, MSG_DONTWAIT) < 0 && errno == EAGAIN)
				break;
		err = send_end(link, UDP_WAIT_MS, reply);
		if (!err || err == -EACCES)
			break;
		if (err != -ETIMEDOUT)
			evring_sleep_until(evring_monotonic_ns() + UDP_WAIT_MS * NS_PER_MS);
	}
	/* A relay that is there may be waiting for its disk. */
	for (int ms = 0; ms < PATIENCE_MS && link->heard && err == -ETIMEDOUT;
	     ms += UDP_LONG_WAIT_MS)
		err = send_end(link, UDP_LONG_WAIT_MS, reply);
	return err;
}

static int fail_for_silence(const struct evring_link *link)
{
	const char *what = link->heard ? "fell silent, and may not have stored everything" :
					 "never answered, and may have stored nothing";

	return evring_fail(ETIMEDOUT, "%s %s; check that 'evring relay' runs there, %s",
			   link->address.url, what, "and that no firewall drops its answers");
}

static int link_finish(struct evring_remote *remote)
{
	struct evring_link *link = to_link(remote);
	uint64_t deadline = evring_monotonic_ns() + FINISH_NS;
	struct net_reply reply = {};
	int err = -ETIMEDOUT;

	if (link->address.datagrams) {
		err = end_datagrams(link, &reply);
		if (err == -ETIMEDOUT)
			return fail_for_silence(link);
	} else {
		link->next_try = 0;
		while (err && evring_monotonic_ns() < deadline && reconnect(link, deadline))
			err = send_end(link, PATIENCE_MS, &reply);
	}
	if (err)
		return evring_fail(-err, "the relay's trace is incomplete: %s", evring_error());
	reply.events = MIN(reply.events, link->events);
	reply.lost_io = MIN(reply.lost_io, link->events - reply.events);
	link->totals = (struct evring_remote_totals){
		link->events - reply.events - reply.lost_io, reply.lost_io
	};
	return 0;
}

static void link_totals(const struct evring_remote *remote, struct evring_remote_totals *totals)
{
	const struct evring_link *link = to_link(remote);

	totals->lost_network = uatomic_read(&link->totals.lost_network);
	totals->lost_io = link->totals.lost_io;
}

static const struct evring_remote_ops link_ops = {
	.open = link_open,
	.post = link_post,
	.send = link_send,
	.finish = link_finish,
	.totals = link_totals,
	.release = link_release,
};

const struct evring_remote_ops *evring_link_for(const char *path)
{
	return evring_is_url(path) ? &link_ops : NULL;
}
