/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef EVRING_LIB_RECORD_RECORDER_H
#define EVRING_LIB_RECORD_RECORDER_H

#include "record/drain.h"
#include "record/flight.h"

struct evring_recorder {
	struct evring_session session;
	struct evring_rotation_limits limits;
	bool started, running;
	bool began_with_warning;		/* about the symbols */
	unsigned int nr_early_warnings;	/* from before the start */
	int alarm;				/* an eventfd; when live, an epoll */
	struct evring_flight flight;		/* or the next two */
	struct evring_rotation *rotation;
	struct evring_drain *drain;
	struct evring_store_totals closed;	/* of the output that is finished */

	/* As evring_recorder_update() left them */
	struct evring_store_totals totals;
	uint64_t skipped_triggers;
	bool lacks_events;			/* see EVRING_LACKS_EVENTS */
	struct evring_class_list classes;
	uint64_t (*class_lost)[EVRING_LOSS_BY_CLASS];
};

int evring_recorder_collect_classes(struct evring_recorder *recorder);

#endif
