/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kernel cannot take a kprobe back if an allocation fails meanwhile: it warns, and leaves the
 * probe armed. A task's small allocations fail once the OOM killer has chosen it, but a worker's
 * never do. So probes are armed and disarmed in one.
 */
#ifndef EVRING_FEEDS_WORKER_H
#define EVRING_FEEDS_WORKER_H

#include <linux/workqueue.h>

struct evring_job {
	struct work_struct work;
	int (*run)(void *data);
	void *data;
	int result;
};

static inline void evring_job_run(struct work_struct *work)
{
	struct evring_job *job = container_of(work, struct evring_job, work);

	job->result = job->run(job->data);
}

/* Wait for it, and return its result. */
static inline int evring_in_worker(int (*run)(void *data), void *data)
{
	struct evring_job job = { .run = run, .data = data };

	INIT_WORK_ONSTACK(&job.work, evring_job_run);
	queue_work(system_long_wq, &job.work);
	flush_work(&job.work);
	destroy_work_on_stack(&job.work);
	return job.result;
}

#endif
