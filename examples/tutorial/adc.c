// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver for a pretend converter, which takes samples for as long as it is loaded.
 * Now and then one is late. docs/tutorial.md finds out why, so this has no call sites.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#define CONVERSION_MS		10
#define THERMOMETER_MS		1000
#define HEALTH_PERIOD_MS	1500

static struct adc {
	struct workqueue_struct *queue;
	struct work_struct collect;
	struct delayed_work health;
	struct timer_list hardware;	/* stands in for the device */
	struct completion idle;
	bool stopping;
	u64 sample;
} adc;

static void adc_start(void)
{
	adc.sample++;
	mod_timer(&adc.hardware, jiffies + msecs_to_jiffies(CONVERSION_MS));
}

/* The result is behind a bus that sleeps, so it cannot be read here. */
static void adc_interrupt(struct timer_list *timer)
{
	queue_work(adc.queue, &adc.collect);
}

static void adc_collect(struct work_struct *work)
{
	if (READ_ONCE(adc.stopping))
		complete(&adc.idle);
	else
		adc_start();
}

static void adc_plan_health_check(void)
{
	queue_delayed_work(adc.queue, &adc.health, msecs_to_jiffies(HEALTH_PERIOD_MS));
}

/* The board's thermometer is a chip of its own. */
static void adc_check_health(struct work_struct *work)
{
	msleep(THERMOMETER_MS);
	adc_plan_health_check();
}

static int __init adc_init(void)
{
	adc.queue = alloc_ordered_workqueue("adc", 0);
	if (!adc.queue)
		return -ENOMEM;
	INIT_WORK(&adc.collect, adc_collect);
	INIT_DELAYED_WORK(&adc.health, adc_check_health);
	timer_setup(&adc.hardware, adc_interrupt, 0);
	init_completion(&adc.idle);
	adc_start();
	adc_plan_health_check();
	return 0;
}
module_init(adc_init);

static void __exit adc_exit(void)
{
	cancel_delayed_work_sync(&adc.health);
	WRITE_ONCE(adc.stopping, true);
	wait_for_completion(&adc.idle);
	timer_delete_sync(&adc.hardware);
	destroy_workqueue(adc.queue);
}
module_exit(adc_exit);

MODULE_DESCRIPTION("The driver that evring's tutorial debugs");
MODULE_LICENSE("Dual MIT/GPL");
