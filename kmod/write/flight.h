/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Freezing a session's rings, so that nothing overwrites a snapshot before it is saved. */
#ifndef _EVRING_FLIGHT_H
#define _EVRING_FLIGHT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/wait.h>
#include "ring/buffer.h"

enum evring_flight_state {
	EVRING_THAWED,
	EVRING_FREEZING,
	EVRING_FROZEN,
	EVRING_THAWING,			/* some rings take events again */
	EVRING_REFREEZE,		/* and a trigger may be among those */
};

struct evring_flight {
	/* Constant once the session runs */
	bool enabled;
	u64 after;			/* ns from a trigger to the freeze */
	u64 hold_off;			/* ns from then until a trigger counts again */
	unsigned int nr_channels;
	struct evring_ring **rings[EVRING_MAX_CHANNELS];	/* each by CPU */

	atomic_t state;
	u64 thaws, saved;		/* written under the session's lock */
	u64 frozen_at;			/* no loss to the last freeze is earlier */
	struct irq_work wake_work;
	wait_queue_head_t waiters;

	u64 held_until;
	atomic64_t skipped;		/* triggers that came before that */
	u64 due;			/* when a trigger's freeze is, or 0 */
	struct irq_work timer_work;	/* since a trigger may come from an NMI */
	struct hrtimer timer;
};

void evring_flight_init(struct evring_flight *flight);
void evring_flight_add_channel(struct evring_flight *flight, struct evring_ring **rings);
/* Once no trigger can come, or the rings are frozen: drop the freeze that one has planned. */
void evring_flight_cancel(struct evring_flight *flight);
void evring_flight_exit(struct evring_flight *flight);

static inline bool evring_flight_is_frozen(struct evring_flight *flight)
{
	/* Pairs with the release in evring_flight_freeze(). */
	return atomic_read_acquire(&flight->state) == EVRING_FROZEN;
}

int evring_flight_freeze(struct evring_flight *flight);
void evring_flight_trigger(struct evring_flight *flight);
void evring_flight_thaw(struct evring_flight *flight);
void evring_flight_saved(struct evring_flight *flight);
void evring_flight_status(struct evring_flight *flight, struct evring_ioc_status *status);

#endif
