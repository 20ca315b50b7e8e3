// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "base/thread.h"
#include "ctf/write/writer.h"

#define PERIOD_SECONDS	2
/* With this many pieces waiting, one sync of their file system is the cheaper way. */
#define BACKLOG		8
/* Each holds a descriptor. Past this many, writers wait, and the rings count any loss. */
#define MAX_RETIRED	128

TAILQ_HEAD(store_list, evring_store);

struct evring_syncer {
	pthread_t thread;
	pthread_mutex_t lock;		/* for all that follows */
	pthread_cond_t changed;
	struct store_list stores;
	unsigned int nr_retired;
	struct evring_store *current;	/* that is being synced, without the lock */
	bool stopping;
	int error;
	char error_text[EVRING_ERROR_SIZE];
};

static void sync_running(struct evring_syncer *syncer)
{
	struct evring_store *store;

	TAILQ_FOREACH(store, &syncer->stores, syncer_link) {
		if (store->retired)
			continue;
		syncer->current = store;
		pthread_mutex_unlock(&syncer->lock);
		evring_ctf_store_sync(store);
		pthread_mutex_lock(&syncer->lock);
		syncer->current = NULL;
		pthread_cond_broadcast(&syncer->changed);
	}
}

static void commit_retired(struct evring_syncer *syncer)
{
	struct store_list stores = TAILQ_HEAD_INITIALIZER(stores);
	unsigned int count = syncer->nr_retired;
	struct evring_store *store, *next;
	bool synced;
	int err = 0;

	for (store = TAILQ_FIRST(&syncer->stores); store; store = next) {
		next = TAILQ_NEXT(store, syncer_link);
		if (!store->retired)
			continue;
		TAILQ_REMOVE(&syncer->stores, store, syncer_link);
		TAILQ_INSERT_TAIL(&stores, store, syncer_link);
		store->syncer = NULL;
	}
	pthread_mutex_unlock(&syncer->lock);
	synced = count >= BACKLOG && !syncfs(TAILQ_FIRST(&stores)->folder.fd);
	for (store = TAILQ_FIRST(&stores); store; store = next) {
		next = TAILQ_NEXT(store, syncer_link);
		if (synced)
			evring_ctf_folder_drop_previous(&store->folder);
		else
			err = evring_ctf_folder_commit(&store->folder) ?: err;
		evring_store_free(store);
	}
	pthread_mutex_lock(&syncer->lock);
	syncer->nr_retired -= count;
	if (err && !syncer->error) {
		syncer->error = err;
		snprintf(syncer->error_text, sizeof(syncer->error_text), "%s", evring_error());
	}
	pthread_cond_broadcast(&syncer->changed);
}

static void *work(void *argument)
{
	struct evring_syncer *syncer = argument;
	uint64_t due = evring_monotonic_ns() + PERIOD_SECONDS * NS_PER_SECOND;

	pthread_mutex_lock(&syncer->lock);
	while (!syncer->stopping || syncer->nr_retired) {
		struct timespec until = { (time_t)(due / NS_PER_SECOND),
					  (long)(due % NS_PER_SECOND) };

		if (syncer->nr_retired)
			commit_retired(syncer);
		else
			pthread_cond_clockwait(&syncer->changed, &syncer->lock, CLOCK_MONOTONIC,
					       &until);
		if (evring_monotonic_ns() >= due) {
			due = evring_monotonic_ns() + PERIOD_SECONDS * NS_PER_SECOND;
			sync_running(syncer);
		}
	}
	pthread_mutex_unlock(&syncer->lock);
	return NULL;
}

struct evring_syncer *evring_syncer_start(void)
{
	struct evring_syncer *syncer = malloc(sizeof(*syncer));
	int error;

	if (!syncer) {
		evring_no_memory();
		return NULL;
	}
	*syncer = (struct evring_syncer){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.stores = TAILQ_HEAD_INITIALIZER(syncer->stores),
	};
	error = evring_thread_start(&syncer->thread, work, syncer);
	if (!error)
		return syncer;
	free(syncer);
	evring_fail(error, "cannot start a thread: %m; raise 'ulimit -u'");
	return NULL;
}

static int first_error(const struct evring_syncer *syncer)
{
	return syncer->error ? evring_fail(-syncer->error, "%s", syncer->error_text) : 0;
}

int evring_syncer_stop(struct evring_syncer *syncer)
{
	int err;

	if (!syncer)
		return 0;
	pthread_mutex_lock(&syncer->lock);
	syncer->stopping = true;
	pthread_cond_broadcast(&syncer->changed);
	pthread_mutex_unlock(&syncer->lock);
	pthread_join(syncer->thread, NULL);
	err = first_error(syncer);
	free(syncer);
	return err;
}

void evring_syncer_add(struct evring_syncer *syncer, struct evring_store *store)
{
	pthread_mutex_lock(&syncer->lock);
	store->syncer = syncer;
	TAILQ_INSERT_TAIL(&syncer->stores, store, syncer_link);
	pthread_mutex_unlock(&syncer->lock);
}

void evring_syncer_remove(struct evring_syncer *syncer, struct evring_store *store)
{
	pthread_mutex_lock(&syncer->lock);
	while (syncer->current == store)
		pthread_cond_wait(&syncer->changed, &syncer->lock);
	TAILQ_REMOVE(&syncer->stores, store, syncer_link);
	store->syncer = NULL;
	pthread_mutex_unlock(&syncer->lock);
}

int evring_syncer_retire(struct evring_syncer *syncer, struct evring_store *store)
{
	int err;

	pthread_mutex_lock(&syncer->lock);
	store->retired = true;
	syncer->nr_retired++;
	pthread_cond_broadcast(&syncer->changed);
	while (syncer->nr_retired > MAX_RETIRED)
		pthread_cond_wait(&syncer->changed, &syncer->lock);
	err = first_error(syncer);
	pthread_mutex_unlock(&syncer->lock);
	return err;
}
