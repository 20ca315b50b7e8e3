/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A session: the channels that belong to one open file, and start and stop together. */
#ifndef _EVRING_SESSION_H
#define _EVRING_SESSION_H

#include "control/channel.h"
#include "control/follow.h"
#include "control/modlog.h"
#include "write/flight.h"

enum evring_state { EVRING_NEW, EVRING_RUNNING, EVRING_STOPPED };

struct evring_session {
	u64 id;
	struct pid *owner;		/* the process that opened it */
	struct evring_flight flight;
	struct evring_modlog modlog;
	struct list_head running_link;	/* RCU, and evring_lock */

	struct mutex lock;		/* for all below; taken before evring_lock */
	enum evring_state state;
	u64 started;
	bool watches_modules;		/* see EVRING_IOC_NEW_EVENTS */
	bool is_asked;			/* a module waits for it; under evring_lock */
	struct list_head watcher_link;	/* likewise */
	struct evring_follow follow;
	struct evring_deadlines *deadlines;	/* or NULL */
	unsigned int nr_channels;
	struct evring_channel *channels[EVRING_MAX_CHANNELS];
};

extern struct list_head evring_running_sessions;

int evring_session_status(struct evring_ioc_status *status);

struct evring_session *evring_session_create(void);
void evring_session_free(struct evring_session *session);

/* All with the session's lock held. */
struct evring_channel *evring_session_channel(struct evring_session *session, u32 id);
int evring_session_add_channel(struct evring_session *session, struct evring_ioc_channel *request);
int evring_session_start(struct evring_session *session, bool flight);
int evring_session_flush(struct evring_session *session);
int evring_session_stop(struct evring_session *session);

#endif
