/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An instance of ftrace that records beside evring, and the comparison of the two. */
#ifndef _EVRING_TEST_WITNESS_H
#define _EVRING_TEST_WITNESS_H

#include "support.h"

#define TRACEFS "/sys/kernel/tracing/"

/* Append a line to one of tracefs's files, such as dynamic_events. */
void tell_tracefs(const char *file, const char *line);

/*
 * Have both record @events, a list of SYSTEM:NAME that ends with NULL, in the tasks whose names
 * start with "watched" or "cpuhp/".
 */
void witness_start(const char *const *events);
/*
 * Require that each event came, and that ftrace has the same ones, with the same CPU, thread and
 * values. With @may_lose, evring may instead have counted some as lost.
 */
void witness_finish(bool may_lose);

#endif
