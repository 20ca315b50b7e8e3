// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>
#include "control/bind.h"
#include "control/feed.h"
#include "control/session.h"
#include "write/deadlines.h"

LIST_HEAD(evring_running_sessions);

/* Those with a channel: a file that only lists or emits is not counted. */
static atomic_t nr_sessions;
static atomic64_t last_id;

struct evring_session *evring_session_create(void)
{
	struct evring_session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return NULL;
	session->owner = get_task_pid(current, PIDTYPE_TGID);
	mutex_init(&session->lock);
	evring_flight_init(&session->flight);
	return session;
}

struct evring_channel *evring_session_channel(struct evring_session *session, u32 id)
{
	if (id >= session->nr_channels)
		return NULL;
	return session->channels[array_index_nospec(id, EVRING_MAX_CHANNELS)];
}

int evring_session_add_channel(struct evring_session *session, struct evring_ioc_channel *request)
{
	u32 id = session->nr_channels;
	struct evring_channel *channel;

	if (session->state != EVRING_NEW || session->watches_modules)
		return -EBUSY;
	if (id == EVRING_MAX_CHANNELS)
		return -ENOSPC;
	if (!id && !atomic_add_unless(&nr_sessions, 1, EVRING_MAX_SESSIONS))
		return -EUSERS;
	channel = evring_channel_create(request, id);
	if (IS_ERR(channel)) {
		if (!id)
			atomic_dec(&nr_sessions);
		return PTR_ERR(channel);
	}
	if (!id)
		session->id = atomic64_inc_return(&last_id);
	channel->session = session;
	session->channels[session->nr_channels++] = channel;
	evring_flight_add_channel(&session->flight, channel->rings);
	request->channel = id;
	return 0;
}

static int create_deadlines(struct evring_session *session)
{
	unsigned int i;

	for (i = 0; i < session->nr_channels; i++) {
		if (session->channels[i]->times_activities) {
			session->deadlines = evring_deadlines_create(&session->flight);
			return session->deadlines ? 0 : -ENOMEM;
		}
	}
	return 0;
}

/* A session that fails to start is stopped. */
int evring_session_start(struct evring_session *session, bool flight)
{
	unsigned int i;
	int error = 0;

	if (session->state != EVRING_NEW)
		return -EBUSY;
	if (!session->nr_channels)
		return -EINVAL;
	session->state = EVRING_RUNNING;
	session->started = ktime_get_ns();
	session->flight.enabled = flight;
	if (flight)
		error = create_deadlines(session);

	mutex_lock(&evring_lock);
	list_add_tail_rcu(&session->running_link, &evring_running_sessions);
	for (i = 0; i < session->nr_channels; i++)
		evring_activate_channel(session->channels[i]);
	evring_feeds_match(session);
	evring_switch_classes();
	/* What was missed before now is not this session's. */
	evring_feeds_collect();
	for (i = 0; i < session->nr_channels && !error; i++) {
		error = evring_bind_channel(session->channels[i]);
		evring_channel_start_timer(session->channels[i]);
	}
	mutex_unlock(&evring_lock);
	if (error)
		evring_session_stop(session);
	return error;
}

int evring_session_flush(struct evring_session *session)
{
	unsigned int i;

	if (session->state != EVRING_RUNNING)
		return -EINVAL;
	/* A snapshot must hold the records that were being written when it was asked for. */
	if (evring_flight_is_frozen(&session->flight))
		synchronize_rcu();
	for (i = 0; i < session->nr_channels; i++)
		evring_channel_flush(session->channels[i]);
	return 0;
}

int evring_session_stop(struct evring_session *session)
{
	unsigned int i;

	if (session->state != EVRING_RUNNING)
		return session->state == EVRING_STOPPED ? 0 : -EINVAL;
	session->state = EVRING_STOPPED;
	evring_feeds_flush(session);

	mutex_lock(&evring_lock);
	list_del_rcu(&session->running_link);
	evring_feeds_collect();
	for (i = 0; i < session->nr_channels; i++)
		evring_unbind_channel(session->channels[i]);
	evring_switch_classes();
	mutex_unlock(&evring_lock);
	/* Writers hold this off by disabling preemption. */
	synchronize_rcu();
	evring_deadlines_free(session->deadlines);
	evring_flight_cancel(&session->flight);
	for (i = 0; i < session->nr_channels; i++)
		evring_channel_stop(session->channels[i]);
	evring_feeds_release(session);
	return 0;
}

void evring_session_free(struct evring_session *session)
{
	unsigned int i;

	if (session->state == EVRING_RUNNING)
		evring_session_stop(session);
	else if (session->state == EVRING_NEW && session->nr_channels)
		evring_feeds_release(session);
	evring_follow_exit(&session->follow);
	evring_flight_exit(&session->flight);
	evring_modlog_exit(&session->modlog);
	for (i = 0; i < session->nr_channels; i++)
		evring_channel_free(session->channels[i]);
	if (session->nr_channels)
		atomic_dec(&nr_sessions);
	put_pid(session->owner);
	kfree(session);
}

static void add_up_channel(struct evring_ioc_status *status, struct evring_channel *channel)
{
	u64 events, lost[EVRING_LOSS_SLOTS];
	unsigned int cpu, cause;

	status->nr_classes += channel->nr_bindings;
	status->memory += (u64)channel->nr_pages << PAGE_SHIFT;
	for_each_possible_cpu(cpu) {
		evring_buffer_counters(evring_buffer_of(channel->rings[cpu]), &events, lost);
		status->events += events;
		for (cause = 0; cause < EVRING_LOSS_SLOTS; cause++)
			status->lost[cause] += lost[cause];
	}
}

static u64 in_callers_namespace(u64 time)
{
	struct timespec64 shifted = ns_to_timespec64(time);

	timens_add_monotonic(&shifted);
	return timespec64_to_ns(&shifted);
}

int evring_session_status(struct evring_ioc_status *status)
{
	struct evring_session *session, *found = NULL;
	unsigned int i;

	mutex_lock(&evring_lock);
	list_for_each_entry(session, &evring_running_sessions, running_link)
		if (session->id >= status->session && (!found || session->id < found->id))
			found = session;
	if (found) {
		*status = (struct evring_ioc_status){
			.size = status->size,
			.session = found->id,
			.pid = pid_vnr(found->owner),
			.nr_channels = found->nr_channels,
			.started = in_callers_namespace(found->started),
		};
		evring_flight_status(&found->flight, status);
		evring_collect_unwatched();
		for (i = 0; i < found->nr_channels; i++)
			add_up_channel(status, found->channels[i]);
	}
	mutex_unlock(&evring_lock);
	return found ? 0 : -ENOENT;
}
