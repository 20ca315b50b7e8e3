// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A pretend disk driver, to show call sites at work. A thread submits requests
 * for as long as the module is loaded, and a timer completes each one. A few
 * fail, and a few are slow: 'evring report' tells why.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>
#include <evring/trace.h>
#include "compat/compat.h"

EVRING_PROVIDER(disk, "Sample_Disk");

/* Keywords */
#define TRACE_IO	0x1
#define TRACE_CACHE	0x2

#define QUEUE_DEPTH	8
#define NR_SECTORS	0x1000000
#define BAD_SECTOR_ODDS	200
#define CACHE_SIZE	(2 << 20)
#define WRITEBACK_US	150000

static unsigned int interval_us = 2000;
module_param(interval_us, uint, 0644);
MODULE_PARM_DESC(interval_us, "Microseconds between requests");

struct disk_request {
	struct hrtimer timer;
	u64 serial;
	u64 sector;
	u32 bytes;
	bool write;
};

static struct disk {
	const char *name;
	struct task_struct *submitter;
	struct disk_request requests[QUEUE_DEPTH];
	unsigned long busy;		/* a bit for each request */
	u64 submitted;
	u32 dirty_bytes;
} disk = { .name = "sample0" };

static enum hrtimer_restart complete_request(struct hrtimer *timer)
{
	struct disk_request *request = container_of(timer, struct disk_request, timer);
	int status = request->sector % BAD_SECTOR_ODDS ? 0 : -EIO;

	if (status)
		evring_write(disk, "MediaError", EVRING_ERROR, TRACE_IO,
			     EVRING_ACTIVITY(evring_activity_id(&disk, request->serial)),
			     EVRING_STR("dev", disk.name), EVRING_U64("sector", request->sector));
	evring_write(disk, "Complete", EVRING_INFO, TRACE_IO,
		     EVRING_STOP(evring_activity_id(&disk, request->serial)),
		     EVRING_U32("bytes", status ? 0 : request->bytes),
		     EVRING_ERRNO("status", status));
	/* Pairs with test_and_set_bit_lock() in submit_request(). */
	clear_bit_unlock(request - disk.requests, &disk.busy);
	return HRTIMER_NORESTART;
}

/* Return how long the disk takes over @request, in microseconds. */
static unsigned int service_time(const struct disk_request *request)
{
	unsigned int time = 100 + request->bytes / 256;

	if (request->write)
		disk.dirty_bytes += request->bytes;
	if (disk.dirty_bytes > CACHE_SIZE) {
		evring_write(disk, "CacheWriteback", EVRING_WARNING, TRACE_CACHE,
			     EVRING_STR("dev", disk.name), EVRING_VALUE(disk.dirty_bytes));
		disk.dirty_bytes = 0;
		time += WRITEBACK_US;
	}
	return time;
}

static void submit_request(void)
{
	unsigned int slot = ffz(READ_ONCE(disk.busy));
	struct disk_request *request;

	if (slot >= QUEUE_DEPTH || test_and_set_bit_lock(slot, &disk.busy)) {
		evring_write(disk, "QueueFull", EVRING_VERBOSE, TRACE_IO);
		return;
	}
	request = &disk.requests[slot];
	request->serial = ++disk.submitted;
	request->sector = get_random_u32() % NR_SECTORS;
	request->bytes = 4096 << get_random_u32() % 5;
	request->write = get_random_u32() % 2;

	evring_write(disk, "Request", EVRING_INFO, TRACE_IO,
		     EVRING_START(evring_activity_id(&disk, request->serial)),
		     EVRING_STR("dev", disk.name), EVRING_U64("sector", request->sector),
		     EVRING_U32("bytes", request->bytes), EVRING_BOOL("write", request->write));
	hrtimer_start(&request->timer, ns_to_ktime(service_time(request) * NSEC_PER_USEC),
		      HRTIMER_MODE_REL);
}

static int submit_requests(void *unused)
{
	while (!kthread_should_stop()) {
		submit_request();
		fsleep(clamp(READ_ONCE(interval_us), 20U, 1000000U));
	}
	return 0;
}

static int __init sample_init(void)
{
	unsigned int i;

	for (i = 0; i < QUEUE_DEPTH; i++)
		hrtimer_setup(&disk.requests[i].timer, complete_request, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL);
	evring_write(disk, "Probe", EVRING_INFO, 0, EVRING_STR("dev", disk.name),
		     EVRING_PTR("disk", &disk), EVRING_U8("depth", QUEUE_DEPTH));
	disk.submitter = kthread_run(submit_requests, NULL, "sample_submit");
	return PTR_ERR_OR_ZERO(disk.submitter);
}
module_init(sample_init);

static void __exit sample_exit(void)
{
	unsigned int i;

	kthread_stop(disk.submitter);
	for (i = 0; i < QUEUE_DEPTH; i++)
		hrtimer_cancel(&disk.requests[i].timer);
	evring_printf(disk, EVRING_INFO, "%s removed after %llu requests", disk.name,
		      disk.submitted);
}
module_exit(sample_exit);

MODULE_DESCRIPTION("A pretend disk driver with evring call sites");
MODULE_LICENSE("Dual MIT/GPL");
