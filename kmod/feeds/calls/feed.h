/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Calls of functions and system calls, each as an activity. */
#ifndef _EVRING_CALLS_FEED_H
#define _EVRING_CALLS_FEED_H

#include "control/session.h"

/* Both with the lock of @session held, which has a channel and has not stopped. */
int evring_function_add(struct evring_session *session, const struct evring_ioc_call *request);
int evring_syscall_add(struct evring_session *session, const struct evring_ioc_call *request);

/* With preemption disabled: the serial of the system call that this task is in, or 0. */
u64 evring_syscall_under_way(u64 session);

#endif
