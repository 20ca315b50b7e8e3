// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A relay's own thread: it listens, and starts and reaps a thread for each sender. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include "base/thread.h"
#include "formats/heph/layout.h"
#include "formats/output.h"
#include "net/relay/relay.h"

#define REAP_MS		1000
/* Before the other listeners get their turn */
#define BATCH		256
/* Descriptors for all but the senders */
#define OWN_FILES	24

struct evring_relay *evring_relay_new(const struct evring_relay_options *options)
{
	struct evring_relay *relay;

	if (options->flags & ~(EVRING_RELAY_INSECURE | EVRING_RELAY_DECRYPT)) {
		evring_fail(EINVAL, "unknown relay flags; start from EVRING_RELAY_DEFAULTS");
		return NULL;
	}
	relay = calloc(1, sizeof(*relay));
	if (!relay) {
		evring_no_memory();
		return NULL;
	}
	relay->options = *options;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->peer_finished, NULL);
	relay->ending = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (relay->ending >= 0)
		return relay;
	evring_fail(errno, "cannot make an eventfd: %m");
	free(relay);
	return NULL;
}

static int open_outputs(struct evring_relay *relay, const char *path)
{
	if (relay->options.report) {
		relay->reports = evring_backlog_for_reports(&relay->options);
		if (!relay->reports)
			return -errno;
	}
	if (relay->options.parquet) {
		relay->exporter = evring_exporter_start(&relay->options, path, relay->reports);
		if (!relay->exporter)
			return -errno;
	}
	if (!relay->options.print)
		return 0;
	relay->events = evring_backlog_for_events(&relay->options, relay->reports);
	return relay->events ? 0 : -errno;
}

static int close_outputs(struct evring_relay *relay)
{
	int unexported = evring_exporter_stop(relay->exporter);
	int err = evring_backlog_close(relay->events) ?: unexported;

	relay->exporter = NULL;
	evring_backlog_close(relay->reports);
	relay->events = NULL;
	relay->reports = NULL;
	return err;
}

static void close_trace_dir(struct evring_relay *relay)
{
	if (!relay->trace_dir)
		return;
	evring_quota_release(&relay->quota);
	evring_trace_dir_close(relay->trace_dir);
	relay->trace_dir = NULL;
}

void evring_relay_free(struct evring_relay *relay)
{
	if (!relay)
		return;
	for (unsigned int i = 0; i < relay->nr_listeners; i++)
		close(relay->listeners[i].fd);
	close_outputs(relay);
	close_trace_dir(relay);
	close(relay->ending);
	pthread_cond_destroy(&relay->peer_finished);
	pthread_mutex_destroy(&relay->lock);
	free(relay);
}

const char *evring_relay_listen(struct evring_relay *relay, const char *url)
{
	struct net_listener *listener = &relay->listeners[relay->nr_listeners];
	bool may_be_open = relay->options.key || relay->options.flags & EVRING_RELAY_INSECURE;
	int fd;

	if (relay->nr_listeners == NET_MAX_LISTENERS) {
		evring_fail(EINVAL, "a relay listens on at most %d addresses", NET_MAX_LISTENERS);
		return NULL;
	}
	if (evring_address_resolve(&listener->address, url, true))
		return NULL;
	if (may_be_open || evring_address_is_loopback(&listener->address))
		fd = evring_address_listen(&listener->address);
	else
		fd = evring_fail(EINVAL, "on %s, anyone could write to this disk; %s", url,
				 "give the relay and its senders a --key-file, or add --insecure");
	evring_address_release(&listener->address);
	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	listener->fd = fd;
	relay->nr_listeners++;
	return listener->address.url;
}

struct net_peer *evring_peer_new(struct evring_relay *relay, int fd, bool datagrams,
				 const struct net_origin *origin)
{
	struct net_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->bell = datagrams ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	if (datagrams && peer->bell < 0) {
		free(peer);
		return NULL;
	}
	peer->relay = relay;
	peer->fd = fd;
	peer->datagrams = datagrams;
	peer->origin = *origin;
	evring_net_name_origin(origin, peer->name);
	cds_wfcq_init(&peer->head, &peer->tail);
	peer->intake.options = &relay->options;
	peer->intake.trace_dir = relay->trace_dir;
	peer->intake.address = peer->name;
	peer->intake.lease.quota = &relay->quota;
	peer->intake.echo.backlog = relay->events;
	return peer;
}

void evring_peer_free(struct net_peer *peer)
{
	while (!cds_wfcq_empty(&peer->head, &peer->tail))
		free(cds_wfcq_dequeue_blocking(&peer->head, &peer->tail));
	cds_wfcq_destroy(&peer->head, &peer->tail);
	evring_net_intake_release(&peer->intake);
	if (peer->datagrams)
		close(peer->bell);
	else if (peer->fd >= 0)
		close(peer->fd);
	free(peer);
}

