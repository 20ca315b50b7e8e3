// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cpumask.h>
#include <linux/ktime.h>
#include "write/flight.h"

static void wake_consumer(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct evring_flight, wake_work)->waiters);
}

static void freeze_early(void *flight)
{
	evring_flight_freeze(flight);
}

static enum hrtimer_restart freeze_when_due(struct hrtimer *timer)
{
	preempt_disable();
	evring_flight_freeze(container_of(timer, struct evring_flight, timer));
	preempt_enable();
	return HRTIMER_NORESTART;
}

static void start_timer(struct irq_work *work)
{
	struct evring_flight *flight = container_of(work, struct evring_flight, timer_work);

	hrtimer_start(&flight->timer, READ_ONCE(flight->due), HRTIMER_MODE_ABS);
}

void evring_flight_init(struct evring_flight *flight)
{
	init_irq_work(&flight->timer_work, start_timer);
	hrtimer_setup(&flight->timer, freeze_when_due, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	init_irq_work(&flight->wake_work, wake_consumer);
	init_waitqueue_head(&flight->waiters);
}

void evring_flight_add_channel(struct evring_flight *flight, struct evring_ring **rings)
{
	unsigned int cpu;

	flight->rings[flight->nr_channels++] = rings;
	for_each_possible_cpu(cpu) {
		evring_buffer_of(rings[cpu])->on_last = freeze_early;
		evring_buffer_of(rings[cpu])->owner = flight;
	}
}

/* What follows a trigger may take half of a ring, so that it never overwrites the trigger. */
static void limit_rings(struct evring_flight *flight, bool limited)
{
	unsigned int i, cpu;

	for (i = 0; i < flight->nr_channels; i++) {
		for_each_possible_cpu(cpu) {
			struct evring_ring *ring = flight->rings[i][cpu];

			WRITE_ONCE(evring_buffer_of(ring)->last_packet,
				   limited ? READ_ONCE(ring->published) + ring->nr_packets / 2 : 0);
		}
	}
}

void evring_flight_cancel(struct evring_flight *flight)
{
	irq_work_sync(&flight->timer_work);
	hrtimer_cancel(&flight->timer);
	limit_rings(flight, false);
	WRITE_ONCE(flight->due, 0);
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

/* Unless a hold-off lasts, this starts the next. */
static bool is_held_off(struct evring_flight *flight, u64 now)
{
	u64 until = READ_ONCE(flight->held_until);

	if (!flight->hold_off ||
	    (now >= until &&
	     cmpxchg(&flight->held_until, until, now + flight->after + flight->hold_off) == until))
		return false;
	atomic64_inc(&flight->skipped);
	return true;
}

/* Likewise. Triggers that come before the freeze is due share its snapshot. */
void evring_flight_trigger(struct evring_flight *flight)
{
	u64 now = ktime_get_mono_fast_ns();
	int state;

	/* As in ask_to_freeze(). Pairs with evring_flight_thaw(). */
	smp_rmb();
	state = atomic_read(&flight->state);
	if (!flight->enabled || (state != EVRING_THAWED && state != EVRING_THAWING))
		return;
	if (!READ_ONCE(flight->due) && is_held_off(flight, now))
		return;
	if (!flight->after || !cpu_active(raw_smp_processor_id())) {
		evring_flight_freeze(flight);
		return;
	}
	if (READ_ONCE(flight->due) || cmpxchg(&flight->due, 0, now + flight->after))
		return;
	limit_rings(flight, true);
	irq_work_queue(&flight->timer_work);
}

void evring_flight_thaw(struct evring_flight *flight)
{
	if (!evring_flight_is_frozen(flight))
		return;
	evring_flight_cancel(flight);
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
	status->skipped_triggers = atomic64_read(&flight->skipped);
}
