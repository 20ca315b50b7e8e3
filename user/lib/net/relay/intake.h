/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One recording's messages, in order, turned into a trace. Nothing in them is trusted. */
#ifndef EVRING_LIB_NET_RELAY_INTAKE_H
#define EVRING_LIB_NET_RELAY_INTAKE_H

#include "base/table.h"
#include "ctf/symbol_file.h"
#include "net/relay/batch.h"
#include "net/relay/echo.h"
#include "net/relay/quota.h"

#define NET_MAX_STREAMS 4096

/* Starts zeroed, but for the first six. */
struct net_intake {
	const struct evring_relay_options *options;
	struct evring_trace_dir *trace_dir;
	const char *address;
	uint8_t uuid[16];
	struct net_lease lease;
	struct net_echo echo;

	struct evring_store *store;	/* NULL before the first state, and after the end */
	char *path;
	bool resumed;
	bool was_complete;		/* before it was resumed */
	uint64_t earlier_io;		/* loss, likewise */
	struct evring_table streams;	/* by channel and CPU */
	uint32_t nr_ended;
	uint64_t bytes;
	struct net_batch batch;		/* flush it before any wait, and before closing */
	struct evring_unsealed plain;
	struct ctf_packed symbols;	/* that came before the store */
	char echo_error[EVRING_ERROR_SIZE];	/* why printing has stopped, if it has */

	/* Of the last state */
	uint64_t state_number, symbols_number, symbols_needed;
	bool closed;
	uint32_t nr_listed;		/* streams */
	char *incomplete;
};

/* A repeat, or one too late to be stored, is ignored. @data, from malloc(), may change. */
int evring_net_intake_take(struct net_intake *intake, const struct net_frame *frame, void *data);
/* The number of the packet that @packet's stream should get next. */
uint64_t evring_net_intake_expects(const struct net_intake *intake,
				   const struct evring_packet *packet);
/* Whether the sender has ended, and all that it ended with has come. */
bool evring_net_intake_is_whole(const struct net_intake *intake);
/* Finish the trace, as incomplete for @reason unless it is whole. It can be resumed. */
int evring_net_intake_close(struct net_intake *intake, const char *reason,
			    struct evring_store_totals *totals);
void evring_net_intake_release(struct net_intake *intake);

#endif
