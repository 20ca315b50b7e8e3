// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/param.h>
#include <urcu/wfcqueue.h>
#include "base/error.h"
#include "base/thread.h"
#include "codec/pool.h"

#define MAX_THREADS 64

struct job {
	struct cds_wfcq_node node;
	const struct evring_seal *seal;
	struct evring_outgoing *packet;
	sem_t *done;
};

struct evring_pool {
	struct cds_wfcq_head head;
	struct cds_wfcq_tail tail;
	sem_t waiting;			/* one for each job, and at the end one for each thread */
	unsigned int nr_threads;
	pthread_t threads[MAX_THREADS];
};

static void *work(void *argument)
{
	struct evring_pool *pool = argument;
	struct job *job;

	for (;;) {
		sem_wait(&pool->waiting);
		job = (struct job *)cds_wfcq_dequeue_blocking(&pool->head, &pool->tail);
		if (!job)
			return NULL;
		job->packet->sealed = evring_seal(job->seal, &job->packet->header,
						  job->packet->body, &job->packet->records);
		sem_post(job->done);
	}
}

void evring_pool_free(struct evring_pool *pool)
{
	if (!pool)
		return;
	for (unsigned int i = 0; i < pool->nr_threads; i++)
		sem_post(&pool->waiting);
	for (unsigned int i = 0; i < pool->nr_threads; i++)
		pthread_join(pool->threads[i], NULL);
	sem_destroy(&pool->waiting);
	cds_wfcq_destroy(&pool->head, &pool->tail);
	free(pool);
}

struct evring_pool *evring_pool_new(void)
{
	unsigned int wanted = MIN(MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), MAX_THREADS);
	struct evring_pool *pool = calloc(1, sizeof(*pool));
	int error = 0;

	if (!pool) {
		evring_no_memory();
		return NULL;
	}
	cds_wfcq_init(&pool->head, &pool->tail);
	sem_init(&pool->waiting, 0, 0);
	while (!error && pool->nr_threads < wanted) {
		error = evring_thread_start(&pool->threads[pool->nr_threads], work, pool);
		pool->nr_threads += !error;
	}
	if (!error)
		return pool;
	evring_pool_free(pool);
	evring_fail(error, "cannot start a thread for each CPU: %m; raise 'ulimit -u'");
	return NULL;
}

unsigned int evring_pool_width(const struct evring_pool *pool)
{
	return MIN(pool->nr_threads, EVRING_POOL_BATCH);
}

int evring_pool_seal(struct evring_pool *pool, const struct evring_seal *seal,
		     struct evring_outgoing *packets, unsigned int count)
{
	struct job jobs[EVRING_POOL_BATCH];
	sem_t done;

	sem_init(&done, 0, 0);
	for (unsigned int i = 0; pool && i < count; i++) {
		jobs[i] = (struct job){ .seal = seal, .packet = &packets[i], .done = &done };
		cds_wfcq_enqueue(&pool->head, &pool->tail, &jobs[i].node);
		sem_post(&pool->waiting);
	}
	for (unsigned int i = 0; pool && i < count; i++)
		TEMP_FAILURE_RETRY(sem_wait(&done));
	sem_destroy(&done);
	/* A second try here gives this thread the reason for a failure. */
	for (struct evring_outgoing *packet = packets; packet < packets + count; packet++) {
		if (!packet->sealed)
			packet->sealed = evring_seal(seal, &packet->header, packet->body,
						     &packet->records);
		if (!packet->sealed)
			return -ENOMEM;
	}
	return 0;
}
