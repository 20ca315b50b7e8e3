/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A ring in user space, with writers of numbered events and a reader that checks
 * every guarantee of docs/ring.md. A broken one ends the process with status 1.
 *
 * Writers belong to one thread and its signal handlers. One thread at a time reads.
 */
#ifndef _EVRING_RIG_H
#define _EVRING_RIG_H

#include "ring/ring.h"

#define RIG_MAX_DEPTH	16
#define RIG_GAP		((s64)BIT_ULL(EVRING_TIME_BITS))

enum rig_kind { RIG_COMPACT, RIG_WIDE, RIG_URGENT, RIG_URGENT_WIDE, RIG_KINDS };

/* An event's body starts with this. The rest repeats one byte. */
struct rig_body {
	u64 earliest;		/* what the clock said */
	u64 latest;		/* the most that it had said by the reservation */
	u32 size;
	u32 number;		/* among the accepted events of this depth */
	u8 depth;
	u8 kind;
} __attribute__((packed));

#define RIG_MIN_SIZE	((u32)sizeof(struct rig_body))

struct rig_event {
	struct evring_claim claim;
	struct rig_body body;
	bool quick;
};

struct rig {
	struct evring_ring ring;
	size_t size;		/* of the one allocation that holds everything */
	struct evring_record_type types[RIG_KINDS];

	/* The writers' own account */
	u64 clock;
	u32 depth;
	u64 wakes;
	struct {
		u64 accepted;
		u64 lost[EVRING_LOSS_BY_CLASS];
	} writers[RIG_MAX_DEPTH];

	/* The reader's */
	struct evring_packet last ____cacheline_aligned;
	u64 recorded, skipped, watermark, time;
	u64 recorded_by_kind[RIG_KINDS], extended;
	u32 next_number[RIG_MAX_DEPTH];
	u64 events, lost[EVRING_LOSS_SLOTS];	/* from evring_ring_counters() */
	u64 lost_before[EVRING_LOSS_SLOTS];
	u32 offsets[EVRING_TAKE_MAX], nr_held;
	u8 *copies;		/* of the packets held */
};

/* Printed with a failure, to tell how to repeat it. */
extern void (*rig_describe)(void);

__attribute__((noreturn)) void rig_fail(const char *claim, const char *file, int line);
#define RIG_CHECK(claim) (likely(claim) ? (void)0 : rig_fail(#claim, __FILE__, __LINE__))

/* Release it with free(). */
struct rig *rig_create(u32 packet_size, u32 nr_packets, bool overwrite, u64 first_packet);
/* Make it as if @count events had been recorded, and as many lost for each cause. */
void rig_preset(struct rig *rig, u64 count);
/* The largest body that always fits a packet. */
u32 rig_max_size(const struct rig *rig);

/* Each reads the clock, which says @step more than it ever has; that may be negative. */
bool rig_reserve(struct rig *rig, struct rig_event *event, enum rig_kind kind, u32 size, s64 step);
bool rig_write(struct rig *rig, enum rig_kind kind, u32 size, s64 step);
void rig_flush(struct rig *rig, s64 step);
void rig_commit(struct rig *rig, struct rig_event *event);
/* Where no writer is inside: check that nothing waits to be published. */
void rig_check_idle(struct rig *rig);

/* rig_read() is the three before it in turn, and returns the number of packets. */
void rig_check_held(struct rig *rig);
void rig_take(struct rig *rig, unsigned int max);
void rig_check_taken(struct rig *rig);
unsigned int rig_read(struct rig *rig, unsigned int max);
void rig_drain(struct rig *rig);
/* After the last writer: read the rest, and check that emitted = recorded + lost. */
void rig_finish(struct rig *rig);
u64 rig_emitted(const struct rig *rig);

#endif
