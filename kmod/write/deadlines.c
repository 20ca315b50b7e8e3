// SPDX-License-Identifier: GPL-2.0-only OR MIT
#define pr_fmt(fmt) "evring: " fmt

#include <linux/jhash.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "write/clock.h"
#include "write/deadlines.h"
#include "write/flight.h"
#include "write/slots.h"

/* A snapshot tells more with the stop in it, so one that is overdue is waited for this long. */
#define GRACE_NS	NSEC_PER_SEC

struct deadline {
	u64 time;		/* whoever turns it into 0 releases the slot */
	u64 depth;		/* of starts without an id, inside the one that is timed */
};

struct evring_deadlines {
	struct evring_slots slots;
	struct deadline deadlines[EVRING_NR_SLOTS];
	struct evring_flight *flight;
	struct delayed_work watchdog;
	bool overflowed;
};

/* As in a report, events without an id pair by their thread and their provider. */
static u64 key_of(const struct evring_binding *binding, const u8 *ids)
{
	const struct evring_class *class = binding->class;
	u64 high, low;

	if (class->nr_activity_ids) {
		high = evring_load(ids, sizeof(u64), false);
		low = evring_load(ids + sizeof(u64), sizeof(u64), true);
	} else {
		high = jhash(class->names.provider, strlen(class->names.provider), 1);
		low = (unsigned long)current;
	}
	return ((high + binding->channel_bit) * GOLDEN_RATIO_64 + low) ?: 1;
}

/* Return whether it is still @time that the slot holds. */
static bool end_deadline(struct evring_deadlines *all, int slot, u64 time)
{
	if (!time || cmpxchg(&all->deadlines[slot].time, time, 0) != time)
		return false;
	evring_slots_release(&all->slots, slot);
	return true;
}

static void note_stop(struct evring_deadlines *all, int slot, struct evring_judgement *judgement)
{
	struct deadline *deadline = &all->deadlines[slot];
	u64 time = READ_ONCE(deadline->time);

	if (deadline->depth) {
		deadline->depth--;
		return;
	}
	/* A filter that selected the start may know none of the stop's fields. */
	if (end_deadline(all, slot, time))
		judgement->verdict = evring_now() > time ? EVRING_TRIGGER :
				     max_t(int, judgement->verdict, EVRING_RECORD);
}

void evring_deadlines_note(const struct evring_binding *binding, const void *ids,
			   struct evring_judgement *judgement)
{
	struct evring_deadlines *all = binding->deadlines;
	u64 key = key_of(binding, ids);
	int slot = evring_slots_find(&all->slots, key);

	if (binding->class->header.opcode == EVENTHEADER_OPCODE_STOP) {
		if (slot >= 0)
			note_stop(all, slot, judgement);
		return;
	}
	if (slot >= 0 && !binding->class->nr_activity_ids) {
		all->deadlines[slot].depth++;
		return;
	}
	/* An id that starts anew ends what it stood for. */
	if (slot >= 0)
		end_deadline(all, slot, READ_ONCE(all->deadlines[slot].time));
	if (!judgement->slower_than)
		return;
	slot = evring_slots_claim(&all->slots, key);
	if (slot < 0) {
		WRITE_ONCE(all->overflowed, true);
		return;
	}
	all->deadlines[slot].depth = 0;
	WRITE_ONCE(all->deadlines[slot].time, evring_now() + judgement->slower_than);
}

/* An activity that hangs has no stop to be the trigger. */
static void find_overdue(struct work_struct *work)
{
	struct evring_deadlines *all = container_of(work, struct evring_deadlines, watchdog.work);
	u64 now = ktime_get_ns();
	bool any = false;
	int slot;

	for (slot = 0; slot < EVRING_NR_SLOTS; slot++) {
		u64 time = READ_ONCE(all->deadlines[slot].time);

		if (time && time + GRACE_NS < now)
			any |= end_deadline(all, slot, time);
	}
	if (any) {
		preempt_disable();
		evring_flight_trigger(all->flight);
		preempt_enable();
	}
	if (READ_ONCE(all->overflowed)) {
		WRITE_ONCE(all->overflowed, false);
		pr_notice_ratelimited("too many activities are under way to time them all\n");
	}
	queue_delayed_work(system_long_wq, &all->watchdog, HZ);
}

struct evring_deadlines *evring_deadlines_create(struct evring_flight *flight)
{
	struct evring_deadlines *all = kvzalloc(sizeof(*all), GFP_KERNEL);

	if (!all)
		return NULL;
	all->flight = flight;
	INIT_DELAYED_WORK(&all->watchdog, find_overdue);
	queue_delayed_work(system_long_wq, &all->watchdog, HZ);
	return all;
}

void evring_deadlines_free(struct evring_deadlines *all)
{
	if (all)
		cancel_delayed_work_sync(&all->watchdog);
	kvfree(all);
}
