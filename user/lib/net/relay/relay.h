/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The inside of a relay. Each sender has a thread, which alone touches its trace. */
#ifndef EVRING_LIB_NET_RELAY_RELAY_H
#define EVRING_LIB_NET_RELAY_RELAY_H

#include <sys/queue.h>
#include <urcu/wfcqueue.h>
#include "net/address.h"
#include "net/relay/exporter.h"
#include "net/relay/intake.h"
#include "net/relay/origin.h"

#define NET_MAX_SENDERS		256
/* So that one machine cannot take all places */
#define NET_MAX_FROM_ADDRESS	128
#define NET_MAX_LISTENERS	8

struct net_listener {
	struct evring_address address;
	int fd;
};

struct net_peer {
	LIST_ENTRY(net_peer) link;
	struct evring_relay *relay;
	pthread_t thread;
	int fd;				/* its connection, or the listener of its datagrams */
	bool datagrams, is_heph;
	char name[INET6_ADDRSTRLEN];
	struct net_origin origin;
	struct net_signer signer;

	/* Under the relay's lock */
	bool has_uuid, finished;

	/* Datagrams, from the relay's thread */
	struct cds_wfcq_head head;
	struct cds_wfcq_tail tail;
	unsigned long queued;		/* bytes */
	int bell;			/* an eventfd */

	struct net_intake intake;
	bool announced, warned_of_disk, warned_of_echo;
	struct net_reply receipt;	/* once its answer is not NET_WELCOME */
};

struct net_datagram {
	struct cds_wfcq_node node;
	size_t size;
	uint8_t data[];
};

struct evring_relay {
	struct evring_relay_options options;
	struct net_listener listeners[NET_MAX_LISTENERS];
	unsigned int nr_listeners;
	struct evring_trace_dir *trace_dir;
	struct net_quota quota;		/* if it has a @trace_dir */
	struct net_backlog *reports, *events;	/* NULL if nobody wants them */
	struct net_exporter *exporter;		/* likewise */
	int ending;			/* an eventfd, readable once the relay stops */
	uint64_t next_complaint;

	pthread_mutex_t lock;
	pthread_cond_t peer_finished;
	LIST_HEAD(, net_peer) peers;	/* changed by the relay's own thread alone */
	unsigned int nr_peers;
};

/* peer.c */

void evring_peer_say(const struct net_peer *peer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Make @peer the only one for @uuid, in place of a connection that may have died unseen. */
int evring_peer_claim(struct net_peer *peer, const uint8_t uuid[16]);
/* After a message: say if it started a trace, or was the first not to be stored or printed. */
void evring_peer_announce(struct net_peer *peer);
/* Store the packets that are held. */
void evring_peer_flush(struct net_peer *peer);
/* Finish any trace, as incomplete for @reason unless it is whole, and fill in the receipt. */
void evring_peer_conclude(struct net_peer *peer, const char *reason);

/* The threads' work */
void evring_peer_serve_stream(struct net_peer *peer);
void evring_peer_serve_datagrams(struct net_peer *peer);

/* relay.c, for tests too. A peer for datagrams does not own @fd. */
struct net_peer *evring_peer_new(struct evring_relay *relay, int fd, bool datagrams,
				 const struct net_origin *origin);
void evring_peer_free(struct net_peer *peer);

/* datagrams.c */

/* What is wrong with a datagram that should be a frame, or NULL. */
const char *evring_net_datagram_fault(const void *data, size_t size);
/* Past a limit, this drops it. */
void evring_peer_push(struct net_peer *peer, const void *data, size_t size);

/* heph.c: another format's packets, stored as they come */

struct net_heph {
	FILE *file;
	char *path;
	struct {
		uint64_t nr_packets, size;
	} taken, written;
	int error;			/* an errno */
	uint64_t next_sync;
};

/* The size of the Heph packet that starts with these 8 bytes, or 0 if none can. */
size_t evring_net_heph_size(const void *start);
int evring_net_heph_store(struct net_peer *peer, struct net_heph *heph, const void *packet,
			  size_t size);
/* After a failure, the file ends with a whole packet and takes no more. */
int evring_net_heph_flush(struct net_heph *heph);
/* Before telling the sender that its packets are stored. */
int evring_net_heph_sync(struct net_heph *heph);
/* @fault may be NULL. */
void evring_net_heph_close(struct net_peer *peer, struct net_heph *heph, const char *fault);

#endif
