// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/rculist.h>
#include <evring/trace.h>
#include "control/session.h"
#include "control/snapshot.h"
#include "write/write.h"

/*
 * Freeze session @id, or all of them if that is 0. Return the best of their
 * answers: 0, or else -EALREADY, or else -EOPNOTSUPP.
 */
int evring_snapshot_session(u64 id)
{
	struct evring_session *session;
	int result = -ENOENT;

	preempt_disable_notrace();
	if (evring_rcu_holds(raw_smp_processor_id())) {
		list_for_each_entry_lockless(session, &evring_running_sessions, running_link) {
			int error;

			if (id && session->id != id)
				continue;
			error = evring_flight_freeze(&session->flight);
			if (!error || (result && result != -EALREADY))
				result = error;
		}
	}
	preempt_enable_notrace();
	return result;
}

void evring_snapshot(void)
{
	evring_snapshot_session(0);
}
EXPORT_SYMBOL_GPL(evring_snapshot);
