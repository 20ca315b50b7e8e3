/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Saving a flight recording's snapshots, each with what came since the one before. */
#ifndef EVRING_LIB_RECORD_FLIGHT_H
#define EVRING_LIB_RECORD_FLIGHT_H

#include "record/cap.h"

struct evring_flight {
	struct evring_series *series;
	char *url;			/* of a relay, instead */
	uint64_t max_size;		/* or 0 */
	struct evring_cap cap;
	uint64_t description_size;	/* the most that a snapshot had beside its packets */
	struct evring_handover handover;
	unsigned int nr_saved;
};

/* For a session that is open. Even after a failure, call evring_flight_close(). */
int evring_flight_open(struct evring_flight *flight, struct evring_session *session,
		       const char *path, enum evring_if_present if_present, uint64_t max_size);
/* For a session that is frozen, or, if this is the @last, has stopped. Add to @totals. */
int evring_flight_save(struct evring_flight *flight, struct evring_session *session, bool last,
		       struct evring_store_totals *totals);
bool evring_flight_is_due(const struct evring_session *session);
void evring_flight_close(struct evring_flight *flight);

#endif