static void *serve(void *argument)
{
	struct net_peer *peer = argument;
	struct evring_relay *relay = peer->relay;

	(peer->datagrams ? evring_peer_serve_datagrams : evring_peer_serve_stream)(peer);
	evring_lease_end(&peer->intake.lease);
	pthread_mutex_lock(&relay->lock);
	if (!peer->datagrams) {
		close(peer->fd);
		peer->fd = -1;
	}
	peer->finished = true;
	pthread_cond_broadcast(&relay->peer_finished);
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

/* Free the peers that have finished, or wait for @all. */
static void reap(struct evring_relay *relay, bool all)
{
	struct net_peer *peer, *next;

	pthread_mutex_lock(&relay->lock);
	for (peer = LIST_FIRST(&relay->peers); peer; peer = next) {
		while (all && !peer->finished)
			pthread_cond_wait(&relay->peer_finished, &relay->lock);
		next = LIST_NEXT(peer, link);
		if (!peer->finished)
			continue;
		LIST_REMOVE(peer, link);
		relay->nr_peers--;
		pthread_join(peer->thread, NULL);
		evring_peer_free(peer);
	}
	pthread_mutex_unlock(&relay->lock);
}

/* At most one a second, since anyone can cause them. */
static void complain(struct evring_relay *relay, const struct net_origin *origin, const char *why)
{
	struct net_peer stranger = { .relay = relay };
	uint64_t now = evring_monotonic_ns();

	if (now < relay->next_complaint)
		return;
	relay->next_complaint = now + NS_PER_SECOND;
	evring_net_name_origin(origin, stranger.name);
	evring_peer_say(&stranger, "refused: %s", why);
}

/* Each has a socket and a folder, and opens two more files at a time. */
static unsigned int max_senders(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return NET_MAX_SENDERS;
	return MIN(NET_MAX_SENDERS, (MAX(limit.rlim_cur, OWN_FILES + 4) - OWN_FILES) / 4);
}

static bool has_place(struct evring_relay *relay, const struct net_origin *origin)
{
	char name[INET6_ADDRSTRLEN];
	const struct net_peer *peer;
	unsigned int count = 0;

	reap(relay, false);
	evring_net_name_origin(origin, name);
	LIST_FOREACH(peer, &relay->peers, link)
		count += !strcmp(peer->name, name);
	return relay->nr_peers < max_senders() && count < NET_MAX_FROM_ADDRESS;
}

/* After a failure, @peer is the caller's to free. */
static bool start_peer(struct evring_relay *relay, struct net_peer *peer)
{
	bool started = has_place(relay, &peer->origin);

	pthread_mutex_lock(&relay->lock);
	started = started && !evring_thread_start(&peer->thread, serve, peer);
	if (started) {
		LIST_INSERT_HEAD(&relay->peers, peer, link);
		relay->nr_peers++;
	}
	pthread_mutex_unlock(&relay->lock);
	if (!started)
		complain(relay, &peer->origin, evring_net_refusal(NET_BUSY));
	return started;
}

static void accept_connection(struct evring_relay *relay, int listener)
{
	struct net_origin origin = { .size = sizeof(origin.address) };
	int fd = accept4(listener, (void *)&origin.address, &origin.size, SOCK_CLOEXEC);
	struct net_peer *peer = fd < 0 ? NULL : evring_peer_new(relay, fd, false, &origin);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		complain(relay, &origin, "too many files are open; raise 'ulimit -n'");
		evring_sleep_until(evring_monotonic_ns() + 10 * NS_PER_MS);
	}
	if (fd < 0 || (peer && start_peer(relay, peer)))
		return;
	evring_net_reply(fd, NULL, (struct net_reply){ .answer = NET_BUSY });
	if (peer)
		evring_peer_free(peer);
	else
		close(fd);
}

/* A recording is known by its UUID, and with no @frame, Heph's packets by their origin. */
static struct net_peer *find_peer(struct evring_relay *relay, const struct net_origin *origin,
				  const struct net_frame *frame)
{
	struct net_peer *peer;

	pthread_mutex_lock(&relay->lock);
	LIST_FOREACH(peer, &relay->peers, link)
		if (peer->datagrams && !peer->finished && peer->is_heph == !frame &&
		    (frame ? !memcmp(peer->intake.uuid, frame->uuid, sizeof(frame->uuid)) :
			     !memcmp(&peer->origin.address, &origin->address, origin->size)))
			break;
	pthread_mutex_unlock(&relay->lock);
	return peer;
}

static struct net_peer *admit(struct evring_relay *relay, int fd, const struct net_origin *origin,
			      const struct net_frame *frame, const struct net_signer *signer)
{
	struct net_peer *peer = evring_peer_new(relay, fd, true, origin);

	if (!peer)
		return NULL;
	peer->is_heph = !frame;
	peer->signer = *signer;
	if ((!frame || !evring_peer_claim(peer, frame->uuid)) && start_peer(relay, peer))
		return peer;
	evring_peer_free(peer);
	return NULL;
}

