// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include "write/flight.h"

static void wake_consumer(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct evring_flight, wake_work)->waiters);
}

void evring_flight_init(struct evring_flight *flight)
{
	init_irq_work(&flight->wake_work, wake_consumer);
	init_waitqueue_head(&flight->waiters);
}

void evring_flight_exit(struct evring_flight *flight)
{
	irq_work_sync(&flight->wake_work);
}

static void set_rings_frozen(struct evring_flight *flight, bool frozen)
{
	unsigned int i, cpu;

	for (i = 0; i < flight->nr_channels; i++) {
		for_each_possible_cpu(cpu) {
			struct evring_ring *ring = flight->rings[i][cpu];

			if (ring->data)
				evring_ring_set_frozen(ring, frozen);
		}
	}
}

/* Return the state that was found. During a thaw, the freezing is left to the thawer. */
static int ask_to_freeze(struct evring_flight *flight)
{
	int state;

	/* A trigger that found its ring open sees the thaw. Pairs with evring_flight_thaw(). */
	smp_rmb();
	state = atomic_read(&flight->state);
	while (state == EVRING_THAWED || state == EVRING_THAWING) {
		int next = state == EVRING_THAWED ? EVRING_FREEZING : EVRING_REFREEZE;

		if (atomic_try_cmpxchg(&flight->state, &state, next))
			break;
	}
	return state;
}

/* In any context where evring_rcu_holds(). */
int evring_flight_freeze(struct evring_flight *flight)
{
	int state;

	if (!flight->enabled)
		return -EOPNOTSUPP;
	state = ask_to_freeze(flight);
	if (state != EVRING_THAWED)
		return state == EVRING_THAWING ? 0 : -EALREADY;
	WRITE_ONCE(flight->frozen_at, ktime_get_mono_fast_ns());
	set_rings_frozen(flight, true);
	/* A thaw comes after all of that. Pairs with evring_flight_is_frozen(). */
	atomic_set_release(&flight->state, EVRING_FROZEN);
	/* As in evring_ring_wake(). The consumer also looks once a second. */
	if (cpu_active(raw_smp_processor_id()))
		irq_work_queue(&flight->wake_work);
	return 0;
}

void evring_flight_thaw(struct evring_flight *flight)
{
	if (!evring_flight_is_frozen(flight))
		return;
	preempt_disable();
	WRITE_ONCE(flight->thaws, flight->thaws + 1);
	/* After the count, before the rings. Pairs with evring_flight_status(), ask_to_freeze(). */
	atomic_xchg(&flight->state, EVRING_THAWING);
	set_rings_frozen(flight, false);
	/* The next freeze comes after all of that. Pairs with the cmpxchg in ask_to_freeze(). */
	if (atomic_xchg(&flight->state, EVRING_THAWED) == EVRING_REFREEZE)
		evring_flight_freeze(flight);
	preempt_enable();
	/* Let the writers that were turned away finish counting. */
	synchronize_rcu();
}

void evring_flight_saved(struct evring_flight *flight)
{
	WRITE_ONCE(flight->saved, flight->thaws);
}

void evring_flight_status(struct evring_flight *flight, struct evring_ioc_status *status)
{
	/* The state first: a thaw that it shows is in the count. See evring_flight_thaw(). */
	status->state = (flight->enabled ? EVRING_SESSION_FLIGHT : 0) |
			(evring_flight_is_frozen(flight) ? EVRING_SESSION_FROZEN : 0);
	status->thaws = READ_ONCE(flight->thaws);
	status->snapshots = READ_ONCE(flight->saved);
}
