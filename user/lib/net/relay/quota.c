// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include "base/error.h"
#include "base/thread.h"
#include "ctf/folder.h"
#include "net/relay/quota.h"

/* By default, this part of a file system's bytes and inodes stays free, up to a limit. */
#define KEPT_PART	20
#define MAX_KEPT_SIZE	(1ULL << 30)
#define MAX_KEPT_INODES	65536

/* A trace that could store no more than this is not worth starting. */
#define MIN_ROOM	(128 << 10)
/* Idle senders hold on to theirs, so all together must leave most of the room. */
#define LEASE_PART	1024
#define MAX_LEASE	(1 << 20)
/* Anyone can ask for a new trace, and counting reads the whole folder. */
#define RECOUNT_NS	NS_PER_SECOND

void evring_quota_init(struct net_quota *quota, struct evring_trace_dir *trace_dir,
		       uint64_t keep_free)
{
	/* Starting at the limit leaves the counting to the first sender. */
	*quota = (struct net_quota){
		.trace_dir = trace_dir,
		.keep_free = keep_free,
		.nr_traces = NET_MAX_TRACES,
	};
	pthread_mutex_init(&quota->lock, NULL);
}

void evring_quota_release(struct net_quota *quota)
{
	pthread_mutex_destroy(&quota->lock);
}

static bool lacks_inodes(const struct net_quota *quota, const struct statvfs *disk)
{
	return quota->keep_free && disk->f_favail < MIN(disk->f_files / KEPT_PART, MAX_KEPT_INODES);
}

/* With the lock held. Give the bytes that may yet be leased, or fail if they are under @size. */
static int find_room(const struct net_quota *quota, uint64_t size, uint64_t *room)
{
	uint64_t available, kept = quota->keep_free;
	struct statvfs disk;

	/* A file system with no limit has no blocks. If it cannot be asked, a write will tell. */
	*room = UINT64_MAX;
	if (fstatvfs(evring_trace_dir_folder(quota->trace_dir)->fd, &disk) || !disk.f_blocks)
		return 0;
	if (lacks_inodes(quota, &disk))
		return evring_fail(ENOSPC, "the disk is nearly out of inodes; delete old traces");
	if (kept == EVRING_RELAY_KEEP_AUTO)
		kept = MIN((uint64_t)disk.f_blocks * disk.f_frsize / KEPT_PART, MAX_KEPT_SIZE);
	available = (uint64_t)disk.f_bavail * disk.f_frsize;
	available -= MIN(available, quota->leased);
	*room = available - MIN(available, kept);
	if (*room >= size)
		return 0;
	return evring_fail(ENOSPC, "the disk is full, but for the %" PRIu64 " bytes of %s", kept,
			   "--keep-free; delete old traces, or lower that");
}

/* With the lock held. */
static enum net_answer check_new_trace(struct net_quota *quota, uint64_t size)
{
	uint64_t room, now = evring_monotonic_ns();

	if (quota->nr_traces >= NET_MAX_TRACES && now >= quota->next_count) {
		int count = evring_trace_dir_count(quota->trace_dir);

		if (count < 0)
			return NET_FAILED;
		quota->nr_traces = count;
		quota->next_count = now + RECOUNT_NS;
	}
	if (quota->nr_traces >= NET_MAX_TRACES) {
		evring_fail(EDQUOT, "%s", evring_net_refusal(NET_TOO_MANY_TRACES));
		return NET_TOO_MANY_TRACES;
	}
	return find_room(quota, MAX(size, MIN_ROOM), &room) ? NET_DISK_FULL : NET_WELCOME;
}

enum net_answer evring_quota_check(struct net_quota *quota, const uint8_t *uuid)
{
	enum net_answer answer;

	/* Its counts are stored in any case. */
	if (evring_trace_dir_knows(quota->trace_dir, uuid))
		return NET_WELCOME;
	pthread_mutex_lock(&quota->lock);
	answer = check_new_trace(quota, 0);
	pthread_mutex_unlock(&quota->lock);
	return answer;
}

/* With the lock held. */
static void resize(struct net_lease *lease, uint64_t size)
{
	lease->quota->leased += size - lease->size;
	lease->size = size;
	lease->left = size;
}

int evring_lease_start_trace(struct net_lease *lease, uint64_t size)
{
	struct net_quota *quota = lease->quota;

	pthread_mutex_lock(&quota->lock);
	lease->refusal = check_new_trace(quota, size);
	if (!lease->refusal) {
		quota->nr_traces++;
		resize(lease, size);
		lease->left = 0;
	}
	pthread_mutex_unlock(&quota->lock);
	return lease->refusal ? -EDQUOT : 0;
}

/* What the last lease was for has been written by now, so the file system knows of it. */
static int renew(struct net_lease *lease, uint64_t size)
{
	struct net_quota *quota = lease->quota;
	uint64_t room;
	int err;

	pthread_mutex_lock(&quota->lock);
	resize(lease, 0);
	err = find_room(quota, size, &room);
	if (err)
		lease->refusal = NET_DISK_FULL;
	else
		resize(lease, MAX(size, MIN(room / LEASE_PART, MAX_LEASE)));
	pthread_mutex_unlock(&quota->lock);
	return err;
}

int evring_lease_take(struct net_lease *lease, uint64_t size)
{
	int err = size > lease->left ? renew(lease, size) : 0;

	if (!err)
		lease->left -= size;
	return err;
}

void evring_lease_end(struct net_lease *lease)
{
	if (!lease->size)
		return;
	pthread_mutex_lock(&lease->quota->lock);
	resize(lease, 0);
	pthread_mutex_unlock(&lease->quota->lock);
}
