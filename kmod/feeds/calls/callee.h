/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One session's view of a function or a system call: its classes, and how to fill their fields. */
#ifndef _EVRING_CALLS_CALLEE_H
#define _EVRING_CALLS_CALLEE_H

#include "control/feed.h"
#include "control/session.h"
#include "write/write.h"

/* In the order of adding, so that no start is ever bound without its stop. */
enum { EVRING_CALL_STOP, EVRING_CALL_START, EVRING_CALL_NESTED_START, EVRING_CALL_CLASSES };

struct evring_callee {
	struct evring_class *classes[EVRING_CALL_CLASSES];	/* a system call is never nested */
	struct evring_call_value *values;			/* the start's, then the stop's */
	unsigned int nr_words;
	char *target;
};

/* A call that is under way. */
struct evring_call {
	u64 serial;		/* the lower half of its activity id; never 0 */
	u8 channels;		/* that took its start */
};

/* After a failure too, evring_callee_exit() must follow. That needs evring_lock. */
int evring_callee_init(struct evring_callee *callee, struct evring_session *session,
		       const struct evring_ioc_call *request);
void evring_callee_exit(struct evring_callee *callee);

/* All with evring_lock held. Several callees may share their classes. */
void evring_callee_add(struct evring_callee *callee, const struct evring_feed *feed);
void evring_callee_remove(struct evring_callee *callee);
void evring_callee_missed(struct evring_callee *callee, u64 nr_calls);

/*
 * Both with preemption disabled. @caller is the serial of the enclosing call, or 0. The first
 * returns whether the second is needed.
 */
bool evring_call_start(const struct evring_callee *callee, struct evring_call *call, u64 caller,
		       const unsigned long *words, struct evring_origin *origin);
void evring_call_stop(const struct evring_callee *callee, const struct evring_call *call,
		      unsigned long result, struct evring_origin *origin);

#endif
