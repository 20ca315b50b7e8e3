// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The wall clock is the monotonic clock plus an offset. Slewing moves both clocks,
 * so the offset changes only in steps: when the date is set, at a leap second, and
 * by the time spent in a suspend. A consumer would hear of a step too late to date
 * the events right after it, so the timekeeper's own notifier logs it.
 */
#include <linux/gfp.h>
#include <linux/pvclock_gtod.h>
#include <linux/spinlock.h>
#include <linux/timekeeper_internal.h>
#include "control/wall_clock.h"

static struct evring_dump_clock *step_log;
/* Raw, because the notifier runs under the timekeeper's lock. */
static DEFINE_RAW_SPINLOCK(step_lock);

static struct evring_clock_step *step_at(u64 number)
{
	return &step_log->steps[number % EVRING_MAX_CLOCK_STEPS];
}

/* Called with interrupts off at each update of the clock, and once on registration. */
static int note_step(struct notifier_block *block, unsigned long was_set, void *data)
{
	const struct timekeeper *timekeeper = data;
	u64 count = step_log->count;

	if (count && step_at(count - 1)->epoch_offset == timekeeper->offs_real)
		return NOTIFY_DONE;
	raw_spin_lock(&step_lock);
	*step_at(count) = (struct evring_clock_step){
		/* The other clocks would wait for this very update to end. */
		.time = ktime_get_mono_fast_ns(),
		.epoch_offset = timekeeper->offs_real,
	};
	/* Its partner is whatever stops this CPU for a dump, at any instruction. */
	smp_store_release(&step_log->count, count + 1);
	raw_spin_unlock(&step_lock);
	return NOTIFY_OK;
}

static struct notifier_block step_notifier = { .notifier_call = note_step };

const struct evring_dump_clock *evring_wall_clock_log(void)
{
	return step_log;
}

void evring_wall_clock_read(struct evring_ioc_clock *request)
{
	unsigned long flags;
	u64 oldest;

	request->now = ktime_get_ns();
	raw_spin_lock_irqsave(&step_lock, flags);
	request->nr_steps = step_log->count;
	oldest = step_log->count - min_t(u64, step_log->count, EVRING_MAX_CLOCK_STEPS);
	request->number = clamp(request->number, oldest, step_log->count - 1);
	request->step = *step_at(request->number);
	raw_spin_unlock_irqrestore(&step_lock, flags);
}

int __init evring_wall_clock_init(void)
{
	int error;

	BUILD_BUG_ON(sizeof(*step_log) > EVRING_DUMP_BLOCK);
	step_log = (void *)get_zeroed_page(GFP_KERNEL);
	if (!step_log)
		return -ENOMEM;
	error = pvclock_gtod_register_notifier(&step_notifier);
	if (error)
		free_page((unsigned long)step_log);
	return error;
}

void evring_wall_clock_exit(void)
{
	pvclock_gtod_unregister_notifier(&step_notifier);
	free_page((unsigned long)step_log);
}
