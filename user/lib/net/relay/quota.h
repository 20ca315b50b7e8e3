/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How much more a relay may store. The file system is asked, so the limits hold across
 * restarts and allow for other writers, and deleting traces lifts them. Threads may share one.
 */
#ifndef EVRING_LIB_NET_RELAY_QUOTA_H
#define EVRING_LIB_NET_RELAY_QUOTA_H

#include <pthread.h>
#include "net/relay/trace_dir.h"
#include "net/wire.h"

#define NET_MAX_TRACES	65536

struct net_quota {
	struct evring_trace_dir *trace_dir;
	uint64_t keep_free;		/* as in struct evring_relay_options */

	pthread_mutex_t lock;
	uint64_t leased;		/* bytes, which the file system may still show as free */
	unsigned int nr_traces;		/* deleted ones too, until they are counted again */
	uint64_t next_count;
};

/* One sender's share, so that most packets need no lock. Starts zeroed, but for the first. */
struct net_lease {
	struct net_quota *quota;
	uint64_t size, left;
	enum net_answer refusal;	/* the last, or NET_WELCOME */
};

void evring_quota_init(struct net_quota *quota, struct evring_trace_dir *trace_dir,
		       uint64_t keep_free);
void evring_quota_release(struct net_quota *quota);
/* NET_WELCOME if the recording @uuid may start or go on. evring_error() explains any other. */
enum net_answer evring_quota_check(struct net_quota *quota, const uint8_t *uuid);

/* Before making a trace whose first files take @size bytes. */
int evring_lease_start_trace(struct net_lease *lease, uint64_t size);
/* Before writing @size bytes. */
int evring_lease_take(struct net_lease *lease, uint64_t size);
void evring_lease_end(struct net_lease *lease);

#endif