static void route_frame(struct evring_relay *relay, int fd, const struct net_origin *origin,
			const struct net_frame *frame, size_t size)
{
	struct net_peer *peer = find_peer(relay, origin, frame);
	struct net_signer signer = {};
	enum net_answer answer;

	if (!peer && evring_net_signer_init(&signer, relay->options.key, frame->uuid))
		return;
	answer = evring_net_verify(peer ? &peer->signer : &signer, frame, frame + 1,
				   size - sizeof(*frame));
	if (!answer && frame->type != NET_HELLO) {
		peer = peer ?: admit(relay, fd, origin, frame, &signer);
		if (peer)
			evring_peer_push(peer, frame, size);
		return;
	}
	if (!answer && !peer && !has_place(relay, origin))
		answer = NET_BUSY;
	if (answer) {
		complain(relay, origin, evring_net_refusal(answer));
	} else {
		answer = evring_quota_check(&relay->quota, frame->uuid);
		if (answer)
			complain(relay, origin, evring_error());
	}
	if (frame->type == NET_HELLO)
		evring_net_reply(fd, origin, (struct net_reply){ .answer = answer });
}

static void route_heph(struct evring_relay *relay, int fd, const struct net_origin *origin,
		       const void *data, size_t size)
{
	struct net_reply refusal = { .answer = relay->options.key ? NET_WANTS_KEY : NET_BUSY };
	struct net_peer *peer = find_peer(relay, origin, NULL);

	if (relay->options.key)
		complain(relay, origin, "Heph packets cannot be signed, and the relay has a key");
	else if (!peer)
		peer = admit(relay, fd, origin, NULL, &(struct net_signer){});
	if (peer)
		evring_peer_push(peer, data, size);
	else if (size >= sizeof(refusal))
		evring_net_reply(fd, origin, refusal);
}

static void route(struct evring_relay *relay, int fd, const struct net_origin *origin,
		  const void *data, size_t size)
{
	const char *fault;

	if (size >= HEPH_FRAME_SIZE && evring_net_heph_size(data)) {
		route_heph(relay, fd, origin, data, size);
		return;
	}
	fault = evring_net_datagram_fault(data, size);
	if (fault)
		complain(relay, origin, fault);
	else
		route_frame(relay, fd, origin, data, size);
}

static void receive_datagrams(struct evring_relay *relay, int fd, unsigned int limit)
{
	uint64_t data[howmany(EVRING_MAX_DATAGRAM, sizeof(uint64_t))];

	while (limit--) {
		struct net_origin origin = {};
		ssize_t size = evring_net_receive(fd, data, sizeof(data), &origin);

		if (size < 0)
			break;
		route(relay, fd, &origin, data, size);
	}
}

int evring_relay_open(struct evring_relay *relay, const char *path)
{
	int err;

	if (relay->trace_dir)
		return evring_fail(EBUSY, "the relay has a folder already");
	relay->trace_dir = evring_trace_dir_open(path);
	if (!relay->trace_dir)
		return -errno;
	evring_quota_init(&relay->quota, relay->trace_dir, relay->options.keep_free);
	err = open_outputs(relay, path);
	if (err) {
		close_outputs(relay);
		close_trace_dir(relay);
	}
	return err;
}

int evring_relay_run(struct evring_relay *relay, int stop_fd)
{
	struct pollfd waits[NET_MAX_LISTENERS + 1] = { { stop_fd, POLLIN, 0 } };
	uint64_t next_reap = 0;

	if (!relay->trace_dir)
		return evring_fail(EINVAL, "the relay has no folder; call evring_relay_open()");
	for (unsigned int i = 0; i < relay->nr_listeners; i++)
		waits[i + 1] = (struct pollfd){ relay->listeners[i].fd, POLLIN, 0 };
	while (!waits[0].revents) {
		if (evring_monotonic_ns() >= next_reap) {
			reap(relay, false);
			next_reap = evring_monotonic_ns() + REAP_MS * NS_PER_MS;
		}
		if (poll(waits, relay->nr_listeners + 1, relay->nr_peers ? REAP_MS : -1) <= 0)
			continue;
		for (unsigned int i = 0; i < relay->nr_listeners; i++) {
			if (!waits[i + 1].revents)
				continue;
			/* At the stop, what has arrived is still taken. */
			if (relay->listeners[i].address.datagrams)
				receive_datagrams(relay, waits[i + 1].fd,
						  waits[0].revents ? BATCH * BATCH : BATCH);
			else if (!waits[0].revents)
				accept_connection(relay, waits[i + 1].fd);
		}
	}
	eventfd_write(relay->ending, 1);
	reap(relay, true);
	return close_outputs(relay);
}
