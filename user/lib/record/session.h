/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A session in the kernel, with its rings mapped. */
#ifndef EVRING_LIB_RECORD_SESSION_H
#define EVRING_LIB_RECORD_SESSION_H

#include <sys/utsname.h>
#include "base/thread.h"
#include "ctf/write/store.h"
#include "record/arrivals.h"
#include "record/clock.h"
#include "record/device.h"
#include "record/kallsyms.h"
#include "record/misses.h"

/* What EVRING_COUNTERS_INCOMPLETE means to a user. */
#define EVRING_LACKS_EVENTS "evring.ko could not record or count some of the events selected"

/* The consumer's side of one ring. One thread at a time takes from it. */
struct evring_tap {
	int fd;
	unsigned int channel, cpu;
	unsigned int batch;		/* packets to take at once */
	const uint8_t *map;
	size_t map_size;

	/* What the last evring_tap_take() gave */
	const struct evring_packet *packets[EVRING_TAKE_MAX];
	unsigned int count;
	unsigned int nr_classes;
	uint64_t watermark;
	bool ended;
};

struct evring_session {
	int fd;
	struct evring_trace_desc desc;
	struct utsname machine;
	struct evring_clock clock;

	/* By channel */
	struct evring_channel_desc channels[EVRING_MAX_CHANNELS];
	const struct evring_rules *rules[EVRING_MAX_CHANNELS];
	uint32_t flush_ms[EVRING_MAX_CHANNELS];

	struct evring_tap *taps;	/* by CPU, then by channel */
	unsigned int nr_taps;

	bool flight;
	uint64_t after;				/* from a trigger to its snapshot */
	uint64_t hold_off;			/* from then to the next trigger */
	struct evring_pid_range *followed;	/* NULL for all tasks */
	struct evring_ioc_follow follow;
	struct evring_offers offers;
	struct evring_arrivals *arrivals;
	struct evring_misses misses;
	struct evring_kallsyms *kallsyms;
};

void evring_session_init(struct evring_session *session);
int evring_session_add_channel(struct evring_session *session,
			       struct evring_channel_options *options,
			       const struct evring_rules *rules);
int evring_session_follow(struct evring_session *session, const struct evring_pid_range *ranges,
			  size_t nr_ranges, uint32_t flags);
/* Make the channels and their rules in the kernel, and map the rings. */
int evring_session_open(struct evring_session *session);
int evring_session_start(struct evring_session *session);
int evring_session_flush(struct evring_session *session);
int evring_session_thaw(struct evring_session *session, uint32_t flags);
/* Count as lost the hits that kprobes have missed. */
int evring_session_count_misses(struct evring_session *session);
int evring_session_stop(struct evring_session *session);
void evring_session_close(struct evring_session *session);

/* Append the entries of all bound classes, with their loss so far. */
int evring_session_entries(const struct evring_session *session, struct evring_entries *entries);
int evring_session_counters(const struct evring_session *session, const struct evring_tap *tap,
			    struct evring_ioc_counters *counters);

/* Return the packets that @tap holds to the ring, and take the next. */
int evring_tap_take(struct evring_tap *tap);

#endif
